// Command houston-lsp-driver-svelte is a driver that houston-lsp starts.
package main

import (
	"github.com/houstonlsp/houston-lsp/plugins/svelte"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func main() { sdk.Serve(svelte.Driver{}) }
