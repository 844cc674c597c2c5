// Package fault gives errors the stable kinds that callers branch on.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// A Kind is part of the protocol: never rename one.
type Kind string

// The kinds. docs/protocol.md says when each arises.
const (
	InvalidRequest  Kind = "invalid_request"
	InvalidParams   Kind = "invalid_params"
	UnknownMethod   Kind = "unknown_method"
	InvalidSettings Kind = "invalid_settings"
	InvalidRoot     Kind = "invalid_root"
	OutsideProject  Kind = "outside_project"
	NotAFile        Kind = "not_a_file"
	NotFound        Kind = "not_found"
	BinaryFile      Kind = "binary_file"
	TooLarge        Kind = "too_large"
	Git             Kind = "git"
	Stale           Kind = "stale"
	Refused         Kind = "refused"
	Unavailable     Kind = "unavailable"
	WriteFailed     Kind = "write_failed"
	Cancelled       Kind = "cancelled"
	Internal        Kind = "internal"
)

type kindError struct {
	kind Kind
	error
}

func (e kindError) Unwrap() error { return e.error }

// New formats an error of a kind.
func New(kind Kind, format string, args ...any) error {
	return kindError{kind, fmt.Errorf(format, args...)}
}

// KindOf returns an error's kind, which is Internal if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[kindError](err); ok {
		return e.kind
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Cancelled
	}
	return Internal
}
