//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// This file times every feature through every interface, beside gopls asked directly.

// moduleWorld is a release of a Go module, with the packages of goProject added to it. It has the default timeouts.
func moduleWorld(b *testing.B, release string) *world {
	var downloaded struct{ Path, Dir string }
	must(b, json.Unmarshal([]byte(tool(b, os.TempDir(), nil, "go", "mod", "download", "-json", release)), &downloaded))
	w := newWorld(b, nil)
	w.settings = object{"projectChecks": false}
	must(b, os.CopyFS(w.root, os.DirFS(downloaded.Dir)))
	for _, rel := range []string{"fuel/fuel.go", "route/route.go"} {
		w.write(map[string]string{rel: strings.Replace(goProject[rel], "example.com/fleet", downloaded.Path, 1)})
	}
	w.write(map[string]string{"toll/toll.go": "package toll\n\nvar Sign = strings.ToUpper(\"toll\")\n", "spare/spare.go": "package spare\n"})
	tool(b, w.root, nil, "go", "mod", "download")
	w.commit()
	return w
}

// An edit has a file's new text for a round, or "" to delete it. Its old text is put back before each round.
type timedEdit struct {
	name, rel string
	text      func(round int) string
	breaks    bool
}

func fuelWith(old, template string) func(int) string {
	return func(round int) string {
		return strings.Replace(goProject["fuel/fuel.go"], old, fmt.Sprintf(template, round), 1)
	}
}

var timedEdits = []timedEdit{
	{"a body edit", "fuel/fuel.go", fuelWith("14", "14 + %d"), false},
	{"a breaking edit", "fuel/fuel.go", fuelWith("litres int", "litres, load%d int"), true},
	{"a new file", "fuel/tank.go", func(round int) string { return fmt.Sprintf("package fuel\n\nconst Tank = %d\n", round) }, false},
	{"a deleted file", "fuel/fuel.go", func(int) string { return "" }, true},
}

// A timedTool is one call, in the forms of each interface.
type timedTool struct {
	name      string
	arguments object
	command   string
	method    string // "" if gopls has no like request
}

var atRange = object{"path": "route/route.go", "line": 5, "symbol": "Range"}

var timedTools = []timedTool{
	{"lsp_definition", atRange, "definition route/route.go 5 Range", "textDocument/definition"},
	{"lsp_references", atRange, "references route/route.go 5 Range", "textDocument/references"},
	{"lsp_hover", atRange, "hover route/route.go 5 Range", "textDocument/hover"},
	{"lsp_calls", atRange, "calls route/route.go 5 Range", "textDocument/prepareCallHierarchy"},
	{"lsp_document_symbols", object{"path": "route/route.go"}, "outline route/route.go", "textDocument/documentSymbol"},
	{"lsp_workspace_symbols", object{"query": "Longest"}, "symbols Longest", "workspace/symbol"},
	{"lsp_rename", with(atRange, "new_name", "Reach"), "rename route/route.go 5 Range Reach --dry-run", "textDocument/rename"},
	{"lsp_move", object{"path": "fuel", "new_path": "petrol"}, "move fuel petrol --dry-run", ""},
	{"lsp_fix", object{"path": "toll/toll.go"}, "fix toll/toll.go --dry-run", ""},
}

// A door is one interface, on a project of its own. What it does not offer is nil.
type door struct {
	name string
	*world
	edit         func(change drivertest.Change, write func()) (told string)
	tool         func(timedTool)
	stop, doctor func()
}

func goDoor(b *testing.B, w *world) door {
	for _, variable := range w.env {
		name, value, _ := strings.Cut(variable, "=")
		b.Setenv(name, value)
	}
	h, err := host.New(host.Options{Root: w.root, Settings: []byte(toJSON(with(w.settings, "pluginDirs", []string{filepath.Dir(program(b))})))})
	must(b, err)
	b.Cleanup(func() { must(b, h.Close()) })
	ctx := context.Background()
	return door{
		name: "Go", world: w,
		edit: func(change drivertest.Change, write func()) string {
			write()
			report, err := h.Check(ctx, host.CheckRequest{Changes: []host.Change{{Path: change.Path, Before: change.Before, Created: change.Before == nil}}})
			must(b, err)
			return report.Text
		},
		tool: func(t timedTool) {
			if result, err := h.CallTool(ctx, host.ToolRequest{Name: t.name, Arguments: []byte(toJSON(t.arguments))}); err != nil || result.IsError {
				b.Fatal(result.Text, err)
			}
		},
		stop:   func() { _, err := h.Outstanding(ctx, host.Scope{}); must(b, err) },
		doctor: func() { _, err := h.Doctor(ctx, host.Scope{}); must(b, err) },
	}
}

