package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// These tests run on the default timeouts, in the fake time of a bubble.

const perFile = 500 * time.Millisecond

// A rig is an owner whose server takes half a second for each file. A line "needs X" is an error unless some file has "gives X".
type rig struct {
	*owner
	t      *testing.T
	index  *workspace.Index
	target *pool.Target
	limits Limits
	end    context.CancelFunc

	defers   bool // dependents are left for later
	verdicts atomic.Int64
	crash    func(view workspace.View, req sdk.DiagnoseRequest) bool
}

func bubble(t *testing.T, users int, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		root, err := workspace.NewRoot(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defaults, _ := settings.Parse(nil, "")
		language := &drivers.Language{Language: sdk.Language{ID: "toy", Extensions: map[string]string{".toy": "toy"}}}
		r := &rig{t: t, limits: LimitsOf(defaults), index: workspace.NewIndex(root, workspace.Rules{Tracks: language.Uses})}
		defer r.index.Close()
		r.target = &pool.Target{Language: language, Root: string(root), Server: sdk.Server{Name: "toy"}}
		r.write("lib", "gives anvil")
		for n := range users {
			r.write(fmt.Sprintf("user%02d", n), "needs anvil")
		}
		r.owner = newOwner(r.index, r)
		var life context.Context
		life, r.end = context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.run(life) })
		defer running.Wait()
		defer r.end()
		test(r)
	})
}

func (r *rig) Target() *pool.Target           { return r.target }
func (r *rig) Run() uint64                    { return 1 }
func (r *rig) IsCurrent(context.Context) bool { return true }
func (r *rig) Notices() []string              { return nil }
func (r *rig) NeedsCopy(workspace.View) bool  { return false }
func (r *rig) Retarget(*pool.Target)          {}
func (r *rig) SetBusy(bool, int)              {}
func (r *rig) LoadingSince(time.Time) bool    { return false }

func (r *rig) DiagnoseCopy(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	return r.Diagnose(ctx, view, req)
}

func (r *rig) Diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	if r.crash != nil && r.crash(view, req) {
		return sdk.Verdict{}, errors.New("toy stopped")
	}
	texts := map[string]string{}
	for _, path := range r.index.Files(view, r.target.Language.IsSource) {
		texts[path], _ = r.index.Read(path)
		if view[path] != nil {
			texts[path] = *view[path]
		}
	}
	all := strings.Join(slices.Collect(maps.Values(texts)), "\n") + "\n"
	verdict := sdk.Verdict{RestUnknown: !r.defers}
	if r.defers && req.Purpose == sdk.ForEdits {
		verdict.Later = sdk.Later{Files: slices.Sorted(maps.Keys(texts)), Errors: true}
	}
	for _, path := range req.Files {
		select {
		case <-time.After(perFile):
		case <-ctx.Done():
			return sdk.Verdict{}, ctx.Err()
		}
		r.verdicts.Add(1)
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		for n, line := range strings.Split(texts[path], "\n") {
			if name, needs := strings.CutPrefix(line, "needs "); needs && !strings.Contains(all, "gives "+name+"\n") {
				file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{Start: sdk.Position{Line: n}, Severity: sdk.Error, Message: "nothing gives " + name})
			}
		}
		verdict.Files = append(verdict.Files, file)
	}
	return verdict, nil
}

func (r *rig) write(name, content string) check.Edit {
	edit := check.Edit{Path: r.index.Abs(name + ".toy")}
	if before, err := r.index.Root.Read(edit.Path); err == nil {
		edit.Before = &before
	}
	if err := os.WriteFile(edit.Path, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return edit
}

// A call is a job, and what it has delivered.
type call struct {
	*Job
	found *check.Result
}

func (r *rig) check(author string, edit check.Edit) *call {
	return r.request(check.Request{Edits: []check.Edit{edit}, Author: author, Quick: true})
}

func (r *rig) request(request check.Request) *call {
	c := &call{found: &check.Result{}}
	c.Job = newJob(func(result *check.Result) { c.found.Add(result) })
	r.submit(c.Job, r.target, request)
	return c
}

// wait returns what a job finds in its caller's wait.
func (r *rig) wait(c *call) (first *check.Result, backlog Backlog) {
	backlog = c.Wait(r.t.Context(), r.limits, func() { first, c.found = c.found, &check.Result{} })
	return first, backlog
}

// finish returns what it finds from then to its end.
func (r *rig) finish(c *call) *check.Result {
	c.Finish(r.t.Context())
	return c.found
}

// whole returns both.
func (r *rig) whole(c *call) *check.Result {
	first, backlog := r.wait(c)
	if len(backlog.Overdue) > 0 {
		r.t.Errorf("overdue: %v", backlog.Overdue)
	}
	first.Add(r.finish(c))
	return first
}

func found(result *check.Result) match.Files { return result.Problems[check.Servers] }

func gaps(result *check.Result, kind check.GapKind) int { return len(check.GapsOf(result.Gaps, kind)) }

func failed(result *check.Result) bool {
	return slices.ContainsFunc(result.Gaps, func(gap check.Gap) bool { return gap.Transient })
}

func broken(result *check.Result) string {
	var names []string
	for _, path := range slices.Sorted(maps.Keys(found(result))) {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".toy"))
	}
	return strings.Join(names, " ")
}

