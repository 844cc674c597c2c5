// Command houston-lsp-driver-go is a driver that houston-lsp starts.
package main

import (
	golang "github.com/houstonlsp/houston-lsp/plugins/go"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(golang.Driver{}) }
