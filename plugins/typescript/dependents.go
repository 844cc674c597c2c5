package typescript

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An impact is what some edits can do to other files.
type impact struct {
	*server
	changes  []reach.Change
	certain  []string // files that are affected, whatever they import
	doubtful []string // files that are affected only if an installed package declares globals
	global   set      // the edited files that declare globals, or did
	settled  set      // the files that count as wholly changed
	asked    set      // those whose importers the compiler has named
	relinked bool     // a file, an import or an export has come or gone
}

// addDependents lists the files that some edits can affect, likeliest and nearest
// first. Garbled files have had syntax errors, so the compiler may read them otherwise than we do.
func (v *server) addDependents(ctx context.Context, verdict *sdk.Verdict, req sdk.DiagnoseRequest, garbled set) error {
	im := &impact{server: v, global: set{}, settled: set{}, asked: set{}}
	done := setOf(req.Files...)
	for _, edit := range req.Edits {
		done[edit.Path] = true
		for _, path := range uncoveredTemplates(v.Session, edit) {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: templateGap})
		}
		if isSource(edit.Path) {
			im.addSource(ctx, edit, garbled[edit.Path])
		} else {
			im.addOther(edit)
		}
	}
	files, err := im.follow(ctx)
	if err != nil {
		return err
	}
	verdict.Names = im.names(files)

	listed := setOf(files...)
	matters := func(path string) bool {
		// Plain JavaScript is held to no types.
		return isSource(path) && !done[path] && fspath.Within(v.Project, path) && (im.relinked || !v.plan.isPlain(path) || !v.index.reads(path))
	}
	for _, path := range keep(files, matters) {
		verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: cmp.Or(v.whyBlind(path, req.Edits), v.whyDoubted(path, req.Edits))})
	}
	if later := keep(im.doubtful, func(path string) bool { return matters(path) && !listed[path] }); len(later) > 0 {
		verdict.Later = sdk.Later{Files: append(verdict.Later.Files, later...), Errors: true}
	}
	return nil
}

func (im *impact) addSource(ctx context.Context, edit sdk.Edit, garbled bool) {
	before := string(edit.Before)
	after, _ := reach.Read(im.Session, edit.Path)
	change := outliner.Compare(edit.Path, before, after)
	if edit.Created || edit.Deleted || garbled {
		change.Changed = append(change.Changed, reach.All)
	}
	old := parse(edit.Path, before)
	im.global[edit.Path] = old.isGlobal() || im.index.isGlobal(edit.Path)
	if !change.Empty() && !slices.Contains(change.Changed, reach.All) && !im.global[edit.Path] && im.declaresTheSame(ctx, edit, after) {
		change = reach.Change{Path: edit.Path}
	}
	im.changes = append(im.changes, change)
	im.relinked = im.relinked || edit.Created || edit.Deleted || !change.Empty() && linkage(edit.Path, before) != linkage(edit.Path, after)
	im.addMovedImports(edit.Path, importsOf(edit.Path, before))
}

// declaresTheSame asks the compiler whether a file's declaration output is what it was. Then no other file can be affected.
func (im *impact) declaresTheSame(ctx context.Context, edit sdk.Edit, after string) bool {
	path, p := edit.Path, im.home(edit.Path)
	if im.Server.Name == native || !isImplementation(path) || !im.open[path] || p == nil || len(im.plan.others(path)) > 0 {
		return false
	}
	// The question costs two checks of the file, which is not worth it where the answer is plain or few files are at stake.
	const leastUsers = 3
	isPlainlyChanged := !slices.Equal(exportedNames(path, string(edit.Before)), exportedNames(path, after))
	loaded := im.loaded[p.name()]
	if loaded == nil || loaded.config == "" || isPlainlyChanged || len(im.index.graph.Above(path)) < leastUsers && !slices.ContainsFunc(im.index.graph.Above(path), im.index.isGlobal) {
		return false
	}
	var answer struct{ Same bool }
	arguments := object{"file": path, "projectFileName": filepath.ToSlash(loaded.config), "before": string(edit.Before)}
	return im.tsserver(ctx, "_houston-lsp-declarations", arguments, &answer) == nil && answer.Same
}

func exportedNames(path, text string) (names []string) {
	for _, d := range parse(path, text).declarations() {
		if !d.Private {
			names = append(names, d.Names...)
		}
	}
	return names
}

// addOther takes in the edit of a manifest, or of a file that is extended or imported.
func (im *impact) addOther(edit sdk.Edit) {
	im.relinked = true
	after, _ := im.ReadFile(edit.Path)
	changed := append(replacedPackages(im.Session, edit.Path, edit.Before, after), edit.Path)
	isPackage := filepath.Base(edit.Path) == "package.json"
	governs := nameMatches(edit.Path, manifests) && (!isPackage || !samePackage(edit.Before, after))
	if isPackage && !governs {
		changed[len(changed)-1] = dataKey(edit.Path)
	}
	readers := im.index.readersOf(edit.Path)
	for _, path := range im.index.graph.Files() {
		reads := func(p *program) bool { return slices.Contains(readers, p.config) }
		if governs && fspath.Within(filepath.Dir(edit.Path), path) || slices.ContainsFunc(im.plan.holders[path], reads) {
			im.certain = append(im.certain, path)
			changed = append(changed, path)
		}
	}
	for _, path := range changed {
		im.changes = append(im.changes, reach.Change{Path: path, Changed: []string{reach.All}})
		if strings.HasPrefix(path, installedKey("@types")) { // which are loaded with no import
			im.certain = append(im.certain, keep(im.index.graph.Files(), func(path string) bool { return fspath.Within(filepath.Dir(edit.Path), path) })...)
		}
	}
}

