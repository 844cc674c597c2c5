package python

import (
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A source is as much of a file's syntax as it takes to tell its declarations from their bodies.
type source struct {
	text       string // with "\n" for every line end
	body       []*statement
	directives []string // the comments that configure pyright
	malformed  bool     // pyright's recovery may see another structure
}

type block struct {
	indent int
	body   *[]*statement
}

type parser struct {
	source
	at     int
	blocks []block
	last   *statement
}

// Python itself allows 100 levels of indentation and 150 of f-strings.
const deepest = 200

// A check reads the old and the new text of a file for several purposes, and its new text is the next one's old.
var parsed, _ = lru.New[string, source](4)

// parse returns a source that its caller must not change.
func parse(text string) source {
	if known, ok := parsed.Get(text); ok {
		return known
	}
	p := &parser{last: &statement{}}
	p.text, p.blocks = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), []block{{0, &p.body}}
	for p.at < len(p.text) {
		indent := p.indentation()
		offset := p.at
		if tokens, hint := p.line(); len(tokens) > 0 {
			p.add(offset, indent, tokens)
			p.last.hint = hint
		} else {
			p.last.hint += hint
		}
	}
	parsed.Add(text, p.source)
	return p.source
}

func (p *parser) indentation() (width int) {
	for ; p.at < len(p.text); p.at++ {
		switch p.text[p.at] {
		case ' ':
			width++
		case '\t':
			width += 8 - width%8
		case '\f':
			width = 0
		default:
			return width
		}
	}
	return width
}

var (
	typeComment = regexp.MustCompile(`^#\s*type:`)
	directive   = regexp.MustCompile(`^#\s*pyright:`)
	suppression = regexp.MustCompile(`^#\s*\w+:\s*ignore\b`)
)

// line reads a logical line.
func (p *parser) line() (tokens []string, hint string) {
	depth := 0
	for p.at < len(p.text) {
		switch token := p.token(0); {
		case token == "\n" && depth == 0:
			return tokens, hint
		case token == "\\\n" || token[0] <= ' ':
		case token[0] != '#':
			tokens, depth = append(tokens, token), max(0, depth+nesting(token))
		case suppression.MatchString(token):
		case typeComment.MatchString(token):
			hint += token
		case directive.MatchString(token):
			p.directives = append(p.directives, token)
		}
		// These can't be in an expression, so a bracket was left open.
		if n := len(tokens); depth > 0 && slices.Contains([]string{"def", "class", "import", "return"}, tokens[n-1]) {
			p.malformed, depth = true, 0
		}
	}
	p.malformed = p.malformed || depth > 0
	return tokens, hint
}

func (p *parser) token(level int) string {
	start, rest := p.at, p.text[p.at:]
	for p.at < len(p.text) && isWordByte(p.text[p.at]) {
		p.at++
	}
	word := p.text[start:p.at]
	switch {
	case p.at < len(p.text) && isQuote(p.text[p.at]) && len(word) <= 2 && strings.Trim(word, "rbuftRBUFT") == "":
		p.literal(strings.ContainsAny(word, "ftFT"), level)
	case word != "":
	case rest[0] == '#':
		comment, _, _ := strings.Cut(rest, "\n")
		p.at += len(comment)
	case strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "\\\n") || len(rest) > 1 && rest[1] == '=' && strings.ContainsAny(rest[:1], "=!<>:"):
		p.at += 2
	default:
		p.at++
	}
	return p.text[start:p.at]
}

// literal passes over a string. The fields of an f-string may hold any quotes.
func (p *parser) literal(formatted bool, level int) {
	quote := p.text[p.at : p.at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.text[p.at:], triple) {
		quote = triple
	}
	for p.at += len(quote); p.at < len(p.text); {
		switch rest := p.text[p.at:]; {
		case strings.HasPrefix(rest, quote):
			p.at += len(quote)
			return
		case rest[0] == '\n' && len(quote) == 1:
			p.malformed = true
			return
		case rest[0] == '\\' && len(rest) > 1 && rest[1] != '{', strings.HasPrefix(rest, "{{"):
			p.at += 2
		case rest[0] == '{' && formatted && level < deepest:
			p.field(level + 1)
		default:
			p.at++
		}
	}
	p.malformed = true
}

// field passes over the expression of an f-string's field, up to its format or its end.
func (p *parser) field(level int) {
	p.at++
	for depth := 0; p.at < len(p.text) && (depth > 0 || p.text[p.at] != ':' && p.text[p.at] != '}'); {
		depth += nesting(p.token(level))
	}
}

var compound = []string{"if", "elif", "else", "try", "except", "finally", "for", "while", "with", "def", "class", "async"}

// add puts a line in the block that its indentation names.
func (p *parser) add(offset, indent int, tokens []string) {
	if opens := p.last.opensBlock() && p.last.body == nil; opens && indent > p.top().indent && len(p.blocks) < deepest {
		p.blocks = append(p.blocks, block{indent, &p.last.body})
	} else if opens {
		p.malformed = true
	}
	for indent < p.top().indent {
		p.blocks = p.blocks[:len(p.blocks)-1]
	}
	p.malformed = p.malformed || indent != p.top().indent

	body := p.top().body
	if colon := index(tokens, ":"); colon >= 0 && colon < len(tokens)-1 && slices.Contains(compound, tokens[0]) {
		p.last = &statement{tokens: tokens[:colon+1], offset: offset}
		*body = append(*body, p.last)
		body, tokens = &p.last.body, tokens[colon+1:]
	}
	for _, part := range split(tokens, ";") {
		p.last = &statement{tokens: part, offset: offset}
		*body = append(*body, p.last)
	}
}

func (p *parser) top() block { return p.blocks[len(p.blocks)-1] }

// position returns the place of the first use of a name, from the start of a statement's line, after another token or any.
func (src source) position(s *statement, after, name string) sdk.Position {
	p, before := &parser{source: src, at: s.offset}, ""
	for p.at < len(p.text) {
		start := p.at
		token := p.token(0)
		if token[0] <= ' ' || token[0] == '#' {
			continue
		}
		if token == name && (after == "" || after == before) {
			return reach.Position(p.text, start)
		}
		before = token
	}
	return sdk.Position{}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
