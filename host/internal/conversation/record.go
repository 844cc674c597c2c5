// Package conversation owns all that a conversation has changed, been told and
// still waits for, whether it comes through hooks or through a host's calls.
//
// A change is stored here before anything else is tried, and leaves only with a
// result: see pending.go. record.go has what is stored, and store.go how.
package conversation

import (
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// The types in this file are stored as JSON, so their fields and values keep their names.

const format = 1

// A record is a conversation's index. It holds no text of a file, only the key of one.
type record struct {
	Format   int
	Projects map[workspace.Root]*ledger

	// For hooks.
	Calls      map[string]call `json:",omitempty"` // those under way
	Background bool            `json:",omitempty"` // a command of this turn may still be running
	Held       []string        `json:",omitempty"` // what the last stop sent the model back for
	Dialect    string          `json:",omitempty"`

	// Damaged says that an earlier record was lost, and that the model has yet to be told.
	Damaged bool `json:",omitempty"`
}

// A ledger is what a conversation's changes have left behind in one project.
type ledger struct {
	Pending  []*change                `json:",omitempty"` // oldest first
	Problems map[string][]*problemSet `json:",omitempty"` // by path

	// Unproven holds the conversation's edits that the project's own checks have yet to pass.
	Unproven *change `json:",omitempty"`

	// For the next report.
	Gaps    []check.Gap   `json:",omitempty"`
	Doubts  []check.Doubt `json:",omitempty"`
	Remarks []string      `json:",omitempty"`

	Uncovered map[string]string `json:",omitempty"` // the files of this turn that nothing checks, each with the reason
	Said      map[string]bool   `json:",omitempty"` // the keys of notices

	Silenced []silence `json:",omitempty"` // in this turn

	Tree *tree `json:",omitempty"` // for hooks
}

// A change is some edits that still lack a verdict.
type change struct {
	ID       string
	Edits    map[string]oldFile // by path
	Waits    waitsFor
	Outside  bool   `json:",omitempty"` // the conversation did not make it, and is only told of it
	Subagent string `json:",omitempty"`
	TooLarge bool   `json:",omitempty"` // it has more files than one check takes
	MaskedBy masks  `json:",omitempty"`
}

// An oldFile is what a file was before a change. The zero value is no file.
type oldFile struct {
	Text        textKey `json:",omitempty"`
	Unknown     bool    `json:",omitempty"`
	NewPackages bool    `json:",omitempty"` // as in [check.Edit]
}

// waitsFor says when a change that nothing is working on is taken up.
type waitsFor string

const (
	endOfCall  waitsFor = "call"   // a hook has seen it, and a later one will have it checked
	nextReport waitsFor = "report" // its check was cut short, or met a failure that the next may not
	unmasking  waitsFor = "unmask" // an older problem may hide its errors
	endOfTurn  waitsFor = "stop"   // another try now would fail in the same way
)

// masks holds the stamps that some files had when they were last seen masked.
type masks map[string]string

// A problemSet is what one check found in one file.
type problemSet struct {
	Source      check.Source `json:",omitempty"`
	Standing    standing
	Text        textKey
	Diagnostics []sdk.Diagnostic

	text *string // nil until it is needed
}

// A standing says where a problem is on its way to the model.
type standing string

const (
	told          standing = "told"    // the conversation introduced it, and knows
	untold        standing = "untold"  // it was found after its edit's report
	untoldOutside standing = "outside" // likewise, but someone else introduced it
	fixed         standing = "fixed"   // it went away in this turn, and the stop looks for it again
)

// A call is one use of a tool that may write.
type call struct {
	Began    time.Time // zero if no hook announced it
	Subagent string
	Roots    []workspace.Root // where it began

	Paths    []string // the files that an edit tool names
	Suffixes []string // those that it names by the end of their paths

	Anywhere  bool // it is a command, which may write any file
	Command   string
	Mentioned []string                   `json:",omitempty"` // the sources that the command spells
	Git       map[workspace.Root]gitMark `json:",omitempty"` // how each repository stood before it
}

// A gitMark is a [workspace.Refs] as it is stored.
type gitMark struct {
	Head    string
	Stashes []string
	Tips    textKey
}

// A tree is a project as the conversation's hooks last saw it. No agent always supplies old texts, so it keeps them.
type tree struct {
	Base    workspace.Base     // holds the files that are not listed; with no commit, they did not exist
	Initial textKey            // the listing of the first look. It can be long, so it is kept apart
	Files   map[string]version // by path: those that have changed since
	Ignored []string           // the sources that git ignores, and that are looked at all the same
	Partial bool               // nothing is known of the files that are not listed

	Cursor string // in the index's list of changes
	Looked time.Time

	Written map[string][]textKey // by path: the latest texts that the conversation gave it. They are not kept

	initial map[string]version // nil until it is needed
}

// A version is one state of a file. The zero value is no file.
type version struct {
	Stamp string
	Text  textKey // "" if it was not kept
}

// references calls keep for each text that the record needs, but for those in first listings.
func (r *record) references(keep func(textKey)) {
	for _, c := range r.Calls {
		for _, mark := range c.Git {
			keep(mark.Tips)
		}
	}
	for _, l := range r.Projects {
		for _, pending := range l.changes() {
			for _, old := range pending.Edits {
				keep(old.Text)
			}
		}
		for _, sets := range l.Problems {
			for _, set := range sets {
				keep(set.Text)
			}
		}
		if l.Tree == nil {
			continue
		}
		keep(l.Tree.Initial)
		for _, v := range l.Tree.Files {
			keep(v.Text)
		}
	}
}

func (l *ledger) changes() []*change {
	if l.Unproven == nil {
		return l.Pending
	}
	return append(slices.Clone(l.Pending), l.Unproven)
}
