// Package jsonc reads JSON with comments and trailing commas.
package jsonc

import (
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
)

// A SyntaxError gives a place and quotes nothing: a project can name any file as its configuration.
type SyntaxError struct{ Line, Column int }

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d", e.Line, e.Column)
}

// Standardize returns a text as plain JSON, or a [SyntaxError].
func Standardize(content []byte) ([]byte, error) {
	standard, err := hujson.Standardize(slices.Concat(content, []byte("\n"))) // which ends a last comment
	if err == nil {
		return standard, nil
	}
	place := &SyntaxError{Line: 1, Column: 1}
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &place.Line, &place.Column)
	return nil, place
}
