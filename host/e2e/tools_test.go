//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func location(uri string, line, from, to int) object {
	return object{"uri": uri, "range": span(line, from, to)}
}

func TestResultsAreContained(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{
		"a.s1": "name\n", ".env": "TOKEN=opensesame\n", "../elsewhere/private.s1": "name hidden\n",
		"latin1.s1": "caf\xe9 name\n", "wide.s1": "\xff\xfen\x00a\x00m\x00e\x00", "long.s1": strings.Repeat("y", 1000),
	})
	outside := filepath.Join(w.dir, "elsewhere/private.s1")
	must(t, os.Symlink(outside, w.path("link.s1")))
	var places, symbols []object
	for _, uri := range []string{"ROOT/a.s1", "ROOT/.env", "ROOT/link.s1", "file://" + outside, "jar:x", "ROOT/latin1.s1", "ROOT/wide.s1", "ROOT/long.s1", "ROOT/gone.s1"} {
		places = append(places, location(uri, 0, 0, 4))
		symbols = append(symbols, object{"name": "opensesame", "kind": 13, "location": location(uri, 0, 0, 4)})
	}
	w.settings["lspServers"] = []object{w.entry("scripted", ".s1", "alone",
		"textDocument/references="+toJSON(places), "workspace/symbol="+toJSON(symbols), "textDocument/definition="+toJSON(places[3]),
		"textDocument/hover="+toJSON(object{"contents": []any{"is opensesame", object{"language": "x", "value": "from " + outside}, strings.Repeat("z", 5000)}}))}
	p := w.serve()

	references := p.Tool("lsp_references", atName)
	wantText(t, references.Text, "a.s1:1:1  name", ".env:1:1  (credential file)", "caf\uFFFD name", "wide.s1:1:1  name", "y…", "gone.s1:1:1  (unreadable)", "3 references outside")
	definition, hover := p.Tool("lsp_definition", atName), p.Tool("lsp_hover", atName)
	wantText(t, definition.Text, "1 definition outside", "lsp_hover")
	if n := len([]rune(hover.Text)); n != 4000 {
		t.Errorf("the hover has %d characters", n)
	}
	escaped := strings.NewReplacer("e", `\x65`).Replace("opensesame in " + outside)
	report := edit(p, "b.s1", `ERR "`+escaped+`"`)
	wantReport(t, report, "problems", "<credential> in <outside the project>")
	refusals := []drivertest.Result{p.Tool("lsp_hover", with(atName, "path", ".env")), p.Tool("lsp_document_symbols", object{"path": "link.s1"})}
	if !refusals[0].IsError || !refusals[1].IsError {
		t.Errorf("got %+v", refusals)
	}
	wantText(t, fmt.Sprint(references, definition, hover, report, refusals, p.Tool("lsp_workspace_symbols", object{"query": "o"})), "!opensesame", "!private", "!hidden")
}

func TestBadArgumentsSayWhatToTry(t *testing.T) {
	t.Parallel()
	p := scriptedWorld(t, map[string]string{"a.s1": "name\nother\nname name\n", "notes.txt": "name\n"}, "bare").serve()
	for want, arguments := range map[string]object{
		"is not on a.s1:2: other\nThe nearest lines that have \"name\": 1, 3": with(atName, "line", 2),
		"has only 3 lines":           with(atName, "line", 9),
		"try lsp_workspace_symbols":  with(atName, "symbol", "absent"),
		"has 1 occurrence":           with(atName, "occurrence", 2),
		"line must be a whole":       with(atName, "line", 0),
		"symbol is missing":          with(atName, "symbol", nil),
		"no server covers notes.txt": with(atName, "path", "notes.txt"),
		"does not support":           with(atName, "line", "3"),
	} {
		if result := p.Tool("lsp_references", arguments); !result.IsError || !strings.Contains(result.Text, want) {
			t.Errorf("got %q, want an error with %q", result.Text, want)
		}
	}
	wantText(t, p.Tool("lsp_nothing", nil).Text, "the tools are lsp_definition")
}

