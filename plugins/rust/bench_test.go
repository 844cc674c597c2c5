package rust_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const (
	editedFile  = "src/math.rs"
	queriedFile = "src/iter/plumbing/mod.rs"
	queriedName = "bridge_producer_consumer"
)

// edits returns the text of the edited file for each round. They differ in a function's body.
func edits(b *testing.B, root string) func(round int) string {
	original := testrig.Read(b, filepath.Join(root, editedFile))
	return func(round int) string { return fmt.Sprintf("%s\nfn _round() -> u32 {\n    %d\n}\n", original, round) }
}

func checkClean(b *testing.B, p *drivertest.Project, content string) {
	if report := p.Check(p.Write(map[string]string{editedFile: content})); report.Status != "clean" {
		b.Fatalf("%s: %s", report.Status, report.Text)
	}
}

// batch is both the batch checker and the fastest certain method, since rust-analyzer has none.
func batch(b *testing.B) drivertest.Runner {
	root := rayon.Lay(b)
	text := edits(b, root)
	return drivertest.Runner{Name: "cargo check, direct", Run: func(round int) {
		if err := os.WriteFile(filepath.Join(root, editedFile), []byte(text(round)), 0o644); err != nil {
			b.Fatal(err)
		}
		if found := rayon.Judge(b, root); len(found) > 0 {
			b.Fatal(found)
		}
	}}
}

func connect(b *testing.B) *testrig.Direct {
	d := testrig.Connect(b, rayon.Lay(b), testrig.Server{
		Command: []string{drivertest.Need(b, "rust-analyzer", installHint)}, Env: append(rayon.Env, sourcesOfStd(b)...), LanguageID: "rust",
		Capabilities: map[string]any{"experimental": map[string]any{"serverStatusNotification": true}},
		Options:      map[string]any{"checkOnSave": false},
	})
	if !d.Await(5*time.Minute, func(m testrig.Message) bool { return bytes.Contains(m.Params, []byte(`"quiescent":true`)) }) {
		b.Fatal("rust-analyzer did not finish loading")
	}
	return d
}

// sourcesOfStd gives a distribution's rust-analyzer the library that it gets from the driver.
func sourcesOfStd(b *testing.B) []string {
	for _, place := range sdk.OnPath("rust-analyzer") {
		if library, err := filepath.EvalSymlinks(filepath.Join(place, "../../lib/rustlib/src/rust/library")); err == nil {
			b.Log("the standard library is in", library)
			return []string{"RUST_SRC_PATH=" + library}
		}
	}
	return nil
}

func BenchmarkCheck(b *testing.B) {
	p, d := rayon.Serve(b, rayon.Lay(b)), connect(b)
	text := edits(b, p.Root)
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) { checkClean(b, p, text(round)) }},
		batch(b),
		drivertest.Runner{Name: "push, then quiet", Run: func(round int) { d.PushThenQuiet(filepath.Join(d.Root, editedFile), text(round)) }},
	)
}

// BenchmarkBreakingCheck has a host for each runner, so that each edit follows a verdict on sound code.
func BenchmarkBreakingCheck(b *testing.B) {
	breaking, clean := rayon.Serve(b, rayon.Lay(b)), rayon.Serve(b, rayon.Lay(b))
	text := edits(b, clean.Root)
	drivertest.Compare(b,
		drivertest.Runner{
			Name:   "a breaking edit",
			Before: func(round int) { checkClean(b, breaking, text(round)) },
			Run: func(round int) {
				broken := strings.Replace(text(round), "_round() -> u32", "_round() -> bool", 1)
				if report := breaking.Check(breaking.Write(map[string]string{editedFile: broken})); len(report.Problems) != 1 {
					b.Fatalf("%s: %s", report.Status, report.Text)
				}
			},
		},
		drivertest.Runner{Name: "a clean edit", Run: func(round int) { checkClean(b, clean, text(round)) }},
	)
}

func BenchmarkQuery(b *testing.B) {
	p, d := rayon.Serve(b, rayon.Lay(b)), connect(b)
	content, path := testrig.Read(b, filepath.Join(p.Root, queriedFile)), filepath.Join(d.Root, queriedFile)
	above, _, _ := strings.Cut(content, "pub fn "+queriedName+"<")
	at := sdk.Position{Line: strings.Count(above, "\n"), Character: len("pub fn ")}
	d.Send(path, content)
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(int) {
			result := p.Tool("lsp_references", map[string]any{"path": queriedFile, "line": at.Line + 1, "symbol": queriedName})
			if !result.Complete || len(result.Locations) < 2 {
				b.Fatal(result.Text)
			}
		}},
		drivertest.Runner{Name: "rust-analyzer, direct", Run: func(int) {
			answer := d.Call("textDocument/references", map[string]any{
				"textDocument": map[string]string{"uri": sdk.URI(path)}, "position": at, "context": map[string]bool{"includeDeclaration": true},
			})
			if bytes.Count(answer, []byte(`"uri"`)) < 2 {
				b.Fatal(string(answer))
			}
		}},
	)
}

func BenchmarkRestart(b *testing.B) {
	root, cache := rayon.Lay(b), "XDG_CACHE_HOME="+b.TempDir()
	text := edits(b, root)
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
			p := rayon.Serve(b, root, cache)
			defer p.Close()
			checkClean(b, p, text(round))
		}},
		batch(b),
	)
}
