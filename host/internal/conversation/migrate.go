package conversation

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file opens what earlier releases stored: a ledger for each project, and a folder for the hooks.

// loadOld reports whether there was such a file, and could be read.
func (c *conversation) loadOld(file string, into any) bool {
	err := userdir.Load(file, into)
	if !workspace.Absent(err) {
		c.record.Damaged = c.record.Damaged || err != nil
		c.outdated = append(c.outdated, file)
	}
	return err == nil
}

type oldProblems map[string][]match.Known

func (c *conversation) adoptLedger(root workspace.Root, b book) {
	var old struct {
		Introduced, Late, Outside, Cured oldProblems
		Said, Caveats, Misses            []string
		Unchecked                        map[string]struct {
			check.Edit
			Outside bool
		}
		Parked map[string]masks
	}
	if !c.loadOld(filepath.Join(filepath.Dir(c.dir), userdir.Key(string(root), c.name)+".json"), &old) {
		return
	}
	old.Introduced.each(func(source check.Source, files match.Files) { b.shelf(source, told).add(files) })
	old.Cured.each(func(source check.Source, files match.Files) { b.shelf(source, fixed).add(files) })
	old.Outside.each(func(source check.Source, files match.Files) { b.shelf(source, untoldOutside).add(files) })
	old.Late.each(func(source check.Source, files match.Files) { // these included the outside ones
		b.shelf(source, untold).add(match.Subtract(files, b.shelf(source, untoldOutside).among(files)))
	})
	for _, notice := range old.Said {
		b.isNew(notice)
	}
	b.Remarks = slices.Concat(old.Caveats, old.Misses)
	for path, edit := range old.Unchecked {
		pending := b.add(change{Edits: b.store([]check.Edit{edit.Edit}), Outside: edit.Outside, Waits: nextReport})
		if masks, parked := old.Parked[path]; len(masks) > 0 {
			pending.Waits, pending.MaskedBy = unmasking, masks
		} else if parked {
			pending.Waits = endOfTurn
		}
	}
}

// each parts the problems by source. A linter's had a mark before their own.
func (p oldProblems) each(visit func(check.Source, match.Files)) {
	const mark = "lint:"
	for path, list := range p {
		for _, known := range list {
			files := match.Files{path: known}
			visit(check.Servers, files.Filter(func(_ string, d sdk.Diagnostic) bool { return !strings.HasPrefix(d.Source, mark) }))
			visit(check.Linters, files.Filter(func(_ string, d sdk.Diagnostic) bool { return strings.HasPrefix(d.Source, mark) }))
		}
	}
}

func (c *conversation) oldHookDir() string {
	return filepath.Join(c.dir, "..", "..", "hooks", userdir.Key(strings.TrimPrefix(c.name, hookPrefix)))
}

// hasNotBegun reports whether no hook has stored anything for the conversation.
func (c *conversation) hasNotBegun() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isStored := c.dir != "" && workspace.Stamp(c.dir)+workspace.Stamp(c.oldHookDir()) != ""
	return !isStored && len(c.record.Projects) == 0
}

// adoptHookState needs the lock.
func (c *conversation) adoptHookState() {
	dir := c.oldHookDir()
	if c.dir == "" || len(c.record.Projects) > 0 || workspace.Stamp(dir) == "" {
		return
	}
	var roots []workspace.Root
	c.loadOld(filepath.Join(dir, "roots"), &roots)
	for _, root := range roots {
		c.book(root)
	}
	c.record.Calls = map[string]call{}
	c.adoptTrees(dir)
	snapshots, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	for _, file := range snapshots {
		c.adoptSnapshots(file)
	}
	c.outdated = append(c.outdated, dir)
}

// adoptTrees reads the second format.
func (c *conversation) adoptTrees(dir string) {
	var old struct {
		Trees map[workspace.Root]struct {
			tree
			Commit    string
			Importers []string
			Unchecked map[string]struct {
				Was      version
				Subagent string
			}
		}
		Calls        map[string]call
		Untold, Held []string
	}
	if !c.loadOld(filepath.Join(dir, "conversation"), &old) {
		return
	}
	adopt := func(v version) version {
		if content, err := os.ReadFile(filepath.Join(dir, "texts", filepath.Base(string(v.Text)))); v.Text != "" && err == nil {
			return version{v.Stamp, c.texts.put(string(content))}
		}
		return version{Stamp: v.Stamp}
	}
	for root, t := range old.Trees {
		b := c.book(root)
		b.Tree = &tree{Base: workspace.Base{Commit: t.Commit}, Files: map[string]version{}, Partial: t.Partial, Looked: t.Looked, Written: t.Written}
		for path, v := range t.Files {
			b.Tree.Files[path] = adopt(v)
		}
		for path, edit := range t.Unchecked {
			b.add(change{Waits: endOfCall, Subagent: edit.Subagent}).include(path, adopt(edit.Was).asOld())
		}
		for _, name := range t.Importers {
			if content, err := root.Read(root.Abs(name)); err == nil {
				b.add(change{Waits: endOfCall}).include(root.Abs(name), oldFile{Text: c.texts.put(content), NewPackages: true})
			}
		}
		b.Remarks, old.Untold = append(b.Remarks, old.Untold...), nil
	}
	maps.Copy(c.record.Calls, old.Calls)
	c.record.Held = old.Held
}

// adoptSnapshots reads the first format, in which each call had a file of old texts.
func (c *conversation) adoptSnapshots(file string) {
	var snapshots []struct {
		Root  workspace.Root
		Files map[string]struct {
			Stamp string
			Text  *string
		}
		Whole  bool
		Commit string
	}
	c.loadOld(file, &snapshots)
	open := call{Began: time.Now()}
	for _, s := range snapshots {
		b := c.book(s.Root)
		if b.Tree == nil {
			b.Tree = &tree{Files: map[string]version{}}
		}
		if s.Whole {
			b.Tree.Base.Commit, b.Tree.Looked, open.Anywhere = s.Commit, time.Now(), true
		}
		for path, f := range s.Files {
			v := version{Stamp: f.Stamp}
			if f.Text != nil {
				v.Text = c.texts.put(*f.Text)
			}
			b.Tree.Files[path] = v
			if !s.Whole {
				open.Paths = append(open.Paths, path)
			}
		}
	}
	c.record.Calls[strings.TrimSuffix(filepath.Base(file), ".json")] = open
}
