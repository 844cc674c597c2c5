package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// This file decides whose a change is. Conversations share a project, and
// learn of each other's work from claims in a folder that they all use.

// An edit tool's claim lapses if its call never ends.
const longestEdit = 2 * time.Minute

// A claim says that a conversation has written a file, or is about to.
type claim struct {
	Session string
	Version *version // nil while the call is under way
	Time    time.Time
}

// A shift is the time of a conversation's latest command.
type shift struct{ Began, Ended time.Time }

func (l *look) shared(parts ...string) string {
	return filepath.Join(filepath.Dir(l.dir), "claims-"+userdir.Key(string(l.root)), filepath.Join(parts...))
}

func (l *look) claim(path string, v *version) {
	_ = userdir.Keep(l.shared(userdir.Key(path)), claim{l.event.Session, v, time.Now()})
}

func (l *look) noteShift(s shift) {
	_ = userdir.Keep(l.shared("shifts", userdir.Key(l.event.Session)), s)
}

func (l *look) claimedByAnother(c change) bool {
	var theirs claim
	if userdir.Load(l.shared(userdir.Key(c.path)), &theirs) != nil || theirs.Session == l.event.Session {
		return false
	}
	if theirs.Version == nil {
		return time.Since(theirs.Time) < longestEdit
	}
	return theirs.Time.After(l.Looked) && theirs.Version.same(c.now)
}

// duringAnothersCommand reports whether another conversation's command may have made a change.
func (l *look) duringAnothersCommand(c change) bool {
	written := time.Now()
	if info, err := os.Stat(c.path); err == nil && info.ModTime().After(l.Looked) {
		written = info.ModTime()
	}
	entries, _ := os.ReadDir(l.shared("shifts"))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		var s shift
		if entry.Name() == userdir.Key(l.event.Session) || userdir.Load(l.shared("shifts", entry.Name()), &s) != nil {
			return false
		}
		if s.Ended.IsZero() {
			s.Ended = s.Began.Add(longestCall)
		}
		return written.After(s.Began) && written.Before(s.Ended)
	})
}

// divide leaves the conversation's own changes in Unchecked, drops those of
// other conversations, and returns the rest: what it did not write.
func (l *look) divide(ctx context.Context, c *conversation, changes []change) (outside []change) {
	var byCommand []change
	var commander call
	for _, one := range changes {
		var editor, command *call
		mentioned := false
		for _, open := range c.Calls {
			if open.names(one.path) {
				editor = &open
			} else if open.Anywhere {
				command = &open
				mentioned = mentioned || strings.Contains(open.Command, filepath.Base(one.path))
			}
		}
		switch {
		case editor != nil:
			l.own(one, *editor)
		case l.claimedByAnother(one):
		case command != nil && (mentioned || !l.duringAnothersCommand(one)):
			byCommand, commander = append(byCommand, one), *command
		default:
			outside = append(outside, one)
		}
	}
	old := l.oldTexts(ctx, c, byCommand)
	for _, one := range byCommand {
		if old[one.path] {
			outside = append(outside, one)
		} else {
			l.own(one, commander)
		}
	}
	l.Looked = time.Now()
	return outside
}

func (l *look) own(c change, by call) {
	if _, waiting := l.Unchecked[c.path]; !waiting {
		l.Unchecked[c.path] = pending{c.was, by.Subagent}
	}
	if !slices.Contains(l.Written[c.path], c.now.Text) {
		l.Written[c.path] = append(l.Written[c.path], c.now.Text)
	}
	l.claim(c.path, &c.now)
}

// oldTexts returns the files to which a command has only brought back a text from
// before the conversation, as a stash or a change of branch does.
func (l *look) oldTexts(ctx context.Context, c *conversation, changes []change) map[string]bool {
	old, nothingLeft := map[string]bool{}, true
	var unexplained []string
	for _, one := range changes {
		switch {
		case one.now.same(l.Origin[one.path]) && slices.Contains(l.Uncommitted, one.path):
			old[one.path] = true // the person's own work is back
		case !slices.Contains(l.Written[one.path], one.now.Text):
			unexplained = append(unexplained, one.path)
		}
	}
	if len(unexplained) == 0 || l.Commit == "" {
		return old
	}
	// To undo only a part of its own work is the conversation's doing.
	for path, texts := range l.Written {
		nothingLeft = nothingLeft && (l.Origin[path].Stamp == "" || !slices.Contains(texts, l.Files[path].Text))
	}
	commits := slices.Clone(l.Stashes)
	if head, made := l.root.Head(ctx); head != "" && !made.After(c.Began) && (head != l.Commit || nothingLeft) {
		commits = append(commits, head)
	}
	for _, commit := range commits {
		for path, content := range l.root.At(ctx, commit, unexplained) {
			deletedThere := content == nil && l.Files[path].Stamp == "" && commit != l.Commit
			if deletedThere || content != nil && userdir.Key(*content) == l.Files[path].Text {
				old[path] = true
			}
		}
	}
	return old
}
