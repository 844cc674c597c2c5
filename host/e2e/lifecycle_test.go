//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const genericDriver = "houston-lsp-driver-generic"

func TestRepeatedCrashesBackOff(t *testing.T) {
	t.Parallel()
	p := scriptedWorld(t, nil, "alone").serve()
	for range 2 {
		wantReport(t, edit(p, "a.s1", "@crash\n"), "unchecked", "exit status 3", "out of cheese")
		wantReport(t, edit(p, "a.s1", "fine\n"), "clean")
	}
	wantReport(t, edit(p, "a.s1", "@crash\n"), "unchecked", "out of cheese")
	wantReport(t, edit(p, "a.s1", "fine\n"), "unchecked", "3 times in 5 minutes", "backing off")
}

func TestAServerThatWillNotStartCostsOnlyItsLanguage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.settings["lspServers"] = []object{w.entry("good", ".s1"), w.entry("bad", ".s2", "broken")}
	p := w.serve()
	wantReport(t, p.Check(p.Write(map[string]string{"a.s1": "ERR\n", "b.s2": "ERR\n"})), "problems", "a.s1:1", "b.s2 not checked", "cannot load the grammar")
	wantText(t, w.expect(0, "cannot load the grammar", "doctor").stdout, "broken", "fix: correct the command")
}

func TestAServerThatStopsReadingIsRestarted(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, nil, "alone")
	w.settings["checkTimeout"] = "3s"
	p := w.serve()
	// More than a pipe holds.
	wantReport(t, p.Check(p.Write(map[string]string{"a.s1": "@deaf\n", "b.s1": strings.Repeat("x", 4<<20)})), "unchecked", "no answer within 3s")
	edit(p, "a.s1", "ERR\n")
	w.eventually("the server is replaced", func() bool { return strings.Contains(p.Outstanding().Text, "a.s1:1") })
}

// Whatever is killed or frozen in the middle of a call, the call ends with the truth and a later one works.
// Each world also ends by checking that no process, socket or temporary file is left.
func TestKilledOrFrozenInTheMiddleOfACall(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"server", genericDriver, "__daemon"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			for _, call := range [][]string{{"check", "a.s1", "--before", os.DevNull}, {"hover", "a.s1", "1", "name"}} {
				t.Run(fmt.Sprint(victim, " ", signal, " ", call[0]), func(t *testing.T) {
					t.Parallel()
					w := scriptedWorld(t, map[string]string{"a.s1": "name @gate ERR\n"}, "alone")
					if signal == syscall.SIGSTOP && victim != "__daemon" {
						w.settings["checkTimeout"] = "4s"
					}
					right := map[string]outcome{"check": {stdout: "a.s1:1:1 error", status: 1}, "hover": {stdout: "a scripted hover"}}[call[0]]
					w.saveSettings()
					done := make(chan outcome)
					go func() { done <- w.run("", call...) }()
					w.awaitGate()
					w.signal(victim, signal)
					w.openGate()
					got := <-done
					if answered := got.status == right.status && strings.Contains(got.stdout, right.stdout); !answered && (got.status != 3 || got.stdout+got.stderr == "") {
						t.Errorf("got %+v, want the right answer or an honest failure", got)
					}
					if signal == syscall.SIGSTOP { // what is frozen looks slow for a while
						w.eventually("it is replaced", func() bool { return w.run("", call...).status == right.status })
					}
					w.expect(right.status, right.stdout, call...)
				})
			}
		}
	}
}

func TestNothingSurvivesTheHost(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*drivertest.Project){
		"SIGKILL":      func(p *drivertest.Project) { _ = p.Host.Kill() },
		"SIGHUP":       func(p *drivertest.Project) { _ = p.Host.Signal(syscall.SIGHUP) },
		"end of input": (*drivertest.Project).Close,
	} {
		for _, method := range []string{"edits/check", "tools/call"} {
			t.Run(name+" "+method, func(t *testing.T) {
				t.Parallel()
				w := scriptedWorld(t, map[string]string{"a.s1": "name @gate\n"}, "stubborn")
				p := w.serve()
				failed := make(chan error)
				go func() {
					failed <- p.Call(method, object{"changes": []object{{"path": "a.s1"}}, "name": "lsp_hover", "arguments": atName}, nil)
				}()
				w.awaitGate()
				if end(p); <-failed == nil {
					t.Error("the call got an answer")
				}
				w.eventually("every process has ended", func() bool { return len(w.processes("")) == 0 })
			})
		}
	}
}

func TestTwentyFirstCallsShareOneServer(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"})
	p := w.serve()
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if result := p.Tool("lsp_hover", atName); result.IsError {
				t.Error(result.Text)
			}
		})
	}
	calls.Wait()
	if servers, drivers := w.processes("server"), w.processes(genericDriver); len(servers) != 1 || len(drivers) != 1 || len(w.processes("houston-lsp-driver-go")) != 0 {
		t.Errorf("servers %v, generic drivers %v; want one of each, and no other driver", servers, drivers)
	}
}

