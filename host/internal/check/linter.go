package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A linter may run beside a server, on the same files. Its diagnostics carry this
// mark before their source, so that the verdict of one never cures a problem of the other.
const linterMark = "lint:"

func fromLinter(d sdk.Diagnostic) bool { return strings.HasPrefix(d.Source, linterMark) }

// Sees reports whether a diagnostic is of the kind that the snapshot would hold.
func (s *Snapshot) Sees(d sdk.Diagnostic) bool { return fromLinter(d) == s.ofLinter }

var (
	quotedName  = regexp.MustCompile("[`'\"](\\w+)[`'\"]")
	aboutSyntax = regexp.MustCompile(`^$|syntax|parse`)
)

// withoutRepeats drops what a linter says if the server says it too.
func (files Files) withoutRepeats() Files {
	for path, file := range files {
		if !slices.ContainsFunc(file.Diagnostics, fromLinter) {
			continue
		}
		files[path] = file.Filter(func(d sdk.Diagnostic) bool {
			return !fromLinter(d) || !slices.ContainsFunc(file.Diagnostics, func(other sdk.Diagnostic) bool { return repeats(d, other) })
		})
	}
	return files
}

// repeats goes by the place and the name, since the two have no words or codes in common.
func repeats(lint, other sdk.Diagnostic) bool {
	if fromLinter(other) || other.Start.Line != lint.Start.Line || other.Severity > lint.Severity {
		return false
	}
	if aboutSyntax.MatchString(lint.Code) && other.Severity == sdk.Error {
		return true
	}
	name, otherName := quotedName.FindStringSubmatch(lint.Message), quotedName.FindStringSubmatch(other.Message)
	if name != nil && otherName != nil {
		return name[1] == otherName[1]
	}
	return other.Start == lint.Start
}
