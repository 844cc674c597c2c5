package report

import (
	"maps"
	"regexp"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// merge puts the problems of all sources together. What a server says is not repeated in another's words.
func merge(problems check.Problems) match.Files {
	all := match.Files{}
	for _, source := range slices.Sorted(maps.Keys(problems)) { // the servers first
		all = all.With(problems[source].Filter(func(path string, d sdk.Diagnostic) bool {
			return !slices.ContainsFunc(all[path].Diagnostics, func(told sdk.Diagnostic) bool { return repeats(d, told) })
		}))
	}
	return all
}

var (
	quotedName  = regexp.MustCompile("[`'\"](\\w+)[`'\"]")
	aboutSyntax = regexp.MustCompile(`^$|syntax|parse`)
)

// repeats goes by the place and the name, since two tools have no words or codes in common.
func repeats(d, told sdk.Diagnostic) bool {
	if told.Start.Line != d.Start.Line || told.Severity > d.Severity {
		return false
	}
	if aboutSyntax.MatchString(d.Code) && told.Severity == sdk.Error {
		return true
	}
	name, toldName := quotedName.FindStringSubmatch(d.Message), quotedName.FindStringSubmatch(told.Message)
	if name != nil && toldName != nil {
		return name[1] == toldName[1]
	}
	return told.Start == d.Start
}
