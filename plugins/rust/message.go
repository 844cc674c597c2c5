package rust

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A message is one of rustc's diagnostics.
type message struct {
	Level, Message string
	Code           struct{ Code string }
	Spans          []span
}

type span struct {
	File      string `json:"file_name"`
	Line      int    `json:"line_start"`
	Column    int    `json:"column_start"` // in code points, from 1
	Primary   bool   `json:"is_primary"`
	Label     string
	Text      []struct{ Text string }
	Expansion struct {
		Span  *span
		Macro string `json:"macro_decl_name"`
	}
}

func (m message) isError() bool { return strings.HasPrefix(m.Level, "error") }

// diagnostic converts a message, and returns its place in a file that is ours,
// or nil. A problem in a macro names the call, since each call has its own.
func (m message) diagnostic(ours func(file string) bool) (d sdk.Diagnostic, at *span) {
	d = sdk.Diagnostic{Severity: sdk.Warning, Code: m.Code.Code, Source: "rustc", Message: m.Message}
	if m.isError() {
		d.Severity = sdk.Error
	}
	i := slices.IndexFunc(m.Spans, func(s span) bool { return s.Primary })
	if i < 0 {
		return d, nil
	}
	if label := m.Spans[i].Label; label != "" && !strings.Contains(m.Message, label) {
		d.Message += ": " + label
	}
	if macro := m.Spans[i].Expansion.Macro; m.isError() && strings.HasSuffix(macro, "!") && !strings.HasPrefix(macro, "$") {
		d.Message += " (from " + macro + ")"
	}
	var call *span
	for s := &m.Spans[i]; s != nil; s = s.Expansion.Span {
		if ours(s.File) {
			at, call = cmp.Or(at, s), s
		}
	}
	if at == nil {
		return d, nil
	}
	d.Start = at.start()
	if call.File != at.File || call.Line != at.Line {
		d.Message += fmt.Sprintf(" (in the macro called at %s:%d)", filepath.Base(call.File), call.Line)
	}
	return d, at
}

func (s span) isCompileError() bool {
	return len(s.Text) > 0 && strings.Contains(s.Text[0].Text, "compile_error!")
}

func (s span) start() sdk.Position {
	column := max(0, s.Column-1)
	if len(s.Text) > 0 {
		line := []rune(s.Text[0].Text)
		column = reach.Units(string(line[:min(column, len(line))]))
	}
	return sdk.Position{Line: max(0, s.Line-1), Character: column}
}

var (
	// Rustc goes on after most errors, but not after one in the syntax, or a trait that it can't find.
	mayStop = regexp.MustCompile(`^(E0391|E0404|E0405|E0432|E0433|E0463|E0583|E0584|E0585|E0586|E075[38]|E076[2356])$`)

	// Errors of types and borrows show that it did go on.
	wentOn = regexp.MustCompile(`^E0(004|023|026|027|046|050|053|061|063|277|282|308|369|38\d|499|50\d|515|560|59[4679]|60[089]|61[04-8]|716)$`)
)

// uncoded reports whether a message is an error from parsing or expanding, which hides those in the code around it.
func (m message) uncoded() bool {
	return m.isError() && m.Code.Code == "" && m.Message != "lifetime may not live long enough"
}

func (c *crate) failed() bool { return slices.ContainsFunc(c.messages, message.isError) }

// state says how much of the truth a crate's messages hold.
func (c *crate) state() sdk.State {
	stopped, continued := false, false
	for _, m := range c.messages {
		stopped = stopped || m.uncoded() || mayStop.MatchString(m.Code.Code)
		continued = continued || wentOn.MatchString(m.Code.Code)
	}
	switch {
	case stopped && !continued:
		return sdk.Masked
	case c.failed():
		return sdk.WarningsMasked
	}
	return sdk.Final
}
