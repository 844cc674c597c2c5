// Package workspace is a project as it lies on disk: its root, what is inside
// and outside of it, its files and their changes, and its git history. It knows
// no server, and never writes to the project.
package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 16 << 20

const maxPath = 4096

// A Root is the absolute path of a project, with no link in it.
type Root string

// Enclosing returns the git work tree that holds a folder, or "" if there is none.
func Enclosing(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// NewRoot checks that dir is a folder. Given "", it takes the git work tree
// around the current folder, or else that folder.
func NewRoot(dir string) (Root, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return "", fault.New(fault.InvalidRoot, "the project root %s can't be opened: %w", dir, cause(err))
	}
	if tree := Enclosing(abs); dir == "" && tree != "" {
		abs = tree
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return "", fault.New(fault.InvalidRoot, "the project root %s is not a folder", dir)
	}
	return Root(asOnDisk(abs)), nil
}

// cause drops the absolute path from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Within reports whether path is dir or lies under it, by name alone.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// Rel returns a path inside the project in the form that results use.
func (r Root) Rel(path string) string {
	if path == string(r) {
		return "."
	}
	return filepath.ToSlash(strings.TrimPrefix(strings.TrimPrefix(path, string(r)), string(filepath.Separator)))
}

// Resolve returns the real path of a file that a caller or a server named, or
// an error if that is not in the project. The file need not exist.
// Every path that comes in passes through here.
func (r Root) Resolve(name string) (string, error) {
	if name == "" || strings.ContainsRune(name, 0) {
		return "", fault.New(fault.InvalidParams, "path must name a file in the project")
	}
	if len(name) > maxPath {
		return "", fault.New(fault.TooLarge, "the path %s is over the limit of %d bytes", text.OneLine(name[:maxPath], 60), maxPath)
	}
	path := filepath.FromSlash(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(string(r), path)
	}
	path, err := realPath(filepath.Clean(path))
	if err != nil {
		return "", fault.New(fault.NotAFile, "%s can't be followed: %w", name, err)
	}
	if !Within(string(r), path) {
		return "", fault.New(fault.OutsideProject, "%s is outside the project; name a file inside it, or choose another root", name)
	}
	for dir := filepath.Dir(path); len(dir) > len(r); dir = filepath.Dir(dir) {
		if linkedWorkTree(dir) {
			return "", fault.New(fault.OutsideProject, "%s belongs to another git work tree; use %s as the root", name, r.Rel(dir))
		}
	}
	return path, nil
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return asOnDisk(resolved), nil
	}
	if !Absent(err) || path == filepath.Dir(path) {
		return resolved, cause(err)
	}
	if _, err := os.Lstat(path); err == nil {
		return "", errors.New("it is a link to nothing")
	}
	dir, err := realPath(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

// linkedWorkTree tells a folder made by `git worktree add` from a submodule.
func linkedWorkTree(dir string) bool {
	pointer, err := Root(dir).ReadRaw(filepath.Join(dir, ".git"))
	return err == nil && filepath.Base(filepath.Dir(strings.TrimSpace(pointer))) == "worktrees"
}

// Absent reports whether an error says that there is no such file.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ReadRaw returns the bytes of a regular file, given its resolved path.
func (r Root) ReadRaw(path string) (string, error) {
	raw, _, err := r.read(path, MaxFileSize)
	return raw, err
}

// Read returns the decoded text of a file, given its resolved path.
func (r Root) Read(path string) (string, error) { return r.ReadUpTo(path, MaxFileSize) }

// ReadUpTo is [Root.Read] with another limit on the size.
func (r Root) ReadUpTo(path string, limit int64) (string, error) {
	raw, _, err := r.read(path, limit)
	return text.Decode(raw), err
}

// Regular returns an error unless a resolved path is a regular file.
func (r Root) Regular(path string) error {
	info, err := os.Stat(path)
	return r.regular(path, info, err)
}

func (r Root) regular(path string, info fs.FileInfo, err error) error {
	switch {
	case Absent(err):
		return fault.New(fault.NotFound, "%s: %w", r.Rel(path), cause(err))
	case err != nil:
		return fault.New(fault.NotAFile, "%s can't be read: %w", r.Rel(path), cause(err))
	case info.IsDir():
		return fault.New(fault.NotAFile, "%s is a folder; name the files in it", r.Rel(path))
	case !info.Mode().IsRegular():
		return fault.New(fault.NotAFile, "%s is not a regular file", r.Rel(path))
	}
	return nil
}

func (r Root) read(path string, limit int64) (string, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would hang.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", nil, r.regular(path, nil, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err := r.regular(path, info, err); err != nil {
		return "", nil, err
	}
	if info.Size() > limit {
		return "", nil, fault.New(fault.TooLarge, "%s is over the limit of %d MiB for a file", r.Rel(path), limit>>20)
	}
	var raw strings.Builder
	raw.Grow(int(info.Size()))
	if _, err := io.Copy(&raw, io.LimitReader(file, limit)); err != nil {
		return "", nil, r.regular(path, nil, err)
	}
	info, err = file.Stat()
	return raw.String(), info, cause(err)
}

// A View is the disk plus overrides: by path, a text, or nil for no file.
type View map[string]*string

// Has reports whether the view has a file, given whether the disk has.
func (v View) Has(path string, onDisk bool) bool {
	if content, overridden := v[path]; overridden {
		return content != nil
	}
	return onDisk
}

// LookPath finds a program on PATH, passing over the folders that a project
// could have put there, as npx does.
func (r Root) LookPath(name string) (string, error) {
	for _, place := range sdk.OnPath(name) {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(place)); err == nil && Within(string(r), dir) && string(r) != filepath.Dir(string(r)) {
			continue
		}
		if program, err := exec.LookPath(place); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// Stamp returns a text that changes when a file or folder, anywhere, does.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(stampOf(info))
}

// Abs undoes [Root.Rel].
func (r Root) Abs(rel string) string { return filepath.Join(string(r), filepath.FromSlash(rel)) }
