package golang

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A layout says where the project's Go files are, and what each is built for. It is made anew when that changes.
type layout struct {
	folders  map[string][]string // the files of each
	unlisted []string            // those that git ignores, such as generated ones

	homes  map[string]target // of each file that some target takes: the main one, or else the nearest
	others []target          // the homes besides the main one, in the order of their first files

	cgo, embedding []string // the files that use these
}

// survey makes the layout, unless it stands.
func (st *state) survey(ctx context.Context, s *sdk.Session) error {
	if st.layout != nil {
		return nil
	}
	listed, err := s.Files(ctx)
	if err != nil {
		return err
	}
	l := &layout{folders: map[string][]string{}, homes: map[string]target{}}
	for _, path := range listed {
		if !isVendored(s.Project, path) {
			l.folders[filepath.Dir(path)] = append(l.folders[filepath.Dir(path)], path)
		}
	}
	visited := set{}
	for queue := slices.Sorted(maps.Keys(l.folders)); len(queue) > 0; queue = queue[1:] {
		if dir := queue[0]; !visited[dir] {
			visited[dir] = true
			queue = append(queue, st.surveyFolder(s, l, dir)...)
		}
	}
	st.layout = l
	return nil
}

// surveyFolder returns the folders that a folder imports, and that hold no listed file.
func (st *state) surveyFolder(s *sdk.Session, l *layout, dir string) (hidden []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isGo(path) && !slices.Contains(l.folders[dir], path) && st.header(s, path).pkg != "" {
			l.folders[dir] = append(l.folders[dir], path)
			l.unlisted = append(l.unlisted, path)
		}
	}
	for _, path := range l.folders[dir] {
		h := st.header(s, path)
		for _, i := range h.imports {
			if imported := st.modules.folder(path, i.path); imported != "" && l.folders[imported] == nil {
				hidden = append(hidden, imported)
			}
		}
		home, built := st.main, st.main.takes(path, h)
		if !built {
			home, built = st.main.nearestTaking(path, h)
		}
		if !built {
			continue
		}
		l.homes[path] = home
		if home != st.main && !slices.Contains(l.others, home) && !ignoredByGo(s.Project, path) {
			l.others = append(l.others, home)
		}
		if h.cgo {
			l.cgo = append(l.cgo, path)
		}
		if len(h.embeds) > 0 {
			l.embedding = append(l.embedding, path)
		}
	}
	return hidden
}

// sameLayout reports whether two versions of a file have the same place in the layout.
func sameLayout(a, b header) bool {
	return a.pkg == b.pkg && a.constraint == b.constraint && a.cgo == b.cgo && (a.embeds == nil) == (b.embeds == nil)
}

// home returns the target that a file is checked for. If none takes it, the main server has the last word.
func (st *state) home(path string) target { return cmp.Or(st.layout.homes[path], st.main) }

// isForeign reports whether a file is built only for other targets than the main one.
func (st *state) isForeign(path string) bool { return st.home(path) != st.main }

func (st *state) inMain(path string) bool { return st.layout.homes[path] == st.main }
