package check

import (
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A revision is one state of the project: a text for each file. It is written as
// the disk at some moment, plus a view that gives other texts to a few files.

// A diskID names the disk at one moment. It grows with each change that a server must hear of.
type diskID int

// A disk follows the project's files, and keeps the verdicts on its last two revisions.
// One edit's verdict is the next one's baseline, and a stop need not ask again.
type disk struct {
	index *workspace.Index
	feed  *workspace.Feed

	id        diskID
	touchedAt map[string]diskID // when each file was last written

	run               uint64                      // of the server that gave the verdicts
	present, previous *Verdict                    // all that is known of each; nil if nothing is
	sincePrevious     map[string]workspace.Change // the files that differ between the two
}

// refresh takes in what has changed.
func (d *disk) refresh() error {
	if err := d.index.Refresh(); err != nil {
		return err
	}
	changes := d.feed.Take()
	if len(changes) == 0 {
		return nil
	}
	d.id++
	for _, change := range changes {
		d.touchedAt[change.Path] = d.id
		if change.IsRewrite() {
			continue
		}
		if d.present != nil {
			d.previous, d.present = d.present, nil
			clear(d.sincePrevious)
		}
		if _, known := d.sincePrevious[change.Path]; !known {
			d.sincePrevious[change.Path] = change
		}
	}
	return nil
}

// stood reports whether none of some files has been written since a moment, but for those that a view pins.
func (d *disk) stood(since diskID, paths []string, view workspace.View) bool {
	for _, path := range paths {
		if _, pinned := view[path]; !pinned && d.touchedAt[path] > since {
			return false
		}
	}
	return true
}

func (d *disk) forget() { d.present, d.previous = nil, nil }

// remember adds a verdict on the present revision. Where two name a file, the one that shows more stays.
func (d *disk) remember(run uint64, v *Verdict) {
	if run != d.run {
		d.forget()
		d.run = run
	}
	if d.present == nil {
		d.present = &Verdict{Source: v.Source, Files: map[string]FileVerdict{}}
	}
	d.present.rest = max(d.present.rest, v.rest)
	for path, file := range v.Files {
		known, isKnown := d.present.Files[path]
		if !isKnown || showsAsMuch(file, known) {
			d.present.Files[path] = file
		} else if file.State != sdk.Unreached && !file.Shallow {
			known.Shallow = false
			d.present.Files[path] = known
		}
	}
}

func showsAsMuch(file, other FileVerdict) bool {
	if len(file.Diagnostics) != len(other.Diagnostics) {
		return len(file.Diagnostics) > len(other.Diagnostics)
	}
	return file.State >= other.State
}

// recall returns what is known of the revision that a view makes of the disk, or nil. The caller must not keep it.
func (d *disk) recall(run uint64, view workspace.View) *Verdict {
	switch {
	case run != d.run:
		return nil
	case len(view) == 0:
		return d.present
	case len(view) != len(d.sincePrevious):
		return nil
	}
	for path, content := range view {
		change, changed := d.sincePrevious[path]
		if !changed || !wasText(change, content) {
			return nil
		}
	}
	return d.previous
}

func wasText(change workspace.Change, content *string) bool {
	if content == nil {
		return !change.Existed
	}
	return change.Was != nil && *change.Was == text.Sum(*content)
}
