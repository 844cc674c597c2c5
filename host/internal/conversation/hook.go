package conversation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file answers an agent's hooks. Each one looks at what has changed since the
// last, decides whose doing that is, and stores it as pending. Only then is it checked.

// A Moment is when a hook runs.
type Moment int

// The moments.
const (
	BeforeTool Moment = iota + 1
	AfterTool
	AfterBatch // all the calls of one answer of the model have ended
	Stopping
	Prompted // the person has begun the next turn
)

// An Event is one hook, whichever agent sent it.
type Event struct {
	Moment       Moment
	Conversation string
	Subagent     string
	Dialect      string // remembered, for an agent whose events do not all show which it is

	Root workspace.Root // the project around the agent
	Dir  string

	CallID   string
	Paths    map[workspace.Root][]string // the files of an edit tool; an agent may work in several work trees
	Suffixes []string                    // those that it names by the end of their paths

	Anywhere   bool // the tool may write files that it does not name
	Command    string
	Background bool // the command goes on after its call

	Deferred bool // a hook for the whole batch will follow
	Repeated bool // a stop has sent the model back already
	Shared   bool // the host outlives this hook, so it is worth watching the project
}

// An Answer is what a hook has to say.
type Answer struct {
	Lines    []string
	SendBack bool // at a stop: the lines go to the model, for one more turn
	Dialect  string
}

// A call that the person refuses gets no hook at its end, and some agents have none for the next prompt.
const longestCall = 10 * time.Minute

// A hook is the handling of one event.
type hook struct {
	Event
	service      *Service
	conversation *conversation
	sessions     []*Session // of the projects that it looks at
	answer       Answer
}

// Hook answers an event.
func (v *Service) Hook(ctx context.Context, e Event) (Answer, error) {
	h := &hook{Event: e, service: v, conversation: v.store.get(hookPrefix + e.Conversation)}
	defer h.conversation.enter()()
	defer func() {
		for _, s := range h.sessions {
			s.Close()
		}
	}()
	if e.Moment >= Stopping && h.conversation.hasNotBegun() {
		return Answer{}, nil
	}

	// An agent that gives up on the hook must not leave a look half done.
	var err error
	h.conversation.update(func(r *record) { err = h.record(v.life, r) })
	if err != nil {
		return Answer{}, err
	}
	switch {
	case e.Moment == BeforeTool:
		h.checkOutside(ctx)
	case e.Moment == Stopping:
		h.stop(ctx)
	case e.Moment != Prompted && !e.Deferred:
		h.report(ctx)
	}
	return h.answer, nil
}

const hookPrefix = "hook "

// record brings the record up to date with the projects and with this event.
func (h *hook) record(ctx context.Context, r *record) error {
	h.conversation.adoptHookState()
	if h.Dialect != "" {
		r.Dialect = h.Dialect
	}
	h.answer.Dialect = r.Dialect
	if r.Calls == nil {
		r.Calls = map[string]call{}
	}
	maps.DeleteFunc(r.Calls, func(id string, open call) bool {
		return h.Moment == Prompted || id != h.CallID && time.Since(open.Began) > longestCall
	})
	r.Background = r.Background && h.Moment != Prompted
	if _, announced := r.Calls[h.CallID]; h.Moment == AfterTool && !announced {
		r.Calls[h.CallID] = h.thisCall()
	}

	this := h.thisCall()
	for _, root := range h.roots(r) {
		s, err := h.service.Open(root, h.conversation.name)
		if err != nil {
			return err
		}
		h.sessions = append(h.sessions, s)
		l := newLook(h, s, r)
		l.run(ctx)
		if h.Moment == BeforeTool {
			l.prepare(ctx, &this)
		}
	}

	maps.DeleteFunc(r.Calls, func(id string, open call) bool {
		return id == h.CallID || h.Moment == Stopping || h.Moment == AfterBatch && open.Subagent == h.Subagent
	})
	if h.Moment == BeforeTool {
		this.Began = time.Now()
		r.Calls[h.CallID] = this
	}
	r.Background = h.Moment != Stopping && (r.Background || h.Background)
	return nil
}

func (h *hook) thisCall() call {
	c := call{Subagent: h.Subagent, Suffixes: h.Suffixes, Anywhere: h.Anywhere, Command: h.Command}
	for _, paths := range h.Paths {
		c.Paths = append(c.Paths, paths...)
	}
	return c
}

// roots returns the projects to look at: those that this call may write to or, between calls, all.
func (h *hook) roots(r *record) []workspace.Root {
	roots := slices.AppendSeq(slices.Clone(r.Calls[h.CallID].Roots), maps.Keys(h.Paths))
	if h.Anywhere || r.Damaged {
		roots = append(roots, h.Root)
	}
	if h.Moment >= AfterBatch {
		roots = slices.AppendSeq(roots, maps.Keys(r.Projects))
	}
	slices.Sort(roots)
	return slices.DeleteFunc(slices.Compact(roots), func(root workspace.Root) bool { return workspace.Stamp(string(root)) == "" })
}

