package patch

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pkg/xattr"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A write is what one path goes through. A move is two.
type write struct {
	path     string
	from, to *string // nil for no file
	model    string  // the file whose mode and owner it gets
	staged   string
	respells bool // the model is this very file, under a name that differs only in case
}

// writes returns what brings the files to a state from the opposite one. Removals come last, so that a kill loses no file.
func (plan *Plan) writes(state string) []write {
	var writes, removals []write
	for i, f := range plan.Files {
		oldPath, newPath, from, to := f.Path, f.Destination(), &f.Before, &f.After
		if f.Created {
			from = nil
		}
		if state != applied {
			oldPath, newPath, from, to = newPath, oldPath, to, from
		}
		staged := func(path string) string {
			return filepath.Join(filepath.Dir(path), fmt.Sprintf(".houston-lsp-%s-%d.tmp", plan.ID, i))
		}
		if oldPath != newPath && !f.Respelled {
			removals = append(removals, write{path: oldPath, from: from, staged: staged(oldPath)})
			from = nil
		}
		writes = append(writes, write{newPath, from, to, oldPath, staged(newPath), f.Respelled})
	}
	return append(writes, removals...)
}

func (j journal) holds(rel string, content *string) bool {
	if content == nil {
		_, err := os.Lstat(j.root.Abs(rel))
		return workspace.Absent(err)
	}
	have, err := j.root.ReadRaw(j.root.Abs(rel))
	return err == nil && have == *content
}

// differing returns the paths that do not hold what some writes would leave there.
func (j journal) differing(writes []write) (paths []string) {
	for _, w := range writes {
		if !j.holds(w.path, w.to) {
			paths = append(paths, w.path)
		}
	}
	return paths
}

func (w write) stage(project *os.Root) error {
	if w.to == nil {
		return nil
	}
	if err := project.MkdirAll(filepath.Dir(w.path), 0o755); err != nil {
		return err
	}
	_ = project.Remove(w.staged)
	file, err := project.OpenFile(w.staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(*w.to)
	mode := fs.FileMode(0o644)
	if info, err := project.Lstat(w.model); err == nil {
		mode = info.Mode()
		CopyOwner(file, info)
		copyAttributes(file, filepath.Join(project.Name(), w.model))
	}
	return cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close())
}

func (w write) commit(project *os.Root) error {
	if w.to == nil {
		return project.Remove(w.path)
	}
	if w.respells {
		if err := rename(project, w.model, w.path); err != nil {
			return err
		}
	}
	return rename(project, w.staged, w.path)
}

func rename(project *os.Root, from, to string) error {
	err := project.Rename(from, to)
	if err != nil && runtime.GOOS == "windows" { // where a scanner or an indexer may have the file open for a moment
		err = robustio.Rename(filepath.Join(project.Name(), from), filepath.Join(project.Name(), to))
	}
	return err
}

// copyAttributes keeps those extended ones that this user may set.
func copyAttributes(file *os.File, model string) {
	names, _ := xattr.LList(model)
	for _, name := range names {
		if value, err := xattr.LGet(model, name); err == nil {
			_ = xattr.FSet(file, name, value)
		}
	}
}
