//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestCheckOnTheCommandLine(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.expect(2, "not in a git repository", "check")
	w.git("init")
	w.expect(2, "no commit yet", "check")
	w.expect(0, "", "check", "fuel/fuel.go")
	w.commit()
	w.expect(0, "", "check")
	w.replace("fuel/fuel.go", "kilometres", "miles")
	w.expect(0, "", "check")

	w.breakGo()
	for range 2 { // the daemon's memory must not change the answer
		w.expect(1, "[diagnostics: 1 new error since HEAD]\nroute/route.go:5:28 error WrongArgCount: not enough arguments", "check")
	}
	w.expect(1, "route/route.go:5", "diagnostics", "route/route.go", "--no-daemon")
	inFolder := w.command(program(t), "check", "fuel.go", "--json", "--before", "/dev/stdin")
	inFolder.Dir = w.path("fuel")
	var report drivertest.Report
	must(t, json.Unmarshal([]byte(w.output(inFolder, goProject["fuel/fuel.go"]).stdout), &report))
	wantReport(t, report, "problems", "\nroute/route.go:5")

	w.git("commit", "-am", "break")
	w.expect(0, "", "check")
	w.expect(1, "since HEAD~1", "check", "--since", "HEAD~1")
	w.expect(2, "no commit named", "check", "--since=--output=x")
	w.expect(2, "outside the project", "check", os.Args[0])
	w.expect(2, "exactly one FILE", "check", "--before", "x")
	w.expect(2, "unknown flag", "check", "--nope")
	w.write(map[string]string{"notes.txt": ""})
	w.expect(3, "no server covers notes.txt", "check", "notes.txt")
	w.expect(0, "fuel/fuel.go:4:6  func Range", "definition", "route/route.go", "5", "Range")
	w.expect(0, "fuel/fuel.go:4:6  function Range", "outline", "fuel/fuel.go")
	w.expect(0, "variable route.Longest", "symbols", "Longest")
	w.expect(0, "houston-lsp version", "--version")
	w.expect(0, "claude", "__complete", "init", "")
	w.expect(0, "__start_houston-lsp", "completion", "bash")

	w.settings["maxServers"] = "many"
	w.expect(2, "maxServers must be", "check")
	w.expect(2, `"subject": "settings"`, "doctor", "--json")
}

func TestABareCheckMissesNoChange(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n", "sub/b.s1": "ERR old\n", ".gitmodules": "[submodule \"s\"]\n\tpath = sub\n"}, "alone")
	commitIn := func(dir string) { (&world{t: t, root: w.path(dir)}).commit() }
	commitIn("sub")
	w.commit()
	w.write(map[string]string{"nested/c.s1": "ERR old\n"})
	commitIn("nested")
	w.expect(0, "", "check")

	shell := object{"tool_name": "Bash", "tool_use_id": "1"}
	w.silentHook("PreToolUse", shell)
	w.write(map[string]string{"a.s1": "\x00", "sub/b.s1": "ERR old\nERR\n", "nested/c.s1": "ERR old\nERR\n"})
	for _, said := range []string{w.hook("PostToolUse", shell), w.run("", "check").stdout} {
		wantText(t, said, "2 new errors", "sub/b.s1:2", "nested/c.s1:2", "a.s1 is a binary file")
	}
}

func TestDoctorSeesThroughServersThatExitWell(t *testing.T) {
	t.Parallel()
	for trait, want := range map[string]string{"usage": "such as --stdio", "unwilling": "no licence"} {
		w := scriptedWorld(t, map[string]string{"a.s1": ""}, trait)
		w.settings["pluginDirs"] = []string{w.dir + "/gone"}
		wantText(t, w.run("", "doctor").stdout, "broken", want, "gone: no such file")
	}
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "script", "install util-linux")
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n日本 ERR \x1b[2J\n"}, "slow-start")
	onTerminal := func(typed, line string) string {
		return strings.ReplaceAll(w.output(w.command("script", "-qec", "env TERM=xterm "+line, os.DevNull), typed).stdout, "\r\n", "\n")
	}

	cmd := w.command("script", "-qec", "env TERM=xterm "+program(t)+" diagnostics a.s1", os.DevNull)
	screen, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	var shown []byte
	for chunk := make([]byte, 4096); err == nil; {
		var n int
		n, err = screen.Read(chunk)
		if shown = append(shown, chunk[:n]...); strings.Contains(string(shown), "scripted is loading the project") {
			w.openGate()
		}
	}
	_ = cmd.Wait()
	wantText(t, string(shown), "\x1b[31merror\x1b[0m", "\x1b[2m日本 ERR", "!\x1b[2J")

	wantText(t, onTerminal("", "NO_COLOR=1 "+program(t)+" diagnostics a.s1"), "\n    日本 ERR \uFFFD[2J\n    ^\n", "!\x1b[3")
	rename := program(t) + " rename a.s1 1 name other"
	wantText(t, onTerminal("n\n", rename), "\x1b[32m+other", "Apply this patch? [y/N]", "nothing was written", "!\x1b[2J")
	wantText(t, onTerminal("y\n", rename)+w.read("a.s1"), "Applied patch", "\nother\n日本")
}

