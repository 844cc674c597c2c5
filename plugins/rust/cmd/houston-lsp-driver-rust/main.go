// Command houston-lsp-driver-rust is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/rust"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(rust.Driver{}) }
