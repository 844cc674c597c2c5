package mention

import (
	"slices"
	"strings"
)

// Habits are how a kind of file writes comments and strings. This is all that the host
// knows of any language. It can't ask a driver, since most files that it searches have none.
type habits struct {
	lineComment  string
	runsExamples bool // code between fences in a comment is compiled
	loneQuotes   bool // ' holds one character, or begins a label
	formats      bool // braces in any string may hold a name
	markup       bool // outside its scripts, only tags and braces hold code
}

var (
	hashComments = strings.Fields(".py .pyi .pyx .rb .sh .bash .pl .r .ex .exs .yaml .yml .toml .nim .jl")
	dashComments = strings.Fields(".lua .hs .sql .elm")
)

func habitsOf(extension string) habits {
	switch {
	case slices.Contains(hashComments, extension):
		return habits{lineComment: "#"}
	case slices.Contains(dashComments, extension):
		return habits{lineComment: "--"}
	case extension == ".vue", extension == ".svelte":
		return habits{lineComment: "//", markup: true}
	case extension == ".rs":
		return habits{lineComment: "//", runsExamples: true, loneQuotes: true, formats: true}
	}
	return habits{lineComment: "//"}
}