func (r *rig) hover() time.Duration {
	began := time.Now()
	if err := r.ask(r.t.Context(), r.limits, &query{target: r.target, do: func(context.Context) error { return nil }}); err != nil {
		r.t.Error(err)
	}
	return time.Since(began)
}

func TestADeadlineEndsTheWaitAndNotTheWork(t *testing.T) {
	bubble(t, 40, func(r *rig) {
		began, job := time.Now(), r.check("", r.write("lib", "gives hammer"))
		first, backlog := r.wait(job)
		if waited := time.Since(began); waited != perFile+r.limits.Dependents || backlog.Dependents+len(found(first)) != 40 {
			t.Errorf("after %s, %d files are owed and %d broken", waited, backlog.Dependents, len(found(first)))
		}
		if late := r.finish(job); found(first).Errors()+found(late).Errors() != 40 || len(late.Gaps) > 0 {
			t.Errorf("at first %q, and then %q", broken(first), broken(late))
		}
	})
}

func TestAQueryWaitsForOneFileAtMost(t *testing.T) {
	bubble(t, 40, func(r *rig) {
		job := r.check("", r.write("lib", "gives hammer"))
		for range 30 {
			<-time.After(1700 * time.Millisecond)
			if waited := r.hover(); waited > perFile {
				t.Fatalf("the query waited for %s", waited)
			}
		}
		if found := found(r.whole(job)); len(found) != 40 {
			t.Errorf("%d files are broken", len(found))
		}
	})
}

func TestAQueryWaitsForOneFileOfAPlanAtMost(t *testing.T) {
	bubble(t, 40, func(r *rig) {
		path, before, after := r.index.Abs("lib.toy"), "gives anvil", "gives hammer"
		plan := r.request(check.Request{Mode: check.Plan, Edits: []check.Edit{{Path: path, Before: &before}}, View: workspace.View{path: &after}})
		for range 10 {
			<-time.After(1700 * time.Millisecond)
			if waited := r.hover(); waited > perFile {
				t.Fatalf("the query waited for %s", waited)
			}
		}
		if found := found(r.whole(plan)); len(found) != 40 {
			t.Errorf("%d files would be broken", len(found))
		}
	})
}

func TestEditsThatArriveTogetherShareASweep(t *testing.T) {
	bubble(t, 30, func(r *rig) {
		var jobs []*call
		for n := range 8 {
			jobs = append(jobs, r.check(fmt.Sprint(n), r.write(fmt.Sprintf("user%02d", n), fmt.Sprintf("needs anvil\nneeds tool%d", n))))
		}
		var callers sync.WaitGroup
		for n, job := range jobs {
			callers.Go(func() {
				if got, want := broken(r.whole(job)), fmt.Sprintf("user%02d", n); got != want {
					t.Errorf("the edit of %s was blamed for %q", want, got)
				}
			})
		}
		callers.Wait()
		if verdicts := r.verdicts.Load(); verdicts > 3*31 {
			t.Errorf("%d verdicts, where one edit takes 31", verdicts)
		}
	})
}

func TestEachConversationHearsOfWhatItBroke(t *testing.T) {
	bubble(t, 2, func(r *rig) {
		r.write("shed", "gives spade")
		r.write("gardener", "needs spade")
		first, second := r.write("lib", "gives hammer"), r.write("shed", "gives rake")
		smith, gardener := r.check("smith", first), r.check("gardener", second)
		if a, b := broken(r.whole(smith)), broken(r.whole(gardener)); a != "user00 user01" || b != "gardener" {
			t.Errorf("one is blamed for %q, and the other for %q", a, b)
		}
	})
}

