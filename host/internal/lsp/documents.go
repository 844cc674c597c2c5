package lsp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Each open document costs the server time at every change.
const (
	KeptDocuments = 32   // between operations
	MaxDocuments  = 5000 // within one
)

// A Mode says what Open does with a document that is open already.
type Mode int

// The modes, as in [sdk.Session.Open], [sdk.Session.Reopen] and [sdk.Session.Resend].
const (
	Keep Mode = iota
	Reopen
	Resend
)

// An Opening says how to open a document.
type Opening struct {
	Mode   Mode
	Extra  json.RawMessage // with Resend, more members for the params
	Suffix string          // sent after the file's text
}

type document struct {
	sdk.Document
	hash text.Hash
	used int

	end     sdk.Position
	certain bool // every server agrees where the end is
}

type documents struct {
	docMu    sync.Mutex
	open     map[string]*document
	overlays map[string]string // the open documents whose text is not the disk's
	altered  []string          // those that were given a suffix in this operation
	version  int
	uses     int
}

// Present tells the server what changed on disk, and makes it see the disk
// plus overlays. Since every operation begins here, the overlays of an earlier
// one need no undoing, and a cancelled one can leave nothing behind.
func (c *Conn) Present(overlays map[string]string, changes []sdk.Change) error {
	c.docMu.Lock()
	defer c.docMu.Unlock()
	stale := slices.Concat(slices.Collect(maps.Keys(c.overlays)), slices.Collect(maps.Keys(overlays)), c.altered)
	c.overlays, c.altered = overlays, nil

	var errs []error
	for _, change := range changes {
		stale = append(stale, change.Path)
	}
	slices.Sort(stale)
	for _, path := range slices.Compact(stale) {
		if _, overlaid := overlays[path]; !overlaid && c.open[path] == nil {
			continue
		}
		if content, err := c.textOf(path); err != nil {
			errs = append(errs, c.close(path))
		} else {
			errs = append(errs, c.send(path, content, false, nil))
		}
	}
	return cmp.Or(append(errs, c.Announce(changes))...)
}

// Announce tells the server of changes on disk.
func (c *Conn) Announce(changes []sdk.Change) error {
	if len(changes) == 0 {
		return nil
	}
	var events []protocol.FileEvent
	for _, change := range changes {
		events = append(events, protocol.FileEvent{URI: uri.File(change.Path), Type: protocol.FileChangeType(change.Kind)})
	}
	return c.Notify(protocol.MethodWorkspaceDidChangeWatchedFiles, &protocol.DidChangeWatchedFilesParams{Changes: events})
}

// Trim closes all but the documents that were used last.
func (c *Conn) Trim() {
	open := c.Documents()
	for _, d := range open[min(KeptDocuments, len(open)):] {
		_ = c.CloseDocument(d.Path)
	}
}

func (c *Conn) textOf(path string) (string, error) {
	if content, ok := c.overlays[path]; ok {
		return content, nil
	}
	return c.config.Read(path)
}

// Open makes sure that a file is open with its current text.
func (c *Conn) Open(path string, how Opening) (sdk.Document, error) {
	c.docMu.Lock()
	defer c.docMu.Unlock()
	content, err := c.textOf(path)
	content += how.Suffix
	switch {
	case err != nil:
	case how.Mode == Reopen:
		err = errors.Join(c.close(path), c.send(path, content, false, nil))
	case how.Mode == Resend && c.open[path] == nil:
		err = errors.Join(c.send(path, content, false, nil), c.send(path, content, true, how.Extra))
	default:
		err = c.send(path, content, how.Mode == Resend, how.Extra)
	}
	if how.Suffix != "" {
		c.altered = append(c.altered, path)
	}
	if err != nil {
		return sdk.Document{}, err
	}
	c.uses++
	c.open[path].used = c.uses
	return c.open[path].Document, nil
}

func (c *Conn) send(path, content string, again bool, extra json.RawMessage) error {
	d, hash := c.open[path], text.Sum(content)
	if d != nil && d.hash == hash && !again {
		return nil
	}
	if d != nil && !d.certain && !again && c.takesRanges() {
		return errors.Join(c.close(path), c.send(path, content, false, nil))
	}
	if d == nil && len(c.open) >= MaxDocuments {
		return fmt.Errorf("more than %d files would be open in the server at once", MaxDocuments)
	}
	c.version++
	c.uses++
	end, certain := text.End(content)
	c.open[path] = &document{sdk.Document{Path: path, Version: c.version, Sent: c.now()}, hash, c.uses, end, certain}
	if d == nil {
		return c.Notify(protocol.MethodTextDocumentDidOpen, &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{
			URI: uri.File(path), LanguageID: protocol.LanguageKind(c.config.LanguageID(path)), Version: int32(c.version), Text: content,
		}})
	}
	var params map[string]any
	_ = json.Unmarshal(extra, &params)
	if params == nil {
		params = map[string]any{}
	}
	params["textDocument"] = map[string]any{"uri": uri.File(path), "version": c.version}
	change := map[string]any{"text": content}
	if c.takesRanges() && d.certain {
		// Given no range, vtsls replaces as many lines as the new text has.
		change["range"] = map[string]sdk.Position{"start": {}, "end": d.end}
	}
	params["contentChanges"] = []any{change}
	return c.Notify(protocol.MethodTextDocumentDidChange, raw(params))
}

// takesRanges reports whether the server asked for incremental changes.
func (c *Conn) takesRanges() bool {
	var kind struct{ TextDocumentSync int }
	var options struct{ TextDocumentSync struct{ Change int } }
	_, _ = json.Unmarshal(c.capabilities, &kind), json.Unmarshal(c.capabilities, &options)
	return max(kind.TextDocumentSync, options.TextDocumentSync.Change) == 2
}

// CloseDocument closes a file, unless it is an overlay.
func (c *Conn) CloseDocument(path string) error {
	c.docMu.Lock()
	defer c.docMu.Unlock()
	if _, overlaid := c.overlays[path]; overlaid {
		return nil
	}
	return c.close(path)
}

func (c *Conn) close(path string) error {
	if c.open[path] == nil {
		return nil
	}
	delete(c.open, path)
	return c.Notify(protocol.MethodTextDocumentDidClose, &protocol.DidCloseTextDocumentParams{
		TextDocument: protocol.TextDocumentIdentifier{URI: uri.File(path)},
	})
}

// IsOpen reports whether a file is open.
func (d *documents) IsOpen(path string) bool {
	d.docMu.Lock()
	defer d.docMu.Unlock()
	return d.open[path] != nil
}

// Documents returns those that are open, most recently used first.
func (d *documents) Documents() []sdk.Document {
	d.docMu.Lock()
	defer d.docMu.Unlock()
	var list []sdk.Document
	for _, doc := range slices.SortedFunc(maps.Values(d.open), func(a, b *document) int { return b.used - a.used }) {
		list = append(list, doc.Document)
	}
	return list
}
