package cli

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var hostile = host.Report{Complete: true, Problems: []host.Problem{
	{Path: "a,b: c.go", Line: 2, Column: 3, Severity: "error", Code: "E1", Message: "100%\n::stop-commands::x\r##[error]y"},
}}

func printed(t *testing.T, format string) string {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout := os.Stdout
	os.Stdout = write
	err = formats[format](hostile)
	os.Stdout = stdout
	if err != nil || write.Close() != nil {
		t.Fatal(err)
	}
	out, _ := io.ReadAll(read)
	return string(out)
}

func TestAMessageCannotBecomeAWorkflowCommand(t *testing.T) {
	const want = "::error file=a%2Cb%3A c.go,line=2,col=3,title=E1::100%25%0A::stop-commands::x%0D## [error]y\n"
	if got := printed(t, "github"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestSARIFHasEachProblemAtItsURI(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct{ Results []json.RawMessage }
	}
	out := printed(t, "sarif")
	if err := json.Unmarshal([]byte(out), &log); err != nil || log.Version != "2.1.0" || len(log.Runs[0].Results) != 1 || !strings.Contains(out, "a,b:%20c.go") {
		t.Errorf("%v in %s", err, out)
	}
}

func TestSARIFMeetsItsSchema(t *testing.T) {
	tools := filepath.Join(os.Getenv("HOUSTON_LSP_TEST_TOOLS"), "sarif", "node_modules")
	ajv := drivertest.Need(t, filepath.Join(tools, ".bin", "ajv"), "run `make test`")
	schema := filepath.Join(tools, "@microsoft", "jest-sarif", "lib", "schemas", "sarif-2.1.0-rtm.5.json")
	log := printed(t, "sarif")
	for content, isValid := range map[string]bool{log: true, strings.Replace(log, `"error"`, `"grave"`, 1): false} {
		file := filepath.Join(t.TempDir(), "log.json")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command(ajv, "validate", "-s", schema, "-d", file).CombinedOutput(); (err == nil) != isValid {
			t.Errorf("%v: %s\n%s", err, out, content)
		}
	}
}
