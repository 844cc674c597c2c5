package session

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Debt is some edits whose check is under way. They are in the ledger before
// the work starts and leave it after the last verdict, so a killed process loses none.
type Debt struct {
	Quick bool // as in [check.Request]

	session *Session
	edits   []check.Edit
	mode    check.Mode
	fixed   atomic.Int64
	job     atomic.Pointer[queue.Job]
	settled chan struct{}
}

// An account says what will be left of a file's debts, once none is under way.
type account struct {
	open   int   // how many are
	retry  bool  // a failure that the next check may not meet
	parked bool  // one that it would meet again
	masks  masks // the files in which errors may be hidden
}

// masks holds the stamps that some files had when they were last seen masked.
// A debt that is parked with none waits for Outstanding.
type masks map[string]string

const lifted = "lifted" // in place of a stamp

// due reports whether another try may see more.
func (m masks) due() bool {
	for path, stamp := range m {
		if stamp != workspace.Stamp(path) {
			return true
		}
	}
	return false
}

func (l *ledger) observeMasks(now *check.Snapshot) (changed bool) {
	for _, m := range l.Parked {
		for path, stamp := range m {
			switch state := now.State(path); {
			case state == sdk.Masked:
				m[path] = workspace.Stamp(path)
			case state > sdk.Masked:
				m[path] = lifted
			}
			changed = changed || m[path] != stamp
		}
	}
	return changed
}

// Owe enters edits that have just been made.
func (s *Session) Owe(edits []check.Edit) (d *Debt) {
	s.update(func(l *ledger) bool {
		for _, edit := range edits {
			older, owed := l.Unchecked[edit.Path]
			if !owed || older.Outside && !edit.Outside {
				l.Unchecked[edit.Path] = edit
			} else if s.accounts[edit.Path] == nil { // this check won't pay the older debt
				m, parked := l.Parked[edit.Path]
				s.accounts[edit.Path] = &account{retry: !parked, parked: parked && len(m) == 0, masks: m}
			}
		}
		d = s.open(edits, check.Live)
		return true
	})
	return d
}

// Resume takes up the debts that nothing is working on: all, or those for which another try may do better.
func (s *Session) Resume(all bool) (debts []*Debt) {
	s.update(func(l *ledger) bool {
		byMode := map[check.Mode][]check.Edit{}
		for _, path := range slices.Sorted(maps.Keys(l.Unchecked)) {
			m, parked := l.Parked[path]
			if s.accounts[path] != nil || parked && !all && !m.due() {
				continue
			}
			mode := check.Past
			if len(m) > 0 {
				mode = check.Unmask
			}
			byMode[mode] = append(byMode[mode], l.Unchecked[path])
		}
		for _, mode := range slices.Sorted(maps.Keys(byMode)) {
			debts = append(debts, s.open(byMode[mode], mode))
		}
		if len(debts) > 0 {
			l.doubtCured()
		}
		return len(debts) > 0
	})
	return debts
}

// open needs the lock.
func (s *Session) open(edits []check.Edit, mode check.Mode) *Debt {
	for _, edit := range edits {
		if s.accounts[edit.Path] == nil {
			s.accounts[edit.Path] = &account{}
		}
		s.accounts[edit.Path].open++
		delete(s.ledger.Parked, edit.Path)
	}
	d := &Debt{session: s, edits: edits, mode: mode, settled: make(chan struct{})}
	s.debts = append(s.debts, d)
	return d
}

// Debts returns those that are under way.
func (s *Session) Debts() []*Debt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.debts)
}

// Request returns what to ask of the servers.
func (d *Debt) Request() check.Request {
	paths := check.Paths(d.edits)
	return check.Request{Mode: d.mode, Edits: d.edits, Quick: d.Quick, Conversation: d.session.key.name, Observe: func(now *check.Snapshot) {
		d.fixed.Add(int64(d.session.Observe(now, paths)))
	}}
}

// isOutside reports whether the session is to be told of the debt's problems, but not charged with them.
func (d *Debt) isOutside() bool {
	return !slices.ContainsFunc(d.edits, func(e check.Edit) bool { return !e.Outside })
}

// SetJob says which job is paying the debt.
func (d *Debt) SetJob(job *queue.Job) { d.job.Store(job) }

