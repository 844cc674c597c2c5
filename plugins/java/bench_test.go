package java_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/plugins/java"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const editedFile = "src/main/java/org/apache/commons/cli/Option.java"

// edits returns the edited file with a statement added to a method's body.
func edits(b *testing.B, root string) func(statement string, round int) string {
	original := testrig.Read(b, filepath.Join(root, editedFile))
	return func(statement string, round int) string {
		return strings.Replace(original, "return opt;", fmt.Sprintf(statement, round)+" return opt;", 1)
	}
}

const sound, unsound = "Math.abs(%d);", `Math.abs("%d");`

func check(b *testing.B, p *drivertest.Project, content string, errors int) {
	if report := p.Check(p.Write(map[string]string{editedFile: content})); len(report.Problems) != errors || !report.Complete {
		b.Fatalf("%s: %s", report.Status, report.Text)
	}
}

// serve returns a warm host, since a cold start may outlast its first call.
func serve(b *testing.B) *drivertest.Project {
	p := commonsCLI.Serve(b, commonsCLI.Lay(b))
	p.Check(p.Write(map[string]string{editedFile: edits(b, p.Root)("Math.max(%d, 0);", 0)}))
	p.Outstanding()
	return p
}

// connect serves the main sources as a folder, since jdtls's own Maven would need other plugins.
func connect(b *testing.B) *testrig.Direct {
	root := commonsCLI.Lay(b)
	testrig.Must(b, os.Remove(filepath.Join(root, "pom.xml")))
	settings := map[string]any{"autobuild": map[string]any{"enabled": false}, "project": map[string]any{"sourcePaths": []string{"src/main/java"}}}
	d := testrig.Connect(b, root, testrig.Server{
		Command: java.Command(drivertest.Need(b, "jdtls", installHint), b.TempDir()), LanguageID: "java",
		Options: map[string]any{"settings": map[string]any{"java": settings}, "triggerFiles": []string{sdk.URI(filepath.Join(root, editedFile))}},
	})
	if !d.Await(5*time.Minute, func(m testrig.Message) bool { return bytes.Contains(m.Params, []byte("ServiceReady")) }) {
		b.Fatal("jdtls did not finish loading")
	}
	return d
}

func BenchmarkCheck(b *testing.B) {
	p, d := serve(b), connect(b)
	text, path := edits(b, p.Root), filepath.Join(d.Root, editedFile)
	direct := func(content string) {
		d.Send(path, content)
		d.Call("workspace/executeCommand", map[string]any{"command": "java.project.refreshDiagnostics", "arguments": []any{sdk.URI(path), "thisFile", false}})
	}
	direct(text(unsound, 0))
	if !d.Await(time.Minute, func(m testrig.Message) bool { return bytes.Contains(m.Params, []byte("is not applicable")) }) {
		b.Fatal("jdtls checks only the syntax")
	}
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) { check(b, p, text(sound, round), 0) }},
		drivertest.Runner{Name: "jdtls, direct", Run: func(round int) { direct(text(sound, round)) }},
	)
}

func BenchmarkBreakingCheck(b *testing.B) {
	p := serve(b)
	text := edits(b, p.Root)
	restore := func(round int) { check(b, p, text(sound, -1-round), 0) }
	drivertest.Compare(b,
		drivertest.Runner{Name: "a breaking edit", Before: restore, Run: func(round int) { check(b, p, text(unsound, round), 1) }},
		drivertest.Runner{Name: "a clean edit", Before: restore, Run: func(round int) { check(b, p, text(sound, round), 0) }},
	)
}
