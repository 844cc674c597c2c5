// Package mention finds a word in any text, and says whether it stands in code,
// in a string or template that a program may read as a name, or in prose. It
// goes by the habits that most languages share, and errs away from prose.
package mention

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Kind says what a match is part of.
type Kind int

// The kinds.
const (
	Code Kind = iota
	Text      // a string, a template, a manifest or an example that is run
	Prose
)

// A Match is one whole occurrence of a word.
type Match struct {
	sdk.Position
	Kind     Kind
	Argument bool // it has the form of a named argument
	InPath   bool // it is part of a relative or aliased path, and so names a file
}

var (
	documents = strings.Fields(".md .mdx .markdown .rst .txt .adoc .org .tex .man .1 .3 .po .pot .svg .patch .diff")
	notices   = regexp.MustCompile(`^(readme|licen[cs]e|changelog|changes|news|authors|notice|copying|contributors)$`)
	generated = regexp.MustCompile(`(\.lock|-lock\.(json|yaml)|\.sum|\.map|\.min\.(js|css))$`)
)

// Searched reports whether a file is worth searching. Lock files and bundles are made by programs.
func Searched(rel string) bool { return !generated.MatchString(rel) }

// IsDocument reports whether a file is written for people to read.
func IsDocument(rel string) bool {
	name := strings.ToLower(path.Base(rel))
	return slices.Contains(documents, path.Ext(name)) && name != "cmakelists.txt" || notices.MatchString(name)
}

// Find returns the matches of a word in a file's text. isSource says that the file is in a programming language.
func Find(rel, content, word string, isSource bool) (matches []Match) {
	lines := text.Split(content)
	var regions []region
	if isSource && !IsDocument(rel) {
		regions = scan(content, path.Ext(rel))
	}
	for n := range lines.Len() {
		found, whole := lines.Find(n, word)
		if !whole {
			continue
		}
		for _, at := range found {
			offset, _ := lines.Offset(at)
			lineStart, _ := lines.Offset(sdk.Position{Line: n})
			line := lines.Line(n)
			before, after := line[:offset-lineStart], line[offset-lineStart+len(word):]
			m := Match{Position: at, Argument: argument.MatchString(after) && !strings.HasSuffix(before, ".")}
			m.InPath = relativePath.MatchString(before)
			switch {
			case IsDocument(rel):
				m.Kind = inDocument(line, path.Ext(rel))
			case isSource && habitsOf(path.Ext(rel)).markup && isPageText(content[:offset]):
				m.Kind = Prose
			case isSource:
				m.Kind = inSource(content, regions, offset, line)
			default:
				m.Kind = inData(before, after)
			}
			matches = append(matches, m)
		}
	}
	return matches
}

// Uses reports whether a file of any kind may use a word. Only a document is sure to have nothing but prose.
func Uses(rel, content, word string) bool {
	isUse := func(m Match) bool { return m.Kind != Prose }
	return !IsDocument(rel) || slices.ContainsFunc(Find(rel, content, word, false), isUse)
}

var (
	argument  = regexp.MustCompile(`^=[^=]`)
	example   = regexp.MustCompile(`^\s*(>>>|\.\.\.) `)
	mdxImport = regexp.MustCompile(`^(import|export) .* from ["']`)
	template  = regexp.MustCompile(`\{\{|\{%|\$\{|<\w[^>]*=|^\W*(import \w|from [\w.]+ import )`)

	relativePath = regexp.MustCompile(`["'\x60](\.\.?|[@~#$][\w-]*)/[\w./-]*$`)

	dataComment      = regexp.MustCompile(`(^|\s)(#|//|<!--)(\s|$)`)
	dataKey          = regexp.MustCompile(`^["']?\s*[:=]`)
	lineStart        = regexp.MustCompile(`^[\s\-{,]*["']?$|<\w[^>"']*\s$`)
	endsInWord       = regexp.MustCompile(`(\pL,? |>)$`)
	startsAWord      = regexp.MustCompile(`^(,? \pL|\. |<)`)
	endsInHyphen     = regexp.MustCompile(`\pL-$`)
	startsWithHyphen = regexp.MustCompile(`^-\pL`)
	command          = regexp.MustCompile(`\s--?\w`)
)

func inDocument(line, extension string) Kind {
	if example.MatchString(line) || extension == ".mdx" && mdxImport.MatchString(line) {
		return Text
	}
	return Prose
}

// isPageText reports whether a component's text ends outside any script, tag and braces.
func isPageText(before string) bool {
	if strings.LastIndex(before, "<script") > strings.LastIndex(before, "</script") {
		return false
	}
	if end := strings.LastIndex(before, "</script"); end >= 0 {
		before = before[end:]
	}
	return !openTag.MatchString(before) && strings.Count(before, "{") <= strings.Count(before, "}")
}

// An attribute's value may hold a >.
var openTag = regexp.MustCompile(`<\pL([^>"']|"[^"]*"|'[^']*')*("[^"]*|'[^']*)?$`)

