package golang

import (
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/scanner"
	"go/token"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A header is what the go command reads of a file.
type header struct {
	pkg        string // empty if the package clause does not parse
	clause     int    // its offset
	imports    []importSpec
	constraint string // its //go:build and // +build lines
	embeds     []embedPattern

	cgo      bool
	preamble string   // the C above import "C"
	cNames   []string // each x of C.x, sorted
}

type importSpec struct {
	path string
	name string // empty unless the import gives one
}

func parseHeader(_, text string) header {
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	h := header{pkg: file.Name.Name, clause: int(file.Package - file.FileStart)}
	for _, group := range file.Comments {
		for _, c := range group.List {
			if c.Pos() < file.Package && (constraint.IsGoBuild(c.Text) || constraint.IsPlusBuild(c.Text)) {
				h.constraint += c.Text + "\n"
			}
		}
	}
	for _, decl := range file.Decls {
		if imports, ok := decl.(*ast.GenDecl); ok {
			h.addImports(imports)
		}
	}
	if h.cgo {
		for qualifier, name := range selectors(text) {
			if qualifier == "C" {
				h.cNames = append(h.cNames, name)
			}
		}
		slices.Sort(h.cNames)
		h.cNames = slices.Compact(h.cNames)
	}
	if strings.Contains(text, embedDirective) {
		h.embeds = parseEmbeds(text)
	}
	return h
}

func (h *header) addImports(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ImportSpec)
		if !ok {
			continue
		}
		path, _ := strconv.Unquote(spec.Path.Value)
		switch {
		case path == "C":
			h.cgo = true
			h.preamble += decl.Doc.Text() + spec.Doc.Text()
		case spec.Name != nil:
			h.imports = append(h.imports, importSpec{path, spec.Name.Name})
		default:
			h.imports = append(h.imports, importSpec{path: path})
		}
	}
}

// qualifier returns the name that the file has for the package. Unless the import gives one, it is a guess.
func (i importSpec) qualifier() string {
	if i.name != "" {
		return i.name
	}
	parts := strings.Split(i.path, "/")
	last := parts[len(parts)-1]
	major, err := strconv.Atoi(strings.TrimPrefix(last, "v"))
	if err == nil && major > 1 && len(parts) > 1 {
		return parts[len(parts)-2]
	}
	return last
}

// qualifiers returns the paths of a file's imports by their qualifiers. There is more than one only if a guess is wrong.
func (h header) qualifiers() map[string][]string {
	paths := map[string][]string{}
	for _, i := range h.imports {
		paths[i.qualifier()] = append(paths[i.qualifier()], i.path)
	}
	return paths
}

// A lexeme is a token of a text.
type lexeme struct {
	kind   token.Token
	text   string
	offset int
}

func lexemes(text string, mode scanner.Mode) iter.Seq[lexeme] {
	return func(yield func(lexeme) bool) {
		var tokens scanner.Scanner
		file := token.NewFileSet().AddFile("", -1, len(text))
		tokens.Init(file, []byte(text), nil, mode)
		for {
			pos, kind, literal := tokens.Scan()
			if literal == "" || kind == token.SEMICOLON {
				literal = kind.String()
			}
			if kind == token.EOF || !yield(lexeme{kind, literal, file.Offset(pos)}) {
				return
			}
		}
	}
}

// selectors returns the two names of each x.y in a text.
func selectors(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		var first, second lexeme
		for l := range lexemes(text, 0) {
			if first.kind == token.IDENT && second.kind == token.PERIOD && l.kind == token.IDENT && !yield(first.text, l.text) {
				return
			}
			first, second = second, l
		}
	}
}

type set map[string]bool

// identifiers returns the names in some code, less those in comments and strings.
func identifiers(code string) set {
	names := set{}
	for l := range lexemes(code, 0) {
		if l.kind == token.IDENT {
			names[l.text] = true
		}
	}
	return names
}

func (s set) hasAny(items []string) bool {
	return slices.ContainsFunc(items, func(item string) bool { return s[item] })
}

func isGo(path string) bool { return strings.HasSuffix(path, ".go") }

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

func foldersOf(paths []string) set {
	folders := set{}
	for _, path := range paths {
		folders[filepath.Dir(path)] = true
	}
	return folders
}
