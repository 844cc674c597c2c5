package sdk

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// This file gets verdicts from a server that only pushes them.

const (
	pushBatch = 16 // files share the quiet period

	// Some servers push nothing for a clean file, which looks just like being
	// slow. After a grace, the file gets a line that few languages accept, and
	// loses it again. The push that withdraws that error is the verdict.
	canary     = "\n\n)]} '\" )]}\n"
	firstGrace = 2 * time.Second

	// How long the canary may go unanswered: at first, and once it has.
	firstPatience, laterPatience = 10 * time.Second, 2 * time.Second

	forever = 24 * time.Hour // the host stops a server that is stuck
)

var errPullRegistered = errors.New("the server has registered a pull")

// pushHabits is what has been seen of this run of a server.
type pushHabits struct {
	pushesClean bool          // it has pushed an empty list with no earlier one to withdraw
	ignored     bool          // it left the last canary unanswered
	grace       time.Duration // twice the time that it took to answer one
}

func (s *Session) diagnoseByPush(ctx context.Context, req DiagnoseRequest, save any) (Verdict, error) {
	status, err := s.pushStatus(ctx)
	if err != nil {
		return Verdict{}, err
	}
	if err := s.closeUnedited(ctx, req, status.Versioned); err != nil {
		return Verdict{}, err
	}
	earlier, err := s.Published(ctx, req.Files...)
	if err != nil {
		return Verdict{}, err
	}
	failures := map[string]string{}
	var documents []Document
	for _, path := range req.Files {
		document, err := s.Open(ctx, path)
		if err == nil && offered(save) {
			err = s.save(ctx, path, member(save, "includeText") == true)
		}
		if err != nil {
			failures[path] = err.Error()
		} else {
			documents = append(documents, document)
		}
	}
	unanswered, err := s.awaitVerdicts(ctx, documents, earlier)
	if err != nil {
		return Verdict{}, err
	}
	for _, d := range unanswered {
		failures[d.Path] = s.Server.Name + " sent no diagnostics for it, not even for a text with a syntax error; see that it serves such files"
	}
	if err := s.awaitQuiet(ctx); err != nil {
		return Verdict{}, err
	}
	return s.pushedVerdict(ctx, req.Files, failures)
}

// pushStatus fails once the server would rather be asked. Some say so only after the first document opens.
func (s *Session) pushStatus(ctx context.Context) (Status, error) {
	status, err := s.status(ctx, true)
	if slices.Contains(status.Registered, methodPull) {
		return status, errPullRegistered
	}
	return status, err
}

// closeUnedited makes the server look again at the files whose own text has not changed.
func (s *Session) closeUnedited(ctx context.Context, req DiagnoseRequest, versioned bool) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	closed := false
	for _, d := range status.Open {
		edited := slices.ContainsFunc(req.Edits, func(e Edit) bool { return e.Path == d.Path })
		if edited || s.Overridden(d.Path) || !slices.Contains(req.Files, d.Path) {
			continue
		}
		if err := s.Close(ctx, d.Path); err != nil {
			return err
		}
		closed = true
	}
	// Servers clear a closed file's list. With no version, that could pass for a verdict.
	for after, heard := status.Cursor, closed && !versioned; heard; {
		var n Notification
		n, heard, err = s.next(ctx, after, quietVersioned, methodPush)
		after = n.Cursor
	}
	return err
}

// save is for the servers that diagnose only then.
func (s *Session) save(ctx context.Context, path string, withText bool) error {
	params := documentParams(path)
	if withText {
		content, err := s.ReadFile(path)
		if err != nil {
			return err
		}
		params["text"] = string(content)
	}
	return s.Notify(ctx, "textDocument/didSave", params)
}

// awaitVerdicts returns the documents for which the server can't be made to push.
func (s *Session) awaitVerdicts(ctx context.Context, documents []Document, earlier map[string]Publication) ([]Document, error) {
	habits := Memory[pushHabits](s)
	grace := firstGrace
	switch {
	case habits.pushesClean:
		grace = forever
	case habits.grace > 0:
		grace = habits.grace
	}
	silent, err := s.awaitPushes(ctx, documents, grace, func(d Document, p Publication, versioned bool) bool {
		if !p.isFor(d, versioned) {
			return false
		}
		_, pushedBefore := earlier[d.Path]
		habits.pushesClean = habits.pushesClean || len(p.Diagnostics) == 0 && !pushedBefore
		return true
	})
	if err != nil || len(silent) == 0 {
		return nil, err
	}
	return s.provoke(ctx, silent, habits)
}