func inSource(content string, regions []region, offset int, line string) Kind {
	i, _ := slices.BinarySearchFunc(regions, offset, func(r region, offset int) int { return r.end - 1 - offset })
	if i == len(regions) || regions[i].start > offset {
		return Code
	}
	r := regions[i]
	switch {
	case example.MatchString(line), r.example:
		return Text
	case r.directive:
		return Text
	case r.comment, isDocstring(content, r):
		return Prose
	case strings.Count(content[r.start:offset], "{") > strings.Count(content[r.start:offset], "}") && r.interpolates:
		return Code
	}
	return Text // also in a sentence, which may be SQL or a template
}

// isDocstring reports whether a long string begins a file or a block, where it is a comment.
func isDocstring(content string, r region) bool {
	start := len(strings.TrimRight(content[:r.start], `"'`))
	if !strings.HasPrefix(content[start:], `"""`) && !strings.HasPrefix(content[start:], "'''") {
		return false
	}
	above := strings.TrimRight(content[:start], " \t")
	lastLine := strings.TrimSpace(above)[strings.LastIndexByte(strings.TrimSpace(above), '\n')+1:]
	return above == "" || strings.HasSuffix(above, "\n") && (strings.HasSuffix(lastLine, ":") || strings.HasPrefix(lastLine, "#"))
}

// inData is for templates, manifests and scripts. A key, a comment and a word in a sentence are prose.
func inData(before, after string) Kind {
	switch {
	case dataComment.MatchString(before), lineStart.MatchString(before) && dataKey.MatchString(after):
		return Prose
	case template.MatchString(before):
		return Text
	case endsInHyphen.MatchString(before), startsWithHyphen.MatchString(after): // it is part of another name
		return Prose
	case command.MatchString(before + after):
		return Text
	case endsInWord.MatchString(before) || startsAWord.MatchString(after) && !strings.HasSuffix(before, "."):
		return Prose
	}
	return Text
}

// FollowsDot reports whether the name at a position is written as a member of something.
func FollowsDot(lines text.Lines, at sdk.Position) bool {
	at.Character--
	return at.Character >= 0 && strings.HasPrefix(lines.From(at, at.Line), ".")
}

var openExpression = regexp.MustCompile(`[$*#]\{[^}]*$`)

// IsInExpression reports whether a position lies in a template's ${...}.
func IsInExpression(lines text.Lines, at sdk.Position) bool {
	return openExpression.MatchString(strings.TrimSuffix(lines.Line(at.Line), lines.From(at, at.Line)))
}

// WithoutImport takes a name out of a line of an import. It returns "" if nothing else is left there.
func WithoutImport(line, name string) (rest string, ok bool) {
	name = regexp.QuoteMeta(name)
	alone := regexp.MustCompile(`^\s*(import (type )?\{\s*` + name + `,?\s*\} from .*|from \S+ import ` + name + `|` + name + `,?)\s*$`)
	if alone.MatchString(line) {
		return "", true
	}
	inList := regexp.MustCompile(`^(\s*(?:import|from) .*?)(?:\b` + name + `, *|, *` + name + `(\s*(?:\}.*|\)|)$))`)
	return inList.ReplaceAllString(line, "$1$2"), inList.MatchString(line)
}

var pathCharacters = regexp.MustCompile(`[\pL\pN_@~$./-]+`)

// NamesFile reports whether the path or dotted name around a position in one file leads to another. Both are from the root.
func NamesFile(lines text.Lines, at sdk.Position, from, target string, exists func(rel string) bool) bool {
	line := lines.Line(at.Line)
	column := len(line) - len(lines.From(at, at.Line))
	var token string
	for _, span := range pathCharacters.FindAllStringIndex(line, -1) {
		if span[0] <= column && column < span[1] {
			token = strings.TrimRight(line[span[0]:span[1]], ".")
		}
	}
	bare := strings.TrimSuffix(target, path.Ext(target))
	leadsThere := func(rel string) bool {
		// An import may have the extension of what the file is compiled to.
		return rel == target || rel == bare || strings.HasPrefix(rel, target+"/") || strings.TrimSuffix(rel, path.Ext(rel)) == bare && !exists(rel)
	}
	if strings.HasPrefix(token, ".") {
		return leadsThere(path.Join(path.Dir(from), token))
	}
	if alias, rest, found := strings.Cut(token, "/"); found && (alias == "@" || alias == "~" || strings.HasPrefix(alias, "$")) {
		return strings.HasSuffix("/"+bare, "/"+rest) || strings.HasSuffix("/"+target, "/"+rest) || strings.HasPrefix(rest, path.Base(bare)+"/")
	}
	if token == path.Base(target) {
		beside := path.Join(path.Dir(from), token)
		return beside == target || !exists(beside)
	}
	if sibling := bare + path.Ext(token); path.Ext(token) != "" && sibling != target && exists(sibling) {
		return false // as price.c is to price.h
	}
	tail := path.Base(path.Dir(target)) + "/" + path.Base(bare)
	return strings.Contains("/"+strings.ReplaceAll(token, ".", "/")+"/", "/"+tail+"/") && !strings.HasPrefix(tail, ".")
}
