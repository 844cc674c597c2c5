// Command houston-lsp-driver-generic is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/generic"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(generic.Driver{}) }
