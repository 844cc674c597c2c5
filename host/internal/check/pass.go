package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A file that changes during its verdict is asked about again, this many times.
const attempts = 5

var errRestless = errors.New("files kept changing during the check; try again when they rest")

// An Edit is a file that has been written, or deleted, and what it was.
type Edit struct {
	Path    string
	Before  *string // nil if there was no such file
	Outside bool    `json:",omitempty"` // the conversation did not write it
	Unknown bool    // nobody knows what it was

	// NewPackages says that one which it uses was replaced, so no baseline can show its old errors.
	NewPackages bool `json:",omitempty"`
}

// A Mode says what a request compares with.
type Mode int

// The modes.
const (
	Live   Mode = iota // edits just made, perhaps at the same time as others
	Past               // differences from a commit, a plan or an unfinished check, on their own
	Unmask             // as Past, for edits whose errors another problem hid at the time
	List               // no comparison: every problem of the files
)

// A Request is one caller's files for one server.
type Request struct {
	Mode         Mode
	Edits        []Edit
	Conversation string
	Quick        bool // its caller will not wait for what a driver leaves for later

	// Observe, if set, is shown each verdict on the disk.
	Observe func(*Snapshot)

	// DependentsTimeout is for a driver that builds the dependents along with the edit.
	DependentsTimeout time.Duration
}

