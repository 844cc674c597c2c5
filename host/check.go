package host

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const maxChanges = 5000

// A CheckRequest names the files of an edit that has been written.
type CheckRequest struct {
	Scope
	Changes []Change `json:"changes"`

	// Since, if set, is a git revision that supplies the old texts that are left
	// out. With no Changes, every changed and untracked file is then checked.
	Since string `json:"since,omitempty"`
}

// A Change is one file of an edit. If it is no longer on disk, it was deleted.
//
// With neither Before nor Created, the old text is that of the session's last
// read or check of the file, or else git's HEAD. Failing both, the report lists
// all problems and says that it could not compare.
type Change struct {
	Path    string
	Before  *string // the old text
	Created bool    // the file is new; in JSON, "before" is null
}

// MarshalJSON writes the protocol's form.
func (c Change) MarshalJSON() ([]byte, error) {
	wire := map[string]any{"path": c.Path}
	if c.Created {
		wire["before"] = nil
	} else if c.Before != nil {
		wire["before"] = *c.Before
	}
	return json.Marshal(wire)
}

// UnmarshalJSON reads the protocol's form.
func (c *Change) UnmarshalJSON(data []byte) error {
	var wire struct {
		Path   string          `json:"path"`
		Before json.RawMessage `json:"before"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	if *c = (Change{Path: wire.Path, Created: string(wire.Before) == "null"}); wire.Before == nil {
		return nil
	}
	if json.Unmarshal(wire.Before, &c.Before) != nil {
		return fault.New(fault.InvalidParams, "before must be a string, or null for a new file")
	}
	return nil
}

// Check reports the problems that an edit introduced, in whichever file they
// show. A server that fails is not an error, but an [Unchecked] report. An edit
// whose check fails or is cancelled is left for [Host.Outstanding].
func (h *Host) Check(caller context.Context, req CheckRequest) (Report, error) {
	return in(context.WithoutCancel(caller), h, req.Scope, func(ctx context.Context, c call) (Report, error) {
		edits, texts, unusable, err := c.edits(ctx, req)
		if err != nil {
			return Report{}, err
		}
		// Only now may the caller cancel, since the old texts must not be lost.
		checking, cancel := context.WithCancel(caller)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()

		wording := check.Wording{Adjective: "new ", Occasion: " after this edit", Unsaid: c.session.Unsaid}
		if req.Since != "" {
			wording.Occasion, wording.Unsaid = " since "+text.OneLine(req.Since, 60), nil
		}
		outcome := &check.Outcome{Skips: []string{`checks are turned off by the setting diagnosticsOnSave: "off"`}}
		if c.Config().Diagnostics != settings.Off {
			if outcome, err = check.Edits(checking, c.Project, edits, req.Since == ""); err != nil {
				if req.Since == "" {
					c.session.Owe(edits)
				}
				return Report{}, err
			}
			if off := c.Config().Off(); len(edits) == 0 { // nothing differs from the commit
				outcome.Verdicts, outcome.Skips = off == "", []string{off}
			}
			outcome.Unchecked = append(outcome.Unchecked, unusable...)
		}
		if req.Since == "" {
			c.session.Record(edits, outcome)
			for path, content := range texts {
				c.session.Saw(path, content)
			}
		}
		return c.report(outcome, convert(edits, func(e check.Edit) string { return e.Path }), wording), nil
	})
}

// edits validates the changes and finds their old texts. It also returns the new
// ones and, if the request named no files, those that can't be read.
func (c call) edits(ctx context.Context, req CheckRequest) (edits []check.Edit, texts workspace.View, unusable []check.Failure, err error) {
	commit, all := "HEAD", len(req.Changes) == 0
	if req.Since != "" {
		// Named files can be checked without HEAD, and the report says that it could not compare.
		if commit, err = c.Commit(ctx, req.Since); err != nil && (all || req.Since != "HEAD") {
			return nil, nil, nil, fault.New(fault.Git, "%w; name the files to check", err)
		}
	}
	if all && req.Since == "" {
		return nil, nil, nil, fault.New(fault.InvalidParams, "changes must list at least one file")
	} else if all {
		if req.Changes, err = c.differing(ctx, commit); err != nil {
			return nil, nil, nil, err
		}
	}
	if len(req.Changes) > maxChanges {
		return nil, nil, nil, fault.New(fault.TooLarge, "%d changes are over the limit of %d for one check; send them in parts", len(req.Changes), maxChanges)
	}

	var fromGit []string
	texts = workspace.View{}
	for _, change := range req.Changes {
		path, content, err := c.source(change.Path)
		switch _, repeated := texts[path]; {
		case err != nil && !all:
			return nil, nil, nil, err
		case err != nil:
			unusable = append(unusable, check.Failure{Paths: []string{change.Path}, Cause: err.Error()})
			continue
		case repeated:
			continue
		}
		edit, err := c.edit(path, change, req.Since == "")
		if err != nil {
			return nil, nil, nil, err
		}
		if edit.Unknown {
			fromGit = append(fromGit, path)
		}
		texts[path], edits = content, append(edits, edit)
	}
	committed := c.At(ctx, cmp.Or(commit, "HEAD"), fromGit)
	for i, edit := range edits {
		before, known := committed[edit.Path]
		if !edit.Unknown {
			continue
		} else if before == nil && texts[edit.Path] == nil && !all {
			return nil, nil, nil, fault.New(fault.NotFound, "%s does not exist, and has no old text to compare with", c.Rel(edit.Path))
		}
		edits[i].Before, edits[i].Unknown = before, !known
	}
	return slices.DeleteFunc(edits, func(e check.Edit) bool {
		now := texts[e.Path]
		return all && !e.Unknown && (now == e.Before || now != nil && e.Before != nil && *now == *e.Before)
	}), texts, unusable, nil
}

func (c call) edit(path string, change Change, fromSession bool) (check.Edit, error) {
	edit := check.Edit{Path: path}
	switch {
	case change.Created || !c.Config().Catalog().Covers(c.Rel(path)) || c.Credential(path):
	case change.Before != nil && len(*change.Before) > workspace.MaxFileSize:
		return edit, fault.New(fault.TooLarge, "the old text of %s is over the limit of %d MiB for a file", c.Rel(path), workspace.MaxFileSize>>20)
	case change.Before != nil:
		edit.Before = new(text.Decode(*change.Before))
	default:
		before, seen := c.session.LastSeen(path)
		edit.Before, edit.Unknown = before, !seen || !fromSession
	}
	return edit, nil
}

func (c call) differing(ctx context.Context, commit string) ([]Change, error) {
	if err := c.Refresh(); err != nil {
		return nil, err
	}
	paths, err := c.Differing(ctx, commit)
	var changes []Change
	for _, path := range paths {
		if resolved, _ := c.Resolve(path); resolved == path && c.Config().Catalog().Covers(c.Rel(path)) && !c.Skipped(path) {
			changes = append(changes, Change{Path: path})
		}
	}
	return changes, err
}

// source resolves a file that a caller named. The text is nil if there is no such
// file, and empty if it is of no use to us.
func (c call) source(name string) (path string, content *string, err error) {
	if path, err = c.Resolve(name); err != nil {
		return "", nil, err
	}
	if content = new(""); !c.Config().Catalog().Covers(c.Rel(path)) || c.Credential(path) {
		err = c.Regular(path)
	} else {
		*content, err = c.Read(path)
	}
	switch {
	case workspace.Absent(err):
		return path, nil, nil
	case err == nil && text.Binary(*content):
		return "", nil, fault.New(fault.BinaryFile, "%s is a binary file, so it can't be checked", c.Rel(path))
	}
	return path, content, err
}

// A DiagnosticsRequest names files to diagnose.
type DiagnosticsRequest struct {
	Scope
	Paths []string `json:"paths"`
}

// Diagnostics reports all the problems that some files have now.
func (h *Host) Diagnostics(ctx context.Context, req DiagnosticsRequest) (Report, error) {
	return in(ctx, h, req.Scope, func(ctx context.Context, c call) (Report, error) {
		if len(req.Paths) == 0 {
			return Report{}, fault.New(fault.InvalidParams, "paths must list at least one file")
		} else if len(req.Paths) > maxChanges {
			return Report{}, fault.New(fault.TooLarge, "%d files are over the limit of %d for one request; send them in parts", len(req.Paths), maxChanges)
		}
		var paths []string
		for _, name := range req.Paths {
			path, content, err := c.source(name)
			if err != nil {
				return Report{}, err
			} else if content == nil {
				return Report{}, fault.New(fault.NotFound, "%s does not exist", c.Rel(path))
			}
			paths = append(paths, path)
		}
		slices.Sort(paths)
		outcome, err := check.All(ctx, c.Project, slices.Compact(paths))
		if err != nil {
			return Report{}, err
		}
		return c.report(outcome, nil, check.Wording{}), nil
	})
}

// Outstanding reports what the session's edits introduced and is still there.
// It first checks again any edit that went unchecked.
func (h *Host) Outstanding(ctx context.Context, scope Scope) (Report, error) {
	return in(ctx, h, scope, func(ctx context.Context, c call) (Report, error) {
		owed := c.session.TakeUnchecked()
		late, err := check.Edits(ctx, c.Project, owed, false)
		if err != nil {
			c.session.Owe(owed)
			return Report{}, err
		}
		c.session.Record(owed, late)

		paths, introduced := c.session.Introduced()
		paths = slices.DeleteFunc(paths, func(path string) bool { return c.Regular(path) != nil })
		outcome, err := check.All(ctx, c.Project, paths)
		if err != nil {
			return Report{}, err
		}
		outcome.Found, late.Found = check.Intersect(outcome.Found, introduced...), nil
		outcome.Add(late)
		outcome.Verdicts = outcome.Verdicts || len(paths) == 0
		return c.report(outcome, nil, check.Wording{Occasion: " left by this session's edits", Unsaid: c.session.Unsaid}), nil
	})
}

// A ReadRequest names a file that the agent has read.
type ReadRequest struct {
	Scope
	Path string `json:"path"`
}

// Read notes a file's text as the default old text of the session's next edit
// to it. If the file's server is running, it opens the file there in the
// background. It never starts a server.
func (h *Host) Read(ctx context.Context, req ReadRequest) error {
	_, err := in(ctx, h, req.Scope, func(_ context.Context, c call) (none struct{}, err error) {
		path, content, err := c.source(req.Path)
		if err != nil || c.Credential(path) {
			return none, err
		}
		c.session.Saw(path, content)
		if language := c.Config().Catalog().Source(path, false); language != nil && content != nil {
			h.calls.Go(func() { c.Warm(h.life, language, path) })
		}
		return none, nil
	})
	return err
}
