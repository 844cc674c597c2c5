// Command houston-lsp tells a coding agent which errors its edit introduced, and
// gives it type-aware navigation and a safe rename.
package main

import (
	"os"

	"github.com/houstonlsp/houston-lsp/host/internal/front/cli"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
)

func main() {
	sandbox.RunHidden(os.Args[1:])
	os.Exit(cli.Main(os.Args[1:]))
}