func TestACrashWhileBlamingLeavesTheFilesOwed(t *testing.T) {
	bubble(t, 1, func(r *rig) {
		r.write("shed", "gives spade")
		r.write("gardener", "needs spade")
		first, second := r.write("lib", "gives hammer"), r.write("shed", "gives rake")
		r.crash = func(view workspace.View, _ sdk.DiagnoseRequest) bool { return len(view) == 1 }
		var jobs []*call
		together := &query{target: r.target, do: func(context.Context) error {
			jobs = []*call{r.check("smith", first), r.check("gardener", second)}
			return nil
		}}
		if err := r.ask(r.t.Context(), r.limits, together); err != nil {
			r.t.Fatal(err)
		}
		for _, job := range jobs {
			if o := r.whole(job); len(found(o)) > 0 || gaps(o, check.Unreached) != 2 || !failed(o) {
				t.Errorf("got %+v", o)
			}
		}
	})
}

func TestACancelledWaitLeavesTheWorkAndACancelledJobEndsIt(t *testing.T) {
	bubble(t, 10, func(r *rig) {
		gone, cancel := context.WithCancel(r.t.Context())
		cancel()
		job := r.check("", r.write("lib", "gives hammer"))
		if overdue := job.Wait(gone, r.limits, nil).Overdue; len(overdue) != 1 {
			t.Errorf("overdue: %v", overdue)
		}
		if found := found(r.finish(job)); len(found) != 10 {
			t.Errorf("%d files are broken", len(found))
		}

		job = r.check("", r.write("lib", "gives anvil"))
		r.wait(job)
		job.Cancel()
		before := r.verdicts.Load()
		<-time.After(time.Minute)
		if more := r.verdicts.Load() - before; more > 2 {
			t.Errorf("%d verdicts after the cancellation", more)
		}
	})
}

func TestCrashes(t *testing.T) {
	crashes := 0
	for name, c := range map[string]struct {
		crash func(workspace.View, sdk.DiagnoseRequest) bool
		holds func(*check.Result) bool
	}{
		"once among the dependents loses nothing": {
			func(_ workspace.View, req sdk.DiagnoseRequest) bool {
				if req.Purpose == sdk.ForDependents {
					crashes++
				}
				return req.Purpose == sdk.ForDependents && crashes == 2
			},
			func(o *check.Result) bool { return len(found(o)) == 3 && !failed(o) },
		},
		"always on one file costs only that file": {
			func(_ workspace.View, req sdk.DiagnoseRequest) bool {
				return filepath.Base(req.Files[0]) == "user01.toy"
			},
			func(o *check.Result) bool {
				return broken(o) == "user00 user02" && gaps(o, check.Unreached) == 1 && failed(o)
			},
		},
		"in a baseline excuses nothing": {
			func(view workspace.View, _ sdk.DiagnoseRequest) bool { return len(view) > 0 },
			func(o *check.Result) bool { return len(found(o)) == 3 && len(o.Doubts) > 0 },
		},
		"on the edited file is no verdict": {
			func(workspace.View, sdk.DiagnoseRequest) bool { return true },
			func(o *check.Result) bool { return gaps(o, check.Unchecked) == 1 && failed(o) && !o.Checked },
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, 3, func(r *rig) {
				r.crash = c.crash
				if o := r.whole(r.check("", r.write("lib", "gives hammer"))); !c.holds(o) {
					t.Errorf("got %+v", o)
				}
			})
		})
	}
}

func TestTheQueueIsBoundedAndEndsWithItsOwner(t *testing.T) {
	bubble(t, 3, func(r *rig) {
		edit := r.write("lib", "gives hammer")
		var jobs []*call
		for range maxTasks + 1 {
			jobs = append(jobs, r.check("", edit))
		}
		if o := r.finish(jobs[maxTasks]); gaps(o, check.Unchecked) != 1 || !strings.Contains(o.Gaps[0].Cause, "the limit") {
			t.Errorf("past the bound: %+v", o)
		}
		r.end()
		for _, job := range jobs[:maxTasks] {
			if o := r.finish(job); !failed(o) {
				t.Fatalf("after the end: %+v", o)
			}
		}
	})
}

func TestWhatIsLeftForLaterHoldsUpNobody(t *testing.T) {
	bubble(t, 5, func(r *rig) {
		r.defers = true
		began, job := time.Now(), r.check("", r.write("lib", "gives hammer"))
		first, backlog := r.wait(job)
		if time.Since(began) != perFile || backlog.Dependents > 0 || !backlog.DeferredErrors {
			t.Errorf("after %s: %+v", time.Since(began), first)
		}
		<-time.After(1400 * time.Millisecond)
		if waited := r.hover(); waited > 0 {
			t.Errorf("a query waited for %s", waited)
		}
		if late := r.finish(job); len(found(late)) != 5 {
			t.Errorf("later: %q", broken(late))
		}
	})
}
