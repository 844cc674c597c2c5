package typescript

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about installed packages, which the host neither lists nor watches.

// Each tracked file costs every check a stat. An install restarts the server
// anyway, and a code generator writes a package's entry or what that leads to.
const trackedPerImport = 8

// installed returns the folder of a package as it is imported from another folder, or "".
func installed(from, name string) string {
	places := inModules(ancestors(from), name)
	if i := slices.IndexFunc(places, fspath.Exists); i >= 0 && name != "" {
		return resolved(places[i])
	}
	return ""
}

// trackPackages has the host follow the declarations that the project imports,
// and reports whether any that the server may have read has changed since.
func (v *server) trackPackages(ctx context.Context) (rewritten bool, err error) {
	var files []string
	for _, path := range v.index.graph.Files() {
		from := nearest(v.index.packages, path)
		if from == "" {
			from = v.Project
		}
		for _, specifier := range v.index.modulesOf(path) {
			if key := from + " " + specifier; !isRelative(specifier) && !isMark(specifier) && !v.tracked[key] {
				declarations := v.declarationsOf(from, specifier)
				v.tracked[key] = len(declarations) > 0
				files = append(files, declarations...)
			}
		}
	}
	changed, err := v.Track(ctx, files...)
	return len(changed) > 0, err
}

// declarationsOf returns the first files that the compiler reads for an import of an installed package.
func (v *server) declarationsOf(from, specifier string) []string {
	count := 0
	return closure(v.entriesOf(from, specifier), func(path string) (next []string) {
		if !isSource(path) || count >= trackedPerImport {
			return nil
		}
		text, _ := reach.Read(v.Session, path)
		for _, m := range reexport.FindAllStringSubmatch(text, trackedPerImport-count) {
			count++
			if !isRelative(m[1]) {
				next = append(next, v.entriesOf(filepath.Dir(path), m[1])...)
			} else if file := onDisk(filepath.Join(filepath.Dir(path), m[1])); file != "" {
				next = append(next, file)
			}
		}
		return next
	})
}

var reexport = regexp.MustCompile(`(?m)^(?:export|import|\})[^;'"\n]*\bfrom\s*["']([^"']+)`)

func (v *server) entriesOf(from, specifier string) (files []string) {
	name := packageName(specifier)
	dir := installed(from, name)
	if dir == "" || !isInstalled(dir) {
		return nil
	}
	var p npmPackage
	manifest, subpath := filepath.Join(dir, "package.json"), "."+specifier[len(name):]
	_ = readJSON(v.Session, manifest, &p)
	for _, entry := range append(p.entries("types")[subpath], subpath) {
		if file := onDisk(filepath.Join(dir, entry)); isTypeScript(file) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return append(files, manifest)
}

// The forms in which the lock files of npm, of pnpm, Bun and Yarn, and of Yarn 1 give a package and its version.
var locked = regexp.MustCompile(`node_modules/((?:@[\w.-]+/)?[\w.-]+)":\s*\{\s*"version":\s*"([^"]+)` +
	`|((?:@[\w.-]+/)?[\w.-]+)@(?:npm:)?(\d+\.\d+\.\d+[\w.+-]*)` +
	`|/((?:@[\w.-]+/)?[\w.-]+)/-/[\w.-]+?-(\d+\.\d+\.\d+[\w.+-]*)\.tgz`)

// wanted returns the versions that a package.json or a lock file asks for, by package.
func wanted(path string, text []byte) map[string]string {
	versions := map[string]string{}
	if nameMatches(path, lockFiles) {
		for _, m := range locked.FindAllStringSubmatch(string(text), -1) {
			if name, version := m[1]+m[3]+m[5], m[2]+m[4]+m[6]; !slices.Contains(strings.Fields(versions[name]), version) {
				versions[name] += " " + version
			}
		}
	} else if filepath.Base(path) == "package.json" {
		var p struct{ Dependencies, DevDependencies, PeerDependencies, OptionalDependencies map[string]string }
		_ = json.Unmarshal(text, &p)
		for _, kind := range []map[string]string{p.PeerDependencies, p.OptionalDependencies, p.DevDependencies, p.Dependencies} {
			maps.Copy(versions, kind)
		}
	}
	return versions
}

// replacedPackages returns the keys of those that an edit of a package.json or
// a lock file has changed or dropped, and that are no longer installed as they were.
func replacedPackages(s *sdk.Session, path string, before, after []byte) (keys []string) {
	was, is := wanted(path, before), wanted(path, after)
	for _, name := range sorted(was) {
		if was[name] == is[name] {
			continue
		}
		dir := installed(filepath.Dir(path), name)
		now, _ := npm.Read(s, dir)
		version := now.Version
		major, _, _ := strings.Cut(version, ".")
		hasMajor := func(versions string) bool {
			return strings.HasPrefix(strings.TrimLeft(versions, " ^~>=v")+".", major+".")
		}
		switch {
		case dir == "" && installed(filepath.Dir(path), ".") == "": // nothing is installed
		case dir == "", !strings.Contains(was[name], version) && (strings.Contains(is[name], version) || is[name] != "" && !hasMajor(was[name])):
			keys = append(keys, installedKeys(name)...)
		}
	}
	return keys
}

// installedKeys returns those of a package, and of the one whose types it holds.
func installedKeys(name string) []string {
	if described, ok := strings.CutPrefix(name, "@types/"); ok {
		return []string{installedKey(name), installedKey(scoped(described))}
	}
	return []string{installedKey(name)}
}

// scoped turns a name under @types into that of the package which it describes.
func scoped(name string) string {
	if scope, rest, ok := strings.Cut(name, "__"); ok {
		return "@" + scope + "/" + rest
	}
	return name
}

// The errors that no other package's declarations can cause: a name that is undeclared, declared twice or unused.
var ownFaults = codes("2304 2552 2300 2451 6133 6192 6196")

// doubtOldPackages keeps a baseline from excusing what an upgrade broke. A private
// copy can show the old package.json, but only with the packages that are installed now.
func (v *server) doubtOldPackages(ctx context.Context, files []sdk.FileVerdict) error {
	if v.Project == v.Origin {
		return nil
	}
	differing, err := v.copiedManifests(ctx, lockFiles...)
	if err != nil {
		return err
	}
	var changes []reach.Change
	for _, path := range differing {
		before, _ := v.ReadFile(path)
		after, _ := v.ReadFile(v.original(path))
		for _, key := range replacedPackages(v.Session, path, before, after) {
			changes = append(changes, reach.Change{Path: key, Changed: []string{reach.All}})
		}
	}
	users, err := v.index.graph.Dependents(ctx, v.Session, changes)
	ambient := slices.ContainsFunc(changes, func(c reach.Change) bool { return strings.HasPrefix(c.Path, installedKey("@types")) })
	for i := range files {
		file := &files[i]
		if file.State == sdk.Final && isSource(file.Path) && (ambient || slices.Contains(users, file.Path)) {
			file.State, file.Reason = sdk.Masked, "the packages that it was compiled with are gone"
			file.Diagnostics = keep(file.Diagnostics, func(d sdk.Diagnostic) bool { return ownFaults[d.Code] && !ambient })
		}
	}
	return err
}
