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
		isRepeated := repeats
		if source.IsCheck() {
			isRepeated = sharesLine
		}
		all = all.With(problems[source].Filter(func(path string, d sdk.Diagnostic) bool {
			if source.IsCheck() && d.Start == (sdk.Position{}) && hasErrorAbout(problems[check.Servers], d) {
				return false
			}
			return !slices.ContainsFunc(all[path].Diagnostics, func(told sdk.Diagnostic) bool { return isRepeated(d, told) })
		}))
	}
	// What a project check rejects is an error, even if a server calls it a warning.
	all = all.Filter(func(path string, d sdk.Diagnostic) bool {
		outranks := func(other sdk.Diagnostic) bool {
			return other.Source != d.Source && other.Severity == sdk.Error && other.Start == d.Start
		}
		return d.Severity == sdk.Error || !slices.ContainsFunc(all[path].Diagnostics, outranks)
	})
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

// sharesLine is for a project check. Its errors with no place all stand on the first line, and are each told.
func sharesLine(d, told sdk.Diagnostic) bool {
	if d.Start == (sdk.Position{}) && told.Start != d.Start {
		return false
	}
	return told.Start.Line == d.Start.Line && told.Severity <= d.Severity
}

var quotedSymbol = regexp.MustCompile("[`'\"](?:\\w+::)*(\\w+)[`'\"(]")

// hasErrorAbout reports whether some error quotes the same name as one that has no place, such as a linker's.
func hasErrorAbout(found match.Files, d sdk.Diagnostic) bool {
	name := quotedSymbol.FindStringSubmatch(d.Message)
	return name != nil && found.Filter(func(_ string, told sdk.Diagnostic) bool {
		other := quotedSymbol.FindStringSubmatch(told.Message)
		return other != nil && other[1] == name[1]
	}).Errors() > 0
}
