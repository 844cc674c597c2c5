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
	b.verdicts(d, files...)
}

func (b bench) verdicts(d *testrig.Direct, files ...string) {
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

// An edit is a file's text in each round, and the status that it must get.
type edit struct {
	name, file, status string
	text               func(original string, round int) string
}

// runner times an edit until its last dependent has a verdict, each time from the original text.
func (b bench) runner(e edit) drivertest.Runner {
	root := rxjs.Lay(b)
	host, original := rxjs.Serve(b, root), testrig.Read(b, filepath.Join(root, e.file))
	check := func(text string) (report drivertest.Report) {
		testrig.Must(b, host.Call("edits/check", object{"changes": host.Write(map[string]string{e.file: text}), "waitAll": true}, &report))
		return report
	}
	return drivertest.Runner{Name: e.name, Before: func(int) { check(original) }, Run: func(round int) {
		if report := check(e.text(original, round)); report.Status != e.status || !report.Complete {
			b.Fatalf("%s: got %s: %s", e.name, report.Status, report.Text)
		}
	}}
}

// inBody puts a statement before the first return. It takes the round, as %d.
func inBody(statement string) func(string, int) string {
	return func(original string, round int) string {
		return strings.Replace(original, "  return ", "  "+fmt.Sprintf(statement, round)+"\n  return ", 1)
	}
}

var bodyEdit = edit{"body edit", edited, "clean", inBody("void %d;")}

func BenchmarkNewExport(b *testing.B) {
	added := func(original string, round int) string {
		return fmt.Sprintf("%sexport const added%d = 1;\n", original, round)
	}
	eachServer(b, func(b bench) {
		drivertest.Compare(b.B, b.runner(edit{"new export", edited, "clean", added}), b.runner(bodyEdit))
	})
}

func BenchmarkNewImport(b *testing.B) {
	added := func(original string, round int) string {
		return "import { noop } from './noop';\n" + inBody("noop(); void %d;")(original, round)
	}
	eachServer(b, func(b bench) {
		drivertest.Compare(b.B, b.runner(edit{"new import", edited, "clean", added}), b.runner(bodyEdit))
	})
}

func BenchmarkBreakingEdit(b *testing.B) {
	eachServer(b, func(b bench) {
		drivertest.Compare(b.B, b.runner(edit{"breaking edit", edited, "problems", inBody("missing%d;")}), b.runner(bodyEdit))
	})
}

// BenchmarkSignature changes one type of many, in a file that most others import.
func BenchmarkSignature(b *testing.B) {
	const types = "src/internal/types.ts"
	widened := func(original string, round int) string {
		return strings.Replace(original, "export type Falsy =", fmt.Sprintf("export type Falsy = (%d & never) |", round), 1)
	}
	eachServer(b, func(b bench) {
		direct := b.connect(rxjs.Lay(b), false)
		path, importers := filepath.Join(direct.Root, types), []string{types}
		original := testrig.Read(b, path)
		for _, rel := range rxjs.Sources(direct.Root) {
			if strings.Contains(testrig.Read(b, filepath.Join(direct.Root, rel)), "/types';") {
				importers = append(importers, rel)
			}
		}
		drivertest.Compare(b.B, b.runner(edit{"houston-lsp", types, "clean", widened}), drivertest.Runner{
			Name: "direct, every importer",
			Run: func(round int) {
				direct.Send(path, widened(original, round))
				b.verdicts(direct, importers...)
			},
		})
	})
}

// BenchmarkInstalledPackages has 100,000 files in node_modules, in 1,000 packages of which the project imports 50.
func BenchmarkInstalledPackages(b *testing.B) {
	eachServer(b, func(b bench) {
		root, imports := rxjs.Lay(b), ""
		for n := range 1000 {
			dir := filepath.Join(root, "node_modules", fmt.Sprint("package", n))
			write(b, dir, map[string]string{"package.json": "{}", "index.d.ts": "export declare const value: number;\n"})
			for i := range 98 {
				testrig.Must(b, os.Link(filepath.Join(dir, "index.d.ts"), filepath.Join(dir, fmt.Sprintf("part%d.d.ts", i))))
			}
			if n < 50 {
				imports += fmt.Sprintf("export { value as value%d } from 'package%[1]d';\n", n)
			}
		}
		write(b, root, map[string]string{"src/installed.ts": imports})
		host := rxjs.Serve(b, root)
		drivertest.Compare(b.B,
			drivertest.Runner{Name: "100,000 files", Run: func(round int) { b.check(host, round) }},
			drivertest.Runner{Name: "none", Run: func(round int) { b.check(b.host, round) }},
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
