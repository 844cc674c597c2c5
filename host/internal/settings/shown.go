package settings

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// shownPaths are one sandboxRead list.
type shownPaths struct {
	roots string // a glob; empty for all projects
	paths []string
}

// SandboxRead returns the absolute paths that the user lets a project's servers and checks read.
func (s *Settings) SandboxRead(root string) (paths []string) {
	for _, list := range s.shown {
		if list.roots != "" && !doublestar.MatchUnvalidated(list.roots, filepath.ToSlash(root)) {
			continue
		}
		for _, path := range list.paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(root, path)
			}
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

func (s *Settings) readShown(roots string) field {
	return func(data []byte, name string) error {
		list := shownPaths{roots: roots}
		if err := typed(&list.paths, `a list of paths, such as ["~/sdk"]`)(data, name); err != nil {
			return err
		}
		for i, path := range list.paths {
			path = strings.TrimSpace(path)
			if path == "" || strings.ContainsAny(path, "*\x00") {
				return fmt.Errorf(`%s[%d] is %q, which is not the path of a file or folder; a folder covers all in it`, name, i, path)
			}
			if path == "~" {
				path = "~/"
			}
			list.paths[i] = expandHome(path)
		}
		s.shown = append(s.shown, list)
		return nil
	}
}
