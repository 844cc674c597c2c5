package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestAnInstallIsWholeOrAbsentAndFoundLast(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	install := func(command ...string) error {
		return installServer(t.Context(), &drivers.Language{Language: sdk.Language{ID: "x", Install: sdk.Install{Command: command, Programs: "bin"}}})
	}
	for cause, command := range map[string][]string{"is not on PATH": {"no-such-manager"}, "mkdir failed": {"mkdir", "$DIR/bin", "$DIR/bin"}} {
		err := install(command...)
		if left, _ := os.ReadDir(userdir.Data()); err == nil || !strings.Contains(err.Error(), cause) || len(left) > 0 {
			t.Errorf("%q: got %v, and %v is left", command, err, left)
		}
	}
	if err := install("mkdir", "$DIR/bin"); err != nil {
		t.Fatal(err)
	}
	want := append(filepath.SplitList(os.Getenv("PATH")), filepath.Join(userdir.Data(), "x", "bin"))
	if got := userdir.ProgramFolders(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
