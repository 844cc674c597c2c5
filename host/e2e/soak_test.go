//go:build linux

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var soakOperations = flag.Int("soak", 48, "how many operations the soak test makes")

const soakClients = 8

// A soakLanguage gives each client a library, a user of it on line 3, and a file that changes without a check.
type soakLanguage struct {
	id, server, lib, user, bystander string
	libText, userText, comment       string
	whole, broken                    string // in the library
}

var soakLanguages = []soakLanguage{
	{"go", "gopls", "gN/lib.go", "gN/user.go", "gN/other.go", "package g\n\nfunc size(a int) int { return a } // 0\n", "package g\n\nvar Used = size(1)\n", "package g\n\n// ", "a int)", "a, b int)"},
	{"python", "pyright-langserver", "pN/lib.py", "pN/user.py", "pN/other.py", "\n\ndef size(a: int) -> int: return a  # 0\n", "from .lib import size\n\nused = size(1)\n", "# ", "a: int)", "a: int, b: int)"},
	{"typescript", "typescript-language-server", "tN/lib.ts", "tN/user.ts", "tN/other.ts", "\n\nexport function size(a: number) { return a; } // 0\n", "import { size } from \"./lib\";\n\nexport const used = size(1);\n", "export {};\n// ", "a: number)", "a: number, b: number)"},
}

var soakManifests = map[string]string{"go.mod": "module example.com/soak\n\ngo 1.22\n", "tsconfig.json": `{"compilerOptions": {"lib": ["es5"]}}`, "pyproject.toml": ""}

func (l soakLanguage) files(client int) map[string]string {
	return map[string]string{own(l.lib, client): l.libText, own(l.user, client): l.userText, own(l.bystander, client): l.comment}
}

type soak struct {
	*world
	host                     *host.Host
	begun, answered, refused atomic.Int64

	patchesBegun, patchesEnded atomic.Int64

	// Held shared by each operation, so that a measurement sees a host at rest.
	resting sync.RWMutex
	samples [][3]int
}

// TestSoak has clients edit, check, query and rename at once, while servers and drivers are killed.
// An honest failure is allowed; a wrong answer is not, and a forgotten error is one.
func TestSoak(t *testing.T) {
	s := &soak{world: newWorld(t, soakManifests)}
	var dirs []string
	for _, l := range soakLanguages {
		drivertest.Need(t, l.server, "run `make test`")
		dirs = append(dirs, filepath.Dir(drivertest.Build(t, driverPackage(l.id))))
		for client := range soakClients {
			s.write(l.files(client))
		}
	}
	s.settings = object{"pluginDirs": dirs} // the default timeouts
	s.host = s.embed(t, host.Options{})
	var clients sync.WaitGroup
	for client := range soakClients {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for range *soakOperations / soakClients {
				if n := s.begun.Add(1); n%100 == 0 {
					s.measure()
				}
				s.operate(t.Context(), random, client)
			}
			s.audit(t.Context(), client)
		})
	}
	clients.Wait()
	t.Logf("%d right answers, %d honest failures; goroutines, descriptors and heap KiB every 100 operations: %v", s.answered.Load(), s.refused.Load(), s.samples)
	if s.refused.Load() > s.answered.Load()/2 {
		t.Error("too few calls were answered to prove anything")
	}
	if n := len(s.samples); n >= 8 {
		for i, name := range []string{"goroutines", "descriptors", "memory"} {
			peak := func(samples [][3]int) int {
				return slices.MaxFunc(samples, func(a, b [3]int) int { return a[i] - b[i] })[i]
			}
			if earlier, later := peak(s.samples[:n/2]), peak(s.samples[n/2:]); later > earlier+earlier/4 {
				t.Errorf("%s grew from %d in the first half to %d in the second", name, earlier, later)
			}
		}
	}
}

func own(pattern string, client int) string {
	return strings.Replace(pattern, "N", fmt.Sprint(client), 1)
}

func (s *soak) measure() {
	s.resting.Lock()
	defer s.resting.Unlock()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	s.samples = append(s.samples, [3]int{runtime.NumGoroutine(), len(descriptors), int(memory.HeapAlloc >> 10)})
}

// save replaces a file whole, so that no other client's check can meet half of it.
func (s *soak) save(rel, content string) {
	s.write(map[string]string{rel + ".new": content})
	must(s.t, os.Rename(s.path(rel+".new"), s.path(rel)))
}

func (s *soak) judge(failed, right bool, format string, args ...any) {
	switch {
	case failed:
		s.refused.Add(1)
		s.t.Logf("failed: "+format, args...)
	case right:
		s.answered.Add(1)
	default:
		s.t.Errorf("wrong: "+format, args...)
	}
}

