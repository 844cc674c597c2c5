package golang

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const (
	// Analyzers run on every package with an open file, and cost as much again as type checking.
	openBesideEdit = 2 // other packages, those used last

	dependentBatch = 256 // files; one run for another target checks any number of them
)

// Diagnose implements [sdk.Diagnoser]. The names that the edits changed decide which
// files need a verdict. For the main target the server gives it, by a pull of each
// file or a sweep of the project; for any other, a gopls that runs once.
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	if s.Language == checkerID {
		return gofmt(ctx, s, req)
	}
	st, err := attach(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	d := &diagnosis{Session: s, state: st, req: req, files: map[string]sdk.FileVerdict{}}
	im, err := d.measureImpact(ctx)
	if err != nil {
		return sdk.Verdict{}, err
	}
	others := d.filesByTarget(im.dependents)
	if err := d.checkMain(ctx, im); err != nil {
		return sdk.Verdict{}, err
	}
	widened := len(others) > 0
	verdict := sdk.Verdict{Names: im.lost, Batch: dependentBatch, Widened: widened, Missing: st.missing, Notices: st.notices(widened)}
	if d.failure == "" {
		if err := d.checkOthers(ctx, others); err != nil {
			return sdk.Verdict{}, err
		}
		d.checkEmbeds()
		d.checkPrograms()
		d.nameUnbuilt(im)
		d.queueForeign(im)
		verdict.Later, err = d.leaveForLater(ctx, im)
	}
	d.placeCycles()
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		file := d.files[path]
		file.Path = path
		verdict.Files = append(verdict.Files, file)
	}
	st.graph.Explain(s, req, verdict.Files)
	return verdict, err
}

// A diagnosis is one call of Diagnose.
type diagnosis struct {
	*sdk.Session
	state *state
	req   sdk.DiagnoseRequest

	files   map[string]sdk.FileVerdict
	swept   bool
	failure string // why the project does not load
}

func (d *diagnosis) header(path string) header { return d.state.header(d.Session, path) }

func (d *diagnosis) outline(path string) outline { return d.state.outline(d.Session, path) }

func (d *diagnosis) onDisk() bool { return len(d.state.overridden) == 0 }

// checkMain gets the verdicts for the main target.
func (d *diagnosis) checkMain(ctx context.Context, im impact) error {
	st := d.state
	own := slices.DeleteFunc(slices.Clone(d.req.Files), st.isForeign)
	asked := slices.Concat(own, slices.DeleteFunc(slices.Clone(im.dependents), st.isForeign))
	if err := d.open(ctx, own, asked); err != nil {
		return err
	}
	if err := st.loadChanged(ctx, d.Session, own); err != nil {
		return err
	}
	enough := false
	if !im.wide && d.mayPull(asked, im) {
		var err error
		if enough, err = d.pull(ctx, asked); err != nil {
			return err
		}
	}
	if !enough {
		if err := d.sweep(ctx, own, asked); err != nil {
			return err
		}
	}
	d.remember()
	return nil
}

// open opens the edited files, and one of each build that holds an asked file or uses an edited module.
func (d *diagnosis) open(ctx context.Context, own, asked []string) error {
	st := d.state
	if len(d.req.Edits) > 0 {
		for _, path := range own {
			if _, err := d.Open(ctx, path); err != nil {
				return err
			}
		}
		if err := d.closeBystanders(ctx, foldersOf(own)); err != nil {
			return err
		}
	}
	if len(st.modules) == 1 && st.modules[0].dir == d.Root {
		return nil
	}
	return st.openBuilds(ctx, d.Session, st.modules.holding(asked))
}

// closeBystanders keeps a check from growing slower with every file that the agent has read.
// An open file of another system even makes gopls keep a whole build for it.
func (d *diagnosis) closeBystanders(ctx context.Context, edited set) error {
	status, err := d.Status(ctx)
	kept := maps.Clone(edited)
	for _, document := range status.Open {
		dir := filepath.Dir(document.Path)
		if d.state.isForeign(document.Path) || !kept[dir] && len(kept) >= len(edited)+openBesideEdit {
			err = errors.Join(err, d.Close(ctx, document.Path))
		} else {
			kept[dir] = true
		}
	}
	return err
}

