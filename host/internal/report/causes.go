package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// This file gives each cause once, with its places under it.

// Agents cut a hook's text at about 8,000 characters, and remarks follow the problems.
const (
	causesRoom = 4000
	namesRoom  = 2500

	shownPlaces = 3 // of one cause, with their source lines
)

// A cause is the problems that say the same.
type cause []Problem

func causesOf(problems []Problem) (causes []cause) {
	numbers := map[string]int{}
	for _, p := range problems {
		key := headline(p.Severity, p.Code, p.Message)
		if _, known := numbers[key]; !known {
			numbers[key], causes = len(causes), append(causes, nil)
		}
		causes[numbers[key]] = append(causes[numbers[key]], p)
	}
	return causes
}

// chooseCauses keeps those that fit, the first of each file before a second of any.
func chooseCauses(causes []cause) map[int]bool {
	chosen, hasCause := map[int]bool{}, map[string]bool{}
	room, size := map[string]int{"error": listedErrors, "warning": listedWarnings}, 0
	for _, onlyFirst := range []bool{true, false} {
		for i, c := range causes {
			first := c[0]
			key := first.Severity + first.Path
			if chosen[i] || onlyFirst && hasCause[key] || room[first.Severity] == 0 || size > causesRoom {
				continue
			}
			chosen[i], hasCause[key] = true, true
			room[first.Severity]--
			size += len(strings.Join(c.lines(), "\n"))
		}
	}
	return chosen
}

// byCauses words some problems, of so many in all. A file that has no row is still named.
func byCauses(problems []Problem, errors, warnings int) (lines []string) {
	causes, names := causesOf(problems), namer{room: namesRoom}
	chosen, isNamed := chooseCauses(causes), map[string]bool{}
	left := map[string]int{"error": errors, "warning": warnings}
	for i, c := range causes {
		if !chosen[i] {
			continue
		}
		lines = append(lines, c.lines()...)
		if len(c) > shownPlaces {
			lines = append(lines, "  also "+names.list(c[shownPlaces:]))
		}
		left[c[0].Severity] -= len(c)
		for _, p := range c {
			isNamed[p.Path] = true
		}
	}
	rest := tally(left["error"], left["warning"], "more ")
	if rest == "" {
		return lines
	}
	var unnamed []Problem
	for _, p := range problems {
		if !isNamed[p.Path] {
			unnamed = append(unnamed, p)
		}
	}
	if len(unnamed) > 0 {
		rest += ", also in " + names.list(unnamed)
	}
	return append(lines, "… and "+rest)
}

// lines returns the message and the first few places.
func (c cause) lines() []string {
	first := c[0]
	heading := headline(first.Severity, first.Code, first.Message)
	if len(c) == 1 {
		lines := []string{first.place() + " " + heading}
		if excerpt := first.helpfulExcerpt(); excerpt != "" {
			lines = append(lines, "    "+excerpt)
		}
		return lines
	}
	lines := []string{heading}
	for _, p := range c[:min(len(c), shownPlaces)] {
		lines = append(lines, strings.TrimRight("  "+p.place()+"  "+p.helpfulExcerpt(), " "))
	}
	return lines
}

func (p Problem) place() string { return fmt.Sprintf("%s:%d:%d", plain(p.Path), p.Line, p.Column) }

// helpfulExcerpt leaves out a line that the message holds, and the first line of a file that has a problem as a whole.
func (p Problem) helpfulExcerpt() string {
	if strings.Contains(p.Message, p.Excerpt) || p.Line == 1 && p.Column == 1 {
		return ""
	}
	return p.Excerpt
}

// Row words one problem on one line.
func Row(p Problem) string { return p.place() + " " + headline(p.Severity, p.Code, p.Message) }

func plain(s string) string { return text.Printable(strings.ReplaceAll(s, "\n", " ")) }

// A namer lists files for as long as it has room.
type namer struct{ room int }

func (n *namer) list(problems []Problem) string {
	var firsts []Problem
	counts := map[string]int{}
	for _, p := range problems {
		counts[p.Path]++
		if counts[p.Path] == 1 {
			firsts = append(firsts, p)
		}
	}
	var names []string
	for i, p := range firsts {
		if n.room <= 0 {
			names = append(names, text.Count(len(firsts)-i, "more file"))
			break
		}
		name := fmt.Sprintf("%s:%d", plain(p.Path), p.Line)
		if counts[p.Path] > 1 {
			name += fmt.Sprintf(" (%d places)", counts[p.Path])
		}
		names, n.room = append(names, name), n.room-len(name)-len(", ")
	}
	return strings.Join(names, ", ")
}

func headline(severity, code, message string) string {
	if bareNumber.MatchString(code) {
		code = ""
	}
	return plain(strings.TrimSpace(severity+" "+code) + ": " + gist(message))
}

var quoted = regexp.MustCompile("'[^'\n]*'|\"[^\"\n]*\"|`[^`\n]*`")

// gist shortens a long message and keeps its cause. Checkers indent each reason under
// the one before, so that is in the innermost lines, or else at the end.
func gist(message string) string {
	const room, longestQuote = maxLine - 60, 50
	fits := func() bool { return len([]rune(squeeze(message))) <= room }
	if !fits() {
		message = quoted.ReplaceAllStringFunc(message, func(quote string) string {
			if len([]rune(quote)) <= longestQuote {
				return quote
			}
			return text.Cut(quote, longestQuote) + quote[:1]
		})
	}
	if !fits() {
		message = innermost(message)
	}
	if letters := []rune(squeeze(message)); !fits() {
		return string(letters[:room*2/3]) + "…" + string(letters[len(letters)-room/3:])
	}
	return squeeze(message)
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }

// innermost keeps the lines that have none indented under them.
func innermost(message string) string {
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t\u00a0")) }
	lines := strings.Split(message, "\n")
	var kept []string
	for i, line := range lines {
		if i == len(lines)-1 || depth(lines[i+1]) <= depth(line) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// Such a code is a compiler's inner constant, which no manual explains.
var bareNumber = regexp.MustCompile(`^\d{6,}$`)
