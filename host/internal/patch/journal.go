package patch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// docs/tools.md describes the formats. Every later version must still open these.
// A plan has the lowest version that can hold it, since an older program must refuse the others.
const (
	firstVersion     = 1
	movesVersion     = 2
	creationsVersion = 3
)

const (
	idLength = 12

	keptUnapplied = 7 * 24 * time.Hour
	keptApplied   = 90 * 24 * time.Hour
)

// The states of a plan.
const (
	planned  = "planned"
	applied  = "applied"
	reverted = "reverted"
)

// A Plan is one entry of the journal.
type Plan struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Root    string    `json:"root"`
	Title   string    `json:"title"`
	State   string    `json:"state"`
	Time    time.Time `json:"time"` // of the last change of state
	Files   []File    `json:"files"`
	Folders []string  `json:"folders,omitempty"` // those that it makes or may empty, innermost first

	OldName *OldName `json:"oldName,omitempty"`
}

// An OldName is the word by which other files use what a plan renames or moves.
type OldName struct {
	Word     string         `json:"word"`
	Mentions map[string]int `json:"mentions"` // when the plan was made, in each file that it leaves alone
}

// An intent is stored while files are being replaced. If it is found with the
// plan still in state From, the writer died and its work must be undone.
type intent struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	From    string `json:"from"`
}

type journal struct{ root workspace.Root }

var idPattern = regexp.MustCompile(`^[a-z0-9]{1,64}$`)

func (j journal) dir() string {
	return filepath.Join(userdir.State(), "patches", userdir.Key(string(j.root)))
}

func (j journal) file(id string) string { return filepath.Join(j.dir(), id+".json") }
func (j journal) intentFile() string    { return filepath.Join(j.dir(), "intent") }

func (j journal) save(plan *Plan) error { return userdir.Save(j.file(plan.ID), plan) }

// Load returns a stored plan.
func Load(root workspace.Root, id string) (*Plan, error) {
	var plan Plan
	err := fs.ErrNotExist
	if idPattern.MatchString(id) {
		err = userdir.Load(journal{root}.file(id), &plan)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.NotFound, "this project has no patch %q; make the plan again", id)
	case plan.Version > creationsVersion:
		return nil, fault.New(fault.Refused, "patch %s was stored by a newer houston-lsp; use that one", id)
	case err != nil || plan.Version < 1 || plan.ID != id:
		return nil, fault.New(fault.Refused, "the journal entry of patch %s is damaged; nothing was written", id)
	}
	return &plan, nil
}

// plans loads the entries whose files have not changed for some time.
func (j journal) plans(age time.Duration) []*Plan {
	var plans []*Plan
	entries, _ := os.ReadDir(j.dir())
	for _, entry := range entries {
		id, isPlan := strings.CutSuffix(entry.Name(), ".json")
		if info, err := entry.Info(); isPlan && err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			if plan, err := Load(j.root, id); err == nil {
				plans = append(plans, plan)
			}
		}
	}
	return plans
}

func (j journal) lastApplied() (*Plan, error) {
	var last *Plan
	for _, plan := range j.plans(0) {
		if plan.State == applied && (last == nil || plan.Time.After(last.Time)) {
			last = plan
		}
	}
	// An entry that can't be read may be the last one.
	entries, _ := os.ReadDir(j.dir())
	for _, entry := range entries {
		id, isPlan := strings.CutSuffix(entry.Name(), ".json")
		info, err := entry.Info()
		if !isPlan || err != nil || last != nil && info.ModTime().Before(last.Time.Add(-time.Second)) {
			continue
		}
		if _, err := Load(j.root, id); err != nil {
			return nil, fault.New(fault.Refused, "the last patch is in doubt (%w); to revert an earlier one, give its id", err)
		}
	}
	if last == nil {
		return nil, fault.New(fault.NotFound, "this project has no applied patch to revert")
	}
	return last, nil
}

func (j journal) prune() {
	if workspace.Stamp(j.intentFile()) != "" {
		return
	}
	for _, plan := range j.plans(keptUnapplied) {
		if plan.State != applied || time.Since(plan.Time) > keptApplied {
			_ = os.Remove(j.file(plan.ID))
		}
	}
}