// provoke sends the canary and takes it back. It returns the documents that got no push even so.
func (s *Session) provoke(ctx context.Context, silent []Document, habits *pushHabits) (unanswered []Document, err error) {
	lastLine := map[string]int{}
	var altered []Document
	for _, d := range silent {
		content, _ := s.ReadFile(d.Path)
		lastLine[d.Path] = bytes.Count(content, []byte("\n"))
		sent, err := s.open(ctx, &driverpb.Open{Path: d.Path, Suffix: canary})
		if err != nil {
			return nil, err
		}
		altered = append(altered, sent)
	}
	hasCanary := func(d Document, p Publication) bool {
		return slices.ContainsFunc(p.Diagnostics, func(found Diagnostic) bool { return found.Start.Line > lastLine[d.Path] })
	}
	patience := firstPatience
	if habits.ignored {
		patience = laterPatience
	}
	began := time.Now()
	unanswered, err = s.awaitPushes(ctx, altered, patience, func(d Document, p Publication, versioned bool) bool { return p.isFor(d, versioned) })
	if err != nil {
		return nil, err
	}
	habits.ignored = len(unanswered) == len(altered)
	habits.grace = min(2*time.Since(began), firstPatience)
	if habits.ignored {
		habits.grace = quietVersioned
	}

	var restored []Document
	for _, d := range altered {
		sent, err := s.Open(ctx, d.Path)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(unanswered, d) {
			restored = append(restored, sent)
		}
	}
	kept, err := s.awaitPushes(ctx, restored, firstPatience, func(d Document, p Publication, _ bool) bool {
		return p.isFor(d, false) && !hasCanary(d, p) // a push that empties a list may have no version, though others do
	})
	return append(unanswered, kept...), err
}

// AwaitPush returns the diagnostics pushed for a document's version. From a
// server that has never named a version, it takes any push after that text was sent.
func (s *Session) AwaitPush(ctx context.Context, d Document) (Publication, error) {
	for {
		status, err := s.status(ctx, true)
		if err != nil {
			return Publication{}, err
		}
		published, err := s.Published(ctx, d.Path)
		if err != nil {
			return Publication{}, err
		}
		if p := published[d.Path]; p.isFor(d, status.Versioned) {
			return p, nil
		}
		if _, err := s.Await(ctx, status.Cursor, methodPush); err != nil {
			return Publication{}, err
		}
	}
}

func (p Publication) isFor(d Document, versioned bool) bool {
	return p.Version >= d.Version || !versioned && p.Version == 0 && p.Cursor > d.Sent
}

// awaitPushes waits for an acceptable push for each document. It returns those
// that have none when the server has been idle and silent for a period.
func (s *Session) awaitPushes(ctx context.Context, waiting []Document, period time.Duration, accept func(d Document, p Publication, versioned bool) bool) ([]Document, error) {
	for len(waiting) > 0 {
		status, err := s.pushStatus(ctx)
		if err != nil {
			return nil, err
		}
		var paths []string
		for _, d := range waiting {
			paths = append(paths, d.Path)
		}
		published, err := s.Published(ctx, paths...)
		if err != nil {
			return nil, err
		}
		waiting = slices.DeleteFunc(slices.Clone(waiting), func(d Document) bool { return accept(d, published[d.Path], status.Versioned) })
		if len(waiting) == 0 {
			break
		}
		_, heard, err := s.next(ctx, status.Cursor, period, methodPush, methodProgress, methodRegister)
		if err != nil || !heard && len(status.Working) == 0 {
			return waiting, err
		}
	}
	return nil, nil
}

func (s *Session) awaitQuiet(ctx context.Context) error {
	for {
		status, err := s.awaitIdle(ctx)
		if err != nil {
			return err
		}
		period := quietUnversioned
		if status.Versioned {
			period = quietVersioned
		}
		if _, heard, err := s.next(ctx, status.Cursor, period, methodPush, methodProgress); !heard {
			return err
		}
	}
}

// pushedVerdict vouches only for the files that were asked about. Others that
// have problems come first among the dependents, since their lists may be stale.
func (s *Session) pushedVerdict(ctx context.Context, asked []string, failures map[string]string) (Verdict, error) {
	published, err := s.Published(ctx)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{RestUnknown: true, Batch: pushBatch}
	for _, path := range asked {
		file := FileVerdict{Path: path, State: Final, Diagnostics: published[path].Diagnostics}
		if reason, failed := failures[path]; failed {
			file = FileVerdict{Path: path, Reason: reason}
		}
		verdict.Files = append(verdict.Files, file)
		delete(published, path)
	}
	for _, path := range slices.Sorted(maps.Keys(published)) {
		verdict.Files = append(verdict.Files, FileVerdict{Path: path})
	}
	return verdict, nil
}
