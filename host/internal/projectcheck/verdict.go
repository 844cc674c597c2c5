package projectcheck

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file gets one check's verdict on one revision.

// A verdict is what a check said about a revision. It never changes, and is stored as JSON.
type verdict struct {
	Problems match.Files
	Covered  []string // the sources that it compiled, sorted
}

// A revision names all that a check's verdict depends on.
type revision string

func inputsOf(p *pool.Project, c Check, view workspace.View) []string {
	return p.Files(view, func(rel string) bool { return drivers.Match(c.Inputs, rel) })
}

func revisionOf(p *pool.Project, c Check, view workspace.View) revision {
	hash := sha256.New()
	definition := c.Check
	definition.OnlyJudge = false // it says how to wait, and not what to run
	_ = json.NewEncoder(hash).Encode([]any{definition, p.Config().SandboxRead(string(p.Root))})
	for _, step := range c.Steps {
		fmt.Fprintln(hash, workspace.Stamp(step.Args[0]))
	}
	for _, path := range c.Watch {
		fmt.Fprintln(hash, workspace.Stamp(path))
	}
	for _, path := range inputsOf(p, c, view) {
		if content := view[path]; content != nil {
			fmt.Fprintf(hash, "%q %x\n", path, text.Sum(*content))
		} else {
			fmt.Fprintf(hash, "%q %x\n", path, p.Sum(path))
		}
	}
	return revision(hex.EncodeToString(hash.Sum(nil)[:16]))
}

// A check that takes this many times checkTimeout is taken to hang.
const timeoutsForARun = 60

// An execution is the steps of a check, on a copy that shows its revision.
type execution struct {
	project     *pool.Project
	check       Check
	bench       *pool.Bench
	inputs      []string
	isPrepared  bool
	lowPriority func() bool
}

func (e execution) run(ctx context.Context) (*verdict, error) {
	limit := timeoutsForARun * e.project.Config().CheckTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s", limit.Round(time.Second)))
	defer cancel()
	output, err := newReader(e.check.Check)
	if err != nil {
		return nil, err
	}
	var found []finding
	var listed []string
	for _, step := range e.check.Steps {
		args := e.argsOf(step)
		if args == nil || step.Prepares && e.isPrepared {
			continue
		}
		out, err := e.bench.Run(ctx, args, e.lowPriority())
		out.Stdout, out.Stderr = []byte(e.bench.Out(string(out.Stdout))), []byte(e.bench.Out(string(out.Stderr)))
		if err != nil {
			return nil, fmt.Errorf("%w%s", err, lastLines(string(out.Stdout)+"\n"+string(out.Stderr)))
		}
		more, named, err := output.read(out)
		if err != nil && !slices.ContainsFunc(found, func(f finding) bool { return f.Severity == sdk.Error }) {
			return nil, err // or else it may well have failed for the error of an earlier step
		}
		found, listed = append(found, more...), append(listed, named...)
		if step.Prepares && out.ExitCode != 0 {
			e.bench.Distrust()
			return &verdict{Problems: e.problems(found)}, nil
		}
	}
	return &verdict{e.problems(found), e.covered(listed)}, nil
}

// argsOf returns nil if the revision has nothing for a step to check.
func (e execution) argsOf(step sdk.Step) []string {
	exists := func(path string) bool {
		_, err := os.Lstat(e.bench.In(filepath.Join(e.check.Dir, path)))
		return err == nil
	}
	paths := slices.DeleteFunc(slices.Clone(step.Paths), func(path string) bool { return !filepath.IsLocal(path) || !exists(path) })
	if !exists(".") || len(step.Paths) > 0 && len(paths) == 0 {
		return nil
	}
	return slices.Concat(step.Args, paths)
}

func (e execution) problems(found []finding) match.Files {
	files, problems := newLocator(e.check.Dir, e.inputs), match.Files{}
	type placed struct {
		path, message string
		start         sdk.Position
	}
	seen := map[placed]bool{} // two steps may say the same
	for _, f := range found {
		path, d := files.place(f, e.check.File)
		d.Source = e.check.ID
		key := placed{path, d.Message, d.Start}
		if seen[key] || e.check.ErrorsOnly && d.Severity != sdk.Error {
			continue
		}
		seen[key] = true
		file, known := problems[path]
		if !known {
			file.Text, _ = e.bench.Read(e.bench.In(path))
		}
		file.Diagnostics = append(file.Diagnostics, d)
		problems[path] = file
	}
	return problems
}

// covered returns none if the check has read the user's own build output, which may be stale.
func (e execution) covered(listed []string) (paths []string) {
	p, files := e.project, newLocator(e.check.Dir, e.inputs)
	for _, name := range listed {
		if path := files.find(name); path != "" {
			paths = append(paths, path)
		} else if path := files.absolute(name); workspace.Within(string(p.Root), path) && !p.Skipped(path) && !e.isGenerated(path) {
			return nil
		}
	}
	for _, path := range e.inputs {
		if workspace.Within(e.check.Dir, path) && drivers.Match(e.check.Covers, p.Rel(path)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (e execution) isGenerated(path string) bool {
	for ; len(path) > len(e.project.Root); path = filepath.Dir(path) {
		if drivers.Match(e.check.Writes, e.project.Rel(path)) {
			return true
		}
	}
	return false
}

// masks returns the errors that may hide others.
func (v *verdict) masks(c Check) match.Files {
	hides, err := regexp.Compile(c.Hides)
	if c.Hides == "" || err != nil {
		return nil
	}
	return v.Problems.Filter(func(_ string, d sdk.Diagnostic) bool {
		return d.Severity == sdk.Error && hides.MatchString(strings.TrimSpace(d.Code+" "+d.Message))
	})
}
