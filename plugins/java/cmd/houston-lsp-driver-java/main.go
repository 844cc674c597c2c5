// Command houston-lsp-driver-java is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/java"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(java.Driver{}) }
