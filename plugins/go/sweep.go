package golang

import (
	"context"
	"errors"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const vettedInBaseline = 8 // packages; a baseline with more gets no warnings for the rest

// A sweep has gopls type-check every package of some builds, with their tests, and vet those that have an open file.
type sweep struct {
	*diagnosis
	touched   modules  // those that hold the files in question
	vetted    []string // the files in question that are open
	strays    []string // those that are in no package
	published map[string][]sdk.Diagnostic
}

// sweep gets verdicts on the whole project. Own are the main target's files in the request, and asked adds their dependents.
func (d *diagnosis) sweep(ctx context.Context, own, asked []string) error {
	st := d.state
	d.swept = true
	w := &sweep{diagnosis: d}
	for _, path := range own {
		folders := foldersOf(w.vetted)
		loose := len(st.modules) > 1 && st.modules.of(path) == nil
		if len(d.req.Edits) > 0 || len(folders) < vettedInBaseline || folders[filepath.Dir(path)] || loose {
			w.vetted = append(w.vetted, path)
		}
	}
	for _, path := range asked {
		if filepath.Base(filepath.Dir(path)) == "vendor" && !slices.Contains(w.vetted, path) { // gopls passes over that package while it is closed
			w.vetted = append(w.vetted, path)
		}
	}
	defer openBriefly(ctx, d.Session, w.vetted)()
	if err := w.load(ctx, own); err != nil {
		return err
	}
	askErr := w.ask(ctx)
	if askErr != nil && !isRefusal(askErr) {
		return askErr
	}
	h, err := w.examine(ctx, askErr)
	if err != nil {
		return err
	}
	d.failure, st.loads, st.missing = h.failure, h.failure == "", h.missing
	if h.failure != "" {
		w.reportUnloaded()
		return nil
	}
	w.report()
	w.listClean()
	return w.reportUnswept(ctx, asked)
}

// load has gopls load the files, the modules that hold them and those that use these.
func (w *sweep) load(ctx context.Context, files []string) error {
	all, paths := w.state.modules, slices.Clone(w.req.Files)
	for _, edit := range w.req.Edits {
		paths = append(paths, edit.Path)
	}
	var builds modules
	for _, m := range all {
		if slices.ContainsFunc(paths, func(path string) bool {
			return all.of(path) == m || filepath.Base(path) == "go.work" && fspath.Within(filepath.Dir(path), m.dir)
		}) {
			w.touched = append(w.touched, m)
			builds = append(append(builds, m), all.users(m)...)
		}
	}
	if len(paths) == 0 {
		w.touched, builds = all, all
	}
	if err := w.state.openBuilds(ctx, w.Session, builds); err != nil {
		return err
	}
	for _, path := range files {
		inPackage, err := load(ctx, w.Session, path)
		if err != nil {
			return err
		}
		if !inPackage {
			w.strays = append(w.strays, path)
		}
	}
	return nil
}

// ask has gopls diagnose every build of the main target that has an open file. Its pushes precede the answer.
func (w *sweep) ask(ctx context.Context) error {
	st := w.state
	status, err := w.Status(ctx)
	if err != nil {
		return err
	}
	var uris []string
	for _, document := range status.Open {
		if !st.isForeign(document.Path) {
			uris = append(uris, sdk.URI(document.Path))
		}
	}
	for _, edit := range w.req.Edits {
		if edit.Deleted && isGo(edit.Path) {
			uris = append(uris, sdk.URI(edit.Path))
		}
	}
	if err := execute(ctx, w.Session, "gopls.diagnose_files", map[string]any{"Files": uris}); err != nil {
		return err
	}
	if err := w.collect(ctx); err != nil {
		return err
	}
	stale := st.sawCycle && w.has(isBrokenImport)
	st.sawCycle = w.has(func(d sdk.Diagnostic) bool { return isError(d) && strings.Contains(d.Message, "import cycle") })
	if !stale {
		return nil
	}
	// Undoing an import cycle can leave a false error, until the module is loaded anew.
	st.sawCycle = false
	for _, m := range w.touched {
		if err := reload(ctx, w.Session, m); err != nil {
			return err
		}
	}
	return w.ask(ctx)
}

// collect takes the main target's pushes. Those of a build that gopls made for a query are stale.
func (w *sweep) collect(ctx context.Context) error {
	main := w.state.main
	var differing []string
	if main.os != runtime.GOOS {
		differing = append(differing, main.os)
	}
	if main.arch != runtime.GOARCH {
		differing = append(differing, main.arch)
	}
	published, err := w.Published(ctx)
	w.published = map[string][]sdk.Diagnostic{}
	for path, p := range published {
		if w.state.isForeign(path) || filepath.Base(path) == cgoStampName {
			continue
		}
		for _, diagnostic := range w.tidy(p.Diagnostics) {
			bare, mark := cutPortMark(diagnostic.Message)
			if mark == strings.Join(differing, ",") {
				diagnostic.Message = bare
				w.published[path] = append(w.published[path], diagnostic)
			}
		}
	}
	w.placeCgoFailures()
	return err
}

func (w *sweep) has(match func(sdk.Diagnostic) bool) bool {
	for _, diagnostics := range w.published {
		if slices.ContainsFunc(diagnostics, match) {
			return true
		}
	}
	return false
}

// examine asks the go command what is wrong, if gopls shows signs of a project
// that it could not load. Its sources look clean then.
func (w *sweep) examine(ctx context.Context, askErr error) (health, error) {
	status, err := w.Status(ctx)
	suspicious := askErr != nil || len(status.Working)+len(w.strays) > 0 || w.has(isBrokenImport)
	for path, diagnostics := range w.published {
		suspicious = suspicious || !isGo(path) && slices.ContainsFunc(diagnostics, isError)
	}
	if err != nil || !suspicious {
		return health{}, err
	}
	h, err := w.state.healthOf(ctx, w.Session, w.touched)
	if h.failure == "" && askErr != nil {
		h.failure = askErr.Error()
	}
	for _, m := range w.touched {
		for _, diagnostic := range w.published[filepath.Join(m.dir, "go.mod")] {
			if h.failure == "" && strings.Contains(diagnostic.Message, "packages.Load error") {
				h.failure = diagnostic.Message
			}
		}
	}
	return h, err
}

// reportUnloaded gives no verdict, but for what an edit did to a manifest.
func (w *sweep) reportUnloaded() {
	reason := "the Go project does not load: " + w.failure + "; make `go list ./...` work"
	for _, path := range w.req.Files {
		w.files[path] = sdk.FileVerdict{Reason: reason}
	}
	for _, edit := range w.req.Edits {
		if !isGo(edit.Path) || edit.Deleted {
			w.files[edit.Path] = sdk.FileVerdict{Reason: reason, Diagnostics: w.published[edit.Path]}
		}
	}
}

func (w *sweep) report() {
	// Whether other packages are vetted depends on what was opened before, so their warnings are dropped.
	vetted := foldersOf(w.vetted)
	for path, diagnostics := range w.published {
		switch {
		case !isGo(path):
			w.files[path] = sdk.FileVerdict{State: sdk.Final, Diagnostics: diagnostics}
		case vetted[filepath.Dir(path)]:
			w.files[path] = sdk.FileVerdict{State: sdk.WarningsMasked, Diagnostics: diagnostics}
		case slices.ContainsFunc(diagnostics, isError):
			w.files[path] = sdk.FileVerdict{State: sdk.WarningsMasked, Diagnostics: slices.DeleteFunc(diagnostics, isWarning)}
		}
	}
	// Analyzers pass over a package if it or anything that it imports has an error.
	state := sdk.Final
	if w.hasErrors() {
		state = sdk.WarningsMasked
	}
	for _, open := range w.vetted {
		w.files[open] = sdk.FileVerdict{State: state, Diagnostics: w.files[open].Diagnostics}
		for _, path := range w.state.layout.folders[filepath.Dir(open)] {
			if w.state.inMain(path) && w.header(path).pkg == w.header(open).pkg {
				w.files[path] = sdk.FileVerdict{State: state, Diagnostics: w.files[path].Diagnostics}
			}
		}
	}
	w.mask()
}

// mask marks the packages that could not be fully type-checked.
func (w *sweep) mask() {
	reasons := map[string]string{}
	for path, file := range w.files {
		if i := slices.IndexFunc(file.Diagnostics, isMask); i >= 0 && isGo(path) {
			reasons[filepath.Dir(path)] = filepath.Base(path) + ": " + file.Diagnostics[i].Message
		}
	}
	for path, file := range w.files {
		if reason, masked := reasons[filepath.Dir(path)]; masked && isGo(path) {
			w.files[path] = sdk.FileVerdict{State: sdk.Masked, Reason: reason, Diagnostics: file.Diagnostics}
		}
	}
}

// reportUnswept deals with the files that a sweep is silent about: those in no package, scripts, and those that go ignores.
func (w *sweep) reportUnswept(ctx context.Context, asked []string) error {
	for _, path := range asked {
		switch {
		case slices.Contains(w.strays, path):
			if w.files[path].State != sdk.Masked {
				w.files[path] = w.stray(path)
			}
		case ignoredByGo(w.Root, path) || w.header(path).isScript():
			file, err := w.pullOne(ctx, path)
			if err != nil {
				return err
			}
			if file.State != sdk.Unreached {
				w.files[path] = sdk.FileVerdict{State: sdk.WarningsMasked, Diagnostics: file.Diagnostics}
			} else if ignoredByGo(w.Root, path) {
				w.files[path] = sdk.FileVerdict{Uncovered: "the go command passes over its folder, and this gopls can't check one file; " + installHint}
			}
		case w.files[path].State == sdk.Unreached && w.state.inMain(path):
			w.files[path] = sdk.FileVerdict{State: sdk.WarningsMasked}
		}
	}
	return nil
}

// stray gives the syntax error that keeps a file out of its package, such as a broken package clause.
func (w *sweep) stray(path string) sdk.FileVerdict {
	text, _ := reach.Read(w.Session, path)
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		start := reach.Position(text, list[0].Pos.Offset)
		return sdk.FileVerdict{State: sdk.Masked, Diagnostics: []sdk.Diagnostic{{Start: start, Severity: sdk.Error, Source: "syntax", Message: list[0].Msg}}}
	}
	return sdk.FileVerdict{Uncovered: w.whyUnbuilt(path)}
}

// listClean lists the files in which a sweep found no error. [sdk.Verdict.Rest] would vouch for other targets' files too.
func (w *sweep) listClean() {
	st := w.state
	list := func(path string) {
		if _, listed := w.files[path]; !listed && st.failedIn[path] == nil {
			w.files[path] = sdk.FileVerdict{State: sdk.WarningsMasked}
		}
	}
	builds := set{}
	for _, m := range w.touched {
		builds[m.build] = true
		list(filepath.Join(m.dir, "go.mod"))
		list(filepath.Join(m.build, "go.work"))
	}
	for dir, paths := range st.layout.folders {
		m := st.modules.of(dir)
		if m == nil || !builds[m.build] || ignoredByGo(w.Root, dir) {
			continue
		}
		for _, path := range paths {
			if st.inMain(path) {
				list(path)
			}
		}
	}
}
