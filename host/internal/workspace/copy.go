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
)

// A Copy is a [Tree] for a build, which writes to it. What one run leaves
// behind is removed before the next, unless it is known to be still good.
type Copy struct {
	*Tree
	rules  CopyRules
	stamps map[string]string // of the files as they were laid
}

// CopyRules test root-relative paths.
type CopyRules struct {
	Reads    func(rel string) bool // these are copied; other files are links
	Writes   func(rel string) bool // the build makes these itself
	WritesIn func(rel string) bool // the folders that hold those
	Rebuilds func(rel string) bool // a change to one of these outdates all that it has made
}

// NewCopy returns a copy in base, which may hold one from an earlier run.
func (x *Index) NewCopy(base *os.Root, rules CopyRules, shows func(string) bool) *Copy {
	tree := x.NewTree(base, rules.Reads, shows)
	tree.timeStep = time.Second + 10*time.Millisecond // the kernel's clock for files lags
	return &Copy{Tree: tree, rules: rules}
}

// Show makes the copy match a view, and reports whether it still has what the last run generated.
func (c *Copy) Show(view View) (keptOutput bool, err error) {
	want := c.plan(view)
	c.makeRoom(want)
	isNew := Stamp(c.Path) == ""
	keptOutput = c.nodes != nil && !c.isOutdatedBy(want)
	if keptOutput {
		c.forgetOverwritten()
	} else {
		c.nodes = nil // so all that is not wanted is found, and removed
	}
	if err := c.apply(want, view); err != nil {
		return false, err
	}
	c.stamps = map[string]string{}
	for path, n := range c.nodes {
		if n.folder || n.link != "" {
			continue
		}
		// A build may compare its own files by age, and would try to remake its configuration.
		if info, err := os.Stat(path); isNew && err == nil && n.clock != 0 && c.isRegular(path) {
			_ = c.base.Chtimes(c.local(path), time.Time{}, info.ModTime())
		}
		c.stamps[path] = c.stampOf(path)
	}
	return keptOutput, nil
}

// Distrust has the next Show remove all that was generated, as after a run that was cut short.
func (c *Copy) Distrust() { c.nodes = nil }

func (c *Copy) isRegular(path string) bool {
	info, err := c.base.Lstat(c.local(path))
	return err == nil && info.Mode().IsRegular()
}

func (c *Copy) stampOf(path string) string {
	info, err := c.base.Lstat(c.local(path))
	if err != nil {
		return ""
	}
	return fmt.Sprint(stampOf(info))
}

// forgetOverwritten has the files that a run has changed laid again.
func (c *Copy) forgetOverwritten() {
	for path, stamp := range c.stamps {
		if c.stampOf(path) != stamp {
			delete(c.nodes, path)
		}
	}
}

func (c *Copy) isOutdatedBy(want map[string]node) bool {
	for _, pair := range [][2]map[string]node{{want, c.nodes}, {c.nodes, want}} {
		for path, n := range pair[0] {
			other, inBoth := pair[1][path]
			if n.folder || n.link != "" || n == other && inBoth {
				continue
			}
			if !inBoth || c.rules.Rebuilds(c.index.Rel(path)) {
				return true
			}
		}
	}
	return false
}

// makeRoom leaves out the user's own build output. A linked folder that
// the build writes in becomes a real one, with a link for each entry.
func (c *Copy) makeRoom(want map[string]node) {
	root := string(c.index.Root)
	for _, path := range slices.Collect(maps.Keys(want)) {
		if want[path].link != path || !Within(root, path) || !c.rules.WritesIn(c.index.Rel(path)) {
			continue
		}
		if entries, err := os.ReadDir(path); err == nil {
			want[path] = node{folder: true}
			for _, entry := range entries {
				child := filepath.Join(path, entry.Name())
				want[child] = node{link: child}
			}
		}
	}
	// A real folder is one that git does not ignore, and may be sources with a usual name of output.
	maps.DeleteFunc(want, func(path string, n node) bool {
		return !n.folder && Within(root, path) && c.rules.Writes(c.index.Rel(path))
	})
}

// modeOf returns the permissions for the copy of a file. Some linters look at whether it is executable.
func modeOf(path, content string) fs.FileMode {
	info, err := os.Stat(path)
	if err == nil && info.Mode()&0o111 != 0 || err != nil && strings.HasPrefix(content, "#!") {
		return 0o700
	}
	return 0o600
}
