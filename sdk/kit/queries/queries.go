// Package queries names the LSP requests that the built-in drivers vouch for.
package queries

import "github.com/houstonlsp/houston-lsp/sdk"

// Move is the request of a driver that can mend the imports of a moved file.
const Move = "workspace/willRenameFiles"

// All returns the capabilities of a driver that knows every query, and perhaps more.
func All(more ...string) sdk.Capabilities {
	return sdk.Capabilities{Checks: true, Queries: append([]string{
		"textDocument/definition", "textDocument/references", "textDocument/hover", "textDocument/documentSymbol",
		"textDocument/implementation", "textDocument/prepareCallHierarchy", "textDocument/rename", "textDocument/codeAction",
		"workspace/symbol",
	}, more...)}
}

// SeeksUses reports whether a request's answer is whole only if the server searches every user of the symbol.
func SeeksUses(method string) bool {
	switch method {
	case "textDocument/references", "textDocument/rename", "textDocument/implementation", "textDocument/prepareCallHierarchy":
		return true
	}
	return false
}