func TestTenRootsStayUnderTheCap(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, nil, "alone")
	w.settings["maxServers"] = 3
	p := w.serve()
	var calls sync.WaitGroup
	for n := range 10 {
		w.write(map[string]string{fmt.Sprintf("%d/a.s1", n): "ERR\n"})
		calls.Go(func() {
			var report drivertest.Report
			err := p.Call("edits/check", object{"root": w.path(fmt.Sprint(n)), "changes": []object{{"path": "a.s1", "before": nil}}}, &report)
			if err != nil || report.Status != "problems" {
				t.Errorf("%v: %+v", err, report)
			}
		})
	}
	calls.Wait()
	if servers := w.processes("server"); len(servers) != 3 {
		t.Errorf("%d servers are running, want 3", len(servers))
	}
}

func TestManyFoldersAndFewDescriptors(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR\n"})
	for n := range 5000 {
		must(t, os.MkdirAll(w.path(fmt.Sprint("node_modules/", n)), 0o755))
	}
	got := w.output(w.command("sh", "-c", `ulimit -n 256 && exec "$0" diagnostics a.s1`, program(t)), "")
	wantText(t, got.stdout+got.stderr, "a.s1:1:1 error")
}

func TestReadsWarmAndIdleServersStop(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n", "b.s1": "@crash\n"}, "alone")
	p := w.serve()
	must(t, p.Call("files/read", object{"path": "a.s1"}, nil))
	var list struct{ Tools []struct{ Name string } }
	if must(t, p.Call("tools/list", nil, &list)); len(list.Tools) != 10 || len(w.processes("server")) > 0 {
		t.Fatalf("tools %v, servers %v; want ten and none", list.Tools, w.processes("server"))
	}
	p.Tool("lsp_hover", atName)
	must(t, p.Call("files/read", object{"path": "b.s1"}, nil))
	w.eventually("the server is shown the file that was read", func() bool { return len(w.processes("server")) == 0 })

	p.Tool("lsp_hover", atName) // it may be how the host learns of the crash
	wantText(t, p.Tool("lsp_hover", atName).Text, "a scripted hover")
	w.update(p, "idleTimeout", "200ms")
	w.eventually("only the host is left", func() bool { return len(w.processes("")) == 1 })
	wantText(t, p.Tool("lsp_hover", atName).Text, "a scripted hover")
}

func TestServersAreWarmedStoppedAndHeldToTheMemoryLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"a.s1": "name\n", "a.s2": "name\n"})
	w.settings["lspServers"] = []object{w.entry("first", ".s1"), w.entry("second", ".s2")}
	p := w.serve()
	running := func(count int) func() bool {
		return func() bool { return len(w.processes("server")) == count }
	}
	must(t, p.Call("servers/warm", object{"path": "a.s1"}, nil))
	w.eventually("the first server starts", running(1))
	must(t, p.Call("servers/stop", object{}, nil))
	w.eventually("it stops", running(0))

	p.Tool("lsp_hover", atName)
	older := w.processes("server")[0]
	p.Tool("lsp_hover", with(atName, "path", "a.s2"))
	w.update(p, "memoryLimit", "1MB")
	w.eventually("one server is left", running(1))
	if slices.Contains(w.processes("server"), older) {
		t.Error("the server that was used last was stopped")
	}
}

func (w *world) update(p *drivertest.Project, key string, value any) {
	w.settings[key] = value
	must(w.t, p.Call("settings/update", object{"settings": with(w.settings, "pluginDirs", []string{filepath.Dir(drivertest.Build(w.t, driverPackage("generic")))})}, nil))
}

func TestNewSettingsRestartOnlyWhatTheyAffect(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"a.s1": "name\n", "a.s2": "name\n"})
	first, second := w.entry("first", ".s1"), w.entry("second", ".s2")
	w.settings["lspServers"] = []object{first, second}
	p := w.serve()
	p.Tool("lsp_hover", atName)
	kept := w.processes("server")
	p.Tool("lsp_hover", with(atName, "path", "a.s2"))

	w.update(p, "lspServers", []object{first, with(second, "env", object{"GREETING": "renewed"})})
	wantText(t, p.Tool("lsp_hover", with(atName, "path", "a.s2")).Text, "renewed")
	if p.Tool("lsp_hover", atName); len(w.processes("server")) != 2 || !slices.Contains(w.processes("server"), kept[0]) {
		t.Errorf("servers %v, want two with %v among them", w.processes("server"), kept)
	}
	w.update(p, "diagnosticsOnSave", "off")
	wantReport(t, edit(p, "a.s1", "name ERR\n"), "skipped")
	if w.update(p, "lspEnabled", "never"); len(w.processes("server")) > 0 || !p.Tool("lsp_hover", atName).IsError {
		t.Error("a server is still in use")
	}
}

