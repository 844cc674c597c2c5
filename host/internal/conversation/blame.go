package conversation

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// This file decides whose a change is. That chooses who is told, in what words, and
// who is held at a stop. It never chooses that nobody is told.

// An author is who made a difference, as far as one conversation can tell.
type author struct {
	kind authorKind
	call call // if it is this conversation

	isSure bool // the call names the file, so it needs no other conversation's word
}

type authorKind int

const (
	outsider authorKind = iota // a person, another program, or git with an older text
	self
	otherConversation // which is told itself
)

// blame stores each difference as a pending change of its author.
func (l *look) blame(ctx context.Context, differences []difference) {
	authors := map[string]author{}
	var byCommand []difference
	for _, d := range differences {
		a := l.authorOf(d)
		authors[d.path] = a
		// A formatter may have rewritten the conversation's text. If a command now puts that aside, its errors still come back with it.
		if a.kind == self && a.call.Anywhere && len(l.tree.Written[d.path]) > 0 && l.book.remaining()+len(l.book.Pending) > 0 {
			l.noteWritten(d.path, d.was)
		}
		if a.kind == self && a.call.Anywhere && !slices.Contains(l.tree.Written[d.path], d.now.Text) {
			byCommand = append(byCommand, d)
		}
	}
	for _, path := range l.broughtByGit(ctx, byCommand) {
		authors[path] = author{kind: outsider}
	}
	for _, d := range differences {
		switch a := authors[d.path]; a.kind {
		case self:
			l.changeBy(a).include(d.path, d.was.asOld())
			l.noteWritten(d.path, d.now)
			l.claim(d, a.isSure)
		case outsider:
			if !l.isWaiting(d.path) { // else it is checked along with the conversation's own edit of the file
				l.changeBy(a).include(d.path, d.was.asOld())
			}
		}
	}
}

func (l *look) authorOf(d difference) author {
	var command *author
	for _, id := range slices.Sorted(maps.Keys(l.record.Calls)) {
		open := l.record.Calls[id]
		switch isSpelled := strings.Contains(open.Command, filepath.Base(d.path)); {
		case open.names(d.path):
			return author{self, open, true}
		case !open.Anywhere, l.isFirst && open.Began.IsZero(): // nobody knows what stood before that one
		case command == nil || isSpelled:
			command = &author{self, open, isSpelled}
		}
	}
	if command == nil && l.record.Background {
		command = &author{kind: self}
	}
	theirs, isClaimed := l.claimOf(d)
	switch {
	case isClaimed && (command == nil || theirs.IsSure && !command.isSure):
		return author{kind: otherConversation}
	case command != nil:
		return *command
	}
	return author{kind: outsider}
}

func (c call) names(path string) bool {
	endsPath := func(suffix string) bool { return strings.HasSuffix(path, string(filepath.Separator)+suffix) }
	return slices.Contains(c.Paths, path) || slices.ContainsFunc(c.Suffixes, endsPath)
}

// changeBy returns the change that gathers an author's edits until the end of its call.
func (l *look) changeBy(a author) *change {
	for _, c := range l.book.Pending {
		if c.Waits == endOfCall && c.Outside == (a.kind == outsider) && c.Subagent == a.call.Subagent {
			return c
		}
	}
	return l.book.add(change{Waits: endOfCall, Outside: a.kind == outsider, Subagent: a.call.Subagent})
}

func (l *look) isWaiting(path string) bool {
	return slices.ContainsFunc(l.book.Pending, func(c *change) bool {
		_, has := c.Edits[path]
		return has && c.Waits == endOfCall && !c.Outside
	})
}

// noteImporters stores the users of replaced packages, as the doing of an open command if there is one.
func (l *look) noteImporters(paths []string) {
	by := author{kind: outsider}
	for _, open := range l.record.Calls {
		if open.Anywhere {
			by = author{kind: self, call: open}
		}
	}
	for _, path := range paths {
		was, listed := l.tree.versionOf(l.book.texts, path)
		if !listed {
			was = l.read(path, version{})
		}
		old := was.asOld()
		old.NewPackages = true
		l.changeBy(by).include(path, old)
	}
}

// noteWritten remembers a text as the conversation's own, whichever stash or branch it later comes back from.
func (l *look) noteWritten(path string, v version) {
	const kept = 8
	written := slices.DeleteFunc(l.tree.Written[path], func(key textKey) bool { return key == v.Text })
	written = append(written, v.Text)
	l.tree.Written[path] = written[max(0, len(written)-kept):]
}

// A claim says that a conversation has written a file, and will be told of it.
// Conversations share a project, so claims lie in a folder that they all use.
type claim struct {
	Conversation string
	Stamp        string // of the file as it left it
	IsSure       bool
}

func (l *look) claimFile(path string) string {
	return filepath.Join(l.session.service.Dir, "claims-"+userdir.Key(string(l.session.Root)), userdir.Key(path))
}

// claim may fail, which at worst has another conversation told too.
func (l *look) claim(d difference, isSure bool) {
	if l.session.service.Dir != "" {
		_ = userdir.Keep(l.claimFile(d.path), claim{l.hook.Conversation, d.now.Stamp, isSure})
	}
}

// claimOf returns another conversation's claim to a difference, if there is one.
func (l *look) claimOf(d difference) (theirs claim, ok bool) {
	file := l.claimFile(d.path)
	if l.session.service.Dir == "" || userdir.Load(file, &theirs) != nil || theirs.Conversation == l.hook.Conversation {
		return theirs, false
	}
	if d.now.Stamp != "" {
		return theirs, theirs.Stamp == d.now.Stamp
	}
	// All deletions look alike, so the claim must be newer than the last sight of the file.
	info, err := os.Stat(file)
	return theirs, theirs.Stamp == "" && err == nil && info.ModTime().After(l.tree.Looked)
}