func serveDoor(b *testing.B, w *world) door {
	w.settings["checkTimeout"], w.settings["dependentsTimeout"] = nil, nil
	p := w.serve()
	return door{
		name: "serve", world: w,
		edit: func(change drivertest.Change, write func()) string {
			write()
			return p.Check([]drivertest.Change{change}).Text
		},
		tool: func(t timedTool) {
			if result := p.Tool(t.name, t.arguments); result.IsError {
				b.Fatal(result.Text)
			}
		},
		stop:   func() { p.Outstanding() },
		doctor: func() { must(b, p.Call("doctor", object{}, nil)) },
	}
}

func hookDoor(_ *testing.B, w *world) door {
	return door{
		name: "hook", world: w,
		edit: func(change drivertest.Change, write func()) string { return w.around(editOf(change.Path), write) },
		stop: func() { w.hook("Stop", object{}) },
	}
}

func mcpDoor(b *testing.B, w *world) door {
	session := w.mcp(nil)
	call := func(name string, arguments object) string {
		result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		must(b, err)
		return result.Content[0].(*mcp.TextContent).Text
	}
	return door{
		name: "MCP", world: w,
		edit: func(_ drivertest.Change, write func()) string {
			write()
			return call("lsp_check", object{})
		},
		tool: func(t timedTool) { call(t.name, t.arguments) }, // a plan is only shown, since this client can't approve it
	}
}

func commandDoor(b *testing.B, w *world) door {
	return door{
		name: "command line", world: w,
		edit: func(_ drivertest.Change, write func()) string {
			write()
			return w.run("", "check", "--quick").stdout
		},
		tool: func(t timedTool) {
			if got := w.run("", strings.Fields(t.command)...); got.status != 0 {
				b.Fatal(got)
			}
		},
		stop:   func() { w.run("", "check") },
		doctor: func() { w.run("", "doctor") },
	}
}

func goplsDoor(b *testing.B, w *world) door {
	cmd := w.command(drivertest.Need(b, "gopls", "run `make test`"))
	in, err := cmd.StdinPipe()
	must(b, err)
	out, err := cmd.StdoutPipe()
	must(b, err)
	cmd.Env = append(cmd.Env, "GO_TELEMETRY_CHILD=2")
	must(b, cmd.Start())
	b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}))
	ctx := context.Background()
	conn.Go(ctx, jsonrpc2.MethodNotFoundHandler)
	call := func(method string, params object) string {
		var answer jsonrpc2.RawMessage
		_, err := conn.Call(ctx, method, jsonrpc2.RawMessage(toJSON(params)), &answer)
		must(b, err)
		return string(answer)
	}
	notify := func(method string, params object) {
		must(b, conn.Notify(ctx, method, jsonrpc2.RawMessage(toJSON(params))))
	}
	call("initialize", object{"rootUri": sdk.URI(w.root), "capabilities": object{}, "initializationOptions": object{"pullDiagnostics": true}})
	notify("initialized", object{})
	route := object{"uri": sdk.URI(w.path("route/route.go"))}
	notify("textDocument/didOpen", object{"textDocument": with(with(route, "languageId", "go"), "text", w.read("route/route.go"))})
	return door{
		name: "gopls", world: w,
		// It is asked only about the one file that can break.
		edit: func(change drivertest.Change, write func()) string {
			write()
			kind := sdk.Changed
			if _, err := os.Stat(w.path(change.Path)); err != nil {
				kind = sdk.Deleted
			} else if change.Before == nil {
				kind = sdk.Created
			}
			notify("workspace/didChangeWatchedFiles", object{"changes": []object{{"uri": sdk.URI(w.path(change.Path)), "type": kind}}})
			if told := call("textDocument/diagnostic", object{"textDocument": route}); strings.Contains(told, `"severity":1`) {
				return told
			}
			return ""
		},
		tool: func(t timedTool) {
			call(t.method, object{"textDocument": route, "position": sdk.Position{Line: 4, Character: 20}, "newName": "Reach", "query": "Longest", "context": object{}})
		},
	}
}

// put gives a file a text, or none, and has the interface check that.
func (d door) put(rel, text string) string {
	change := drivertest.Change{Path: rel}
	if old, err := os.ReadFile(d.path(rel)); err == nil {
		change.Before = new(string(old))
	}
	return d.edit(change, func() {
		d.write(map[string]string{rel: text})
		if text == "" {
			must(d.t, os.Remove(d.path(rel)))
		}
	})
}

