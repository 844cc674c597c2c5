package clangd

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	st, err := update(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	d := &diagnosis{s: s, state: st, req: req, readings: map[string]reading{}, compiled: map[string]reading{}}
	d.readEdits()
	dependents, err := d.dependents(ctx)
	if err != nil {
		return sdk.Verdict{}, err
	}
	if err := inParallel(ctx, req.Files, d.examine); err != nil {
		return sdk.Verdict{}, err
	}
	files, foreign := d.setAsideForeign()
	verdict := sdk.Verdict{Files: d.verdicts(files), Batch: runtime.NumCPU(), Names: d.names}
	if err := d.linkProblems(ctx, verdict.Files); err != nil {
		return sdk.Verdict{}, err
	}
	if err := d.markLeftOut(ctx, verdict.Files); err != nil {
		return sdk.Verdict{}, err
	}
	markSuppressed(s, verdict.Files)
	verdict.Notices = d.soften(verdict.Files)
	verdict.Files = slices.Concat(verdict.Files, foreign, d.buildVerdicts())
	d.listDependents(&verdict, dependents)
	d.Explain(s, req, verdict.Files)
	verdict.Later, err = d.later(ctx, dependents)
	return verdict, cmp.Or(err, ctx.Err())
}

// A diagnosis is one call of Diagnose.
type diagnosis struct {
	s *sdk.Session
	*state
	req sdk.DiagnoseRequest

	edits     []edit
	oldBlocks set      // the keys of the blocks of their old texts
	names     []string // those that they changed or removed, for other files

	// Guarded by the state's lock.
	readings map[string]reading // of the files that have been examined
	compiled map[string]reading // of the units that have been parsed whole
	compiles sync.Map           // by unit: a func() (reading, error)
}

// dependents returns the other files that the edits can break, the likeliest first.
func (d *diagnosis) dependents(ctx context.Context) ([]string, error) {
	includers, err := d.includers(ctx)
	if err != nil {
		return nil, err
	}
	reflagged, dropped := d.reflagged()
	users, err := d.lostDefinitions(ctx, dropped)
	if err != nil {
		return nil, err
	}
	return slices.Concat(users, includers, reflagged), d.noteLostNames(ctx, includers)
}

func (d *diagnosis) examine(ctx context.Context, path string) error {
	r, err := d.judge(ctx, path)
	if err == nil {
		d.locked(func() { d.readings[path] = r })
	}
	return err
}

func (d *diagnosis) judge(ctx context.Context, path string) (reading, error) {
	if d.needsWhole(path) {
		// A missing header ends a whole parse, but only the preamble of another.
		// If an edit deleted it, though, what follows is only the echo of that.
		r, err := d.compile(ctx, path)
		if missing := r.missingHeader(); missing == "" || d.req.Purpose == sdk.ForDependents && d.wasOurs(missing) {
			return r, err
		}
	}
	r, err := d.parse(ctx, d.s, path, d.req.Purpose != sdk.ForDependents)
	if err != nil {
		return reading{}, err
	}
	for _, unit := range d.witnesses[path] {
		if d.has(unit) && d.isUnit(unit) {
			if _, err := d.compile(ctx, unit); err != nil {
				return reading{}, err
			}
		}
	}
	if r.hasError() {
		return d.confirm(ctx, path, r)
	}
	return r, nil
}

func (d *diagnosis) compile(ctx context.Context, unit string) (reading, error) {
	once, _ := d.compiles.LoadOrStore(unit, sync.OnceValues(func() (reading, error) {
		content, err := d.s.ReadFile(unit)
		if err != nil {
			return reading{}, err
		}
		r, err := d.parseWhole(ctx, d.s, unit, string(content))
		if err == nil {
			d.locked(func() { d.compiled[unit] = r })
			d.noteWhole(unit, string(content), r)
		}
		return r, err
	}))
	return once.(func() (reading, error))()
}

