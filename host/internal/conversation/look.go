package conversation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file finds what has changed in a project since the last hook.

// A tool call waits for its hook, so a look must stay cheap.
const (
	mostWalked  = 50_000
	mostIgnored = 2000

	// Past these, the old text of a data file is kept only if a build reads it.
	largestData = 256 << 10
	mostData    = 1000
)

// A look brings one tree up to date. It runs within an update.
type look struct {
	hook    *hook
	session *Session
	record  *record
	book    book
	tree    *tree
	isFirst bool
}

// A difference is a file that is not as the last look saw it.
type difference struct {
	path     string
	was, now version
}

// The stamp of a file of which nothing is known.
const unknownStamp = "unknown"

func (v version) same(other version) bool {
	if v.Text != "" && other.Text != "" {
		return v.Text == other.Text
	}
	return v.Stamp == other.Stamp
}

func (v version) asOld() oldFile {
	return oldFile{Text: v.Text, Unknown: v.Text == "" && v.Stamp != ""}
}

func newLook(h *hook, s *Session, r *record) *look {
	b := s.conversation.book(s.Root)
	if b.Tree == nil {
		b.Tree = &tree{}
	}
	if b.Tree.Files == nil {
		b.Tree.Files = map[string]version{}
	}
	if b.Tree.Written == nil {
		b.Tree.Written = map[string][]textKey{}
	}
	return &look{hook: h, session: s, record: r, book: b, tree: b.Tree, isFirst: b.Tree.Looked.IsZero()}
}

func (t *tree) firstListing(texts *texts) map[string]version {
	if t.initial == nil {
		t.initial = map[string]version{}
		if t.Initial == "" {
			return t.initial
		}
		if listing := texts.get(t.Initial); listing != nil {
			_ = json.Unmarshal([]byte(*listing), &t.initial) // its hash has been checked
		}
	}
	return t.initial
}

func (t *tree) versionOf(texts *texts, path string) (v version, listed bool) {
	v, listed = t.Files[path]
	if !listed {
		v, listed = t.firstListing(texts)[path]
	}
	return v, listed
}

// isBackAt reports whether a file is again what it was before a change, so that there is nothing to check.
func (t *tree) isBackAt(texts *texts, path string, old oldFile) bool {
	now, listed := t.versionOf(texts, path)
	return listed && old == now.asOld() && !old.Unknown
}

// run stores what has changed as pending.
func (l *look) run(ctx context.Context) {
	var paths []string
	if l.gitWouldHang() {
		return
	}
	if l.isFirst {
		paths = l.begin(ctx)
	} else {
		paths = l.candidates(ctx)
	}
	paths = l.worthChecking(ctx, append(paths, l.named()...))
	l.recall(ctx, paths)
	var differences []difference
	for _, path := range paths {
		was, _ := l.tree.versionOf(l.book.texts, path)
		now := l.read(path, was)
		if now != was {
			l.tree.Files[path] = now
		}
		if !was.same(now) {
			differences = append(differences, difference{path, was, now})
		}
	}
	l.blame(ctx, differences)
	l.tree.Looked = time.Now()
}

// gitWouldHang asks the index, which knows of such a file before git is run.
func (l *look) gitWouldHang() bool {
	s := l.session
	if l.isFirst && l.hook.Shared && workspace.Enclosing(string(s.Root)) != "" {
		_ = s.Refresh() // a later one says what is wrong
	}
	err := s.GitObstacle()
	if err != nil {
		l.remark("edits here are not checked: " + err.Error())
	}
	return err != nil
}

// named returns the files to look at even if git ignores them: those of the open calls, and those that have been kept.
func (l *look) named() (paths []string) {
	for _, open := range l.record.Calls {
		paths = slices.Concat(paths, open.Paths, open.Mentioned)
	}
	// A file that is about to be written is new to the look only if git ignores it, and prepare sees to that.
	for _, path := range slices.Concat(l.hook.Paths[l.session.Root], l.mentioned(), l.tree.Ignored) {
		if _, listed := l.tree.versionOf(l.book.texts, path); listed {
			paths = append(paths, path)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !workspace.Within(string(l.session.Root), path) })
}

