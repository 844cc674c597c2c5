package typescript

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file tells a server what the host can't: imaginary files, and changes behind links.

// show makes the server read the amended configurations and the stand-ins, in place of what is on disk.
func (v *server) show(ctx context.Context) error {
	texts := maps.Clone(v.amended)
	maps.Copy(texts, v.ghosts)
	for _, in := range v.standIns {
		texts[in.config] = in.text
	}
	if maps.Equal(texts, v.shown) {
		return nil
	}
	var errs []error
	if v.Server.Name == native {
		for _, config := range sorted(v.shown) {
			if _, kept := texts[config]; !kept {
				errs = append(errs, v.forget(ctx, config))
			}
		}
		for _, config := range sorted(texts) {
			errs = append(errs, v.imagine(ctx, config, "json", texts[config]))
		}
	} else {
		errs = append(errs, v.configurePlugin(ctx, texts))
	}
	err := errors.Join(errs...)
	if err == nil {
		v.shown = texts
	}
	return err
}

// absent is the text of a file that is on disk, and not in the view.
const absent = "\x00absent"

// updateGhosts notes the sources that are only on disk or only in the view, and reports whether those are others than before.
func (v *server) updateGhosts(ctx context.Context) (changed bool, err error) {
	ghosts := map[string]string{}
	for path, isUnsaved := range v.unsaved {
		if !isUnsaved || !isSource(path) || v.Server.Name == native {
			continue
		}
		switch text, unreadable := v.ReadFile(path); {
		case unreadable == nil && !isFile(path):
			ghosts[path] = string(text) + "\n"
		case unreadable != nil && isFile(path):
			ghosts[path] = absent
			if v.open[path] {
				delete(v.open, path)
				err = errors.Join(err, v.Close(ctx, path))
			}
		}
	}
	changed = !slices.Equal(sorted(ghosts), sorted(v.ghosts))
	v.ghosts = ghosts
	return changed, err
}

func (v *server) dropOldStandIns(ctx context.Context) error {
	var errs []error
	for name, in := range v.standIns {
		current := func(p *program) bool { return p.name() == name && v.standInText(p) == in.text }
		if !slices.ContainsFunc(v.plan.programs, current) {
			delete(v.standIns, name)
			errs = append(errs, v.forget(ctx, in.anchor))
		}
	}
	return errors.Join(errs...)
}

// imagine keeps a document open with a text of the driver's own.
func (v *server) imagine(ctx context.Context, path, language, text string) error {
	was, open := v.imaginary[path]
	if open && was == text {
		return nil
	}
	if err := v.forget(ctx, path); err != nil {
		return err
	}
	v.imaginary[path] = text
	v.version++
	return v.Notify(ctx, "textDocument/didOpen", object{
		"textDocument": object{"uri": sdk.URI(path), "languageId": language, "version": v.version, "text": text},
	})
}

func (v *server) forget(ctx context.Context, path string) error {
	if _, open := v.imaginary[path]; !open {
		return nil
	}
	delete(v.imaginary, path)
	return v.Notify(ctx, "textDocument/didClose", document(path))
}

// catchUp makes the server see the session's changes now, rather than when its own watcher does.
func (v *server) catchUp(ctx context.Context, reload bool) error {
	changes, err := v.followLinks(ctx)
	if err != nil || v.Server.Name == native {
		return err
	}
	return v.tsserverCatchUp(ctx, slices.Concat(v.Changes, changes), reload)
}

// followLinks repeats each change under the other paths of its file, and returns those.
func (v *server) followLinks(ctx context.Context) (changes []sdk.Change, err error) {
	var events []object
	for _, change := range v.Changes {
		for _, alias := range v.index.aliasesOf(change.Path) {
			changes = append(changes, sdk.Change{Path: alias, Kind: change.Kind})
			events = append(events, object{"uri": sdk.URI(alias), "type": change.Kind})
			if text, unreadable := v.ReadFile(change.Path); unreadable == nil && isSource(alias) {
				err = errors.Join(err, v.imagine(ctx, alias, languageOf(alias), string(text)))
			} else {
				err = errors.Join(err, v.forget(ctx, alias))
			}
		}
	}
	if len(events) > 0 {
		err = errors.Join(err, v.Notify(ctx, "workspace/didChangeWatchedFiles", object{"changes": events}))
	}
	return changes, err
}