func TestInitAndItsHook(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.expect(0, `+    "PostToolUse": [`, "init", "claude", "--dry-run")
	w.expect(0, "Updated .claude/settings.json and .mcp.json", "init", "claude")
	w.expect(0, "Nothing to change", "init", "Claude-Code")
	w.expect(2, "choose one of", "init", "emacs")

	var config struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must(t, json.Unmarshal([]byte(w.read(".claude/settings.json")), &config))
	fire := func(name string) string {
		event := object{"hook_event_name": name, "cwd": w.root, "tool_name": "Edit", "tool_input": object{"file_path": w.path("fuel/fuel.go")}}
		return w.output(w.command("sh", "-c", config.Hooks[name][0].Hooks[0].Command), toJSON(event)).stdout
	}
	fire("PreToolUse")
	w.breakGo()
	wantText(t, fire("PostToolUse"), "!route.go") // the hook for the whole turn follows
	wantText(t, fire("PostToolBatch"), "route/route.go:5")

	w.expect(0, "Updated", "init", "claude", "--remove")
	if _, err := os.Stat(w.path(".claude")); err == nil {
		t.Error("--remove left a folder")
	}
}

func TestDriversThatAreMissingOrBroken(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR\n", "a.go": ""})
	alone := filepath.Join(w.dir, "bin/houston-lsp")
	copyProgram(t, program(t), alone)
	for _, args := range [][]string{{"diagnostics", "a.go"}, {"doctor"}} {
		got := w.output(w.command(alone, args...), "")
		wantText(t, got.stdout+got.stderr, "no driver is installed", "go install ./...")
	}

	for name, script := range map[string]string{"future": "echo '1|2|unix|/nowhere|grpc|'; cat", "stranger": "echo usage: stranger FILE >&2; exit 1"} {
		w.write(map[string]string{"../script": "#!/bin/sh\n" + script + "\n"})
		copyProgram(t, w.path("../script"), filepath.Join(w.dir, "config/houston-lsp/plugins/houston-lsp-driver-"+name))
	}
	w.settings["colour"] = true
	wantText(t, w.expect(0, "unknown key colour", "doctor").stdout,
		"error drivers: houston-lsp-driver-future won't start: it speaks another version of the driver protocol",
		"error drivers: houston-lsp-driver-stranger won't start: it did not answer as a houston-lsp driver: usage: stranger FILE\n  fix: ")
	w.expect(1, "a.s1:1:1 error", "diagnostics", "a.s1")

	// Nobody knows which files the broken ones would claim.
	delete(w.settings, "colour")
	p := w.serve()
	for _, rel := range []string{"first.odd", "second.odd"} {
		if report := edit(p, rel, "text\n"); report.Complete || !strings.Contains(report.Text, rel+" may be affected") {
			t.Errorf("got %+v", report)
		}
	}
	wantText(t, edit(p, "README.md", "text\n").Text, "!diagnostics")
}

func TestAnEntryReplacesABuiltInDriver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"a.GO": "ERR\n"})
	w.settings["lspServers"] = []object{w.entry("go", "go", "alone")}
	w.expect(1, "a.GO:1:1 error 7", "diagnostics", "a.GO")
	w.expect(0, "go is served by its lspServers entry, which shadows "+filepath.Dir(program(t))+"/houston-lsp-driver-go", "doctor")
}
