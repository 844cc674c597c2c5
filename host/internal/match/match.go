// Package match pairs the problems of an old text with those of a new one.
// What is left over is new. It is a pure function of the two, and knows no language.
package match

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Subtract returns the diagnostics in now that none of the old sets accounts for.
func Subtract(now Files, old ...Files) Files { return selectMatched(now, old, false) }

// Intersect returns the diagnostics in now that one of the old sets accounts for.
func Intersect(now Files, old ...Files) Files { return selectMatched(now, old, true) }

func selectMatched(now Files, sets []Files, want bool) Files {
	matched := map[spot]bool{}
	for _, old := range sets {
		maps.Copy(matched, match(old, now))
	}
	selected := Files{}
	for path, file := range now {
		var kept []sdk.Diagnostic
		for i, d := range file.Diagnostics {
			if matched[spot{path, i}] == want {
				kept = append(kept, d)
			}
		}
		if len(kept) > 0 {
			selected[path] = Known{file.Text, kept}
		}
	}
	return selected
}

// A spot is one diagnostic of a Files.
type spot struct {
	path  string
	index int
}

// traits are what two diagnostics can have in common, with places in the new text.
type traits struct {
	severity      sdk.Severity
	code, message string
	path          string
	line, column  int
	hunk          int    // the change that its line is part of
	source        string // its line, without indentation
	alike         bool   // their lines must be nearly the same
	gist          bool   // their messages may differ in the types that they quote
}

type candidate struct {
	traits
	at      spot
	kept    bool // its line is in both texts
	atEnd   bool // it is about the end of a file that changed, and moves with the end
	inEdit  bool // its file changed
	matched bool
}

// Each pass pairs the leftovers that agree on some traits, the surest first.
// It returns false for a diagnostic that the pass does not apply to.
var passes = []func(c *candidate) (traits, bool){
	func(c *candidate) (traits, bool) { return traits{path: c.path, line: c.line, column: c.column}, c.kept },
	func(c *candidate) (traits, bool) { return traits{path: c.path, line: c.line}, c.kept },
	func(c *candidate) (traits, bool) {
		return traits{path: c.path, hunk: c.hunk, source: c.source}, c.hunk > 0
	},
	// When lines move, a diff may call either side of the move the changed one.
	func(c *candidate) (traits, bool) { return traits{path: c.path, source: c.source}, c.inEdit },
	func(c *candidate) (traits, bool) { return traits{path: c.path, hunk: c.hunk}, c.hunk > 0 },
	// Both moved and rewritten. Unless the lines are alike, one was fixed and another broken.
	func(c *candidate) (traits, bool) { return traits{path: c.path, alike: true}, c.hunk > 0 },
	func(c *candidate) (traits, bool) { return traits{path: c.path}, c.atEnd },
	// Moved to another file of the same edit.
	func(c *candidate) (traits, bool) { return traits{source: c.source}, c.hunk > 0 },
	// The same complaint at an untouched place, about a type that has changed.
	func(c *candidate) (traits, bool) {
		return traits{path: c.path, line: c.line, column: c.column, gist: true}, c.kept
	},
	// The same, where an edit is so wide that the diff gave up on the lines between its changes.
	func(c *candidate) (traits, bool) {
		return traits{path: c.path, source: c.source, column: c.column, gist: true}, c.hunk > 0
	},
}

// match returns the diagnostics of now that are one of old's, each used once.
func match(old, now Files) map[spot]bool {
	var olds, news []*candidate
	matched := map[spot]bool{}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		before, after := old[path], now[path]
		// Most files of a verdict on a whole project are just as they were.
		if slices.Equal(before.Diagnostics, after.Diagnostics) && (len(after.Diagnostics) == 0 || before.Text == after.Text) {
			for i := range after.Diagnostics {
				matched[spot{path, i}] = true
			}
			continue
		}
		lines, edited := text.Compare(before.Text, after.Text), before.Text != after.Text
		for i, d := range before.Diagnostics {
			c := newCandidate(spot{path, i}, d, lines.Old, lines.OldHunk(d.Start.Line), edited)
			c.line, c.kept = lines.Kept(d.Start.Line)
			olds = append(olds, c)
		}
		for i, d := range after.Diagnostics {
			c := newCandidate(spot{path, i}, d, lines.New, lines.NewHunk(d.Start.Line), edited)
			c.line, c.kept = min(d.Start.Line, lines.New.Len()-1), c.hunk == 0
			news = append(news, c)
		}
	}
	for _, pass := range passes {
		waiting := map[traits][]*candidate{}
		for _, c := range news {
			if key, ok := c.key(pass); ok {
				waiting[key] = append(waiting[key], c)
			}
		}
		for _, c := range olds {
			if key, ok := c.key(pass); ok && len(waiting[key]) > 0 {
				rivals := waiting[key]
				best, shared := closest(c.source, rivals)
				if key.alike && 3*shared < 2*min(200, max(len(c.source), len(rivals[best].source))) {
					continue
				}
				c.matched, rivals[best].matched, matched[rivals[best].at] = true, true, true
				copy(rivals[1:], rivals[:best])
				waiting[key] = rivals[1:]
			}
		}
	}
	return matched
}

// Messages that point at another place quote its line, which an edit shifts.
var quotedPlace = regexp.MustCompile(`(\.\w+[:(]|\b[Ll]ines? )\d+(?:[:,-] ?\d+)*`)

func newCandidate(at spot, d sdk.Diagnostic, lines text.Lines, hunk int, edited bool) *candidate {
	return &candidate{
		at: at, inEdit: edited, atEnd: edited && d.Start.Line >= lines.Len()-2 && atLineEnd(lines, d.Start),
		traits: traits{
			severity: d.Severity, code: d.Code, message: quotedPlace.ReplaceAllString(d.Message, "$1#"),
			path: at.path, column: d.Start.Character, hunk: hunk, source: strings.TrimSpace(lines.Line(d.Start.Line)),
		},
	}
}

func atLineEnd(lines text.Lines, p sdk.Position) bool {
	p.Character++
	_, inside := lines.Offset(p)
	return !inside
}

func (c *candidate) key(pass func(*candidate) (traits, bool)) (traits, bool) {
	key, ok := pass(c)
	key.severity, key.code, key.message = c.severity, c.code, c.message
	if !ok || c.matched {
		return key, false
	}
	if key.gist {
		key.message = gist(c.message)
	}
	return key, true
}

// A type as messages quote it: in braces, or after a word that announces one.
var quotedType = regexp.MustCompile(`\{.*\}|(?i:\b(type|class|struct|expected|found|to|from)) ` + "(`[^`]*`" + `|"[^"]*"|'[^']*')`)

// gist returns the first line of a message, without the types that it quotes.
func gist(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return quotedType.ReplaceAllString(first, "$1 #")
}

// closest picks, among the first few rivals, the line that starts and ends most like source,
// and says in how many bytes.
func closest(source string, rivals []*candidate) (best, bestScore int) {
	const few = 16
	for i, rival := range rivals[:min(few, len(rivals))] {
		a, b, score := source, rival.source, 0
		for ; a != "" && b != "" && a[0] == b[0] && score < 200; score++ {
			a, b = a[1:], b[1:]
		}
		for ; a != "" && b != "" && a[len(a)-1] == b[len(b)-1] && score < 400; score++ {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best, bestScore
}
