package setup

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A Status says how one agent is set up, in the project or for the user.
type Status struct {
	Agent string `json:"agent"`
	Scope string `json:"scope"` // "project" or "user"
	Hooks bool   `json:"hooks"`
	MCP   bool   `json:"mcp"`

	Obstacles []Obstacle `json:"obstacles"`
}

// An Obstacle keeps hooks from running, or from doing all that they can.
type Obstacle struct {
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Survey returns the status of each agent whose files mention houston-lsp.
func Survey(o Options) []Status {
	found := []Status{}
	for _, name := range Agents() {
		for _, user := range []bool{false, true} {
			o.User = user
			if status := survey(name, o); status.Hooks || status.MCP {
				found = append(found, status)
			}
		}
	}
	return found
}

var (
	hookProgram = regexp.MustCompile(`"([^"]*houston-lsp(?:\.exe)?'?)(?: hook\b|","hook")`)
	serverEntry = regexp.MustCompile(`"houston-lsp"\s*:|mcp_servers\W+houston-lsp`)
	hooksOff    = regexp.MustCompile(`"disableAllHooks"\s*:\s*true|"hooksConfig"\s*:\s*\{[^}]*"enabled"\s*:\s*false`)
)

func survey(name string, o Options) Status {
	status := Status{Agent: name, Scope: "project", Obstacles: []Obstacle{}}
	again := "run `houston-lsp init " + name + "`"
	if o.User {
		status.Scope, again = "user", "run `houston-lsp init "+name+" --user`"
	}
	add := func(problem, fix string) { status.Obstacles = append(status.Obstacles, Obstacle{problem, fix}) }
	files, err := agents[name].files(o)
	if err != nil {
		return status
	}
	hooks, servers := contentOf(o.abs(files[0])), contentOf(o.abs(files[1]))
	program := hookProgram.FindStringSubmatch(hooks)
	status.Hooks, status.MCP = program != nil, serverEntry.MatchString(servers)
	if !status.Hooks && !status.MCP {
		return status
	}

	if changes, _, err := Plan(name, o); err != nil {
		add(strings.TrimSuffix(err.Error(), "; no file was changed"), "correct the file")
	} else if len(changes) > 0 {
		add("the entries in "+changes[0].Path+" are missing or out of date", again)
	}
	if !status.Hooks {
		return status
	}
	if _, err := exec.LookPath(strings.Trim(program[1], "'")); err != nil && !strings.Contains(program[1], "$") {
		add("the hooks run "+program[1]+", which is not found", "put it on PATH, or "+again+" with --remove and then without")
	}
	home, _ := os.UserHomeDir()
	own := agents[name].forUser(home)
	for _, file := range []string{o.abs(agents[name].inProject[0]), strings.TrimSuffix(o.abs(files[0]), ".json") + ".local.json", own[0]} {
		if hooksOff.MatchString(contentOf(file)) {
			add(file+" turns all hooks off", "remove that setting")
		}
	}
	if name == "codex" && !o.User && !codexTrusts(own[1], o.Root) || name == "gemini" && !geminiTrusts(own[0], o.Root) {
		add(fmt.Sprintf("%s does not trust this project yet, so it runs no hooks here", name), "start "+name+" here, and trust the folder")
	}
	return status
}

func contentOf(path string) string {
	content, _ := workspace.Root("").Read(path)
	return text.Decode(content)
}

func codexTrusts(config string, root workspace.Root) bool {
	var parsed struct {
		Projects map[string]struct {
			Level string `toml:"trust_level"`
		}
	}
	_ = toml.Unmarshal([]byte(contentOf(config)), &parsed)
	repository := filepath.Dir(workspace.CommonDir(workspace.Enclosing(string(root))))
	return parsed.Projects[string(root)].Level == "trusted" || parsed.Projects[repository].Level == "trusted"
}

var trustIsOff = regexp.MustCompile(`"folderTrust"\s*:\s*\{\s*"enabled"\s*:\s*false`)

func geminiTrusts(settings string, root workspace.Root) bool {
	var folders map[string]string
	_ = json.Unmarshal([]byte(contentOf(filepath.Join(filepath.Dir(settings), "trustedFolders.json"))), &folders)
	for dir, level := range folders {
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		if level != "DO_NOT_TRUST" && workspace.Within(dir, string(root)) {
			return true
		}
	}
	return trustIsOff.MatchString(contentOf(settings))
}