// begin lists the project as it is. It returns the files that may have changed before any hook saw them.
func (l *look) begin(ctx context.Context) (unseen []string) {
	t, root := l.tree, l.session.Root
	if t.Base.Commit == "" {
		t.Base.Commit, _ = root.Commit(ctx, "HEAD")
	}
	if t.Base.Commit == "" {
		l.unlikeBase(ctx) // so that no daemon is asked to watch a whole home folder
	}
	if t.Partial && l.hook.Anywhere {
		l.remark(fmt.Sprintf("what commands change here is not checked, since the folder is in no git repository and has over %d files", mostWalked))
	}
	t.Ignored = root.IgnoredFiles(l.session.Config().Catalog().Covers)
	t.Ignored = t.Ignored[:min(len(t.Ignored), mostIgnored)]

	t.initial = map[string]version{}
	data := 0
	for _, path := range l.concerning(slices.Concat(l.candidates(ctx), t.Ignored)) {
		_, adopted := t.Files[path]
		if adopted || l.mayHaveChangedUnseen(path) {
			unseen = append(unseen, path)
			continue
		}
		if !l.isSource(path) {
			data++
		}
		t.initial[path] = version{Stamp: workspace.Stamp(path)}
		if l.isSource(path) || data <= mostData {
			t.initial[path] = l.read(path, version{})
		}
	}
	listing, _ := json.Marshal(t.initial)
	t.Initial = l.book.texts.put(string(listing))
	return unseen
}

// mayHaveChangedUnseen reports, at a first look, whether the present text of a file may already be a call's doing.
func (l *look) mayHaveChangedUnseen(path string) bool {
	this := l.record.Calls[l.hook.CallID]
	switch {
	case this.names(path):
		return true
	case l.tree.Base.Commit == "" || slices.Contains(l.tree.Ignored, path): // there is nothing to compare it with
		return false
	case l.record.Damaged:
		return true
	case !this.Anywhere:
		return false
	}
	// A command that began in another project, or whose first hook was lost.
	info, err := os.Stat(path)
	if err != nil {
		info, err = os.Stat(filepath.Dir(path))
	}
	const clockTick = 10 * time.Millisecond // by which a file's time may lag
	return err != nil || info.ModTime().Add(clockTick).After(this.Began)
}

// candidates returns the files that may have changed. An index that is kept knows them at no cost; else git is asked, or the project walked.
// A stop trusts no such trail, and compares the whole project with what the hooks have seen.
func (l *look) candidates(ctx context.Context) []string {
	s, t := l.session, l.tree
	if l.hook.Shared && !t.Partial && s.Refresh() == nil {
		paths, cursor, complete := s.ChangedSince(t.Cursor)
		t.Cursor = cursor
		l.noteImporters(s.newImporters(ctx, l.book))
		if complete && l.hook.Moment != Stopping {
			return paths
		}
	}
	listed := slices.AppendSeq(slices.Collect(maps.Keys(t.Files)), maps.Keys(t.firstListing(l.book.texts)))
	if t.Partial || l.gitWouldHang() {
		return listed
	}
	return append(l.unlikeBase(ctx), listed...)
}

func (l *look) unlikeBase(ctx context.Context) (paths []string) {
	if l.tree.Base.Commit != "" {
		paths, err := l.session.Differing(ctx, &l.tree.Base)
		if err != nil {
			l.remark("what commands change here is not checked: " + err.Error())
		}
		return paths
	}
	l.session.Walk(l.session.Config().Catalog().Rules(), func(path string) bool {
		paths = append(paths, path)
		return len(paths) <= mostWalked
	})
	l.tree.Partial = len(paths) > mostWalked
	if l.tree.Partial {
		return nil
	}
	return paths
}

func (l *look) remark(sentence string) {
	if !slices.Contains(l.book.Remarks, sentence) {
		l.book.Remarks = append(l.book.Remarks, sentence)
	}
}

func (l *look) isSource(path string) bool {
	return l.session.Config().Catalog().Covers(l.session.Rel(path))
}

