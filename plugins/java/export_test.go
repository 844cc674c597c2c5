package java

import (
	"os"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Command starts jdtls as the driver does, for a benchmark with no host. It is nil if jdtls is broken.
func Command(script, home string) []string {
	t, problem := findTools(os.ReadFile, script)
	if problem != nil {
		return nil
	}
	return append(t.command(&sdk.Session{Home: home, Cache: home}, nil), "-data", home+"/workspace")
}
