// Command houston-lsp-driver-python is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/python"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(python.Driver{}) }
