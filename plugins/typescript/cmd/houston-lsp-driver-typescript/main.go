// Command houston-lsp-driver-typescript is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/typescript"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(typescript.Driver{}) }