// takeSeen takes up the changes that hooks have seen and that a filter accepts, as one.
func (s *Session) takeSeen(accept func(*change) bool) (w *work) {
	s.update(func(b book) {
		merged := b.merge(func(c *change) bool { return c.Waits == endOfCall && accept(c) })
		if merged == nil {
			return
		}
		maps.DeleteFunc(merged.Edits, func(path string, old oldFile) bool { return b.Tree.isBackAt(b.texts, path, old) })
		if len(merged.Edits) == 0 {
			b.remove(merged)
			return
		}
		w = s.take(b, merged, check.Live, nil)
	})
	return w
}

func isOutside(c *change) bool { return c.Outside }

// checkOutside checks what others have changed, while that can still be told apart from a call's own work.
func (h *hook) checkOutside(ctx context.Context) {
	for _, s := range h.sessions {
		if w := s.takeSeen(isOutside); w != nil {
			_, _, _ = s.pursue(ctx, w, approach{limits: s.limits(false), quick: true, keepsQuiet: true}) // it stays pending
		}
	}
}

// report checks this agent's own changes, and tells all that has been found.
func (h *hook) report(ctx context.Context) {
	h.openTheRest()
	h.checkOutside(ctx)
	for _, s := range h.sessions {
		var r report.Report
		var err error
		if w := s.takeSeen(func(c *change) bool { return !c.Outside && c.Subagent == h.Subagent }); w != nil {
			r, err = s.reportOn(ctx, w, approach{limits: s.limits(false), quick: true})
			if h.Shared {
				s.startEarly()
			}
		} else {
			r, err = s.Late(ctx)
		}
		h.say(s, err, r.Text, r.Progress)
	}
}

// openTheRest adds the conversation's other projects, which may have late results.
func (h *hook) openTheRest() {
	var roots []workspace.Root
	h.conversation.update(func(r *record) { roots = slices.Sorted(maps.Keys(r.Projects)) })
	for _, root := range roots {
		if slices.ContainsFunc(h.sessions, func(s *Session) bool { return s.Root == root }) || workspace.Stamp(string(root)) == "" {
			continue
		}
		if s, err := h.service.Open(root, h.conversation.name); err == nil {
			h.sessions = append(h.sessions, s)
		}
	}
}

// say adds to the answer, and names a project that is not the one around the agent.
func (h *hook) say(s *Session, failure error, lines ...string) {
	if failure != nil {
		lines = []string{report.Failure(failure)}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) > 0 && s.Root != h.Root {
		lines = slices.Insert(lines, 0, "In "+text.Printable(string(s.Root))+":")
	}
	h.answer.Lines = append(h.answer.Lines, lines...)
}

// stop finishes all that is pending. What the conversation has left undone goes to the model, once; all else is for the person.
func (h *hook) stop(ctx context.Context) {
	var undone []string
	for _, s := range h.sessions {
		undone = append(undone, h.finish(ctx, s)...)
	}
	mayHold := !h.Repeated && h.service.Pool.Config().OnStop != settings.Notify
	h.conversation.update(func(r *record) {
		isHeld := func(key string) bool { return slices.Contains(r.Held, key) }
		old := slices.DeleteFunc(slices.Clone(undone), func(key string) bool { return !isHeld(key) })
		h.answer.SendBack = mayHold && len(old) < len(undone)
		r.Held = old
		if mayHold {
			r.Held = undone
		}
	})
}

// finish returns a key for each thing that the model should not leave behind in a project.
func (h *hook) finish(ctx context.Context, s *Session) (undone []string) {
	// Only begin these. Outstanding waits for them.
	briefly := approach{limits: queue.Limits{Edits: time.Nanosecond, Start: time.Nanosecond, Dependents: time.Nanosecond}, keepsQuiet: true}
	for _, accept := range []func(*change) bool{isOutside, func(*change) bool { return true }} {
		if w := s.takeSeen(accept); w != nil {
			_, _, _ = s.pursue(ctx, w, briefly) // it stays pending
		}
	}
	r, err := s.outstanding(ctx, s.Config().CheckTimeout)
	if err != nil || r.Errors+len(r.Unchecked)+r.Unreached+len(r.Uncovered)+len(r.Failures)+len(r.Silenced) > 0 || r.HasOpenCheck() {
		h.say(s, err, r.Text)
	}
	for _, p := range r.Problems {
		if p.Severity == "error" {
			undone = append(undone, userdir.Key(fmt.Sprint(s.Root, p.Path, p.Code, p.Message)))
		}
	}
	for _, failure := range r.Failures {
		undone = append(undone, userdir.Key(failure))
	}

	for _, c := range r.Checks {
		if c.IsOpen() && c.OnlyJudge { // else the model would take the silence for proof
			undone = append(undone, userdir.Key(string(s.Root), c.ID, c.Command, c.State))
		}
	}

	hasOutside := false
	s.update(func(b book) {
		hasOutside = len(b.pathsWith(untoldOutside)) > 0
		for _, c := range slices.Clone(b.Pending) {
			if c.TooLarge && c.Waits == endOfTurn { // it never will be checked, and the model is told so
				undone = append(undone, c.ID)
				b.remove(c)
			}
		}
	})
	if hasOutside {
		r, err := s.Late(ctx)
		h.say(s, err, r.Text)
	}
	return undone
}
