package workspace

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// A Tree is a private copy of a project that shows a view on disk. Only the
// files that matter to one language are copied; all else is a link to the original.
//
// Sandboxed programs can write to it, so it is touched only through an [os.Root].
type Tree struct {
	// Path stands for the project's root. It ends in the root's own path, and the
	// folders above it link to the root's neighbours, so "../x" still resolves.
	Path string

	index    *Index
	base     *os.Root
	copies   func(rel string) bool
	shows    func(credential string) bool // the user lets builds read it
	timeStep time.Duration                // by which its users can tell two time stamps apart
	nodes    map[string]node              // what the tree holds, by the original's path
}

// A node is a folder, a link, or a copy of the disk or of an override.
type node struct {
	folder bool
	blank  bool // a credential file: a build may need it to exist
	link   string
	clock  uint64
	hash   text.Hash
}

const (
	mostNeighbours = 2000
	linkFarmDepth  = 2
	manyLinks      = 100
)

// NewTree returns a tree in base, which may hold one from an earlier run.
func (x *Index) NewTree(base *os.Root, copies, shows func(string) bool) *Tree {
	t := &Tree{index: x, base: base, copies: copies, shows: shows}
	t.Path = filepath.Join(base.Name(), t.local(string(x.Root)))
	return t
}

func (t *Tree) local(path string) string {
	return filepath.Join("tree", path[len(filepath.VolumeName(path)):])
}

// In returns the place in the tree of a path in the project.
func (t *Tree) In(path string) string { return t.Path + path[len(t.index.Root):] }

// Out replaces the tree's paths in a text by the project's.
func (t *Tree) Out(s string) string { return strings.ReplaceAll(s, t.Path, string(t.index.Root)) }

// Original returns the path that one in the tree, or among its links to the project's neighbours, stands for.
func (t *Tree) Original(path string) string {
	top := filepath.Join(t.base.Name(), "tree")
	if !Within(top, path) {
		return path
	}
	return filepath.VolumeName(string(t.index.Root)) + path[len(top):]
}

// Read returns the decoded text of a file in the tree.
func (t *Tree) Read(path string) (string, error) {
	name := t.local(t.Out(path))
	if info, err := t.base.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return "", fmt.Errorf("%s is not a file of the copy", t.index.Rel(t.Out(path)))
	}
	raw, err := t.base.ReadFile(name)
	return text.Decode(string(raw)), err
}

// Show makes the tree match a view. A file whose text stays keeps its time
// stamp, and any other gets a new one, which is what build tools go by.
func (t *Tree) Show(view View) error {
	want := t.plan(view)
	t.linkLargeFolders(want, view)
	return t.apply(want, view)
}

// linkLargeFolders replaces a folder that would hold many links and nothing else, such as one of images, by one link.
func (t *Tree) linkLargeFolders(want map[string]node, view View) {
	root := string(t.index.Root)
	links, differs := map[string]int{}, map[string]bool{}
	eachFolderOf := func(path string, do func(dir string)) {
		for dir := filepath.Dir(path); len(dir) > len(root); dir = filepath.Dir(dir) {
			do(dir)
		}
	}
	for path := range view {
		eachFolderOf(path, func(dir string) { differs[dir] = true })
	}
	for path, n := range want {
		if n.link == path {
			eachFolderOf(path, func(dir string) { links[dir]++ })
		} else if !n.folder {
			eachFolderOf(path, func(dir string) { differs[dir] = true })
		}
	}
	isLinked := func(dir string) bool { return links[dir] >= manyLinks && !differs[dir] && Within(root, dir) }
	for path := range want {
		if isLinked(path) {
			want[path] = node{link: path}
		}
		eachFolderOf(path, func(dir string) {
			if isLinked(dir) {
				delete(want, path)
			}
		})
	}
}

// Index returns that of the project.
func (t *Tree) Index() *Index { return t.index }

func (t *Tree) apply(want map[string]node, view View) error {
	if t.nodes == nil {
		t.nodes = t.inherit()
	}
	for path, have := range t.nodes {
		if n, ok := want[path]; !ok || n.folder != have.folder || n.link != have.link {
			if err := t.base.RemoveAll(t.local(path)); err != nil && !Absent(err) {
				return err
			}
			delete(t.nodes, path)
		}
	}
	var missing []string
	for path, n := range want {
		if have, ok := t.nodes[path]; !ok || have != n {
			missing = append(missing, path)
		}
	}
	slices.Sort(missing)
	for _, path := range missing {
		if err := t.lay(path, want[path], view[path]); err != nil {
			t.nodes = nil
			return err
		}
		t.nodes[path] = want[path]
	}
	return nil
}