func samePackage(before, after []byte) bool {
	var a, b npmPackage
	return json.Unmarshal(before, &a) == nil && json.Unmarshal(after, &b) == nil && reflect.DeepEqual(a, b)
}

// follow returns the files that the changes reach, through imports and through globals.
func (im *impact) follow(ctx context.Context) ([]string, error) {
	changes, spread := slices.Clone(im.changes), set{}
	var files []string
	for {
		reached, err := im.index.graph.Dependents(ctx, im.Session, changes)
		if err != nil {
			return nil, err
		}
		files = distinct(slices.Concat(files, reached, im.certain))
		known := len(changes)
		for _, c := range slices.Concat(changes, im.reachedGlobals(files)) {
			isGlobal := im.global[c.Path] || im.index.graph.Has(c.Path) && im.index.isGlobal(c.Path)
			if key := fmt.Sprint(c); isGlobal && !c.Empty() && !spread[key] {
				spread[key] = true
				users, err := im.usersOfGlobals(ctx, c)
				if err != nil {
					return nil, err
				}
				changes = append(changes, users...)
			}
		}
		changes = append(changes, im.hiddenImporters(ctx, changes, files)...)
		if len(changes) == known {
			return files, nil
		}
	}
}

// hiddenImporters asks the compiler who imports the changed and the reached files. Those that the graph lacks count as wholly changed.
func (im *impact) hiddenImporters(ctx context.Context, changes []reach.Change, reached []string) (hidden []reach.Change) {
	paths := slices.Clone(reached)
	for _, c := range changes {
		if !c.Empty() {
			paths = append(paths, c.Path)
		}
	}
	paths = keep(distinct(paths), func(path string) bool { return im.index.graph.Has(path) && !im.asked[path] })
	var importers map[string][]string
	if im.Server.Name == native || len(paths) == 0 || im.tsserver(ctx, "_houston-lsp-importers", object{"files": paths}, &importers) != nil {
		return nil
	}
	for _, path := range paths {
		im.asked[path] = true
		known := im.index.graph.Importers(path)
		for _, importer := range importers[path] {
			importer = filepath.FromSlash(importer)
			if known[importer] == nil && importer != path && im.index.graph.Has(importer) && !slices.Contains(im.certain, importer) {
				im.certain = append(im.certain, importer)
				hidden = append(hidden, reach.Change{Path: importer, Changed: []string{reach.All}})
			}
		}
	}
	return hidden
}

// importsFrom returns what some files take from the edited and the reached ones.
func (im *impact) importsFrom(reached, importers []string) map[string][]reach.Import {
	if len(importers) == 0 {
		return nil
	}
	changed, found := slices.Clone(reached), map[string][]reach.Import{}
	for _, c := range im.changes {
		changed = append(changed, c.Path)
	}
	wanted := setOf(importers...)
	for _, path := range changed {
		for importer, imports := range im.index.graph.Importers(path) {
			if wanted[importer] {
				found[importer] = append(found[importer], imports...)
			}
		}
	}
	return found
}

// names returns the words by which a component may depend on the edits, given the files that they reach.
func (im *impact) names(reached []string) []string {
	names := reach.Lost(im.changes)
	for _, imports := range im.importsFrom(reached, keep(reached, isComponent)) {
		names = append(names, imports[0].As)
	}
	return keep(names, func(name string) bool { return identifier.MatchString(name) && !slices.Contains(keywords, name) })
}

// whyBlind says why the server can't see some edits from a file, or returns "".
func (v *server) whyBlind(path string, edits []sdk.Edit) string {
	if v.index.isDeno(path) {
		return denoGap
	}
	if !v.index.reads(path) {
		return v.index.vueGap
	}
	for _, edit := range edits {
		dir := nearest(v.index.packages, edit.Path)
		if dir == "" || !isImplementation(edit.Path) {
			continue
		}
		if specifier := v.index.unbridged(path, dir); specifier != "" {
			return fmt.Sprintf("it imports %s, but %s", specifier, v.whyUnbridged(path, specifier, dir))
		}
	}
	return ""
}

func (v *server) whyUnbridged(path, specifier, dir string) string {
	if !v.index.isLinked(filepath.Dir(path), packageName(specifier), dir) {
		return fmt.Sprintf("node_modules has no link to %s; install the workspace", relative(v.Session, dir))
	}
	return fmt.Sprintf("the sources of that entry point were not found in %s; name them in the paths of the importer's tsconfig.json", relative(v.Session, dir))
}
