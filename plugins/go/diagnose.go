package golang

import (
	"context"
	"errors"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Analyzers run on every package with an open file, and cost as much again as type checking.
const (
	analyzedInBaseline = 8 // packages; a baseline with more gets no warnings for the rest
	analyzedBesideEdit = 2 // other packages, those used last
)

const notInPackage = "its name or build constraints keep it out of every package; if it needs tags, add -tags to GOFLAGS"

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	if s.Language == checkerID {
		return gofmt(ctx, s, req)
	}
	st, err := update(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	d := &diagnosis{Session: s, state: st, req: req}
	if err := d.open(ctx); err != nil {
		return sdk.Verdict{}, err
	}
	defer openBriefly(ctx, s, d.passing)()
	if err := d.load(ctx); err != nil {
		return sdk.Verdict{}, err
	}

	askErr := d.ask(ctx)
	if _, refused := errors.AsType[*sdk.ResponseError](askErr); askErr != nil && !refused {
		return sdk.Verdict{}, askErr
	}
	h, err := d.examine(ctx, askErr)
	if err != nil {
		return sdk.Verdict{}, err
	}
	if h.failure != "" {
		return d.unloaded(h), nil
	}
	verdict, err := d.verdict(ctx)
	verdict.Missing = h.missing
	return verdict, err
}

type diagnosis struct {
	*sdk.Session
	*state
	req sdk.DiagnoseRequest

	touched   modules  // those that hold the files in question
	passing   []string // files that are opened for this verdict alone
	deleted   []string
	strays    []string // those in question that are in no package
	opened    []string
	published map[string]sdk.Publication
}

func (d *diagnosis) open(ctx context.Context) error {
	paths, packages := slices.Clone(d.req.Files), map[string]bool{}
	for _, path := range d.req.Files {
		packages[filepath.Dir(path)] = true
		switch {
		case len(d.req.Edits) > 0:
			if _, err := d.Open(ctx, path); err != nil {
				return err
			}
		case len(packages) <= analyzedInBaseline || !plainName(path) || len(d.modules) > 1 && d.modules.of(path) == nil:
			d.passing = append(d.passing, path)
		}
	}
	for _, edit := range d.req.Edits {
		if paths = append(paths, edit.Path); edit.Deleted && isGo(edit.Path) {
			d.deleted = append(d.deleted, edit.Path)
		}
	}
	if len(d.req.Files) > 0 && len(d.req.Edits) > 0 {
		if err := d.closeBystanders(ctx, packages); err != nil {
			return err
		}
	}
	var builds modules
	for _, m := range d.modules {
		if slices.ContainsFunc(paths, func(path string) bool {
			return d.modules.of(path) == m || filepath.Base(path) == "go.work" && fspath.Within(filepath.Dir(path), m.dir)
		}) {
			d.touched, builds = append(d.touched, m), append(append(builds, m), d.modules.users(m)...)
		}
	}
	if len(d.modules) == 1 && len(d.req.Files) > 0 {
		return nil
	}
	return d.openBuilds(ctx, d.Session, builds)
}

// closeBystanders keeps a check from growing slower with every file that the agent has read.
func (d *diagnosis) closeBystanders(ctx context.Context, edited map[string]bool) error {
	status, err := d.Status(ctx)
	kept := maps.Clone(edited)
	for _, document := range status.Open {
		if dir := filepath.Dir(document.Path); len(kept) < len(edited)+analyzedBesideEdit {
			kept[dir] = true
		} else if !kept[dir] {
			err = errors.Join(err, d.Close(ctx, document.Path))
		}
	}
	return err
}

func (d *diagnosis) load(ctx context.Context) error {
	for _, path := range d.req.Files {
		if inPackage, err := load(ctx, d.Session, path); err != nil {
			return err
		} else if !inPackage {
			d.strays = append(d.strays, path)
		}
	}
	return loadChanged(ctx, d.Session, d.req.Files)
}

func (d *diagnosis) ask(ctx context.Context) (err error) {
	if d.opened, err = diagnoseViews(ctx, d.Session, d.deleted); err != nil {
		return err
	}
	if d.published, err = d.Published(ctx); err != nil {
		return err
	}
	cycle := d.has(func(_ string, diagnostic sdk.Diagnostic) bool {
		return strings.Contains(diagnostic.Message, "import cycle")
	})
	stale := d.sawCycle && d.has(brokenImport)
	if d.sawCycle = cycle; !stale {
		return nil
	}
	// Undoing an import cycle can leave a false error, until the module is loaded anew.
	d.sawCycle = false
	for _, m := range d.touched {
		if err := reload(ctx, d.Session, filepath.Join(m.dir, "go.mod")); err != nil {
			return err
		}
	}
	return d.ask(ctx)
}

func reload(ctx context.Context, s *sdk.Session, goMod string) error {
	content, err := s.ReadFile(goMod)
	if err != nil {
		return err
	}
	document := map[string]any{"textDocument": map[string]any{"uri": sdk.URI(goMod), "languageId": "go.mod", "version": 0, "text": string(content) + "\n"}}
	return errors.Join(
		s.Notify(ctx, "textDocument/didOpen", document), s.Notify(ctx, "textDocument/didSave", document), s.Notify(ctx, "textDocument/didClose", document),
	)
}

func (d *diagnosis) has(match func(path string, diagnostic sdk.Diagnostic) bool) bool {
	for path, p := range d.published {
		if slices.ContainsFunc(p.Diagnostics, func(diagnostic sdk.Diagnostic) bool {
			return diagnostic.Severity == sdk.Error && match(path, diagnostic)
		}) {
			return true
		}
	}
	return false
}

func brokenImport(_ string, d sdk.Diagnostic) bool { return d.Code == "BrokenImport" }

// examine asks the go command what is wrong, if gopls shows signs of a project
// that it could not load. Its sources look clean then.
func (d *diagnosis) examine(ctx context.Context, askErr error) (health, error) {
	status, err := d.Status(ctx)
	inManifest := func(path string, _ sdk.Diagnostic) bool { return !isGo(path) }
	if err != nil || askErr == nil && len(status.Working)+len(d.strays) == 0 && !d.has(brokenImport) && !d.has(inManifest) {
		return health{}, err
	}
	h, err := d.healthOf(ctx, d.Session, d.touched)
	if h.failure == "" && askErr != nil {
		h.failure = askErr.Error()
	}
	for _, m := range d.touched {
		for _, diagnostic := range d.published[filepath.Join(m.dir, "go.mod")].Diagnostics {
			if h.failure == "" && strings.Contains(diagnostic.Message, "packages.Load error") {
				h.failure = diagnostic.Message
			}
		}
	}
	return h, err
}

// unloaded is no verdict, but for what an edit did to a manifest.
func (d *diagnosis) unloaded(h health) sdk.Verdict {
	reason := "the Go project does not load: " + h.failure + "; make `go list ./...` work"
	verdict := sdk.Verdict{Missing: h.missing}
	for _, path := range d.req.Files {
		verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Reason: reason})
	}
	for _, edit := range d.req.Edits {
		if !isGo(edit.Path) || edit.Deleted {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: edit.Path, Reason: reason, Diagnostics: d.published[edit.Path].Diagnostics})
		}
	}
	return verdict
}

