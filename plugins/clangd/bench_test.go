package clangd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A subject is a source file to edit, and a function that it defines.
type subject struct {
	*project
	file, symbol string
}

func eachSubject(b *testing.B, measure func(b *testing.B, s subject)) {
	b.Run("C", func(b *testing.B) { measure(b, subject{libuv, "src/timer.c", "uv_timer_start"}) })
	b.Run("C++", func(b *testing.B) { measure(b, subject{ninja, "src/edit_distance.cc", "EditDistance"}) })
}

// A workCopy is one runner's own copy of a subject.
type workCopy struct {
	subject
	b                *testing.B
	root, path, text string
}

func (s subject) lay(b *testing.B) workCopy {
	root := s.corpus().Lay(b)
	path := filepath.Join(root, s.file)
	content, err := os.ReadFile(path)
	testrig.Must(b, err)
	return workCopy{s, b, root, path, string(content)}
}

func (c workCopy) edited(round int) string {
	return fmt.Sprintf("%s\nint added(void) { return %d; }\n", c.text, round)
}

func (c workCopy) write(round int) string {
	testrig.Must(c.b, os.WriteFile(c.path, []byte(c.edited(round)), 0o644))
	return c.edited(round)
}

func (c workCopy) check(host *drivertest.Project, round int) {
	if report := host.Check(host.Write(map[string]string{c.file: c.edited(round)})); report.Status != "clean" {
		c.b.Fatal(report.Text)
	}
}

func (c workCopy) connect() *testrig.Direct {
	return testrig.Connect(c.b, c.root, testrig.Server{
		Command: []string{needClangd(c.b), "--clang-tidy=false", "--log=error", "--limit-references=0"}, LanguageID: "cpp",
		Capabilities: map[string]any{"window": map[string]any{"workDoneProgress": true}},
	})
}

func (c workCopy) await(d *testrig.Direct, match func(testrig.Message) bool) {
	if !d.Await(10*time.Minute, match) {
		c.b.Fatal("clangd fell silent")
	}
}

func (c workCopy) awaitPush(d *testrig.Direct, version int) {
	c.await(d, func(m testrig.Message) bool {
		var params struct{ Version int }
		return m.Method == "textDocument/publishDiagnostics" && json.Unmarshal(m.Params, &params) == nil && params.Version == version
	})
}

// indexed returns a clangd whose index is done, so that it does not compete for the processors.
func (c workCopy) indexed() *testrig.Direct {
	d := c.connect()
	d.Send(c.path, c.text)
	c.await(d, func(m testrig.Message) bool {
		return m.Method == "$/progress" && strings.Contains(string(m.Params), `"end"`)
	})
	return d
}

// changing is a runner that has clangd itself judge each round's text.
func (c workCopy) changing(server *testrig.Direct, text func(round int) string) drivertest.Runner {
	return drivertest.Runner{Name: "clangd, direct", Run: func(round int) {
		testrig.Must(c.b, os.WriteFile(c.path, []byte(text(round)), 0o644))
		server.Notify("textDocument/didChange", map[string]any{
			"textDocument":   map[string]any{"uri": sdk.URI(c.path), "version": round + 2},
			"contentChanges": []any{map[string]string{"text": text(round)}}, "wantDiagnostics": true,
		})
		c.awaitPush(server, round+2)
	}}
}

// position is that of the symbol in its definition, and not in a comment above.
func (c workCopy) position() sdk.Position {
	definition := regexp.MustCompile(`(?m)^\w.* (` + c.symbol + `)\(`).FindStringSubmatchIndex(c.text)
	return reach.Position(c.text, definition[2])
}

func (c workCopy) references(host *drivertest.Project) drivertest.Result {
	return host.Tool("lsp_references", map[string]any{"path": c.file, "line": c.position().Line + 1, "symbol": c.symbol})
}

func (c workCopy) serveIndexed(env ...string) *drivertest.Project {
	host := c.corpus().Serve(c.b, c.root, env...)
	for range 50 {
		// An answer stays incomplete for good where an #if leaves out a use.
		found := c.references(host)
		if found.Complete || strings.Contains(found.Text, "an #if leaves out") && !strings.Contains(found.Text, "index") {
			return host
		}
	}
	c.b.Fatal(c.references(host).Text)
	return nil
}

func BenchmarkCheck(b *testing.B) {
	eachSubject(b, func(b *testing.B, s subject) {
		ours, direct, quiet, batch := s.lay(b), s.lay(b), s.lay(b), s.lay(b)
		host, server, quietServer := ours.serveIndexed(), direct.indexed(), quiet.indexed()
		drivertest.Compare(b,
			drivertest.Runner{Name: "houston-lsp", Run: func(round int) { ours.check(host, round) }},
			direct.changing(server, direct.edited),
			drivertest.Runner{Name: "push, then 300 ms of quiet", Run: func(round int) { quietServer.PushThenQuiet(quiet.path, quiet.write(round)) }},
			drivertest.Runner{Name: s.compiler[0] + " -fsyntax-only", Run: func(round int) {
				batch.write(round)
				run(b, batch.root, slices.Concat(s.compiler, []string{"-fsyntax-only", s.file})...)
			}},
		)
	})
}

func BenchmarkQuery(b *testing.B) {
	eachSubject(b, func(b *testing.B, s subject) {
		ours, direct := s.lay(b), s.lay(b)
		host, server := ours.serveIndexed(), direct.indexed()
		drivertest.Compare(b,
			drivertest.Runner{Name: "houston-lsp", Run: func(int) { ours.references(host) }},
			drivertest.Runner{Name: "clangd, direct", Run: func(int) {
				server.Call("textDocument/references", map[string]any{
					"textDocument": map[string]string{"uri": sdk.URI(direct.path)}, "position": direct.position(),
					"context": map[string]bool{"includeDeclaration": true},
				})
			}},
		)
	})
}

func BenchmarkRestart(b *testing.B) {
	eachSubject(b, func(b *testing.B, s subject) {
		ours, direct, cache := s.lay(b), s.lay(b), "XDG_CACHE_HOME="+b.TempDir()
		ours.serveIndexed(cache).Close()
		direct.indexed().Close()
		drivertest.Compare(b,
			drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
				host := ours.corpus().Serve(b, ours.root, cache)
				ours.check(host, round)
				host.Close()
			}},
			drivertest.Runner{Name: "clangd, direct", Run: func(round int) {
				server := direct.connect()
				direct.awaitPush(server, server.Send(direct.path, direct.write(round)))
				server.Close()
			}},
		)
	})
}
