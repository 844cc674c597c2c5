package golang

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A pull type-checks and vets the narrowest package of one file, and every package
// between that and an edit. Beyond so many, a sweep is quicker, since it only type-checks.
const (
	mostVetted = 16 // packages
	mostPulled = 64 // files
)

// mayPull reports whether pulls of some files can tell all that a sweep would, and sooner.
func (d *diagnosis) mayPull(paths []string, im impact) bool {
	st, folders := d.state, foldersOf(paths)
	switch {
	case !st.loads || len(folders) > mostVetted:
		return false
	case !d.req.Purpose.FollowsEdits() && (st.swept && len(paths) > 0 || len(d.req.Files) == 0):
		return false
	case d.req.Purpose != sdk.ForDependents && len(paths) > mostPulled:
		return false
	}
	if slices.ContainsFunc(im.revisions, d.testsChangeMeaning) {
		return false
	}
	edited := im.folders()
	for dir := range folders {
		// The first pull of a package vets all that it imports, which can take many seconds.
		cold := !st.analyzed[dir] && !edited[dir] && len(edited) > 0
		if cold || st.tangled[dir] || !d.allParse(dir) {
			return false
		}
	}
	return len(d.withinVetting(paths, edited)) == len(paths)
}

// withinVetting returns as many of some files as can be pulled without vetting too many packages anew.
func (d *diagnosis) withinVetting(paths []string, edited set) (within []string) {
	st := d.state
	stale := map[string]bool{} // by folder: whether it is edited, or imports one that is
	var isStale func(dir string) bool
	importsStale := func(path string) (found bool) {
		for _, i := range d.header(path).imports {
			found = isStale(st.modules.folder(path, i.path)) || found
		}
		return found
	}
	count := 0
	isStale = func(dir string) bool {
		if _, known := stale[dir]; known || edited[dir] {
			return stale[dir] || edited[dir]
		}
		stale[dir] = false
		for _, path := range st.layout.folders[dir] {
			if !isTest(path) && importsStale(path) {
				stale[dir] = true
			}
		}
		if stale[dir] {
			count++
		}
		return stale[dir]
	}
	tested := set{}
	for _, path := range paths {
		dir := filepath.Dir(path)
		isStale(dir)
		if isTest(path) && !tested[dir] {
			tested[dir] = true
			count++
			for _, other := range st.layout.folders[dir] {
				importsStale(other)
			}
		}
		if count > mostVetted {
			break
		}
		within = append(within, path)
	}
	return within
}

// allParse reports whether a folder has no syntax error. One can swallow declarations, and so hide errors in the files beside it.
func (d *diagnosis) allParse(dir string) bool {
	return !slices.ContainsFunc(d.state.layout.folders[dir], func(path string) bool {
		return d.state.inMain(path) && !d.outline(path).parses
	})
}

// testsChangeMeaning reports whether edited code may mean something else when its package
// is built with its tests, which a pull leaves out: they may declare a min, or a method.
func (d *diagnosis) testsChangeMeaning(r revision) bool {
	if isTest(r.Path) {
		return false
	}
	for _, path := range d.state.layout.folders[filepath.Dir(r.Path)] {
		if !isTest(path) || d.header(path).pkg != r.after.pkg {
			continue
		}
		o := d.outline(path)
		for _, declaration := range o.declarations {
			name := spelled(declaration)[0]
			shadows := len(declaration.Members) == 0 && isPredeclared(name)
			extends := declaration.Additive && !d.testsDeclare(filepath.Dir(path), declaration)
			if r.touched[name] && (shadows || extends) {
				return true
			}
		}
	}
	return false
}

// testsDeclare reports whether a method's type belongs to the tests of a folder.
func (d *diagnosis) testsDeclare(dir string, method reach.Declaration) bool {
	return slices.ContainsFunc(d.state.layout.folders[dir], func(path string) bool {
		return isTest(path) && d.outline(path).declares(set{method.Names[0]: true})
	})
}

// pull asks about each file, and reports whether the answers make a sweep needless.
func (d *diagnosis) pull(ctx context.Context, paths []string) (enough bool, err error) {
	st, pulled := d.state, make([]sdk.FileVerdict, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, path := range paths {
		group.Go(func() (err error) {
			pulled[i], err = d.pullOne(ctx, path)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return false, err
	}

	// Analyzers pass over a package if it or anything that it imports has an error.
	failing := false
	for path := range st.failing {
		failing = failing || !slices.Contains(paths, path)
	}
	for _, file := range pulled {
		_, built := st.layout.homes[file.Path]
		refused := file.State == sdk.Unreached && (built || slices.Contains(d.req.Files, file.Path))
		// Only a sweep can tell whether an old text had no warning, or an error elsewhere hid it.
		unproven := !d.req.Purpose.FollowsEdits() && st.warned[file.Path] && !slices.ContainsFunc(file.Diagnostics, isWarning)
		if refused || unproven || slices.ContainsFunc(file.Diagnostics, isTangle) {
			return false, nil
		}
		failing = failing || slices.ContainsFunc(file.Diagnostics, isError)
	}
	for _, file := range pulled {
		if file.State == sdk.Unreached {
			continue
		}
		if failing {
			file.State = sdk.WarningsMasked
		}
		d.files[file.Path] = file
		st.analyzed[filepath.Dir(file.Path)] = true
	}
	return true, nil
}

// pullOne leaves a file Unreached if it is in no package, or if gopls is too old for pulls.
func (d *diagnosis) pullOne(ctx context.Context, path string) (sdk.FileVerdict, error) {
	file, err := d.Pull(ctx, path)
	if isRefusal(err) {
		return sdk.FileVerdict{Path: path}, nil
	}
	file.Diagnostics = d.tidy(file.Diagnostics)
	return file, err
}

// tidy drops the diagnostics that are not about the code, and names the others' analyzers.
func (d *diagnosis) tidy(diagnostics []sdk.Diagnostic) (kept []sdk.Diagnostic) {
	for _, diagnostic := range diagnostics {
		if strings.HasPrefix(diagnostic.Message, "No packages found for open file") || d.isAboutEmbeddedFiles(diagnostic) {
			continue
		}
		if diagnostic.Code == "default" {
			diagnostic.Code = diagnostic.Source
		}
		kept = append(kept, diagnostic)
	}
	return kept
}

// isMask reports whether an error keeps its package from being fully type-checked.
func isMask(d sdk.Diagnostic) bool {
	return isError(d) && (d.Source == "syntax" || d.Source == "go list" || isBrokenImport(d))
}

func isBrokenImport(d sdk.Diagnostic) bool { return isError(d) && d.Code == "BrokenImport" }

// isTangle reports whether an error can come with others in files that use no changed name.
// A function's body can close a cycle of initializations or of instantiations.
func isTangle(d sdk.Diagnostic) bool {
	return isMask(d) || isError(d) && strings.Contains(strings.ToLower(d.Code+d.Message), "cycle")
}