// audit wants each caller that a client has left broken to be outstanding, and no other.
func (s *soak) audit(ctx context.Context, client int) {
	report, err := s.host.Outstanding(ctx, host.Scope{Session: fmt.Sprint(client)})
	must(s.t, err)
	for _, l := range soakLanguages {
		user := own(l.user, client)
		broken := strings.Contains(s.read(own(l.lib, client)), l.broken)
		named := slices.ContainsFunc(report.Problems, func(p host.Problem) bool { return p.Path == user })
		s.judge(broken && !named && !report.Complete, broken == named, "outstanding for %s, broken %t: %s", user, broken, report.Text)
	}
}

func (s *soak) operate(ctx context.Context, random *rand.Rand, client int) {
	s.resting.RLock()
	defer s.resting.RUnlock()
	l := soakLanguages[random.IntN(len(soakLanguages))]
	library, user, scope := own(l.lib, client), own(l.user, client), host.Scope{Session: fmt.Sprint(client)}
	before := s.read(library)
	call := func(name, newName string) host.ToolResult {
		arguments := object{"path": user, "line": 3, "symbol": "size", "new_name": newName}
		result, err := s.host.CallTool(ctx, host.ToolRequest{Scope: scope, Name: name, Arguments: []byte(toJSON(arguments))})
		must(s.t, err)
		return result
	}
	// Or else the pause after repeated crashes would use up the operations.
	awaitRestart := func(failure string) {
		if strings.Contains(failure, "backing off") {
			s.eventually("the server is restarted", func() bool { return !strings.Contains(call("lsp_hover", "").Text, "backing off") })
		}
	}
	switch roll := random.IntN(200); {
	case roll < 110:
		after := strings.TrimSuffix(before, "\n") + "0\n"
		breaking := roll < 70 && strings.Contains(before, l.whole)
		if breaking {
			after = strings.Replace(before, l.whole, l.broken, 1)
		} else if roll < 70 {
			after = strings.Replace(before, l.broken, l.whole, 1)
		}
		s.save(library, after)
		report, err := s.host.Check(ctx, host.CheckRequest{Scope: scope, Changes: []host.Change{{Path: library, Before: &before}}})
		must(s.t, err)
		mine := slices.DeleteFunc(slices.Clone(report.Problems), func(p host.Problem) bool { return p.Late || filepath.Dir(p.Path) != filepath.Dir(user) })
		right := breaking && len(mine) == 1 && mine[0].Path == user && mine[0].Line == 3 || !breaking && len(mine) == 0
		owed := breaking && len(mine) == 0 && !report.Complete
		s.judge(report.Status == host.Unchecked || !right && strings.Contains(report.Text, "may be old"), right || owed, "%s, breaking %t: %s", library, breaking, report.Text)
		if owed || roll < 10 {
			s.audit(ctx, client)
		}
		awaitRestart(report.Text)
	case roll < 150:
		result := call("lsp_references", "")
		right := slices.ContainsFunc(result.Locations, func(l host.Location) bool { return l.Path == library }) && len(result.Locations) <= 3
		s.judge(result.IsError, right, "references in %s: %s", user, result.Text)
		awaitRestart(result.Text)
	case roll < 160:
		settled := s.patchesEnded.Load()
		result := call("lsp_rename", "bulk")
		s.judge(result.IsError, result.Plan != nil && len(result.Plan.Files) == 2, "rename in %s: %s", user, result.Text)
		if result.Plan != nil {
			s.applyAndRevert(ctx, host.PatchRequest{ID: result.Plan.ID}, settled)
		}
	case roll < 180:
		must(s.t, s.host.Read(ctx, host.ReadRequest{Scope: scope, Path: user}))
	case roll < 198:
		s.save(own(l.bystander, client), l.comment+fmt.Sprint(roll)+"\n")
	default:
		if victims := slices.Concat(s.processes("gopls"), s.processes("node"), s.processes("houston-lsp-driver-"+l.id)); len(victims) > 0 {
			_ = syscall.Kill(victims[random.IntN(len(victims))], syscall.SIGKILL)
		}
	}
}

// applyAndRevert wants both to work. But another client's revert brings the old name back, and so
// outgrows a plan. That excuses a refusal only if more patches have begun than had settled before the plan.
func (s *soak) applyAndRevert(ctx context.Context, req host.PatchRequest, settled int64) {
	s.patchesBegun.Add(1)
	defer s.patchesEnded.Add(1)
	_, err := s.host.Apply(ctx, req)
	overlapped := s.patchesBegun.Load() > settled+1
	s.judge(overlapped && strings.Contains(fmt.Sprint(err), "size is mentioned in"), err == nil, "applying: %v", err)
	if err == nil {
		_, err = s.host.Revert(ctx, req)
		s.judge(false, err == nil, "reverting: %v", err)
	}
}