// concerning returns, sorted, those of some files that may need a check.
func (l *look) concerning(paths []string) []string {
	s := l.session
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		if _, listed := l.tree.versionOf(l.book.texts, path); listed {
			return false
		}
		if s.Credential(path) {
			return true
		}
		resolved, _ := s.Resolve(path)
		return resolved != path
	})
}

// worthChecking drops the files that stand as they were, and of a flood of data what no build reads.
func (l *look) worthChecking(ctx context.Context, paths []string) []string {
	paths = slices.DeleteFunc(l.concerning(paths), func(path string) bool {
		was, listed := l.tree.versionOf(l.book.texts, path)
		return listed && was.Stamp == workspace.Stamp(path)
	})
	data := slices.DeleteFunc(slices.Clone(paths), l.isSource)
	if len(data) <= mostData || l.session.Refresh() != nil {
		return paths
	}
	readers := l.session.Readers(ctx, data)
	return slices.DeleteFunc(paths, func(path string) bool {
		if l.isSource(path) || len(readers[path]) > 0 {
			return false
		}
		l.tree.Files[path] = version{Stamp: workspace.Stamp(path)}
		return true
	})
}

// sizeLimit returns that of a text which is worth keeping.
func (l *look) sizeLimit(path string) int64 {
	if l.session.Config().Catalog().Names(l.session.Rel(path)) {
		return workspace.MaxFileSize
	}
	return largestData
}

// recall lists the files that were not, with the texts that they must have had.
func (l *look) recall(ctx context.Context, paths []string) {
	t := l.tree
	unlisted := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, listed := t.versionOf(l.book.texts, path)
		return listed
	})
	var committed workspace.View
	if t.Base.Commit != "" {
		committed = l.session.At(ctx, &t.Base, unlisted, l.sizeLimit)
	}
	for _, path := range unlisted {
		content, known := committed[path]
		switch {
		case content != nil:
			t.Files[path] = version{Stamp: t.Base.Commit, Text: l.book.texts.put(*content)}
		case known, t.Base.Commit == "" && !t.Partial && !l.isFirst:
			t.Files[path] = version{}
		default:
			t.Files[path] = version{Stamp: unknownStamp}
		}
	}
}

// read returns a file's present version, and keeps its text if a check may need it.
func (l *look) read(path string, last version) version {
	now := version{Stamp: workspace.Stamp(path)}
	if now.Stamp == last.Stamp {
		return last
	}
	if content, err := l.session.ReadUpTo(path, l.sizeLimit(path)); err == nil && (l.isSource(path) || !text.Binary(content)) {
		now.Text = l.book.texts.put(content)
	}
	return now
}

// prepare keeps what the look after a call will need to know of the time before it.
func (l *look) prepare(ctx context.Context, c *call) {
	root, mentioned := l.session.Root, l.mentioned()
	c.Roots, c.Mentioned = append(c.Roots, root), append(c.Mentioned, mentioned...)
	var generated []string
	if c.Anywhere {
		generated = l.session.IgnoredInputs()
		generated = generated[:min(len(generated), mostIgnored)]
		l.tree.Ignored = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.tree.Ignored, generated))))
	}
	for _, path := range l.concerning(slices.Concat(l.hook.Paths[root], mentioned, generated)) {
		if _, listed := l.tree.versionOf(l.book.texts, path); !listed && (workspace.Stamp(path) != "" || slices.Contains(c.Paths, path)) {
			l.tree.Files[path] = l.read(path, version{})
		}
	}
	if c.Anywhere && l.tree.Base.Commit != "" {
		refs := root.Refs(ctx)
		c.Git = map[workspace.Root]gitMark{root: {refs.Head, refs.Stashes, l.book.texts.put(refs.Tips)}}
	}
}

var fileInCommand = regexp.MustCompile(`[\pL\pN_./@+-]+\.\w+`)

// mentioned returns the sources that this hook's command spells.
func (l *look) mentioned() (paths []string) {
	const most = 50
	if l.hook.Moment != BeforeTool {
		return nil
	}
	for _, word := range fileInCommand.FindAllString(l.hook.Command, most) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(l.hook.Dir, word)
		}
		if path, err := l.session.Resolve(word); err == nil && l.isSource(path) && !l.session.Skipped(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
