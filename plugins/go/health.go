package golang

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Health is the go command's view of a build. gopls misreports a module that is
// not in the cache as one that go.mod does not require.
type health struct {
	failure string // why it does not load at all
	missing sdk.Missing
}

var (
	// A read-only cache turns the attempt to download into a failure to make a folder.
	notDownloaded = regexp.MustCompile(`lookup disabled by GOPROXY=off|mkdir |read-only file system|permission denied`)
	moduleVersion = regexp.MustCompile(`([\w.~/-]+)@v[\w.+-]+`)
)

func (st *state) healthOf(ctx context.Context, s *sdk.Session, ms modules) (health, error) {
	if len(ms) == 0 {
		ms = modules{{dir: s.Root, build: s.Root}}
	}
	if st.health == nil {
		st.health = map[string]health{}
	}
	var all health
	for _, m := range ms {
		h, known := st.health[m.dir]
		if !known {
			var err error
			if h, err = list(ctx, s, m); err != nil {
				return all, err
			}
			st.health[m.dir] = h
		}
		all.failure, all.missing.Fix = cmp.Or(all.failure, h.failure), cmp.Or(all.missing.Fix, h.missing.Fix)
		all.missing.Names = append(all.missing.Names, h.missing.Names...)
		if len(h.missing.Names) > 0 && m.dir != s.Root && all.missing.Fix == h.missing.Fix {
			all.missing.Fix = "cd " + strings.TrimPrefix(m.dir, s.Root)[1:] + " && " + h.missing.Fix
		}
	}
	slices.Sort(all.missing.Names)
	all.missing.Names = slices.Compact(all.missing.Names)
	return all, nil
}

func list(ctx context.Context, s *sdk.Session, m *module) (health, error) {
	command := sdk.Command{Args: []string{findTool("go"), "list", "-e", "-deps", "-test", "-buildvcs=false", "-json=ImportPath,Error", "./..."}, Dir: m.dir}
	goMod := filepath.Join(m.dir, "go.mod")
	if m.work != "" && !m.inWork {
		command.Env = map[string]string{"GOWORK": "off"} // as gopls does for a module that go.work leaves out
	}
	if m.path == "" && s.Nearest(goMod, "go.mod") == "" {
		command.Args = append(command.Args[:len(command.Args)-1], "errors") // loose files: test only that go works
	}
	out, err := s.Run(ctx, command)
	if err != nil {
		return health{}, err
	}
	var h health
	note := func(importPath, problem string) {
		switch {
		case strings.Contains(problem, "missing go.sum entry"):
			h.missing.Fix = "go mod tidy"
		case notDownloaded.MatchString(problem):
			h.missing.Fix = cmp.Or(h.missing.Fix, "go mod download")
		default:
			return
		}
		if name := m.providing(importPath); name != "" {
			h.missing.Names = append(h.missing.Names, name)
		} else if !strings.Contains(problem, "cannot find module providing") {
			for _, match := range moduleVersion.FindAllStringSubmatch(problem, -1) {
				h.missing.Names = append(h.missing.Names, match[1])
			}
		}
	}
	if out.ExitCode != 0 {
		h.failure = strings.TrimPrefix(out.Failure().Error(), "exit status 1: ")
		note("", string(out.Stderr))
	}
	for packages := json.NewDecoder(bytes.NewReader(out.Stdout)); packages.More(); {
		var p struct {
			ImportPath string
			Error      struct{ Err string }
		}
		if err := packages.Decode(&p); err != nil {
			return health{}, err
		}
		note(p.ImportPath, p.Error.Err)
	}
	return h, nil
}

// providing returns the required module that an import path belongs to, or "".
func (m *module) providing(importPath string) string {
	found := ""
	for _, required := range m.requires {
		if strings.HasPrefix(importPath+"/", required+"/") && len(required) > len(found) {
			found = required
		}
	}
	return found
}
