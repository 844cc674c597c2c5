package typescript

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
)

// An import that leads to no file of ours may still be resolved by the compiler, as with
// rootDirs, or by a bundler. So it is taken to lead to the files that have its last name or,
// if none has, to any file.

const anyFile = "name:*"

func (x *index) doubtKey(specifier string) string {
	if key := nameKey(specifier); len(x.files[key]) > 0 && !strings.HasPrefix(specifier, "#") {
		return key
	}
	return anyFile
}

func nameKey(path string) string {
	return "name:" + strings.TrimLeft(filepath.Base(stem(path)), "#~@$")
}

// nameKeysOf returns those by which such an import may mean a file.
func nameKeysOf(path string) []string {
	if filepath.Base(stem(path)) == "index" {
		return []string{nameKey(path), nameKey(filepath.Dir(path))}
	}
	return []string{nameKey(path)}
}

// noteDoubt takes in an import that has led to no file, and reports whether that is news.
func (x *index) noteDoubt(s *sdk.Session, path, specifier string) bool {
	isOther := isMark(specifier) || strings.Contains(specifier, ":") || isAsset(withoutQuery(specifier))
	if isOther || x.doubted[[2]string{path, specifier}] || x.isPackage(s, path, specifier) || x.isData(path, specifier) {
		return false
	}
	x.doubted[[2]string{path, specifier}] = true
	return true
}

// isPackage reports whether an import is of one that Node.js has, or the project, installed or not.
func (x *index) isPackage(s *sdk.Session, path, specifier string) bool {
	name := packageName(specifier)
	if isRelative(specifier) {
		return false
	}
	key := [2]string{nearest(x.packages, path), name}
	if _, known := x.knownPackages[key]; !known {
		dir := installed(filepath.Dir(path), name)
		isOwnFolder := dir != "" && fspath.Within(s.Project, dir) && !isInstalled(dir) // a link that serves as an alias
		x.knownPackages[key] = nodeModules[name] || x.byName[name] != nil || !isOwnFolder && (dir != "" || isDeclared(s, path, name))
	}
	return x.knownPackages[key]
}

// isDeclared reports whether a package.json above a file depends on a package, or on its types.
func isDeclared(s *sdk.Session, path, name string) bool {
	return slices.ContainsFunc(s.Parents(path), func(dir string) bool {
		p, _ := npm.Read(s, dir)
		return p.DependsOn(name) || p.DependsOn("@types/"+name)
	})
}

func (x *index) isData(path, specifier string) bool {
	return slices.ContainsFunc(x.targets(path, withoutQuery(specifier)), isFile)
}

// whyDoubted says why the server, which lets plain JavaScript import anything, may not see some edits from a file.
func (v *server) whyDoubted(path string, edits []sdk.Edit) string {
	if !v.plan.isPlain(path) {
		return ""
	}
	for _, specifier := range v.index.modulesOf(path) {
		mayMean := func(edit sdk.Edit) bool { return slices.Contains(nameKeysOf(edit.Path), nameKey(specifier)) }
		if v.index.doubted[[2]string{path, specifier}] && !isRelative(specifier) && len(v.index.targets(path, specifier)) == 0 && slices.ContainsFunc(edits, mayMean) {
			return fmt.Sprintf("it imports %s, which only a bundler can resolve; name that alias in the paths of a jsconfig.json", specifier)
		}
	}
	return ""
}