// inherit lists what an earlier run left, with clocks that match no file's.
func (t *Tree) inherit() map[string]node {
	nodes := map[string]node{}
	volume := filepath.VolumeName(string(t.index.Root))
	_ = fs.WalkDir(t.base.FS(), "tree", func(name string, e fs.DirEntry, err error) error {
		if err == nil && name != "tree" {
			link, _ := t.base.Readlink(name)
			nodes[volume+filepath.FromSlash(strings.TrimPrefix(name, "tree"))] = node{folder: e.IsDir(), link: link}
		}
		return nil
	})
	return nodes
}

func (t *Tree) lay(path string, n node, override *string) error {
	name := t.local(path)
	if n.folder {
		return t.base.MkdirAll(name, 0o700)
	}
	if n.link != "" {
		_ = t.base.RemoveAll(name)
		return link(t.base, n.link, name)
	}
	if n.blank {
		override = new("")
	}
	var content string
	if override != nil {
		content = *override
	} else if raw, err := t.index.ReadRaw(path); err == nil && !isBuiltProgram(path, raw) {
		content = raw
	} else {
		_ = t.base.RemoveAll(name)
		return link(t.base, path, name)
	}
	if info, err := t.base.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) {
		if have, err := t.base.ReadFile(name); err == nil && string(have) == content && info.Mode() == modeOf(path, content) {
			return nil
		}
		// Some tools take a file of the same size and second to be the same.
		time.Sleep(min(time.Second, time.Until(info.ModTime().Truncate(time.Second).Add(t.timeStep))))
	}
	_ = t.base.RemoveAll(name)
	return t.base.WriteFile(name, []byte(content), modeOf(path, content))
}

// isBuiltProgram reports whether a file should stay a link, which a build takes for older than the copied sources.
func isBuiltProgram(path, raw string) bool {
	return modeOf(path, "")&0o100 != 0 && text.Binary(text.Decode(raw))
}

func (t *Tree) plan(view View) map[string]node {
	x := t.index
	want := map[string]node{string(x.Root): {folder: true}}
	for dir := string(x.Root); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		want[dir] = node{folder: true}
		if parent := filepath.Dir(dir); parent != filepath.Dir(parent) {
			if neighbours, _ := os.ReadDir(parent); len(neighbours) <= mostNeighbours {
				for _, e := range neighbours {
					if path := filepath.Join(parent, e.Name()); path != dir {
						want[path] = node{link: path}
					}
				}
			}
		}
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	var visit func(path string, e *entry, ignored bool)
	visit = func(path string, e *entry, ignored bool) {
		switch {
		case x.credentials[path] && !t.shows(path):
			want[path] = node{blank: true}
		case e.kind == regular && (t.copies(x.Rel(path)) || x.isInput(path)):
			want[path] = node{clock: e.clock}
		case e.kind == folder && !ignored:
			want[path] = node{folder: true}
		case e.kind == folder && slices.ContainsFunc(slices.Collect(maps.Keys(view)), func(p string) bool { return Within(path, p) }):
			want[path] = node{folder: true}
			x.each(path, visit)
		case e.kind == opaque && filepath.Base(path) != ".git":
			t.planLink(want, path, linkFarmDepth)
		default:
			want[path] = node{link: path}
		}
	}
	x.each(string(x.Root), visit)

	for path, content := range view {
		if content == nil {
			delete(want, path)
			continue
		}
		want[path] = node{hash: text.Sum(*content)}
		for dir := filepath.Dir(path); !want[dir].folder; dir = filepath.Dir(dir) {
			want[dir] = node{folder: true}
		}
	}
	return want
}

// planLink links to a dependency folder as a whole, unless it holds links back
// into the project, as package managers make for a workspace. Those must lead
// into the tree. It reports whether there were any.
func (t *Tree) planLink(want map[string]node, path string, depth int) (leadsBack bool) {
	want[path] = node{link: path}
	if _, err := os.Readlink(path); err == nil {
		target, err := filepath.EvalSymlinks(path)
		if e := t.index.entry(target); err == nil && e != nil && e.kind != opaque {
			want[path] = node{link: t.In(target)}
			return true
		}
		return false
	}
	if depth == 0 {
		return false
	}
	inside := map[string]node{}
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		if child := filepath.Join(path, e.Name()); e.Type().IsRegular() {
			inside[child] = node{link: child}
		} else if t.planLink(inside, child, depth-1) {
			leadsBack = true
		}
	}
	if leadsBack {
		want[path] = node{folder: true}
		maps.Copy(want, inside)
	}
	return leadsBack
}
