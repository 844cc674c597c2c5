//go:build linux

package realagents

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var installed = flag.String("agents", "", "the `folder` in which `make agents` has installed them")

const module = "github.com/houstonlsp/houston-lsp"

// An agent is how to run one with no person, and what its tools are called.
type agent struct {
	encode func(id string, c *call) []object
	args   string
	env    []string          // URL stands for the model's
	files  map[string]string // in the home; PROJECT stands for the project

	read    func(path string) *call
	replace func(path, line, by string) *call
	shell   func(command string) *call
	mcp     string // what goes before a tool's name

	quitsAtOnce bool // with no terminal, it does not wait for a stop hook
}

var agents = map[string]agent{
	"claude": {
		encode: anthropic, args: "-p Work. --permission-mode acceptEdits --allowedTools Bash,mcp__houston-lsp",
		env:  []string{"ANTHROPIC_BASE_URL=URL", "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		read: func(path string) *call { return &call{"Read", object{"file_path": path}} },
		replace: func(path, line, by string) *call {
			return &call{"Edit", object{"file_path": path, "old_string": line, "new_string": by}}
		},
		shell: func(command string) *call { return &call{"Bash", object{"command": command}} },
		mcp:   "mcp__houston-lsp__",
	},
	"codex": {
		encode: openAI, args: "exec --sandbox workspace-write --dangerously-bypass-hook-trust Work.", env: []string{"KEY=none"},
		files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = { name = "scripted", base_url = "URL/v1", wire_api = "responses", env_key = "KEY" }
projects."PROJECT".trust_level = "trusted"
`},
		read: func(path string) *call { return &call{"exec_command", object{"cmd": "cat " + path}} },
		replace: func(path, line, by string) *call {
			return &call{"apply_patch", fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, line, by)}
		},
		shell: func(command string) *call { return &call{"exec_command", object{"cmd": command, "login": false}} },
		mcp:   "mcp__houston_lsp.",
	},
	"copilot": {
		encode: chatCompletions, args: "-p Work. --allow-all-tools",
		env:   []string{"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_PROVIDER_BASE_URL=URL/v1", "COPILOT_MODEL=scripted"},
		files: map[string]string{".copilot/config.json": `{"trustedFolders": ["PROJECT"]}`},
		read:  func(path string) *call { return &call{"view", object{"path": path}} },
		replace: func(path, line, by string) *call {
			return &call{"edit", object{"path": path, "old_str": line, "new_str": by}}
		},
		shell: func(command string) *call { return &call{"bash", object{"command": command, "description": "Run it"}} },
		mcp:   "houston-lsp-",
	},
	"gemini": {
		encode: google, args: "-m gemini-2.5-pro --approval-mode yolo -p Work.", env: []string{"GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_API_KEY=none"},
		files: map[string]string{
			".gemini/settings.json":       `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`,
			".gemini/trustedFolders.json": `{"PROJECT": "TRUST_FOLDER"}`,
		},
		read: func(path string) *call { return &call{"read_file", object{"file_path": path}} },
		replace: func(path, line, by string) *call {
			return &call{"replace", object{"file_path": path, "old_string": line, "new_string": by, "instruction": "Replace it."}}
		},
		shell: func(command string) *call { return &call{"run_shell_command", object{"command": command}} },
		mcp:   "mcp_houston-lsp_",
	},
	"opencode": {
		encode: anthropic, args: "run Work.", quitsAtOnce: true,
		env: []string{"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true"},
		files: map[string]string{".config/opencode/opencode.json": `{"model": "anthropic/claude-sonnet-4-5", "lsp": false,
			"provider": {"anthropic": {"options": {"baseURL": "URL/v1", "apiKey": "none"}}}}`},
		read: func(path string) *call { return &call{"read", object{"filePath": path}} },
		replace: func(path, line, by string) *call {
			return &call{"edit", object{"filePath": path, "oldString": line, "newString": by}}
		},
		shell: func(command string) *call { return &call{"bash", object{"command": command, "description": "Run it"}} },
		mcp:   "houston-lsp_",
	},
}

const (
	whole  = "func Range(litres int) int { return litres }"
	broken = "func Range(litres, load int) int { return litres }"
	caller = "route/route.go:5"
)

var project = map[string]string{
	"go.mod":         "module example.com/fleet\n\ngo 1.22\n",
	"fuel/fuel.go":   "package fuel\n\n" + whole + "\n",
	"route/route.go": "package route\n\nimport \"example.com/fleet/fuel\"\n\nvar Longest = fuel.Range(40)\n",
}

func TestAgents(t *testing.T) {
	if *installed == "" {
		t.Skip("run by `make agents`")
	}
	if interfaces, _ := net.Interfaces(); len(interfaces) == 0 || strings.Count(fmt.Sprint(interfaces), "up") != 1 {
		t.Fatalf("the network must have only loopback, and has %v", interfaces)
	}
	programs := t.TempDir()
	for _, main := range []string{"/host/cmd/houston-lsp", "/plugins/go/cmd/houston-lsp-driver-go"} {
		run(t, "/", nil, "install", drivertest.Build(t, module+main), programs)
	}
	path := []string{programs, *installed + "/node_modules/.bin", "/usr/bin", "/bin"}
	for _, tool := range []string{"go", "gopls"} {
		path = append(path, filepath.Dir(drivertest.Need(t, tool, "run `make agents`")))
	}
	for name, a := range agents {
		t.Run(name, func(t *testing.T) { a.play(t, name, strings.Join(path, ":")) })
	}
}

func (a agent) play(t *testing.T, name, path string) {
	top := t.TempDir()
	home, root := top+"/home", top+"/project"
	library := root + "/fuel/fuel.go"
	steps := []struct {
		call *call
		told string
	}{
		{a.read(library), "litres"},
		{a.replace(library, whole, broken), caller},
		{a.shell("sed -i 's/, load//' fuel/fuel.go"), "1 error fixed"},
		{&call{a.mcp + "lsp_references", object{"symbol": "Range"}}, caller},
		{&call{a.mcp + "lsp_rename", object{"symbol": "Range", "new_name": "Reach"}}, "houston-lsp apply"},
		{a.shell("houston-lsp diagnostics fuel/fuel.go && echo It\\ ran"), ""},
		{a.shell("sed -i 's/litres int/litres, load int/' fuel/fuel.go"), caller},
		{nil, "left by this session"},
	}
	m := &model{encode: a.encode}
	for _, step := range steps {
		m.script = append(m.script, step.call)
	}
	server := httptest.NewServer(m)
	defer server.Close()

	sockets, err := os.MkdirTemp("/tmp", "a") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	fill := strings.NewReplacer("=URL", "="+server.URL, `"URL`, `"`+server.URL, "PROJECT", root)
	env := []string{"HOME=" + home, "PATH=" + path, "PWD=" + root, "TMPDIR=" + sockets, "XDG_RUNTIME_DIR=" + sockets, "SHELL=/bin/bash"}
	for _, variable := range a.env {
		env = append(env, fill.Replace(variable))
	}
	write(t, home+"/.gitconfig", "[user]\nname = test\nemail = test@example.com\n")
	for rel, content := range a.files {
		write(t, filepath.Join(home, rel), fill.Replace(content))
	}
	for rel, content := range project {
		write(t, filepath.Join(root, rel), content)
	}
	run(t, root, env, "sh", "-c", "git init -q && houston-lsp init "+name+" && git add . && git commit -qm start")
	defer run(t, root, env, "sh", "-c", "houston-lsp stop")
	output := run(t, root, env, append([]string{*installed + "/node_modules/.bin/" + name}, strings.Fields(a.args)...)...)

	for i, step := range steps {
		heard := m.hears(i, step.told)
		if step.told == "" { // the command works, or says why it can't
			heard = m.hears(i, "It ran") || m.hears(i, "this process is confined")
		}
		if !heard && (step.call != nil || !a.quitsAtOnce) {
			t.Errorf("after %+v, the model was not told %q. The agent printed:\n%s", step.call, step.told, output)
		}
	}
	if len(m.requests) > len(steps)+1 {
		t.Errorf("the model was sent back more than once")
	}
}

func write(t *testing.T, path, content string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
		t.Fatalf("%s can't be written", path)
	}
}

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}
