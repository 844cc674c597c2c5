package patch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const lockTimeout = 10 * time.Second

// Apply writes all of a plan's files, or none.
func Apply(ctx context.Context, root workspace.Root, rules settings.Rules, id string) (*Plan, error) {
	return journal{root}.locked(ctx, func(j journal) (*Plan, error) {
		plan, err := Load(root, id)
		if err != nil {
			return nil, err
		}
		if plan.State == applied {
			return nil, fault.New(fault.Stale, "patch %s is already applied", id)
		}
		return plan, j.move(plan, rules, applied)
	})
}

// Revert undoes the whole of an applied plan, or of the last one if id is "".
func Revert(ctx context.Context, root workspace.Root, rules settings.Rules, id string) (*Plan, error) {
	return journal{root}.locked(ctx, func(j journal) (plan *Plan, err error) {
		if id == "" {
			plan, err = j.lastApplied()
		} else {
			plan, err = Load(root, id)
		}
		if err != nil {
			return nil, err
		}
		if plan.State != applied {
			return nil, fault.New(fault.Stale, "patch %s is not applied, so there is nothing to revert", id)
		}
		return plan, j.move(plan, rules, reverted)
	})
}

// Recover undoes what a writer that died left half done, and returns the id of
// that plan, or "". With nothing to do, it costs one failed open.
func Recover(ctx context.Context, root workspace.Root, log hclog.Logger) (id string) {
	j := journal{root}
	var pending intent
	if errors.Is(userdir.Load(j.intentFile(), &pending), fs.ErrNotExist) {
		return ""
	}
	var edited []string
	plan, err := j.locked(ctx, func(journal) (*Plan, error) {
		plan, err := Load(root, pending.ID)
		if err == nil {
			edited = j.differing(plan.writes(plan.State))
		}
		return plan, err
	})
	if err != nil {
		log.Error("rolling back an interrupted patch", "error", err)
		return ""
	} else if plan.State != pending.From {
		return "" // its writer did finish
	}
	log.Warn("rolled back an interrupted patch", "id", plan.ID)
	if len(edited) > 0 {
		log.Warn("these files were edited meanwhile and left as they are, so they may hold a part of it", "files", strings.Join(edited, ", "))
	}
	return plan.ID
}

func (j journal) locked(ctx context.Context, do func(journal) (*Plan, error)) (*Plan, error) {
	if err := os.MkdirAll(j.dir(), 0o700); err != nil {
		return nil, fault.New(fault.WriteFailed, "the journal can't be written: %w", errors.Unwrap(err))
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(j.dir(), "lock"))
	defer lock.Close()
	if ok, err := lock.TryLockContext(ctx, 10*time.Millisecond); !ok {
		return nil, fault.New(fault.WriteFailed, "another houston-lsp is writing to this project (%w); nothing was written, so try again", err)
	}
	if err := j.rollBack(); err != nil {
		return nil, err
	}
	return do(j)
}

// move first writes every new text beside its file, so that a full disk changes
// nothing, and then renames them into place, so that each file is always whole.
func (j journal) move(plan *Plan, rules settings.Rules, to string) error {
	for _, w := range plan.writes(to) {
		if err := cmp.Or(permit(j.root, rules, w.path), j.unchanged(plan, w)); err != nil {
			return err
		}
	}
	project, err := os.OpenRoot(string(j.root))
	if err != nil {
		return fault.New(fault.WriteFailed, "the project can't be opened: %w", errors.Unwrap(err))
	}
	defer project.Close()
	if err := userdir.Save(j.intentFile(), intent{firstVersion, plan.ID, plan.State}); err != nil {
		return writeFailed("the journal", err)
	}
	err = j.replace(project, plan, to)
	if err == nil {
		moved := *plan
		moved.State, moved.Time = to, time.Now()
		err = writeFailed("the journal", j.save(&moved))
	}
	// The stored state says whether this has anything to undo.
	return errors.Join(err, j.rollBack())
}

func (j journal) unchanged(plan *Plan, w write) error {
	switch {
	case j.holds(w.path, w.from):
		return nil
	case plan.State == applied:
		return fault.New(fault.Stale, "%s has changed since the patch was applied; nothing was written", w.path)
	}
	return fault.New(fault.Stale, "%s has changed since the plan was made; nothing was written, so make the plan again", w.path)
}

func (j journal) replace(project *os.Root, plan *Plan, to string) error {
	writes := plan.writes(to)
	for _, w := range writes {
		if err := w.stage(project); err != nil {
			return writeFailed(w.path, err)
		}
	}
	for _, w := range writes {
		// Staging takes time, in which an editor may have saved.
		if err := j.unchanged(plan, w); err != nil {
			return err
		}
		if err := w.commit(project); err != nil {
			return writeFailed(w.path, err)
		}
	}
	return nil
}

func writeFailed(name string, err error) error {
	if err == nil {
		return nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // drop the paths
	}
	return fault.New(fault.WriteFailed, "%s can't be written: %w; no file was changed", name, err)
}

// rollBack settles a stored intent. It leaves alone any file that someone else has changed since.
func (j journal) rollBack() error {
	var pending intent
	if err := userdir.Load(j.intentFile(), &pending); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	plan, err := Load(j.root, pending.ID)
	if err != nil {
		return fault.New(fault.WriteFailed, "an interrupted patch can't be rolled back: %w; see with `git status` that no file is half patched, and then delete %s",
			err, userdir.NameFolders(j.intentFile()))
	}
	project, err := os.OpenRoot(string(j.root))
	if err != nil {
		return fault.New(fault.WriteFailed, "an interrupted patch can't be rolled back: %w", errors.Unwrap(err))
	}
	defer project.Close()
	writes := plan.writes(plan.State)
	for _, w := range writes {
		_ = project.Remove(w.staged) // first, in case they are what fills the disk
	}
	for _, w := range writes {
		if plan.State != pending.From || !j.holds(w.path, w.from) {
			continue
		}
		err = w.stage(project)
		if err == nil {
			err = w.commit(project)
		}
		if err != nil {
			_ = project.Remove(w.staged)
			return fault.New(fault.WriteFailed, "%s is whole, but still holds a half-applied patch: %w; the next run tries again", w.path, errors.Unwrap(err))
		}
	}
	for _, dir := range plan.Folders {
		_ = project.Remove(dir) // only if it is empty
	}
	return os.Remove(j.intentFile())
}
