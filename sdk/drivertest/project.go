package drivertest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.lsp.dev/jsonrpc2"
)

// A Setup describes a project and the host that serves it.
type Setup struct {
	Drivers  []string          // main packages, such as "./cmd/houston-lsp-driver-ruby"
	Root     string            // an existing folder; by default a new one, with an awkward name
	Files    map[string]string // written first, by relative path
	Settings map[string]any    // by default, timeouts that a busy machine will not reach
	Env      []string          // added to the host's environment, as "NAME=value"
}

// A Project is a folder with `houston-lsp serve` running on it until the test ends.
type Project struct {
	Root string
	Host *os.Process

	t    testing.TB
	conn jsonrpc2.Conn
	stop func()
}

// Start builds the host and the drivers, and serves a project.
func Start(t testing.TB, setup Setup) *Project {
	t.Helper()
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &Project{Root: setup.Root, t: t}
	if p.Root == "" {
		p.Root = filepath.Join(scratch, "a project+é")
		must(t, os.Mkdir(p.Root, 0o755))
	}
	p.Write(setup.Files)

	dirs := []string{}
	for _, driver := range setup.Drivers {
		dirs = append(dirs, filepath.Dir(Build(t, driver)))
	}
	settings := map[string]any{"checkTimeout": "3m", "dependentsTimeout": "3m", "pluginDirs": dirs}
	if runtime.GOOS == "windows" { // which has no sandbox
		settings["lspEnabled"] = "always"
	}
	maps.Copy(settings, setup.Settings)
	config, err := json.Marshal(settings)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(scratch, "settings.json"), config, 0o600))

	cmd := exec.Command(Build(t, hostPackage), "serve", "--root", p.Root, "--config", filepath.Join(scratch, "settings.json"))
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		cmd.Env = append(cmd.Env, name+"="+filepath.Join(scratch, strings.ToLower(name)))
	}
	cmd.Env = append(cmd.Env, setup.Env...)
	var log strings.Builder
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	p.Host, p.conn = cmd.Process, jsonrpc2.NewConn(jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin}))
	p.conn.Go(context.Background(), jsonrpc2.MethodNotFoundHandler)

	p.stop = sync.OnceFunc(func() {
		stdin.Close()
		overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		if !overdue.Stop() || cmd.ProcessState.ExitCode() > 0 {
			t.Errorf("the host did not end well: %v", cmd.ProcessState)
		}
		if t.Failed() && log.Len() > 0 {
			t.Logf("the host's log:\n%s", &log)
		}
	})
	t.Cleanup(p.stop)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Close ends the host's input and waits for it to exit.
func (p *Project) Close() { p.stop() }

// A Change is a file that was written, and its old text, or nil if it had none.
type Change struct {
	Path   string  `json:"path"`
	Before *string `json:"before"`
}

// Write writes files by relative path, without telling the host.
func (p *Project) Write(files map[string]string) []Change {
	p.t.Helper()
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(files)) {
		changes = append(changes, p.before(name))
		path := filepath.Join(p.Root, name)
		must(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(p.t, os.WriteFile(path, []byte(files[name]), 0o644))
	}
	return changes
}

// Delete removes a file, without telling the host.
func (p *Project) Delete(name string) []Change {
	p.t.Helper()
	change := p.before(name)
	must(p.t, os.Remove(filepath.Join(p.Root, name)))
	return []Change{change}
}

func (p *Project) before(name string) Change {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.Root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Path: name}
	}
	must(p.t, err)
	return Change{name, new(string(content))}
}

// Call sends any request of the serve protocol, and decodes its result. An
// error's text begins with its kind, as in "stale: ...".
func (p *Project) Call(method string, params, result any) error {
	body, err := json.Marshal(params)
	if err != nil {
		return err
	}
	var raw jsonrpc2.RawMessage
	_, err = p.conn.Call(context.Background(), method, jsonrpc2.RawMessage(body), &raw)
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		var data struct{ Kind string }
		_ = json.Unmarshal(wire.Data, &data)
		return errors.New(data.Kind + ": " + wire.Message)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

// A Report is the result of a check, as docs/protocol.md describes it.
type Report struct {
	Checks               []struct{ ID, Command, State, Reason string }
	Status, Text, Reason string
	Complete             bool
	Notices              []string
	Problems             []Place
	Unreached            int
	Uncovered            []struct{ Path, Reason string }
}

// A Place is a problem, or the location that a tool gave.
type Place struct {
	Path                    string
	Line, Column            int
	Severity, Code, Message string
}

// Check tells the host of an edit.
func (p *Project) Check(changes []Change) (report Report) {
	p.t.Helper()
	must(p.t, p.Call("edits/check", map[string]any{"changes": changes}, &report))
	return report
}

// Outstanding waits for every check that is owed, and returns the problems that the edits have left.
func (p *Project) Outstanding() (report Report) {
	p.t.Helper()
	must(p.t, p.Call("edits/outstanding", struct{}{}, &report))
	return report
}

// A Result is a tool's answer, as docs/protocol.md describes it.
type Result struct {
	Text              string
	IsError, Complete bool
	Notices           []string
	Locations         []Place
	Plan              *struct {
		ID, Diff string
		Check    Report
	}
}

// Tool calls a tool.
func (p *Project) Tool(name string, arguments map[string]any) (result Result) {
	p.t.Helper()
	must(p.t, p.Call("tools/call", map[string]any{"name": name, "arguments": arguments}, &result))
	return result
}
