//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const module = "github.com/houstonlsp/houston-lsp"

var installed struct {
	sync.Once
	dir string
}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "server" {
		runScripted(os.Args[2:])
		syscall.Exit(0)
	}
	if len(os.Args) == 4 && os.Args[1] == "caseless" {
		serveCaseless(os.Args[2], os.Args[3])
		syscall.Exit(0)
	}
	var err error
	if installed.dir, err = os.MkdirTemp("", "installed"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(installed.dir)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func driverPackage(id string) string {
	return fmt.Sprintf("%s/plugins/%s/cmd/houston-lsp-driver-%[2]s", module, id)
}

func copyProgram(t testing.TB, from, to string) {
	t.Helper()
	// By another process: a descriptor of ours, open for writing, would leak into a parallel test's fork and make the copy busy.
	if out, err := exec.Command("install", "-D", from, to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// program returns houston-lsp, installed beside the Go and generic drivers.
func program(t testing.TB) string {
	installed.Do(func() {
		for _, main := range []string{module + "/host/cmd/houston-lsp", driverPackage("go"), driverPackage("generic")} {
			copyProgram(t, drivertest.Build(t, main), filepath.Join(installed.dir, filepath.Base(main)))
		}
	})
	return filepath.Join(installed.dir, "houston-lsp")
}

type object = map[string]any

// A world is a project, and a user whose folders are the test's own.
type world struct {
	t        testing.TB
	dir      string
	root     string
	settings object
	env      []string
}

func newWorld(t testing.TB, files map[string]string) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	sockets, err := os.MkdirTemp("/tmp", "run") //nolint:usetesting // a socket's path must be short
	must(t, err)
	w := &world{t: t, dir: dir, root: filepath.Join(dir, "my #1 50% @é"), settings: object{"checkTimeout": "2m", "dependentsTimeout": "2m"}}
	w.env = []string{
		"XDG_CONFIG_HOME=" + dir + "/config", "XDG_STATE_HOME=" + dir + "/state", "XDG_CACHE_HOME=" + dir + "/cache",
		"CLAUDE_CONFIG_DIR=" + dir + "/claude", "CODEX_HOME=" + dir + "/codex", "GEMINI_CLI_HOME=" + dir + "/gemini",
		"XDG_RUNTIME_DIR=" + sockets, "GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	must(t, os.Mkdir(w.root, 0o755))
	w.write(files)
	t.Cleanup(func() {
		must(t, os.MkdirAll(w.root, 0o755))
		w.run("", "stop")
		w.eventually("every process has ended", func() bool { return len(w.processes("")) == 0 })
		left, _ := filepath.Glob(sockets + "/*/*")
		left = slices.DeleteFunc(left, func(path string) bool { return filepath.Base(path) == "state" }) // kept here if its own folder can't be written
		temporary, _ := filepath.Glob(dir + "/cache/*/*/*/tmp*")
		if len(left)+len(temporary) > 0 {
			t.Errorf("left behind: %q %q", left, temporary)
		}
		_ = os.RemoveAll(sockets)
	})
	return w
}

// scriptedWorld serves *.s1 with the scripted server.
func scriptedWorld(t testing.TB, files map[string]string, traits ...string) *world {
	w := newWorld(t, files)
	w.settings["lspServers"] = []object{w.entry("scripted", ".s1", traits...)}
	return w
}

func (w *world) entry(id, extension string, traits ...string) object {
	self, err := os.Executable()
	must(w.t, err)
	return object{"id": id, "command": self, "extensions": []string{extension}, "args": append([]string{"server", w.root}, traits...)}
}

var goProject = map[string]string{
	"go.mod":         "module example.com/fleet\n\ngo 1.22\n",
	"fuel/fuel.go":   "package fuel\n\n// Range is in kilometres.\nfunc Range(litres int) int { return litres * 14 }\n",
	"route/route.go": "package route\n\nimport \"example.com/fleet/fuel\"\n\nvar Longest = fuel.Range(40)\n",
}

func goWorld(t testing.TB) *world {
	drivertest.Need(t, "gopls", "run `make test`")
	return newWorld(t, goProject)
}

// breakGo adds a parameter, which breaks line 5 of route/route.go.
func (w *world) breakGo() { w.replace("fuel/fuel.go", "litres int", "litres, load int") }

func (w *world) path(rel string) string { return filepath.Join(w.root, rel) }

func (w *world) write(files map[string]string) {
	for rel, content := range files {
		must(w.t, errors.Join(os.MkdirAll(filepath.Dir(w.path(rel)), 0o755), os.WriteFile(w.path(rel), []byte(content), 0o644)))
	}
}

func (w *world) read(rel string) string {
	content, err := os.ReadFile(w.path(rel))
	must(w.t, err)
	return string(content)
}

func (w *world) replace(rel, old, replacement string) {
	w.write(map[string]string{rel: strings.Replace(w.read(rel), old, replacement, 1)})
}

func (w *world) git(args ...string) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = w.root
	if out, err := cmd.CombinedOutput(); err != nil {
		w.t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func (w *world) commit() {
	w.git("init")
	w.git("add", ".")
	w.git("commit", "-m", "test")
}

func toJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func (w *world) saveSettings() {
	path := filepath.Join(w.dir, "config/houston-lsp/settings.json")
	if have, _ := os.ReadFile(path); w.settings != nil && string(have) != toJSON(w.settings) {
		must(w.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(toJSON(w.settings)), 0o644)))
	}
}

func (w *world) command(name string, args ...string) *exec.Cmd {
	w.saveSettings()
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.root, append(os.Environ(), w.env...)
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func (w *world) run(stdin string, args ...string) outcome {
	return w.output(w.command(program(w.t), args...), stdin)
}

func (w *world) output(cmd *exec.Cmd, stdin string) outcome {
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Error(err)
		return outcome{status: -1}
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// expect runs a command, and wants an exit status and some output, or none if want is "".
func (w *world) expect(status int, want string, args ...string) outcome {
	w.t.Helper()
	got := w.run("", args...)
	if all := got.stdout + got.stderr; got.status != status || !strings.Contains(all, want) || want == "" && all != "" {
		w.t.Fatalf("%q: got status %d and\n%s\nwant status %d and %q", args, got.status, all, status, want)
	}
	return got
}

func (w *world) serve(drivers ...string) *drivertest.Project {
	if drivers == nil {
		drivers = []string{"go", "generic"}
	}
	setup := drivertest.Setup{Root: w.root, Settings: maps.Clone(w.settings), Env: w.env}
	for _, id := range drivers {
		setup.Drivers = append(setup.Drivers, driverPackage(id))
	}
	return drivertest.Start(w.t, setup)
}

// processes returns the live ones of this world whose program has a name, or all of them.
// The scripted server is named "server".
func (w *world) processes(name string) []int {
	var found []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if pid == os.Getpid() || !bytes.Contains(environment, []byte("XDG_CACHE_HOME="+w.dir+"/")) {
			continue
		}
		commandLine, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		args := strings.Split(string(commandLine), "\x00")
		if name == "" || slices.ContainsFunc(args[:min(2, len(args))], func(arg string) bool { return filepath.Base(arg) == name }) {
			found = append(found, pid)
		}
	}
	return found
}

func (w *world) signal(name string, signal syscall.Signal) {
	w.t.Helper()
	pids := w.processes(name)
	if len(pids) == 0 {
		w.t.Fatalf("no %s is running", name)
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

// eventually polls for what sends no event, such as the end of a process that is not our child.
func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for deadline, ticks := time.Now().Add(time.Minute), time.Tick(10*time.Millisecond); !holds(); <-ticks {
		if time.Now().After(deadline) {
			w.t.Fatalf("it never happened that %s", what)
		}
	}
}

// awaitGate returns once the scripted server is holding an answer.
func (w *world) awaitGate() {
	w.t.Helper()
	w.eventually("the server waits at its gate", func() bool {
		found, _ := filepath.Glob(w.dir + "/cache/*/*/*/home/waiting")
		return len(found) > 0 && os.Remove(found[0]) == nil
	})
}

func (w *world) openGate() { w.write(map[string]string{"open": ""}) }

func edit(p *drivertest.Project, rel, content string) drivertest.Report {
	return p.Check(p.Write(map[string]string{rel: content}))
}

// wantReport wants a status, and a text that has every part, or is empty if there are none.
func wantReport(t testing.TB, report drivertest.Report, status string, parts ...string) {
	t.Helper()
	if report.Status != status || len(parts) == 0 && report.Text != "" {
		t.Fatalf("got %s, want %s: %.2000s%s", report.Status, status, report.Text, report.Reason)
	}
	wantText(t, report.Text, parts...)
}

// wantText wants every part, but for those that start with "!", which must be absent.
func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(got, bare) == absent {
			t.Fatalf("want %q in:\n%.3000s", part, got)
		}
	}
}

var atName = object{"path": "a.s1", "line": 1, "symbol": "name"}

func with(base object, key string, value any) object {
	merged := maps.Clone(base)
	merged[key] = value
	return merged
}