func BenchmarkFeatures(b *testing.B) {
	for size, release := range map[string]string{"small": "golang.org/x/sync@v0.17.0", "large": "golang.org/x/tools@v0.38.0"} {
		b.Run(size, func(b *testing.B) {
			var doors []door
			for _, open := range []func(*testing.B, *world) door{serveDoor, hookDoor, mcpDoor, commandDoor, goplsDoor, goDoor} {
				d := open(b, moduleWorld(b, release))
				d.put("spare/spare.go", "package spare // started\n")
				if d.stop != nil {
					d.stop() // which waits until the project has loaded
				}
				doors = append(doors, d)
			}
			compareFeatures(b, doors)
		})
	}
}

func compareFeatures(b *testing.B, doors []door) {
	compare := func(name string, runnerFor func(door) drivertest.Runner) {
		b.Run(name, func(b *testing.B) {
			var runners []drivertest.Runner
			for _, d := range doors {
				if r := runnerFor(d); r.Run != nil {
					r.Name = d.name
					runners = append(runners, r)
				}
			}
			drivertest.Compare(b, runners...)
		})
	}
	for _, e := range timedEdits {
		restore := func(d door) { d.put(e.rel, goProject[e.rel]) }
		compare(e.name, func(d door) drivertest.Runner {
			return drivertest.Runner{Before: func(int) { restore(d) }, Run: func(round int) {
				if told := d.put(e.rel, e.text(round)); strings.Contains(told, "error") != e.breaks && d.name != "MCP" && d.name != "gopls" {
					b.Errorf("%s told %q", d.name, told)
				}
			}}
		})
		for _, d := range doors {
			restore(d)
		}
	}
	for _, t := range timedTools {
		compare(t.name, func(d door) drivertest.Runner {
			if d.tool == nil || d.name == "gopls" && t.method == "" {
				return drivertest.Runner{}
			}
			return drivertest.Runner{Run: func(int) { d.tool(t) }}
		})
	}
	plain := func(do func()) (r drivertest.Runner) {
		if do != nil {
			r.Run = func(int) { do() }
		}
		return r
	}
	compare("a stop or check", func(d door) drivertest.Runner { return plain(d.stop) })
	compare("doctor", func(d door) drivertest.Runner { return plain(d.doctor) })
}

// BenchmarkProjectChecks sets the wait at a stop against the same check by hand.
func BenchmarkProjectChecks(b *testing.B) {
	const release = "golang.org/x/mod@v0.29.0"
	hand, late, early, idle := moduleWorld(b, release), moduleWorld(b, release), moduleWorld(b, release), moduleWorld(b, release)
	edit := func(w *world) func(int) {
		return func(round int) {
			rel := "semver/semver.go"
			w.around(editOf(rel), w.writing(rel, w.read(rel)+fmt.Sprintf("\nconst Round%d = 1\n", round)))
		}
	}
	stop := func(w *world) func(int) { return func(int) { w.silentHook("Stop", object{}) } }
	for _, w := range []*world{hand, late, early, idle} {
		must(b, os.RemoveAll(w.path("toll")))
		w.settings = object{"checkTimeout": "2m", "projectChecks": w != hand}
	}
	p := late.serve()
	drivertest.Compare(b,
		drivertest.Runner{Name: "a stop at once", Run: func(int) { wantReport(b, p.Outstanding(), "clean") }, Before: func(round int) {
			p.Check(p.Write(map[string]string{"semver/semver.go": late.read("semver/semver.go") + fmt.Sprintf("\nconst Round%d = 1\n", round)}))
		}},
		drivertest.Runner{Name: "go vet and build", Before: edit(hand), Run: func(int) { tool(b, hand.root, nil, "sh", "-c", "go vet ./... && go build ./...") }},
		drivertest.Runner{Name: "a stop after a pause", Run: stop(early), Before: func(round int) {
			edit(early)(round)
			<-time.After(1500 * time.Millisecond) // the model thinks, and Compare then waits for the machine to fall idle
		}},
		drivertest.Runner{Name: "a stop with no edit", Run: stop(idle)},
	)
}

// BenchmarkWithoutInotify is a warm check where the tree must be walked, as on a Mac.
func BenchmarkWithoutInotify(b *testing.B) {
	var runners []drivertest.Runner
	for _, ignored := range []int{50_000, 0} {
		w := polyglot(b, ignored)
		w.write(map[string]string{".gitignore": "assets\n"})
		w.commit()
		w.env = append(w.env, "HOUSTON_LSP_WATCH=off")
		p := w.serve()
		runners = append(runners, drivertest.Runner{Name: fmt.Sprint(ignored, " ignored files"), Run: func(round int) { editLibrary(b, p, soakLanguages[0], round) }})
	}
	drivertest.Compare(b, runners...)
}