// confirm holds the errors that a header has alone to a unit that includes it,
// since a header may rely on what comes before its #include.
func (d *diagnosis) confirm(ctx context.Context, header string, alone reading) (reading, error) {
	unit := d.unitOf(header)
	if unit == "" {
		return alone, nil
	}
	inUnit, err := d.compile(ctx, unit)
	if err != nil || inUnit.failure != "" {
		return inUnit, err
	}
	if !slices.ContainsFunc(inUnit.included, func(e includedError) bool { return d.mayHide(unit, e, header) }) {
		return reading{unsure: sdk.WarningsMasked}, nil
	}
	confirmed := reading{own: alone.own}
	if len(alone.included) > 0 {
		confirmed.unsure = sdk.Masked
	}
	first := slices.IndexFunc(alone.own, isError)
	for _, e := range inUnit.included {
		if d.home(unit, e) == header && (first < 0 || alone.own[first].Start != e.inFile.Start) {
			return reading{unsure: sdk.Masked}, nil
		}
	}
	return confirmed, nil
}

// mayHide reports whether a header may have errors that a unit does not show, because of one behind the same #include.
func (d *diagnosis) mayHide(unit string, e includedError, header string) bool {
	lines := strings.Split(textOf(d.s, unit), "\n")
	directive := lines[min(e.atInclude.Start.Line, len(lines)-1)]
	isNamed := func(path string) bool { return strings.Contains(directive, filepath.Base(path)) }
	byMacro := !strings.ContainsAny(directive, `"<`)
	return masks(e.inFile) || byMacro || d.home(unit, e) == header || isNamed(header) || d.nearestAbove(header, isNamed) != ""
}

// home returns the project's file that holds an included error, or "".
func (d *diagnosis) home(unit string, e includedError) string {
	if path := fspath.Resolve(d.db.directory(unit), e.file); d.has(path) && fspath.Within(d.s.Project, path) && (isHeader(path) || isSource(path)) {
		return path
	}
	return ""
}

// verdicts reports each error of an included file once, and in that file.
func (d *diagnosis) verdicts(paths []string) (verdicts []sdk.FileVerdict) {
	files, witnesses := map[string]sdk.FileVerdict{}, map[string][]string{}
	for _, path := range paths {
		files[path] = d.readings[path].verdict(path)
	}
	add := func(path string, diagnostic sdk.Diagnostic) {
		file := files[path]
		if file.State == sdk.Unreached || !hasError(file.Diagnostics) {
			file.Path, file.State, file.Reason = path, sdk.Masked, diagnostic.Message
		}
		if !slices.ContainsFunc(file.Diagnostics, func(other sdk.Diagnostic) bool { return isError(other) && other.Start == diagnostic.Start }) {
			file.Diagnostics = append(file.Diagnostics, diagnostic)
			files[path] = file
		}
	}
	readings, seen := maps.Clone(d.readings), map[sdk.Diagnostic]bool{}
	maps.Copy(readings, d.compiled)
	for _, unit := range slices.Sorted(maps.Keys(readings)) {
		for _, e := range readings[unit].included {
			home := d.home(unit, e)
			if (home == "" || d.isNewLine(unit, e.atInclude.Start.Line)) && d.examined(unit) {
				add(unit, e.atInclude)
			}
			if home != "" && !seen[e.inFile] {
				seen[e.inFile], witnesses[home] = true, append(witnesses[home], unit)
			}
			if home != "" {
				add(home, e.inFile)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		verdicts = append(verdicts, files[path])
		switch d.req.Purpose {
		case sdk.ForEdits:
			d.witnesses[path] = witnesses[path]
		case sdk.ForDependents:
			all := slices.Concat(d.witnesses[path], witnesses[path])
			d.witnesses[path] = slices.Compact(slices.Sorted(slices.Values(all)))
		}
	}
	return verdicts
}

func (d *diagnosis) examined(path string) bool {
	_, ok := d.readings[path]
	return ok
}

// isNewLine reports whether an edit added a line. An #include that it added is to blame even for old errors.
func (d *diagnosis) isNewLine(path string, line int) bool {
	i := slices.IndexFunc(d.req.Edits, func(edit sdk.Edit) bool { return edit.Path == path })
	if i < 0 {
		return false
	}
	content, _ := d.s.ReadFile(path)
	lines := strings.Split(string(content), "\n")
	return line < len(lines) && !strings.Contains(string(d.req.Edits[i].Before), strings.TrimSpace(lines[line]))
}