func TestRenamesThatAreRefusedWhole(t *testing.T) {
	t.Parallel()
	edits := func(uri string, ranges ...map[string]any) object {
		var list []object
		for i, r := range ranges {
			list = append(list, object{"range": r, "newText": fmt.Sprint("new", i)})
		}
		return object{"textDocument": object{"uri": uri}, "edits": list}
	}
	name := span(0, 0, 4)
	for want, second := range map[string]object{
		"outside the project":            edits("ROOT/../outside.s1", name),
		"credential file .env":           edits("ROOT/.env", name),
		"create, move or delete":         {"kind": "delete", "uri": "ROOT/b.s1"},
		"overlap":                        edits("ROOT/b.s1", name, span(0, 1, 3)),
		"out of range":                   edits("ROOT/b.s1", span(7, 0, 4)),
		"latin1.s1 can't be edited":      edits("ROOT/latin1.s1", name),
		"rules deny changes to gen/c.s1": edits("ROOT/gen/c.s1", name),
		"nothing to rename":              nil,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			changes := []object{edits("ROOT/a.s1", name), second}
			if second == nil {
				changes = nil
			}
			w := scriptedWorld(t, map[string]string{
				"a.s1": "name\n", "b.s1": "name\n", "../outside.s1": "name\n", ".env": "name\n", "latin1.s1": "name \xe9\n", "gen/c.s1": "name\n",
			}, "alone", "textDocument/rename="+toJSON(object{"documentChanges": changes}))
			w.settings["applyPatch"] = object{"deny": []string{"gen/**"}}
			if result := w.serve().Tool("lsp_rename", with(atName, "new_name", "other")); !result.IsError || result.Plan != nil || !strings.Contains(result.Text, want) {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestARenameProvesItself(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\nERR old\n", "b.s1": "name\n"})
	p := w.serve()
	result := p.Tool("lsp_rename", with(atName, "new_name", "ERR"))
	wantReport(t, result.Plan.Check, "problems", "2 new errors if this rename is applied", "b.s1:1:1")
	wantText(t, result.Text, result.Plan.Check.Text)
	// The server must be back on the real text.
	wantReport(t, edit(p, "c.s1", "fine\n"), "clean")
	w.expect(1, "2 new errors", "rename", "a.s1", "1", "name", "ERR", "--dry-run")
}

func TestRenameOnTheCommandLine(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{"route/route.go": "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(goProject["route/route.go"]), "\n", "\r\n") + ` + len("😀") + fuel.Range(1)`})
	before := w.read("route/route.go")
	rename := []string{"rename", "route/route.go", "5", "Range", "Reach", "--occurrence", "2"}
	unchanged := func() {
		t.Helper()
		if w.read("route/route.go") != before || w.read("fuel/fuel.go") != goProject["fuel/fuel.go"] {
			t.Fatal("the project was changed")
		}
	}
	w.expect(0, "+func Reach(", append(rename, "--dry-run")...)
	w.expect(1, "pass --yes", rename...)
	w.expect(1, "valid", "rename", "fuel/fuel.go", "4", "Range", "func", "--yes")
	w.expect(2, "not empty", "rename", "fuel/fuel.go", "4", "Range", "", "--yes")
	unchanged()

	w.expect(0, "Applied patch", append(rename, "--yes")...)
	if got := w.read("route/route.go"); got != strings.ReplaceAll(before, "Range", "Reach") {
		t.Fatalf("got %q", got)
	}
	w.expect(0, "Stopped", "stop")
	w.expect(0, "Reverted patch", "revert")
	w.expect(2, "no applied patch", "revert")
	unchanged()

	w.settings["applyPatch"] = object{"allow": []string{"**/*.go"}}
	w.expect(0, "Applied patch", rename...)
	w.replace("fuel/fuel.go", "14", "15")
	w.expect(1, "fuel/fuel.go has changed", "revert")
}

func TestReferencesAreWholeOnTheFirstCall(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	for n := range 200 {
		w.write(map[string]string{fmt.Sprintf("p%d/use.go", n): goProject["route/route.go"]})
	}
	p := w.serve()
	result := p.Tool("lsp_references", object{"path": "fuel/fuel.go", "line": 4, "symbol": "Range"})
	if wantText(t, result.Text, "… and 102 more references"); len(result.Locations) != 100 || !result.Complete {
		t.Errorf("%d locations, complete %t", len(result.Locations), result.Complete)
	}
}

// An apply involves no server, driver or daemon, so only its own process can fail it.
func TestKilledOrFrozenInTheMiddleOfAnApply(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a.s1": "name\n"}
	for n := range 300 {
		files[fmt.Sprintf("f%03d.s1", n)] = "name\n"
	}
	w := scriptedWorld(t, files, "alone")
	id := w.serve().Tool("lsp_rename", with(atName, "new_name", "other")).Plan.ID
	texts := func() []string {
		distinct := map[string]bool{}
		entries, _ := os.ReadDir(w.root)
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".s1" {
				distinct[w.read(entry.Name())] = true
			} else {
				distinct["a temporary file"] = true
			}
		}
		return slices.Sorted(maps.Keys(distinct))
	}
	for attempt := 0; ; attempt++ {
		apply := w.command(program(t), "apply", id)
		must(t, apply.Start())
		// Spin, to land between the first rename and the last.
		for w.read("a.s1") == "name\n" {
			runtime.Gosched()
		}
		must(t, apply.Process.Signal(syscall.SIGSTOP))
		midway := w.read("f299.s1") == "name\n"
		if midway {
			_ = apply.Process.Kill()
		} else {
			_ = apply.Process.Signal(syscall.SIGCONT)
		}
		if _ = apply.Wait(); midway {
			break
		} else if attempt > 20 {
			t.Fatal("the apply was never caught half way")
		}
		w.expect(0, "Reverted", "revert")
	}
	if got := texts(); !slices.Equal(got, []string{"a temporary file", "name\n", "other\n"}) {
		t.Fatalf("after the kill, the files hold %q", got)
	}
	w.expect(1, "patch "+id+" was interrupted, and has now been rolled back", "revert")
	w.expect(0, "a scripted hover", "hover", "a.s1", "1", "name")
	if got := texts(); !slices.Equal(got, []string{"name\n"}) {
		t.Fatalf("after the next run, the files hold %q", got)
	}
	w.signal("server", syscall.SIGSTOP)
	w.signal(genericDriver, syscall.SIGKILL)
	w.signal("__daemon", syscall.SIGKILL)
	w.expect(0, "Applied", "apply", id)
}

func TestANamesakeInAnotherLanguageDoesNotOutgrowAPlan(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{"tank/tank.go": "package tank\n\nconst Size = 1\n"})
	p := w.serve("go", "python")
	result := p.Tool("lsp_rename", object{"path": "tank/tank.go", "symbol": "Size", "new_name": "Bulk"})
	if result.Plan == nil {
		t.Fatal(result.Text)
	}
	w.write(map[string]string{"shirt.py": "Size = 2\n"})
	must(t, p.Call("patch/apply", object{"id": result.Plan.ID}, nil))
	wantText(t, w.read("tank/tank.go"), "const Bulk")
}