func TestADeletedProjectLosesItsServerAndCache(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"})
	w.serve().Tool("lsp_hover", atName)
	caches := func() int {
		found, _ := filepath.Glob(w.dir + "/cache/houston-lsp/*/project")
		return len(found)
	}
	if caches() != 1 {
		t.Fatal("there is no cache to lose")
	}
	must(t, os.RemoveAll(w.root))
	w.eventually("both are gone", func() bool { return len(w.processes("server"))+caches() == 0 })
}

func TestWithoutASandbox(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR\n"})
	w.settings["sandboxCommand"] = []string{"env"}
	w.expect(3, "no sandbox works here", "diagnostics", "a.s1")
	w.expect(0, "servers stay off", "doctor")
	w.settings["lspEnabled"] = "always"
	w.expect(1, "a.s1:1:1 error", "diagnostics", "a.s1")
	w.env = append(w.env, "HOUSTON_LSP=off")
	w.expect(3, "HOUSTON_LSP=off", "diagnostics", "a.s1")
	w.env, w.settings["lspEnabled"] = w.env[:len(w.env)-1], false
	w.expect(3, "never", "diagnostics", "a.s1")
}

func TestTheDaemon(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"})
	w.expect(0, "No daemon is running", "status")
	for _, name := range []string{"houston-lsp", genericDriver} {
		copyProgram(t, filepath.Join(filepath.Dir(program(t)), name), filepath.Join(w.dir, "bin", name))
	}
	hover := func() {
		if got := w.output(w.command(filepath.Join(w.dir, "bin/houston-lsp"), "hover", "a.s1", "1", "name"), ""); got.status != 0 {
			t.Errorf("%+v", got)
		}
	}
	one := func(what string, not int) int {
		t.Helper()
		w.eventually(what, func() bool {
			daemons := w.processes("__daemon")
			return len(daemons) == 1 && daemons[0] != not && len(w.processes("server")) == 1
		})
		return w.processes("__daemon")[0]
	}
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(hover)
	}
	clients.Wait()
	first := one("twenty clients share one daemon", 0)
	w.expect(0, "scripted", "status")

	w.signal("__daemon", syscall.SIGKILL)
	hover()
	second := one("a stale socket is replaced", first)

	copyProgram(t, program(t), filepath.Join(w.dir, "bin/houston-lsp"))
	hover()
	one("an upgrade replaces the daemon", second)

	w.expect(0, "Stopped daemon", "stop")
	if servers := w.processes("server"); len(servers) > 0 {
		t.Errorf("servers %v outlived stop", servers)
	}
	w.settings["idleTimeout"] = "300ms"
	hover()
	w.eventually("an idle daemon exits", func() bool { return len(w.processes("")) == 0 })
}

func TestOnlyTheLanguagesInUseCostAProcess(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	p := w.serve("go", "python", "generic")
	must(t, p.Call("tools/list", nil, nil))
	wantText(t, p.Tool("lsp_workspace_symbols", object{"query": "Range"}).Text, "fuel/fuel.go")
	wantReport(t, edit(p, "pyproject.toml", "[project]\n"), "skipped")
	others := slices.Concat(w.processes("houston-lsp-driver-python"), w.processes(genericDriver), w.processes("node"))
	if len(others) > 0 || len(w.processes("houston-lsp-driver-go")) != 1 {
		t.Errorf("the processes of other languages are %v", others)
	}
}

func TestAServerThatOutlivesItsHelperIsRestarted(t *testing.T) {
	t.Parallel()
	l := soakLanguages[2]
	drivertest.Need(t, l.server, "run `make test`")
	w := newWorld(t, soakManifests)
	w.write(l.files(0))
	p := w.serve(l.id)
	references := func() string {
		return p.Tool("lsp_references", object{"path": own(l.user, 0), "line": 3, "symbol": "size"}).Text
	}
	killHelper := func() {
		w.signal("tsserver.js", syscall.SIGKILL)
		w.eventually("tsserver is gone", func() bool { return len(w.processes("tsserver.js")) == 0 })
	}
	wantText(t, references(), "lib.ts:3")
	killHelper()
	wantText(t, references(), "the next call restarts it")
	wantText(t, references(), "lib.ts:3")
	killHelper()
	wantReport(t, edit(p, own(l.lib, 0), l.libText+"\n"), "unchecked", "the next call restarts it")
	wantReport(t, edit(p, own(l.lib, 0), strings.Replace(l.libText, l.whole, l.broken, 1)), "problems", "user.ts:3")
}
