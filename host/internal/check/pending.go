package check

import (
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// An Edit is a file that has been written, or deleted, and what it was.
type Edit struct {
	Path    string
	Before  *string // nil if there was no such file
	Unknown bool    // nobody knows what it was

	// NewPackages says that one which it uses was replaced, so no baseline can show its old errors.
	NewPackages bool
}

// Paths returns those of the edits.
func Paths(edits []Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// A Mode says what a request compares with.
type Mode int

// The modes.
const (
	Live    Mode = iota // edits just made, perhaps at the same time as others
	Past                // differences from a commit or an unfinished check, on their own
	Unmask              // as Past, for edits whose errors another problem hid at the time
	Plan                // as Past, for new texts that are not on the disk
	List                // no comparison: every problem of the files
	Recheck             // as List, for files that have had a verdict. One on the same revision will do
)

func (m Mode) compares() bool { return m != List && m != Recheck }

// A Request is one caller's files for one server.
type Request struct {
	Mode    Mode
	Edits   []Edit
	Author  string // who is to blame for them
	Quick   bool   // its caller will not wait for what a driver leaves for later
	Explain bool

	// DependentsTimeout is for a driver that builds the dependents along with the edit.
	DependentsTimeout time.Duration

	// For a plan: its texts, and what an old message would say once they are written.
	View   workspace.View
	Reword func(string) string
}

// A Pending is a change that still lacks a server's verdict on some files.
//
// Each file that the change can affect is first queued. Its verdict clears it or,
// if it has problems, makes it a candidate, which is compared with a baseline.
type Pending struct {
	Request
	result *Result // since it was last taken
	began  time.Time

	after    workspace.View  // the edited files, as the change left them
	before   workspace.View  // those of them that differ, before it
	unknown  []string        // those whose old text is not known
	upgraded map[string]bool // those that have NewPackages
	arrived  diskID          // when the first of the new texts was on the disk
	read     diskID          // when they were read
	replaced map[string]bool // the edited files that a later change has taken over

	named      pathQueue // the edited or listed files that lack a verdict
	skipped    pathQueue // those of them that the driver left out of a batch, to be asked for singly
	dependents pathQueue
	deferred   pathQueue // what the driver left for later; they become dependents when all else is done
	stage      stage
	voided     map[string]int // how often a verdict failed or was overtaken, by file

	likely map[string]bool // the dependents that spell a name which was removed or changed

	deferredErrors bool // the deferred files may have errors, not only warnings

	candidates map[string]candidate
	compareBy  time.Time   // when the candidates that have gathered are due; zero if there are none
	seen       match.Files // what has been a candidate, so that it is compared once

	// What later changes need to know.
	states     map[string]sdk.State
	comparedAt map[string]diskID
	found      match.Files
}

type stage int

const (
	unstarted    stage = iota
	firstVerdict       // the problems of the first verdict have yet to be compared
	awaited            // its caller waits for the rest
	background         // only the deferred files are left
)

// NewPending returns a change that has not begun.
func NewPending(request Request) *Pending {
	return &Pending{
		Request: request, result: &Result{}, replaced: map[string]bool{}, voided: map[string]int{},
		candidates: map[string]candidate{}, seen: match.Files{}, states: map[string]sdk.State{}, comparedAt: map[string]diskID{},
	}
}

// Take returns what has been learned since it was last called.
func (p *Pending) Take() *Result {
	result := p.result
	p.result = &Result{}
	return result
}

// Begun reports whether the change has had its first verdict.
func (p *Pending) Begun() bool { return p.stage != unstarted }

// IsUrgent reports whether the next step compares the problems of the first verdict.
func (p *Pending) IsUrgent() bool { return p.stage == firstVerdict }

// IsBackground reports whether all that is left is what nobody waits for.
func (p *Pending) IsBackground() bool { return p.stage == background || p.active() == 0 }

// Done reports whether every file has been dealt with.
func (p *Pending) Done() bool { return p.Begun() && p.active()+p.deferred.len() == 0 }

func (p *Pending) active() int {
	return p.named.len() + p.skipped.len() + p.dependents.len() + len(p.candidates)
}

func (p *Pending) beginDeferred() {
	if p.deferred.len() > 0 && p.IsBackground() {
		p.dependents, p.deferred = p.deferred, pathQueue{}
		p.stage = background
	}
}

// Progress is what a change still waits for.
type Progress struct {
	Named      []string // the files that it named, and that have no result yet
	Dependents int      // the others that its caller waits for
	Deferred   int      // those that nobody waits for

	Likely         bool // one of the dependents has a problem, or spells a name that was removed or changed
	DeferredErrors bool // these may have errors, not only warnings
}

// Files counts them all.
func (p Progress) Files() int { return len(p.Named) + p.Dependents + p.Deferred }

// Progress returns the change's.
func (p *Pending) Progress() Progress {
	progress := Progress{Dependents: p.dependents.len(), Deferred: p.deferred.len(), DeferredErrors: p.deferredErrors}
	progress.Likely = len(p.candidates) > 0 || p.dependents.hasAny(p.likely)
	switch p.stage {
	case unstarted, firstVerdict:
		progress.Named = Paths(p.Edits)
	case awaited:
		progress.Named = slices.Concat(p.named.all(), p.skipped.all())
		progress.Dependents += len(p.candidates)
	case background:
		progress.Dependents, progress.Deferred = 0, p.active()
	}
	if p.Mode == Plan && p.stage == awaited { // a wide plan is offered with what there was time for
		progress.Named, progress.Dependents = nil, p.active()
	}
	return progress
}

func (p *Pending) edits(path string) bool {
	_, edited := p.after[path]
	return edited
}

// repeats reports whether two changes tell of one and the same write to some file.
func (p *Pending) repeats(other *Pending) bool {
	for path, before := range p.before {
		theirs, shared := other.before[path]
		if shared && text.Same(p.after[path], other.after[path]) && (text.Same(before, theirs) || p.Author != other.Author) {
			return true
		}
	}
	return false
}

func (p *Pending) addGap(gap Gap) { p.result.Gaps = append(p.result.Gaps, gap) }

// A pathQueue is a set that keeps its order.
type pathQueue struct {
	order []string // may still hold removed paths
	has   map[string]bool
}

func (q *pathQueue) len() int { return len(q.has) }

func (q *pathQueue) push(path string) {
	if q.has == nil {
		q.has = map[string]bool{}
	}
	if !q.has[path] {
		q.has[path] = true
		q.order = append(q.order, path)
	}
}

// remove reports whether the path was there.
func (q *pathQueue) remove(path string) bool {
	had := q.has[path]
	delete(q.has, path)
	return had
}

func (q *pathQueue) hasAny(paths map[string]bool) bool {
	for path := range paths {
		if q.has[path] {
			return true
		}
	}
	return false
}

func (q *pathQueue) all() []string { return q.first(q.len()) }

func (q *pathQueue) first(n int) []string {
	for len(q.order) > 0 && !q.has[q.order[0]] {
		q.order = q.order[1:]
	}
	var paths []string
	taken := map[string]bool{}
	for _, path := range q.order {
		if len(paths) == n {
			break
		}
		if q.has[path] && !taken[path] {
			taken[path] = true
			paths = append(paths, path)
		}
	}
	return paths
}
