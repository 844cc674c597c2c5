package typescript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/plugins/internal/reach"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Prepare implements [sdk.Preparer]. The servers search only the projects that
// they have loaded, and load one only for an open file.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if req.Method == "" {
		return sdk.Readiness{}, nil
	}
	v, err := attach(ctx, s)
	if err == nil {
		err = v.ping(ctx)
	}
	if err != nil {
		return sdk.Readiness{}, err
	}
	var incomplete string
	switch req.Method {
	case "textDocument/documentSymbol":
	case "textDocument/references", "textDocument/rename":
		incomplete, err = v.loadUsers(ctx, req.Path, req.Symbol)
	case "workspace/symbol":
		incomplete, err = v.loadMatches(ctx, req.Symbol)
	default:
		incomplete, err = v.loadAll(ctx, []string{req.Path})
	}
	return sdk.Readiness{Incomplete: incomplete}, err
}

func (v *server) loadAll(ctx context.Context, paths []string) (incomplete string, err error) {
	for _, path := range keep(paths, isSource) {
		p := v.home(path)
		loaded, err := v.load(ctx, p, path)
		if _, ok := errors.AsType[unreadable](err); ok {
			incomplete = cmp.Or(incomplete, err.Error())
			continue
		}
		if err != nil {
			return "", err
		}
		incomplete = cmp.Or(incomplete, v.failure(path, p, loaded))
	}
	return incomplete, nil
}

// loadUsers loads each file that may use a symbol: those that have its name, and
// those that import one of them, perhaps under another name.
func (v *server) loadUsers(ctx context.Context, path, symbol string) (incomplete string, err error) {
	words := slices.Collect(reach.Words(symbol))
	mentions, err := v.Search(ctx, words)
	if err != nil {
		return "", err
	}
	naming := keep(sorted(mentions), func(path string) bool { return len(setOf(mentions[path]...)) == len(setOf(words...)) })
	if incomplete, err = v.loadAll(ctx, append([]string{path}, naming...)); err != nil {
		return "", err
	}
	if _, err = v.loadAll(ctx, v.index.importersOfAny(naming)); err != nil {
		return "", err
	}
	component, err := v.unseenComponent(ctx, path, symbol)
	return cmp.Or(incomplete, v.brokenLink(path, naming), component), err
}

func (x *index) importersOfAny(paths []string) []string {
	importers := set{}
	for _, path := range paths {
		for importer := range x.graph.Importers(path) {
			importers[importer] = true
		}
	}
	return sorted(importers)
}

var importClause = regexp.MustCompile(`\bimport\b[^;'"]*\bfrom\b`)

// unseenComponent names a file that holds scripts in markup, which no server searches, and that
// may use a symbol: it imports that name, or has it after a dot.
func (v *server) unseenComponent(ctx context.Context, path, symbol string) (string, error) {
	components, err := v.Files(ctx, componentGlobs...)
	if len(components) == 0 {
		return "", err
	}
	own, _ := v.ReadFile(path)
	name := regexp.QuoteMeta(symbol)
	word, member := regexp.MustCompile(`\b`+name+`\b`), regexp.MustCompile(`[\w)\]?]\.`+name+`\b`)
	// A variable of a function can't be seen from another file.
	if regexp.MustCompile(`(?m)^[ \t]+(const|let|var) ` + name + `\b`).Match(own) {
		return "", nil
	}
	for _, component := range components {
		if content, _ := v.ReadFile(component); member.Match(content) || slices.ContainsFunc(importClause.FindAll(content, -1), word.Match) {
			return fmt.Sprintf("%s mentions %s, and the server does not search such files; search their text", relative(v.Session, component), symbol), nil
		}
	}
	return "", nil
}

// brokenLink names a package whose sources the server does not connect with one
// of its users, where both have the symbol and one of them is in question.
func (v *server) brokenLink(asked string, naming []string) string {
	x, declaring := v.index, set{}
	for _, path := range keep(naming, isImplementation) {
		declaring[nearest(x.packages, path)] = true
	}
	delete(declaring, "")
	for _, dir := range sorted(declaring) {
		for _, path := range naming {
			inQuestion := fspath.Within(dir, asked) || nearest(x.packages, asked) == nearest(x.packages, path)
			if specifier := x.unbridged(path, dir); inQuestion && specifier != "" {
				return fmt.Sprintf("%s imports %s, but %s", relative(v.Session, path), specifier, v.whyUnbridged(path, specifier, dir))
			}
		}
	}
	return ""
}

// loadMatches loads each file with a word that a search for symbols may match.
func (v *server) loadMatches(ctx context.Context, query string) (incomplete string, err error) {
	query = strings.ToLower(query[strings.LastIndexByte(query, '.')+1:])
	words, err := v.words.All(ctx, v.Session)
	if err != nil {
		return "", err
	}
	paths := keep(sorted(words), func(path string) bool { return fuzzyMatch(words[path], query) })
	if incomplete, err = v.loadAll(ctx, paths); err != nil || v.Server.Name != tls || len(paths) == 0 {
		return incomplete, err
	}
	// typescript-language-server searches only the projects of the file that was opened last.
	home := v.home(paths[0])
	if home != nil && v.plan.isFoundBy(home, paths[0]) && !slices.ContainsFunc(paths, func(path string) bool { return v.home(path) != home }) {
		_, err = v.Resend(ctx, paths[0], nil)
		return incomplete, err
	}
	return incomplete, v.openProbe(ctx, paths)
}

// distinctWords returns those of a text in lower case, between spaces.
func distinctWords(_, text string) string {
	return strings.ToLower(strings.Join(sorted(setOf(slices.Collect(reach.Words(text))...)), " ")) + " "
}

// fuzzyMatch reports whether one of the words has the bytes of the query, in order.
func fuzzyMatch(words, query string) bool {
	matched := 0
	for i := 0; i < len(words) && matched < len(query); i++ {
		switch words[i] {
		case query[matched]:
			matched++
		case ' ':
			matched = 0
		}
	}
	return matched == len(query)
}

// The probe is a document, on no disk, that brings files of many projects into one.
func (v *server) probe() string { return filepath.Join(v.Home, "symbols.ts") }

func (v *server) openProbe(ctx context.Context, paths []string) error {
	var text strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&text, "/// <reference path=\"%s\" />\n", filepath.ToSlash(path))
	}
	return v.imagine(ctx, v.probe(), "typescript", text.String())
}
