package hook

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// An agent that enters a work tree tells its hooks, but not its MCP servers. Both
// are its children, so the hooks leave word under the id of its process.

type whereabouts struct {
	Root workspace.Root
	Time time.Time
}

func whereaboutsFile() string {
	memory, _ := userdir.Memory()
	return filepath.Join(memory, "hooks", "agent-"+strconv.Itoa(agentProcess()))
}

// agentProcess returns the parent or, where the system shows that to be a shell, its parent.
func agentProcess() int {
	parent := os.Getppid()
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", parent))
	fields := bytes.Fields(stat)
	if len(fields) > 3 && slices.Contains([]string{"(sh)", "(dash)", "(bash)", "(zsh)"}, string(fields[1])) {
		parent, _ = strconv.Atoi(string(fields[3]))
	}
	return parent
}

func noteWhereabouts(root workspace.Root) {
	_ = userdir.Keep(whereaboutsFile(), whereabouts{root, time.Now()})
}

// AgentTree returns the project in which the agent that started this process last ran a hook, if it has since some time.
func AgentTree(since time.Time) workspace.Root {
	var last whereabouts
	if userdir.Load(whereaboutsFile(), &last) != nil || last.Time.Before(since) {
		return ""
	}
	return last.Root
}
