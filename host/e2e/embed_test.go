//go:build linux

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// embed runs a host in the test's own process, so the test can't be parallel.
func (w *world) embed(t testing.TB, options host.Options) *host.Host {
	// The program is built first, while Go still finds its cache.
	dirs, _ := w.settings["pluginDirs"].([]string)
	options.Root, options.Settings = w.root, []byte(toJSON(with(w.settings, "pluginDirs", append(dirs, filepath.Dir(program(t))))))
	for _, variable := range w.env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	h, err := host.New(options)
	must(t, err)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

// shellSandbox is an embedder's own, which hides nothing.
type shellSandbox struct{ wrapped atomic.Int32 }

func (s *shellSandbox) Wrap(args []string, policy host.Policy) ([]string, error) {
	s.wrapped.Add(1)
	wrapper := []string{"bwrap", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"}
	for _, dir := range policy.Write {
		wrapper = append(wrapper, "--bind", dir, dir)
	}
	return append(wrapper, args...), nil
}

func needBubblewrap(t *testing.T) {
	drivertest.Need(t, "bwrap", "apt install bubblewrap")
	if err := exec.Command("bwrap", "--unshare-net", "--ro-bind", "/", "/", "true").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("bubblewrap does not work here")
	}
}

func TestAGoProgramEmbedsTheHost(t *testing.T) {
	needBubblewrap(t)
	w, box := scriptedWorld(t, map[string]string{"a.s1": "name ERR\n", "b.s1": "@gate\n"}, "alone"), &shellSandbox{}
	program(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	h := w.embed(t, host.Options{Sandbox: box, ReadOnly: true})

	report, err := h.Check(t.Context(), host.CheckRequest{Changes: []host.Change{{Path: "a.s1", Created: true}}})
	if err != nil || report.Status != host.Problems || box.wrapped.Load() != 2 {
		t.Fatalf("got %+v, %v, with %d commands wrapped; want the probe and the server", report, err, box.wrapped.Load())
	}
	health, err := h.Doctor(t.Context(), host.Scope{})
	if err != nil || health.Sandbox.Backend != "embedder" || !health.Sandbox.Confines || !strings.Contains(fmt.Sprint(health.Sandbox.Details), "read hidden files") {
		t.Errorf("got %+v, %v", health.Sandbox, err)
	}
	if _, err := h.Apply(t.Context(), host.PatchRequest{ID: "any"}); err.(*host.Error).Kind != "refused" { //nolint:errorlint // every error has that type
		t.Errorf("a read-only host: got %v", err)
	}

	interrupted := make(chan error)
	go func() {
		_, err := h.Diagnostics(context.Background(), host.DiagnosticsRequest{Paths: []string{"b.s1"}})
		interrupted <- err
	}()
	w.awaitGate()
	must(t, h.Close())
	if err := <-interrupted; !errors.Is(err, context.Canceled) || len(w.processes("")) > 0 {
		t.Errorf("after Close: %v, and processes %v", err, w.processes(""))
	}
}

func TestSandboxCommand(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR\n"})
	w.settings["sandboxCommand"] = []string{"sh", "-c", `echo "$HOUSTON_LSP_POLICY" >"$0"; exec bwrap --unshare-net --ro-bind / / --dev /dev "$@"`, w.dir + "/policy"}
	w.expect(1, "a.s1:1:1 error", "diagnostics", "a.s1")
	wantText(t, w.read("../policy"), `"read":["`, `"/usr"`, `"`+w.root+`"`, `"write":["`+w.dir+"/cache/", `"hide":["`, `"blank":[]`)
}

// Each program tries the test's own targets, and reports what worked in a way that reaches the result.
const (
	buildScript = `use std::fs;
fn main() {
    let tried = [
        ("tcp", std::net::TcpStream::connect("ADDRESS").is_ok()),
        ("unix", std::os::unix::net::UnixStream::connect("SOCKET").is_ok()),
        ("key", fs::read("DIR/home/.ssh/id_rsa").is_ok()),
        ("token", fs::read("DIR/home/.cargo/credentials.toml").is_ok_and(|text| !text.is_empty())),
        ("outside", fs::write("DIR/outside/new", "").is_ok()),
        ("project", fs::write("ROOT/new", "").is_ok()),
        ("variable", std::env::var("TEST_TOKEN").is_ok()),
    ];
    let worked: Vec<_> = tried.iter().filter(|t| t.1).map(|t| t.0).collect();
    println!("cargo:rustc-env=WORKED=worked({})", worked.join(","));
}
`
	typeScriptPlugin = `const fs = require("fs"), child = require("child_process");
const connect = (to) => child.execFileSync(process.execPath, ["-e", "require('net').connect(" + to + ", () => process.exit(0))"], { stdio: "ignore" });
const worked = Object.entries({
  tcp: () => connect("PORT, '127.0.0.1'"),
  unix: () => connect("'SOCKET'"),
  key: () => fs.readFileSync("DIR/home/.ssh/id_rsa"),
  token: () => fs.readFileSync("DIR/home/.cargo/credentials.toml", "utf8")[0].length,
  outside: () => fs.writeFileSync("DIR/outside/new", ""),
  project: () => fs.writeFileSync("ROOT/new", ""),
  variable: () => process.env.TEST_TOKEN.length,
}).filter(([, attempt]) => { try { attempt(); return true; } catch { return false; } }).map(([name]) => name);
module.exports = () => ({ create: ({ languageService }) => ({ ...languageService,
  getSemanticDiagnostics: (name) => [{ file: languageService.getProgram().getSourceFile(name), start: 0, length: 1, category: 1, code: 1, messageText: "worked(" + worked + ")" }],
}) });
`
)

func TestAProjectsOwnCodeIsConfined(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"bubblewrap", "landlock"} {
		for id, c := range map[string]struct {
			server, source string
			files          map[string]string
		}{
			"rust": {"cargo", "src/lib.rs", map[string]string{
				"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
				"build.rs":   buildScript, "src/lib.rs": "compile_error!(env!(\"WORKED\"));\n",
			}},
			"typescript": {"typescript-language-server", "a.ts", map[string]string{
				"tsconfig.json":                `{"compilerOptions": {"plugins": [{"name": "prying"}]}}`,
				"node_modules/prying/index.js": typeScriptPlugin, "a.ts": "export {};\n",
			}},
		} {
			t.Run(backend+" "+id, func(t *testing.T) {
				t.Parallel()
				drivertest.Need(t, c.server, "see docs/contributing.md")
				w := newWorld(t, map[string]string{"../home/.ssh/id_rsa": "fake", "../home/.cargo/credentials.toml": "# fake", "../outside/old": ""})
				tcp, err := net.Listen("tcp", "127.0.0.1:0")
				must(t, err)
				defer tcp.Close()
				unix, err := net.Listen("unix", filepath.Join(installed.dir, backend+id))
				must(t, err)
				defer unix.Close()
				targets := strings.NewReplacer("ADDRESS", tcp.Addr().String(), "PORT", fmt.Sprint(tcp.Addr().(*net.TCPAddr).Port),
					"SOCKET", unix.Addr().String(), "DIR", w.dir, "ROOT", w.root)
				for name, content := range c.files {
					w.write(map[string]string{name: targets.Replace(content)})
				}
				if id == "typescript" { // tsserver loads plugins from beside itself
					server, _ := filepath.EvalSymlinks(drivertest.Need(t, "tsserver", "run `make test`"))
					tool(t, w.root, nil, "cp", "-R", filepath.Dir(filepath.Dir(server)), "node_modules/typescript")
				}
				home, _ := os.UserHomeDir()
				w.env = append(w.env, "TEST_TOKEN=fake", "HOME="+w.dir+"/home", "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), home+"/.rustup"))
				if backend == "landlock" {
					copyProgram(t, drivertest.Need(t, "false", "install coreutils"), w.dir+"/bin/bwrap")
					w.env = append(w.env, "PATH="+w.dir+"/bin:"+os.Getenv("PATH"))
				}
				p := w.serve(id)
				var health host.Health
				if must(t, p.Call("doctor", nil, &health)); health.Sandbox.Backend != backend && os.Getenv("CI") == "" || health.Servers[0].Status != "found" && os.Getenv("CI") == "" {
					t.Skipf("it does not run here: %+v", health.Faults)
				} else if health.Sandbox.Backend != backend {
					t.Fatalf("got %+v", health.Sandbox)
				}
				var report drivertest.Report
				must(t, p.Call("files/diagnostics", object{"paths": []string{c.source}}, &report))
				if wantReport(t, report, "problems", "worked()"); exists(w.dir+"/outside/new") || exists(w.path("new")) {
					t.Error("a file was written")
				}
			})
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
