// Package edits builds the LSP WorkspaceEdit of a driver that changes text by its own means.
package edits

import (
	"encoding/json"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A Set holds LSP TextEdits by URI.
type Set map[string][]any

// Replace adds an edit of the bytes from start to end of a file's text, unless it would change nothing.
func (s Set) Replace(path, text string, start, end int, by string) {
	if text[start:end] == by {
		return
	}
	span := map[string]sdk.Position{"start": reach.Position(text, start), "end": reach.Position(text, end)}
	s[sdk.URI(path)] = append(s[sdk.URI(path)], map[string]any{"range": span, "newText": by})
}

// JSON returns the WorkspaceEdit.
func (s Set) JSON() (json.RawMessage, error) { return json.Marshal(map[string]Set{"changes": s}) }