// remember updates the findings with the main target's verdicts.
func (d *diagnosis) remember() {
	st := d.state
	if len(d.req.Edits) > 0 {
		st.swept = d.swept
	}
	if d.swept && d.onDisk() {
		clear(st.failing)
		clear(st.tangled)
	}
	for path, file := range d.files {
		if slices.ContainsFunc(file.Diagnostics, isWarning) {
			st.warned[path] = true
		}
		if !d.onDisk() || !isGo(path) {
			continue
		}
		delete(st.failing, path)
		if slices.ContainsFunc(file.Diagnostics, isError) {
			st.failing[path] = true
		}
		if slices.ContainsFunc(file.Diagnostics, isTangle) {
			st.tangled[filepath.Dir(path)] = true
		}
	}
}

// nameUnbuilt names the files that mention a changed name, and that no target here takes.
func (d *diagnosis) nameUnbuilt(im impact) {
	for _, path := range im.dependents {
		_, built := d.state.layout.homes[path]
		if !built && d.files[path].State == sdk.Unreached && d.header(path).cgo && d.identifiersIn(path).hasAny(im.lost) {
			d.files[path] = sdk.FileVerdict{Uncovered: d.whyUnbuilt(path)}
		}
	}
}

func (d *diagnosis) whyUnbuilt(path string) string {
	if d.header(path).cgo {
		return "it uses cgo, which is off, or needs a C compiler for another system; build it where it runs"
	}
	return notInPackage
}

const notInPackage = "its name or build constraints keep it out of every package; if it needs tags, set languages.go.tags"

func (d *diagnosis) identifiersIn(path string) set {
	text, _ := reach.Read(d.Session, path)
	return identifiers(text)
}

// leaveForLater returns the other files in which vet may have new warnings.
func (d *diagnosis) leaveForLater(ctx context.Context, im impact) (sdk.Later, error) {
	if !d.onDisk() || d.hasErrors() { // a plan's warnings are dropped, and an error stops vet
		return sdk.Later{}, nil
	}
	callers, err := d.callersOfVariadics(ctx, im)
	unvetted := slices.DeleteFunc(slices.Concat(callers, im.dependents), func(path string) bool {
		return !d.state.inMain(path) || d.files[path].State == sdk.Final
	})
	return sdk.Later{Files: d.withinVetting(unvetted, im.folders())}, err
}

// placeCycles keeps an import cycle at its imports. gopls also puts it at the top of every file of the packages.
func (d *diagnosis) placeCycles() {
	isCycle := func(p sdk.Diagnostic) bool { return strings.HasPrefix(p.Message, "import cycle not allowed") }
	isAtTop := func(p sdk.Diagnostic) bool { return p.Start == sdk.Position{} }
	imports := map[string]map[int]bool{}
	for path, file := range d.files {
		for _, p := range file.Diagnostics {
			if isCycle(p) && !isAtTop(p) {
				if imports[path] == nil {
					imports[path] = map[int]bool{}
				}
				imports[path][p.Start.Line] = true
			}
		}
	}
	if len(imports) == 0 {
		return
	}
	for path, file := range d.files {
		file.Diagnostics = slices.DeleteFunc(slices.Clone(file.Diagnostics), func(p sdk.Diagnostic) bool {
			return isCycle(p) && isAtTop(p) || isBrokenImport(p) && imports[path][p.Start.Line]
		})
		d.files[path] = file
	}
}

func (d *diagnosis) hasErrors() bool {
	for path, file := range d.files {
		if isGo(path) && slices.ContainsFunc(file.Diagnostics, isError) {
			return true
		}
	}
	return false
}

func isError(d sdk.Diagnostic) bool { return d.Severity == sdk.Error }

func isWarning(d sdk.Diagnostic) bool { return d.Severity == sdk.Warning }
