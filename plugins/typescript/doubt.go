package typescript

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// An import that leads to no file of ours may still be resolved by the compiler, as with
// rootDirs, or by a bundler. So it is taken to lead to any file that has its last name.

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
func (x *index) noteDoubt(path, specifier string) bool {
	name := packageName(specifier)
	isBare := !isRelative(specifier) && !strings.ContainsAny(specifier, "/#~$") // as those of Node.js itself are
	isOther := isMark(specifier) || isBare || strings.Contains(specifier, ":") || isAsset(withoutQuery(specifier))
	if isOther || x.doubted[[2]string{path, specifier}] || !isRelative(specifier) && (x.byName[name] != nil || installed(filepath.Dir(path), name) != "") {
		return false
	}
	x.doubted[[2]string{path, specifier}] = true
	return true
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
