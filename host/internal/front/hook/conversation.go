package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	keptFor = 7 * 24 * time.Hour

	// A call that the person refuses gets no hook at its end.
	longestCall = 10 * time.Minute
)

// A conversation is what its hooks remember. It is stored as JSON, so its fields keep their names.
type conversation struct {
	Began  time.Time
	Trees  map[workspace.Root]*tree
	Calls  map[string]call // those under way
	Untold []string        // reports for the next hook that can speak
	Held   []string        // the errors for which a stop has sent the model back
	VSCode bool
}

func (c *conversation) hasOpenCommand() bool {
	for _, open := range c.Calls {
		if open.Anywhere {
			return true
		}
	}
	return false
}

// A call is one use of a tool that may write.
type call struct {
	Began    time.Time
	Subagent string
	Paths    []string // the files that it names
	Suffixes []string // those that it names by the end of their paths, as Gemini CLI's replace may
	Anywhere bool
	Command  string
}

func (c call) names(path string) bool {
	endsPath := func(suffix string) bool { return strings.HasSuffix(path, string(filepath.Separator)+suffix) }
	return slices.Contains(c.Paths, path) || slices.ContainsFunc(c.Suffixes, endsPath)
}

// update gives change the conversation, and stores it. Hooks of one conversation can run at once, so they take turns here.
func (h *handler) update(ctx context.Context, change func(*conversation)) error {
	if workspace.Stamp(h.dir) == "" {
		userdir.Prune(filepath.Dir(h.dir), keptFor)
	}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(h.dir, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	file := filepath.Join(h.dir, "conversation")
	c := &conversation{Began: time.Now(), Trees: map[workspace.Root]*tree{}, Calls: map[string]call{}}
	_ = userdir.Load(file, c)
	h.adoptSnapshots(ctx, c)
	for id, open := range c.Calls {
		if time.Since(open.Began) > longestCall && id != h.event.call() {
			delete(c.Calls, id)
		}
	}
	change(c)
	return userdir.Keep(file, c)
}

// rootsFile lists the projects in which the conversation has had a check.
func (h *handler) rootsFile() string { return filepath.Join(h.dir, "roots") }

func (h *handler) checkedRoots() (roots []workspace.Root) {
	_ = userdir.Load(h.rootsFile(), &roots)
	return slices.DeleteFunc(roots, func(root workspace.Root) bool { return workspace.Stamp(string(root)) == "" })
}

// adoptSnapshots reads the first format, in which each call had a file of old texts.
func (h *handler) adoptSnapshots(ctx context.Context, c *conversation) {
	file := filepath.Join(h.dir, h.event.call()+".json")
	var snapshots []struct {
		Root  workspace.Root
		Files map[string]struct {
			Stamp string
			Text  *string
		}
		Whole  bool
		Commit string
	}
	if userdir.Load(file, &snapshots) != nil {
		return
	}
	_ = os.Remove(file)
	for _, s := range snapshots {
		if c.Trees[s.Root] == nil && s.Whole {
			c.Trees[s.Root] = newTree()
			c.Trees[s.Root].Commit = s.Commit
		} else if c.Trees[s.Root] == nil {
			h.lookAt(ctx, c, s.Root, nil)
		}
		t := c.Trees[s.Root]
		t.Cursor = ""
		for path, f := range s.Files {
			t.Files[path] = version{Stamp: f.Stamp, Text: h.texts.put(f.Text)}
		}
	}
	c.Calls[h.event.call()] = h.thisCall()
}

// A textStore keeps a conversation's old texts, in files named by their hashes.
type textStore string

// put returns the name of a text, or "" if there is none or it can't be kept.
func (dir textStore) put(content *string) string {
	if content == nil {
		return ""
	}
	name := userdir.Key(*content)
	file := filepath.Join(string(dir), name)
	if _, err := os.Stat(file); err != nil && userdir.KeepBytes(file, []byte(*content)) != nil {
		return ""
	}
	return name
}

func (dir textStore) get(name string) *string {
	content, err := os.ReadFile(filepath.Join(string(dir), name))
	if err != nil {
		return nil
	}
	return new(string(content))
}
