// Command houston-lsp-driver-clangd is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/clangd"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(clangd.Driver{}) }