// Job returns what SetJob was given, or nil.
func (d *Debt) Job() *queue.Job { return d.job.Load() }

// Fixed counts the errors that the debt's verdicts have shown to be cured.
func (d *Debt) Fixed() int { return int(d.fixed.Load()) }

// Settled is closed by Settle.
func (d *Debt) Settled() <-chan struct{} { return d.settled }

// Tell enters an outcome that is going into a report.
func (d *Debt) Tell(o *check.Outcome) {
	d.session.update(func(l *ledger) bool {
		d.noteGaps(o)
		l.Late.remove(o.Found)
		if !d.isOutside() {
			l.Introduced.add(o.Found)
		}
		return len(o.Found) > 0
	})
}

// Keep enters an outcome for a later report.
func (d *Debt) Keep(o *check.Outcome) {
	var misses []string
	for _, failure := range o.Unchecked {
		var names []string
		for _, path := range failure.Paths {
			names = append(names, d.session.key.root.Rel(path))
		}
		misses = append(misses, "an earlier edit of "+text.List(names, 3)+" was not checked: "+failure.Cause)
	}
	for _, sentence := range o.Misses() {
		misses = append(misses, "after an earlier edit, "+sentence)
	}
	for _, sentence := range o.Gaps(d.session.key.root, d.session.Unsaid) {
		misses = append(misses, "after an earlier edit, "+sentence)
	}
	d.session.update(func(l *ledger) bool {
		d.noteGaps(o)
		news := l.news(o.Found)
		l.Late.add(news)
		if d.isOutside() {
			l.Outside.add(news)
		}
		l.Caveats = keepFew(l.Caveats, o.Caveats)
		l.Misses = keepFew(l.Misses, misses)
		return len(news)+len(misses) > 0
	})
}

// Remark keeps a sentence on what went unchecked for the session's next report.
func (s *Session) Remark(sentence string) {
	s.update(func(l *ledger) bool {
		l.Misses = keepFew(l.Misses, []string{sentence})
		return true
	})
}

func keepFew(kept, more []string) []string {
	const few = 5
	for _, remark := range more {
		if len(kept) < few && !slices.Contains(kept, remark) {
			kept = append(kept, remark)
		}
	}
	return kept
}

// TakeCaveats returns the doubts about late problems, for a report that repeats
// every unfinished check and so says for itself what was missed.
func (s *Session) TakeCaveats() (caveats []string) {
	s.update(func(l *ledger) bool {
		changed := len(l.Caveats)+len(l.Misses) > 0
		caveats, l.Caveats, l.Misses = l.Caveats, nil, nil
		return changed
	})
	return caveats
}

// noteGaps needs the lock.
func (d *Debt) noteGaps(o *check.Outcome) {
	leave := func(path string) {
		a := d.session.accounts[path]
		if o.Failed && d.mode == check.Live {
			a.retry = true
		} else {
			a.parked = true
		}
	}
	for _, failure := range o.Unchecked {
		for _, path := range failure.Paths {
			leave(path)
		}
	}
	hidden := masks{}
	for _, path := range o.Hidden {
		hidden[path] = workspace.Stamp(path)
	}
	for _, edit := range d.edits {
		if len(o.Unreached) > 0 {
			leave(edit.Path)
		}
		if a := d.session.accounts[edit.Path]; a.masks == nil {
			a.masks = maps.Clone(hidden)
		} else {
			maps.Copy(a.masks, hidden)
		}
	}
}

// Settle ends the work on a debt. What is unfinished stays in the ledger.
func (d *Debt) Settle(finished bool) {
	s := d.session
	defer close(d.settled)
	s.update(func(l *ledger) bool {
		s.debts = slices.DeleteFunc(s.debts, func(other *Debt) bool { return other == d })
		for _, edit := range d.edits {
			a := s.accounts[edit.Path]
			a.retry = a.retry || !finished
			a.open--
			if a.open > 0 {
				continue
			}
			delete(s.accounts, edit.Path)
			switch {
			case a.retry:
			case a.parked:
				l.Parked[edit.Path] = masks{}
			case len(a.masks) > 0:
				l.Parked[edit.Path] = a.masks
			default:
				delete(l.Unchecked, edit.Path)
			}
		}
		l.forgetCured()
		return true
	})
}
