package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is about the files that are not a language's sources, and yet concern it.

var declaredEncoding = regexp.MustCompile(`^(.*\n)?#.*coding[:=]`)

// Misencoded reports whether a source is saved in an encoding that its compiler rejects.
func (p *Project) Misencoded(path string) bool {
	l := p.Config().Catalog().Source(path, false)
	if l == nil || !l.OnlyUTF8 {
		return false
	}
	raw, _ := p.ReadRaw(path)
	return !utf8.ValidString(raw) && !declaredEncoding.MatchString(raw)
}

// A Reader is a server whose build reads a file, or the reason why that is not known.
type Reader struct {
	Target  *Target
	Failure error
}

// Readers returns, for each file that has any, the servers of other languages whose builds read it.
func (p *Project) Readers(ctx context.Context, paths []string) map[string][]Reader {
	config, readers := p.Config(), map[string][]Reader{}
	for _, l := range config.Catalog().Languages {
		candidates := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			return !l.MayRead(p.Rel(path)) || p.Credential(path) || p.Skipped(path)
		})
		if len(candidates) == 0 || config.Forbids(l) != nil || !p.Has(l) {
			continue
		}
		sources, err := p.trace(ctx, l, candidates)
		for _, path := range candidates {
			if err != nil {
				readers[path] = append(readers[path], Reader{Failure: err})
			} else if len(sources[path]) > 0 {
				readers[path] = append(readers[path], p.serversOf(ctx, l, sources[path])...)
				_, _ = p.AddInputs(l.ID, []string{path}, time.Time{}) // it is in the project, so within the limit
			}
		}
	}
	return readers
}

func (p *Project) trace(ctx context.Context, l *drivers.Language, paths []string) (map[string][]string, error) {
	limit := p.Config().CheckTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the %s driver did not say within %s whether the build reads it; try again", l.ID, limit))
	defer cancel()
	driver, err := l.Driver.Hold(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Driver.Release()
	at := p.newSite(l, p.grantsAt(l, ""))
	defer at.close()
	return driver.Trace(ctx, at.session("", sdk.Server{}, nil), paths)
}

func (p *Project) serversOf(ctx context.Context, l *drivers.Language, sources []string) (readers []Reader) {
	for _, source := range sources {
		t, err := p.Find(ctx, l, source)
		if _, skipped := errors.AsType[*Skip](err); skipped {
			continue
		}
		if err != nil {
			return append(readers, Reader{Failure: err})
		}
		if !slices.ContainsFunc(readers, func(r Reader) bool { return r.Target.Same(t) }) {
			readers = append(readers, Reader{Target: t})
		}
	}
	return readers
}

// uncovered returns the files that may use some names of a language, and that nothing checks.
func (p *Project) uncovered(ctx context.Context, l *drivers.Language, view workspace.View, names []string) (files []sdk.FileVerdict) {
	if len(names) == 0 {
		return nil
	}
	files = p.scriptsUsing(l, view, names)
	if len(l.UsedIn) > 0 {
		users := p.Search(view, names, func(rel string) bool { return drivers.Match(l.UsedIn, rel) && !l.IsSource(rel) })
		reasons := map[string]string{} // by extension
		for _, path := range slices.Sorted(maps.Keys(users)) {
			if !p.usesAny(view, path, users[path]) {
				continue
			}
			kind := filepath.Ext(path)
			if _, known := reasons[kind]; !known {
				reasons[kind] = p.whyUnserved(ctx, path)
			}
			if reasons[kind] != "" {
				files = append(files, sdk.FileVerdict{Path: path, Uncovered: "a changed name is mentioned there, and " + reasons[kind]})
			}
		}
	}
	for _, path := range p.Misnamed() {
		if l.IsSource(path) && p.usesAny(nil, path, names) {
			files = append(files, sdk.FileVerdict{Path: strings.ToValidUTF8(path, "?"), Uncovered: "its name is not UTF-8, so no server can be given it; rename it"})
		}
	}
	for _, dir := range p.Unreadable() {
		files = append(files, sdk.FileVerdict{Path: dir, Uncovered: "the folder can't be read; correct its permissions"})
	}
	for _, path := range p.LeftOut(ctx, names, l.IsSource) {
		files = append(files, sdk.FileVerdict{Path: path, Uncovered: "the sparse checkout leaves it out; see `git sparse-checkout add`"})
	}
	return files
}

// scriptsUsing returns the files with no extension that are in a language by their first lines, and use some names.
func (p *Project) scriptsUsing(l *drivers.Language, view workspace.View, names []string) (files []sdk.FileVerdict) {
	signature, err := regexp.Compile(l.Signature)
	if l.Signature == "" || err != nil {
		return nil
	}
	users := p.Search(view, names, func(rel string) bool { return filepath.Ext(rel) == "" })
	for _, path := range slices.Sorted(maps.Keys(users)) {
		content, _ := p.Read(path)
		firstLine, _, _ := strings.Cut(content, "\n")
		if strings.HasPrefix(firstLine, "#!") && signature.MatchString(firstLine) && p.usesAny(view, path, users[path]) {
			files = append(files, sdk.FileVerdict{Path: path, Uncovered: "a changed name is mentioned there, and no server checks a script with no extension"})
		}
	}
	return files
}

// behindLinks returns, as dependents, the sources that mention some names, if an edited file is also compiled under another path.
func (p *Project) behindLinks(l *drivers.Language, view workspace.View, edits []sdk.Edit, names []string) (files []sdk.FileVerdict) {
	if !slices.ContainsFunc(edits, func(edit sdk.Edit) bool { return len(p.LinksTo(edit.Path)) > 0 }) {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(p.Search(view, names, l.IsSource))) {
		files = append(files, sdk.FileVerdict{Path: path, Why: "it mentions a changed name, which a link may bring to it"})
	}
	return files
}

// usesAny reports whether a file has any of some words outside its prose.
func (p *Project) usesAny(view workspace.View, path string, words []string) bool {
	content, _ := p.Read(path)
	if view[path] != nil {
		content = *view[path]
	}
	return slices.ContainsFunc(words, func(word string) bool { return mention.Uses(p.Rel(path), content, word) })
}

// whyUnserved returns "" if a file has a server.
func (p *Project) whyUnserved(ctx context.Context, path string) string {
	l := p.Config().Catalog().Source(path, false)
	if l == nil {
		return fmt.Sprintf("no server checks %s files", cmp.Or(filepath.Ext(path), filepath.Base(path)))
	}
	if _, err := p.Find(ctx, l, path); err != nil {
		return err.Error()
	}
	return ""
}
