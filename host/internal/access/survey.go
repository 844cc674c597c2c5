package access

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A folder with more entries than this is not granted. The files that the build reads in it still are.
const mostSurveyed = 200_000

// A survey sorts the files of a folder that the project names into those that a build may read, and the rest.
type survey struct {
	*policy
	isPackage bool

	entries      int
	layouts      map[string]string // by folder: the names in it
	links        []string
	dependencies []string
}

// A cover is some paths to grant, and those to hide within them.
type cover struct{ read, hide []string }

func (c cover) size() int { return len(c.read) + len(c.hide) }

// A finding is the result for one folder.
type finding struct {
	unwanted []string // what must be hidden if the folder is granted whole
	best     cover    // the way to grant the rest with the fewest paths; empty if there is none
}

func (s *survey) folder(dir string) (found finding) {
	entries, _ := os.ReadDir(dir)
	s.entries += len(entries)
	if s.entries > mostSurveyed {
		return found
	}
	var names strings.Builder
	for _, entry := range entries {
		names.WriteString(entry.Name() + "/")
		part := s.entry(filepath.Join(dir, entry.Name()), entry)
		found.unwanted = append(found.unwanted, part.unwanted...)
		found.best.read = append(found.best.read, part.best.read...)
		found.best.hide = append(found.best.hide, part.best.hide...)
	}
	if s.layouts == nil {
		s.layouts = map[string]string{}
	}
	s.layouts[dir] = names.String()

	whole := cover{[]string{dir}, found.unwanted}
	switch {
	case s.isPackage, len(found.best.read) > 0 && whole.size() <= found.best.size():
		found.best = whole
	case len(found.best.read) == 0 && len(found.unwanted) > 0:
		found.unwanted = []string{dir}
	}
	return found
}

func (s *survey) entry(path string, e fs.DirEntry) finding {
	wanted, unwanted := finding{best: cover{read: []string{path}}}, finding{unwanted: []string{path}}
	isHidden := strings.HasPrefix(e.Name(), ".")
	switch {
	case e.Type() == fs.ModeSymlink:
		s.links = append(s.links, path)
		return finding{}
	case path == s.root:
		return wanted
	case s.isSecret(path), !e.IsDir() && workspace.IsCredential(path):
		return unwanted
	case !e.IsDir() && (s.isPackage || s.uses(path) || s.hasSignature(path)):
		return wanted
	case !e.IsDir():
		return unwanted
	case s.isDependencyFolder(path):
		s.dependencies = append(s.dependencies, path)
		return wanted
	case isHidden && !s.isPackage:
		return unwanted
	case e.Name() == ".git":
		if config := workspace.GitConfigWithCredentials(path); config != "" {
			wanted.unwanted = []string{config}
		}
		return wanted
	case s.isPackage && exists(filepath.Join(path, "CACHEDIR.TAG")): // a build's output
		return wanted
	}
	return s.folder(path)
}
