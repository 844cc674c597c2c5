package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	plan, err := j.locked(ctx, func(journal) (*Plan, error) { return Load(root, pending.ID) })
	if err != nil {
		log.Error("rolling back an interrupted patch", "error", err)
		return ""
	} else if plan.State != pending.From {
		return "" // its writer did finish
	}
	log.Warn("rolled back an interrupted patch", "id", plan.ID)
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

// texts returns what a file holds in a state, and what it holds in the opposite one.
func (f File) texts(state string) (own, other string) {
	if state == applied {
		return f.After, f.Before
	}
	return f.Before, f.After
}

// move first writes every new text beside its file, so that a full disk changes
// nothing, and then renames them into place, so that each file is always whole.
func (j journal) move(plan *Plan, rules settings.Rules, to string) error {
	for _, file := range plan.Files {
		if err := cmp.Or(permit(j.root, rules, file.Path), j.unchanged(plan, file)); err != nil {
			return err
		}
	}
	project, err := os.OpenRoot(string(j.root))
	if err != nil {
		return fault.New(fault.WriteFailed, "the project can't be opened: %w", errors.Unwrap(err))
	}
	defer project.Close()
	if err := userdir.Save(j.intentFile(), intent{journalVersion, plan.ID, plan.State}); err != nil {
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

func (j journal) unchanged(plan *Plan, file File) error {
	want, _ := file.texts(plan.State)
	if have, err := j.root.ReadRaw(j.root.Abs(file.Path)); err == nil && have == want {
		return nil
	} else if plan.State == applied {
		return fault.New(fault.Stale, "%s has changed since the patch was applied; nothing was written", file.Path)
	}
	return fault.New(fault.Stale, "%s has changed since the plan was made; nothing was written, so plan the rename again", file.Path)
}

func (j journal) replace(project *os.Root, plan *Plan, to string) error {
	for i, file := range plan.Files {
		content, _ := file.texts(to)
		if err := stage(project, file.Path, plan.staged(i), content); err != nil {
			return writeFailed(file.Path, err)
		}
	}
	for i, file := range plan.Files {
		// Staging takes time, in which an editor may have saved.
		if err := j.unchanged(plan, file); err != nil {
			return err
		}
		if err := project.Rename(plan.staged(i), file.Path); err != nil {
			return writeFailed(file.Path, err)
		}
	}
	return nil
}

func (plan *Plan) staged(i int) string {
	return filepath.Join(filepath.Dir(plan.Files[i].Path), fmt.Sprintf(".houston-lsp-%s-%d.tmp", plan.ID, i))
}

func stage(project *os.Root, original, staged, content string) error {
	info, err := project.Lstat(original)
	if err != nil {
		return err
	}
	_ = project.Remove(staged)
	file, err := project.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	CopyOwner(file, info)
	return cmp.Or(err, file.Chmod(info.Mode()), file.Sync(), file.Close())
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
		return fault.New(fault.WriteFailed, "an interrupted patch can't be rolled back: %w", err)
	}
	project, err := os.OpenRoot(string(j.root))
	if err != nil {
		return fault.New(fault.WriteFailed, "an interrupted patch can't be rolled back: %w", errors.Unwrap(err))
	}
	defer project.Close()
	for i := range plan.Files {
		_ = project.Remove(plan.staged(i)) // first, in case they are what fills the disk
	}
	for i, file := range plan.Files {
		own, other := file.texts(plan.State)
		if have, err := j.root.ReadRaw(j.root.Abs(file.Path)); plan.State != pending.From || err != nil || have != other {
			continue
		}
		if err = stage(project, file.Path, plan.staged(i), own); err == nil {
			err = project.Rename(plan.staged(i), file.Path)
		}
		if err != nil {
			_ = project.Remove(plan.staged(i))
			return fault.New(fault.WriteFailed, "%s is whole, but still holds a half-applied patch: %w; the next run tries again", file.Path, errors.Unwrap(err))
		}
	}
	return os.Remove(j.intentFile())
}