func (d *diagnosis) verdict(ctx context.Context) (sdk.Verdict, error) {
	// Analyzers pass over a package if it or anything that it imports has an error.
	analyzed := sdk.Final
	if d.has(func(path string, _ sdk.Diagnostic) bool { return isGo(path) }) {
		analyzed = sdk.WarningsMasked
	}
	files := map[string]sdk.FileVerdict{}
	for path, p := range d.published {
		file := sdk.FileVerdict{State: sdk.WarningsMasked, Diagnostics: p.Diagnostics}
		switch {
		case !isGo(path):
			file.State = sdk.Final
		case slices.ContainsFunc(p.Diagnostics, func(d sdk.Diagnostic) bool { return d.Severity == sdk.Warning }):
			file.State = analyzed
		}
		files[path] = file
	}
	list := func(path string) {
		files[path] = sdk.FileVerdict{State: analyzed, Diagnostics: files[path].Diagnostics}
	}
	packages := map[string]bool{}
	for _, path := range d.opened {
		list(path)
		if !strings.HasSuffix(path, "_test.go") { // it may belong to the external test package
			packages[filepath.Dir(path)] = true
		}
	}
	for dir := range packages {
		for _, path := range goFiles(dir) {
			if plainName(path) && !strings.HasSuffix(path, "_test.go") {
				list(path)
			}
		}
	}
	mask(files)

	// The sweep is silent about a file that is in no package, or in one that go ignores.
	for _, path := range d.req.Files {
		if slices.Contains(d.strays, path) && files[path].State != sdk.Masked {
			files[path] = d.stray(path)
		} else if ignoredByGo(d.Root, path) {
			pulled, err := d.Pull(ctx, path)
			if err != nil {
				return sdk.Verdict{}, err
			}
			files[path] = sdk.FileVerdict{State: sdk.WarningsMasked, Diagnostics: pulled.Diagnostics}
		}
	}

	verdict := sdk.Verdict{Rest: sdk.WarningsMasked}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file := files[path]
		file.Path = path
		file.Diagnostics = slices.DeleteFunc(file.Diagnostics, func(d sdk.Diagnostic) bool {
			return d.Severity == sdk.Warning && strings.HasPrefix(d.Message, "No packages found for open file")
		})
		for i, diagnostic := range file.Diagnostics {
			if diagnostic.Code == "default" { // an analyzer's, whose name says more
				file.Diagnostics[i].Code = diagnostic.Source
			}
		}
		verdict.Files = append(verdict.Files, file)
	}
	return verdict, nil
}

// mask marks the packages that could not be fully type-checked.
func mask(files map[string]sdk.FileVerdict) {
	reasons := map[string]string{}
	for path, file := range files {
		for _, d := range file.Diagnostics {
			if d.Severity == sdk.Error && isGo(path) && (d.Source == "syntax" || d.Source == "go list" || brokenImport(path, d)) {
				reasons[filepath.Dir(path)] = filepath.Base(path) + ": " + d.Message
			}
		}
	}
	for path, file := range files {
		if reason, masked := reasons[filepath.Dir(path)]; masked && isGo(path) {
			files[path] = sdk.FileVerdict{State: sdk.Masked, Reason: reason, Diagnostics: file.Diagnostics}
		}
	}
}

// stray gives the syntax error that keeps a file out of its package, such as a broken package clause.
func (d *diagnosis) stray(path string) sdk.FileVerdict {
	content, _ := d.ReadFile(path)
	_, err := parser.ParseFile(token.NewFileSet(), "", content, parser.ImportsOnly)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		start := position(strings.Split(string(content), "\n"), list[0].Pos.Line, list[0].Pos.Column)
		return sdk.FileVerdict{State: sdk.Masked, Diagnostics: []sdk.Diagnostic{{Start: start, Severity: sdk.Error, Source: "syntax", Message: list[0].Msg}}}
	}
	return sdk.FileVerdict{Reason: notInPackage}
}
