package python

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file finds the import cycles that fail at start-up, which no type checker reports.

// A startStep is what one statement at the top of a module does when it runs.
type startStep struct {
	offset  int
	imports []imported // those that run for certain
	binds   []string
}

func startStepsOf(_, text string) (steps []startStep) {
	for _, top := range parse(text).body {
		step := startStep{offset: top.offset}
		if !top.opensBlock() {
			step.imports = top.imports()
		}
		isScope := top.keyword() == "def" || top.keyword() == "class"
		if isScope {
			step.binds = []string{strings.Clone(top.name())}
		}
		for s := range walk(choose(isScope, nil, []*statement{top})...) {
			step.binds = append(step.binds, s.targets()...)
			if s.keyword() == "def" || s.keyword() == "class" {
				step.binds = append(step.binds, s.name())
			}
			for _, i := range s.imports() {
				step.binds = append(step.binds, i.bound)
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// A startUp follows the imports from one module, as the interpreter would.
type startUp struct {
	server
	roots   []string
	files   map[string]string // by module; "" if it is not the project's
	running map[string]int    // by file: the step that it has come to
	stack   []string          // those files, the outermost first
	done    set
}

// A stall is a name that is imported from a module which has yet to define it.
type stall struct {
	name, module string
	cycle        []string
	running      map[string]int
}

func (u *startUp) fileOf(module string) string {
	file, known := u.files[module]
	if known {
		return file
	}
	for _, root := range choose(filepath.IsAbs(module), []string{""}, u.roots) {
		for _, path := range []string{filepath.Join(root, module, "__init__.py"), filepath.Join(root, module+".py")} {
			if file == "" && u.graph.Has(path) {
				file = path
			}
		}
	}
	u.files[module] = file
	return file
}

func (u *startUp) run(path string) *stall {
	if _, isRunning := u.running[path]; isRunning || path == "" || u.done[path] {
		return nil
	}
	u.stack = append(u.stack, path)
	for n, step := range u.starts.Get(u.Session, path) {
		u.running[path] = n
		for _, i := range step.imports {
			if failure := u.load(path, i); failure != nil {
				return failure
			}
		}
	}
	delete(u.running, path)
	u.done[path], u.stack = true, u.stack[:len(u.stack)-1]
	return nil
}

func (u *startUp) load(importer string, i imported) *stall {
	route := i.route(importer)
	for _, module := range route {
		if failure := u.run(u.fileOf(module)); failure != nil {
			return failure
		}
	}
	if i.name == "" || len(route) == 0 {
		return nil
	}
	module := route[len(route)-1]
	if submodule := u.fileOf(filepath.Join(module, i.name)); submodule != "" {
		return u.run(submodule)
	}
	file := u.fileOf(module)
	at, isRunning := u.running[file]
	if !isRunning {
		return nil
	}
	steps := u.starts.Get(u.Session, file)
	mayBind := func(step startStep) bool {
		return slices.ContainsFunc(step.binds, func(name string) bool { return name == i.name || name == "*" || name == "__getattr__" })
	}
	if slices.ContainsFunc(steps[:at], mayBind) || !slices.ContainsFunc(steps[at:], mayBind) {
		return nil
	}
	return &stall{i.name, strings.Repeat(".", i.level) + i.module, u.stack[slices.Index(u.stack, file):], u.running}
}

// start imports a file first of all, and so the packages around it before that.
func (u *startUp) start(path string) *stall {
	u.running, u.stack, u.done = map[string]int{}, nil, set{}
	chain := []string{path}
	for dir := filepath.Dir(path); u.graph.Has(filepath.Join(dir, "__init__.py")); dir = filepath.Dir(dir) {
		chain = append(chain, filepath.Join(dir, "__init__.py"))
	}
	for _, file := range slices.Backward(chain) {
		if failure := u.run(file); failure != nil {
			return failure
		}
	}
	return nil
}

// failingCycle returns an error at the import by which a file is in a cycle that fails whichever of its modules is imported first.
func (v server) failingCycle(path string) []sdk.Diagnostic {
	u := &startUp{server: v, roots: []string{v.Root, filepath.Join(v.Root, "src"), filepath.Dir(path)}, files: map[string]string{}}
	for u.graph.Has(filepath.Join(u.roots[2], "__init__.py")) {
		u.roots[2] = filepath.Dir(u.roots[2])
	}
	failure := u.start(path)
	starts := func(member string) bool { return u.start(member) == nil }
	if failure == nil || !slices.Contains(failure.cycle, path) || slices.ContainsFunc(failure.cycle, starts) {
		return nil
	}
	step := failure.running[path]
	return []sdk.Diagnostic{{
		Start: reach.Position(v.read(path), v.starts.Get(v.Session, path)[step].offset), Severity: sdk.Error, Source: sdk.OwnFinding, Code: "import-cycle",
		Message: fmt.Sprintf("This import closes a cycle that fails at start-up: %q is imported from %s before it is defined there", failure.name, failure.module),
	}}
}
