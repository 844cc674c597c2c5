package typescript_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// Nearly all of rxjs imports this file, directly or not.
const (
	edited = "src/internal/util/isFunction.ts"
	symbol = "isFunction"
)

type object = map[string]any

// A bench is one server, and the file that is edited under it.
type bench struct {
	*testing.B
	server, program string
	host            *drivertest.Project
	original        string
	line            int // of the symbol's declaration, from 1
}

func eachServer(b *testing.B, run func(bench)) {
	for server := range strings.SplitSeq(*measured, ",") {
		b.Run(server, func(b *testing.B) {
			program, root := only(b, server), rxjs.Lay(b)
			if server == "tsc" { // past its launcher, as the driver goes
				programs, _ := filepath.Glob(testrig.Tools("ts7/node_modules/@typescript/*/lib/tsc"))
				program = programs[0]
			}
			original := testrig.Read(b, filepath.Join(root, edited))
			above, _, _ := strings.Cut(original, "function "+symbol)
			run(bench{b, server, program, rxjs.Serve(b, root), original, strings.Count(above, "\n") + 1})
		})
	}
}

func (b bench) text(round int) string {
	return strings.Replace(b.original, "  return ", fmt.Sprintf("  void %d;\n  return ", round), 1)
}

func (b bench) check(host *drivertest.Project, round int) {
	if report := host.Check(host.Write(map[string]string{edited: b.text(round)})); report.Status != "clean" || !report.Complete {
		b.Fatalf("got %s: %s", report.Status, report.Text)
	}
}

// connect starts the server with no host. It pushes diagnostics only if asked to.
func (b bench) connect(root string, pushes bool) *testrig.Direct {
	tsserver := object{"useSyntaxServer": "never"}
	server := testrig.Server{
		Command: []string{b.program, "--stdio"}, LanguageID: "typescript",
		Capabilities: object{"workspace": object{"configuration": true}},
		Options:      object{"disableAutomaticTypingAcquisition": true, "tsserver": tsserver},
		Settings:     object{"typescript": object{"disableAutomaticTypeAcquisition": true, "tsserver": tsserver, "validate": object{"enable": pushes || b.server == "tsc"}}},
	}
	if pushes {
		server.Capabilities["textDocument"] = object{"publishDiagnostics": object{}}
	}
	if b.server == "tsc" {
		server.Command = []string{b.program, "--lsp", "--stdio"}
	}
	return testrig.Connect(b, root, server)
}

// ask makes the edit, and gets the server's verdict on some files.
func (b bench) ask(d *testrig.Direct, round int, files ...string) {
	d.Send(filepath.Join(d.Root, edited), b.text(round))
	for _, file := range files {
		path := filepath.Join(d.Root, file)
		if b.server == "tsc" {
			d.Call("textDocument/diagnostic", object{"textDocument": object{"uri": sdk.URI(path)}})
			continue
		}
		for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
			d.Call("workspace/executeCommand", object{"command": "typescript.tsserverRequest", "arguments": []any{command, object{"file": path}}})
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	eachServer(b, func(b bench) {
		direct, batch := b.connect(rxjs.Lay(b), false), rxjs.Lay(b)
		tsc := testrig.Tools("npm/node_modules/.bin/tsc")
		if b.server == "tsc" {
			tsc = b.program
		}
		runners := []drivertest.Runner{
			{Name: "houston-lsp", Run: func(round int) { b.check(b.host, round) }},
			{Name: "direct", Run: func(round int) { b.ask(direct, round, edited) }},
		}
		if b.server != "tsc" { // it never pushes
			pushing := b.connect(rxjs.Lay(b), true)
			runners = append(runners, drivertest.Runner{Name: "push, then quiet", Run: func(round int) {
				// From clean to clean there is no push, so give it one to make.
				pushing.PushThenQuiet(filepath.Join(pushing.Root, edited), b.text(round)+fmt.Sprintf("missing%d;\n", round))
			}})
		}
		drivertest.Compare(b.B, append(runners, drivertest.Runner{Name: "tsc --incremental", Run: func(round int) {
			testrig.Must(b, os.WriteFile(filepath.Join(batch, edited), []byte(b.text(round)), 0o644))
			testrig.Must(b, exec.Command(tsc, "--project", batch, "--incremental", "--skipDefaultLibCheck").Run())
		}})...)
	})
}

func BenchmarkBodyEdit(b *testing.B) {
	eachServer(b, func(b bench) {
		direct := b.connect(rxjs.Lay(b), false)
		all := rxjs.Sources(direct.Root)
		drivertest.Compare(b.B,
			drivertest.Runner{Name: "houston-lsp", Run: func(round int) { b.check(b.host, round) }},
			drivertest.Runner{Name: "direct, every file", Run: func(round int) { b.ask(direct, round, all...) }},
		)
	})
}

func BenchmarkQuery(b *testing.B) {
	eachServer(b, func(b bench) {
		direct := b.connect(rxjs.Lay(b), false)
		path := filepath.Join(direct.Root, edited)
		direct.Send(path, b.original)
		drivertest.Compare(b.B,
			drivertest.Runner{Name: "houston-lsp", Run: func(int) {
				if result := b.host.Tool("lsp_references", object{"path": edited, "line": b.line, "symbol": symbol}); !result.Complete || len(result.Locations) < 50 {
					b.Fatal(result.Text)
				}
			}},
			drivertest.Runner{Name: "direct", Run: func(int) {
				direct.Call("textDocument/references", object{
					"textDocument": object{"uri": sdk.URI(path)}, "context": object{"includeDeclaration": true},
					"position": object{"line": b.line - 1, "character": len("export function ")},
				})
			}},
		)
	})
}

func BenchmarkRestart(b *testing.B) {
	eachServer(b, func(b bench) {
		cache, root := "XDG_CACHE_HOME="+b.TempDir(), rxjs.Lay(b)
		drivertest.Compare(b.B,
			drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
				host := rxjs.Serve(b, b.host.Root, cache)
				defer host.Close()
				b.check(host, round)
			}},
			drivertest.Runner{Name: "direct", Run: func(round int) {
				direct := b.connect(root, false)
				defer direct.Close()
				b.ask(direct, round, edited)
			}},
		)
	})
}