// Paths returns those of the edits.
func Paths(edits []Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// A Pass takes some requests from their first verdict to their last.
//
// A file that the edits can affect is first pending. Its verdict clears it, or
// makes it a suspect; a suspect is judged against a baseline.
type Pass struct {
	checker *Checker
	members []*member
	mode    Mode
	began   time.Time

	// For a plan, whose new texts are not on disk.
	view   workspace.View
	reword func(string) string

	texts    workspace.View  // the edited files after the edit
	before   workspace.View  // those of them that differ, before it
	blind    []string        // those whose old text is unknown
	upgraded map[string]bool // those that have NewPackages
	version  int             // of the disk at the first verdict
	arrived  int             // the first version that had any of the new texts

	pending     pathQueue
	later       pathQueue // they become pending when all else is done
	laterErrors bool
	deepening   bool // they have
	tries       map[string]int
	suspects    map[string]suspect
	seen        Files // what has been a suspect, so that it is judged once
	round       round

	// What later passes need to know.
	states   map[string]sdk.State
	judgedAt map[string]int // the version of each file's baseline
	found    Files
}

// A member is one request of a pass.
type member struct {
	Request
	before  workspace.View
	outcome *Outcome // since it was last taken
}

// Begin gets the verdict on the edited files of some requests, which have one mode and no file in common.
func (c *Checker) Begin(ctx context.Context, requests []Request) (*Pass, error) {
	p := c.newPass(requests)
	return p, p.begin(ctx)
}

func (c *Checker) newPass(requests []Request) *Pass {
	p := &Pass{
		checker: c, mode: requests[0].Mode, began: time.Now(),
		tries: map[string]int{}, suspects: map[string]suspect{}, seen: Files{},
		states: map[string]sdk.State{}, judgedAt: map[string]int{},
	}
	for _, request := range requests {
		p.members = append(p.members, &member{Request: request, outcome: &Outcome{}})
	}
	return p
}

func (p *Pass) begin(ctx context.Context) error {
	c := p.checker
	for range attempts {
		if err := c.refresh(); err != nil {
			return err
		}
		req := p.firstRequest()
		now, err := c.diagnose(ctx, p.view, req)
		if err != nil {
			return err
		}
		changed := func(path string) bool { return c.changedAt[path] > now.version }
		if !slices.ContainsFunc(sorted(p.texts), changed) {
			p.start(req, now)
			return nil
		}
	}
	return errRestless
}

// firstRequest reads the edited files, and asks about them.
func (p *Pass) firstRequest() sdk.DiagnoseRequest {
	c := p.checker
	p.texts, p.before, p.blind, p.pending = workspace.View{}, workspace.View{}, nil, pathQueue{}
	p.upgraded = map[string]bool{}
	req := sdk.DiagnoseRequest{Quick: true}
	for _, m := range p.members {
		req.Quick = req.Quick && m.Quick
		m.before = workspace.View{}
		if c.server.Target().Server.Standalone {
			req.DependentsTimeout = m.DependentsTimeout
		}
		for _, edit := range m.Edits {
			p.addEdit(m, edit, &req)
		}
		maps.Copy(p.before, m.before)
	}
	return req
}

func (p *Pass) addEdit(m *member, edit Edit, req *sdk.DiagnoseRequest) {
	isSource := p.checker.isSource(edit.Path)
	if p.mode == List && isSource && len(req.Files) == listingBatch {
		p.pending.push(edit.Path)
		return
	}
	content := p.checker.read(p.view, edit.Path)
	if edit.NewPackages {
		p.upgraded[edit.Path] = true
	}
	if edit.NewPackages && sameText(content, edit.Before) { // it is a dependent, and no edit
		p.pending.push(edit.Path)
		return
	}
	p.texts[edit.Path] = content
	if content != nil && isSource {
		req.Files = append(req.Files, edit.Path)
	}
	switch {
	case p.mode == List && isSource:
		return
	case edit.Unknown:
		p.blind = append(p.blind, edit.Path)
	case !sameText(content, edit.Before):
		m.before[edit.Path] = edit.Before
	}
	e := sdk.Edit{Path: edit.Path, Created: edit.Before == nil, Deleted: content == nil}
	if edit.Before != nil {
		e.Before = []byte(*edit.Before)
	}
	req.Edits = append(req.Edits, e)
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// start takes in the first verdict.
func (p *Pass) start(req sdk.DiagnoseRequest, now *Snapshot) {
	c := p.checker
	p.version, p.arrived = now.version, now.version
	for path := range p.before {
		p.arrived = min(p.arrived, c.changedAt[path])
	}
	for _, m := range p.members {
		m.outcome.Notices = c.server.Notices()
		for _, edit := range m.Edits {
			if now.lists(edit.Path) || slices.Contains(req.Files, edit.Path) {
				p.requireVerdict(m, edit.Path, now)
			}
		}
		checked := func(edit Edit) bool { return !now.isUncovered(edit.Path) }
		m.outcome.Verdicts = len(m.outcome.Unchecked) == 0 && slices.ContainsFunc(m.Edits, checked)
	}
	p.observe(now)
	switch {
	case p.mode == List:
		p.list(now, sorted(p.texts))
	case len(p.before)+len(p.blind)+len(p.upgraded) > 0:
		p.queueDependents(now)
		p.queueLater(now.later, req.Quick)
		p.suspect(now, slices.Concat(req.Files, now.listed))
		p.round = round{first: len(p.suspects) > 0}
	}
	if p.mode == Live && len(p.before) > 0 {
		c.record(p)
	}
}

func (p *Pass) requireVerdict(m *member, path string, now *Snapshot) {
	if now.State(path) == sdk.Unreached && !now.isUncovered(path) {
		m.outcome.Fail(p.whyUnreached(now, path), path)
	}
}

func (p *Pass) whyUnreached(now *Snapshot, path string) string {
	return cmp.Or(now.reasons[path], p.checker.server.Target().Server.Name+" gave no verdict on it; try again")
}

func (p *Pass) queueDependents(now *Snapshot) {
	for _, path := range now.listed {
		switch {
		case p.edits(path) || now.State(path) != sdk.Unreached || now.isUncovered(path):
		case now.reasons[path] == "":
			p.pending.push(path)
		default:
			p.tell(func(o *Outcome) { o.Miss(path, now.reasons[path]) })
		}
	}
	if !now.restUnknown {
		return
	}
	target := p.checker.server.Target()
	for _, path := range p.checker.index.Files(p.view, target.Language.IsSource) {
		if workspace.Within(target.Root, path) && !p.edits(path) && !now.lists(path) {
			p.pending.push(path)
		}
	}
}

// list reports all the problems of some files.
func (p *Pass) list(now *Snapshot, paths []string) {
	o := p.members[0].outcome
	for _, path := range paths {
		if file, ok := now.Files[path]; ok {
			o.Found = o.Found.With(Files{path: file})
		}
	}
	for _, path := range paths {
		if now.State(path) != sdk.Masked {
			continue
		}
		o.Masked = true
		if o.Found.Errors() == 0 {
			o.Notices = appendNew(o.Notices, p.hiddenNotice([]string{path}, now.reasons[path]))
		}
	}
}

func (p *Pass) edits(path string) bool {
	_, edited := p.texts[path]
	return edited
}

// tell adds to the outcome of every member.
func (p *Pass) tell(add func(*Outcome)) {
	for _, m := range p.members {
		add(m.outcome)
	}
}

func (p *Pass) observe(now *Snapshot) {
	for _, m := range p.members {
		for path, reason := range now.uncovered {
			m.outcome.Uncover(path, reason)
		}
		if m.Observe != nil {
			m.Observe(now)
		}
	}
}

// Take returns what has been learned for the i-th request since it was last taken.
func (p *Pass) Take(i int) *Outcome {
	outcome := p.members[i].outcome
	p.members[i].outcome = &Outcome{}
	return outcome
}

// EditsJudged reports whether the problems of the edited files have been judged.
func (p *Pass) EditsJudged() bool { return !p.round.first }

// Progress is what a request still waits for.
type Progress struct {
	Unjudged []string // the files that it named, and that have no result yet
	Owed     int      // the others that its caller waits for
	Later    int      // those that nobody waits for

	LaterErrors bool // these may have errors, not only warnings
}

// Progress returns that of the i-th request.
func (p *Pass) Progress(i int) Progress {
	progress := Progress{Owed: p.pending.len() + len(p.suspects), Later: p.later.len(), LaterErrors: p.laterErrors}
	switch {
	case p.mode == List:
		return Progress{Unjudged: p.pending.first(p.pending.len())}
	case p.deepening:
		progress.Owed, progress.Later = 0, p.Owed()
	case p.round.first:
		progress.Unjudged, progress.Owed = Paths(p.members[i].Edits), p.pending.len()
	}
	return progress
}

// Owed counts the files that have yet to be finished. At zero, the pass is over.
func (p *Pass) Owed() int { return p.pending.len() + len(p.suspects) + p.later.len() }

// Advance takes one step of a pass. The verdicts on its dependents also serve
// those of the others that wait for them. A step that ctx ends is taken again by the next call.
func (p *Pass) Advance(ctx context.Context, others []*Pass) {
	for _, pass := range append(others, p) {
		pass.beginLater()
	}
	if p.mustJudge() {
		p.judge(ctx)
	} else {
		p.sweep(ctx, others)
	}
}
