package hook

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A tool call waits for its hook, so a look must stay cheap.
const (
	mostWalked  = 50_000
	mostBytes   = 32 << 20
	largestData = 256 << 10
	mostData    = 1000
)

// A tree is a project as the conversation last saw it. No agent always supplies old texts, so it keeps them.
type tree struct {
	Commit  string             // holds the files that are not listed; with none, they did not exist
	Files   map[string]version // by path
	Partial bool               // nothing is known of the files that are not listed
	Cursor  string             // in the host's list of changes
	Looked  time.Time

	// How things stood when the conversation began.
	Origin      map[string]version // of the files that have changed since
	Uncommitted []string
	Stashes     []string

	Written   map[string][]string // by path: the texts that the conversation has given it
	Unchecked map[string]pending  // its changes that wait for the end of a turn
	Importers []string            // likewise, the users of the packages that its commands have replaced
}

// A version is one state of a file. The zero value is no file.
type version struct {
	Stamp string
	Text  string // its name in the store; "" if it was not kept
}

func (v version) same(other version) bool {
	if v.Text != "" && other.Text != "" {
		return v.Text == other.Text
	}
	return v.Stamp == other.Stamp
}

// A change is a file that differs from the last look.
type change struct {
	path     string
	was, now version
}

type pending struct {
	Was      version
	Subagent string
}

func newTree() *tree {
	return &tree{Files: map[string]version{}, Origin: map[string]version{}, Written: map[string][]string{}, Unchecked: map[string]pending{}}
}

// A look brings one tree up to date.
type look struct {
	*handler
	*tree
	root workspace.Root

	newImporters []string // of the packages that were replaced since the last look
	failure      error
	bytes, data  int // what it has kept so far
}

// lookAt returns a project's tree, and what has changed in it since the last hook. Named files count even if git ignores them.
func (h *handler) lookAt(ctx context.Context, c *conversation, root workspace.Root, named []string) (l *look, changes []change) {
	l = &look{handler: h, tree: c.Trees[root], root: root}
	if l.tree == nil {
		l.tree = newTree()
		c.Trees[root] = l.tree
		l.begin(ctx)
		return l, nil
	}
	paths := l.candidates(ctx)
	l.recall(ctx, paths)
	for _, path := range l.sourcesFirst(slices.Concat(paths, named)) {
		was, known := l.Files[path]
		if !known {
			continue
		}
		l.Files[path] = l.read(path, was)
		if was.same(l.Files[path]) {
			continue
		}
		changes = append(changes, change{path, was, l.Files[path]})
		if _, changedBefore := l.Origin[path]; !changedBefore {
			l.Origin[path] = was
		}
	}
	return l, changes
}

func (l *look) begin(ctx context.Context) {
	l.Commit, _ = l.root.Commit(ctx, "HEAD")
	if l.Commit == "" {
		l.unlikeCommit(ctx) // so that no daemon is asked to watch a whole home folder
	}
	l.Stashes = l.root.Stashes(ctx)
	l.Uncommitted = l.candidates(ctx)
	l.keep(l.Uncommitted)
	if l.Commit == "" {
		l.Uncommitted = nil
	}
}

// keep notes the present texts of those files that are not listed.
func (l *look) keep(paths []string) {
	for _, path := range l.sourcesFirst(paths) {
		if _, known := l.Files[path]; !known {
			l.Files[path] = l.read(path, version{})
		}
	}
}

// candidates returns the files that may have changed. A daemon knows them at no cost; else git is asked, or the project walked.
func (l *look) candidates(ctx context.Context) []string {
	var changed host.ChangedFiles
	if l.client.Shared() && !l.Partial {
		_ = l.client.Call(ctx, rpc.Changed, host.ChangedRequest{Scope: l.scope(l.root), Cursor: l.Cursor}, &changed)
	}
	l.Cursor, l.newImporters = changed.Cursor, changed.Importers
	var paths []string
	switch {
	case changed.Complete:
		for _, rel := range changed.Paths {
			paths = append(paths, l.root.Abs(rel))
		}
	case l.Partial:
		paths = slices.Collect(maps.Keys(l.Files))
	default:
		paths = slices.AppendSeq(l.unlikeCommit(ctx), maps.Keys(l.Files))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !l.concerns(l.root, path) })
}

func (l *look) unlikeCommit(ctx context.Context) (paths []string) {
	if l.Commit != "" {
		paths, err := l.root.Differing(ctx, l.Commit)
		l.failure = err
		return paths
	}
	l.root.Walk(l.client.Catalog().Rules(), func(path string) bool {
		paths = append(paths, path)
		return len(paths) <= mostWalked
	})
	l.Partial = len(paths) > mostWalked
	if l.Partial {
		return nil
	}
	return paths
}

// recall lists the files that were not, with the texts that they must have had.
func (l *look) recall(ctx context.Context, paths []string) {
	unlisted := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, listed := l.Files[path]
		return listed
	})
	var committed workspace.View
	if l.Commit != "" {
		committed = l.root.At(ctx, l.Commit, unlisted)
	}
	for _, path := range unlisted {
		switch content := committed[path]; {
		case content != nil:
			l.Files[path] = version{Stamp: l.Commit, Text: l.texts.put(content)}
		case l.Partial:
			l.Files[path] = version{Stamp: "unknown"}
		default:
			l.Files[path] = version{}
		}
	}
}

func (l *look) isSource(path string) bool { return l.client.Catalog().Covers(l.root.Rel(path)) }

// sourcesFirst sorts paths, so that data does not use up the room for texts.
func (l *look) sourcesFirst(paths []string) []string {
	var sources, data []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if l.isSource(path) {
			sources = append(sources, path)
		} else {
			data = append(data, path)
		}
	}
	return append(sources, data...)
}

// read returns a file's present version, and keeps its text if there is room.
func (l *look) read(path string, last version) version {
	now := version{Stamp: workspace.Stamp(path)}
	if now.Stamp == last.Stamp {
		return last
	}
	info, err := os.Stat(path)
	if err != nil || l.bytes > mostBytes {
		return now
	}
	if !l.isSource(path) {
		l.data++
		if l.data > mostData || info.Size() > largestData {
			return now
		}
	}
	if content, err := l.root.Read(path); err == nil {
		l.bytes += len(content)
		now.Text = l.texts.put(&content)
	}
	return now
}

// request returns a change as the host takes it.
func (l *look) request(path string, was version) host.Change {
	return host.Change{Path: path, Before: l.texts.get(cmp.Or(was.Text, "none")), Created: was.Stamp == ""}
}
