package typescript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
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
	for _, path := range paths {
		p, err := v.load(ctx, path)
		if _, ok := errors.AsType[unreadable](err); ok {
			incomplete = cmp.Or(incomplete, err.Error())
		} else if err != nil {
			return "", err
		} else {
			incomplete = cmp.Or(incomplete, v.failure(path, p))
		}
	}
	return incomplete, nil
}

// loadUsers loads each file that may use a symbol: those that have its name, and
// those that import one of them, perhaps under another name.
func (v *server) loadUsers(ctx context.Context, path, symbol string) (incomplete string, err error) {
	g, err := v.graph(ctx)
	if err != nil {
		return "", err
	}
	naming := g.matching(func(path string) bool { return g.outlines[path].mentions(symbol) })
	var keys []string
	for _, path := range naming {
		keys = append(keys, g.keysOf(path)...)
	}
	slices.Sort(keys)
	if incomplete, err = v.loadAll(ctx, append([]string{path}, naming...)); err != nil {
		return "", err
	}
	if _, err = v.loadAll(ctx, slices.Sorted(maps.Keys(g.importersOf(slices.Compact(keys))))); err != nil {
		return "", err
	}
	component, err := v.unseenComponent(ctx, path, symbol)
	return cmp.Or(incomplete, v.brokenLink(g, path, naming), component), err
}

var (
	componentGlobs = []string{"*.vue", "*.svelte", "*.astro", "*.mdx"}
	importClause   = regexp.MustCompile(`\bimport\b[^;'"]*\bfrom\b`)
)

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
func (v *server) brokenLink(g *graph, asked string, naming []string) string {
	for _, path := range naming {
		for specifier := range g.outlines[path].imports {
			for _, dir := range g.byName[packageName(specifier)] {
				declares := func(path string) bool {
					return nearest(g.packages, path) == dir && strings.HasPrefix(languageOf(path), "typescript") && !strings.Contains(filepath.Base(path), ".d.")
				}
				inQuestion := fspath.Within(dir, asked) || nearest(g.packages, asked) == nearest(g.packages, path)
				if inQuestion && slices.ContainsFunc(naming, declares) && !g.seesSources(path, specifier, dir) {
					return fmt.Sprintf("%s imports %s, but not from its sources in %s; install the workspace, and add that package to the references in the importer's tsconfig.json",
						relative(v.Session, path), specifier, relative(v.Session, dir))
				}
			}
		}
	}
	return ""
}

// loadMatches loads each file with a word that a search for symbols may match.
func (v *server) loadMatches(ctx context.Context, query string) (incomplete string, err error) {
	g, err := v.graph(ctx)
	if err != nil {
		return "", err
	}
	query = strings.ToLower(query[strings.LastIndexByte(query, '.')+1:])
	paths := g.matching(func(path string) bool { return fuzzyMatch(strings.ToLower(g.outlines[path].words), query) })
	if incomplete, err = v.loadAll(ctx, paths); err != nil || v.Server.Name != tls || len(paths) == 0 {
		return incomplete, err
	}
	// typescript-language-server searches only the projects of the file that was opened last.
	home := v.homes[paths[0]]
	if home != nil && home.config != "" && !slices.ContainsFunc(paths, func(path string) bool { return v.homes[path] != home }) {
		_, err = v.Resend(ctx, home.anchor, nil)
		return incomplete, err
	}
	return incomplete, v.openProbe(ctx, paths)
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
	v.probing = true
	return v.Notify(ctx, "textDocument/didOpen", object{
		"textDocument": object{"uri": sdk.URI(v.probe()), "languageId": "typescript", "version": 1, "text": text.String()},
	})
}

func (v *server) closeProbe(ctx context.Context) error {
	if !v.probing {
		return nil
	}
	v.probing = false
	return v.Notify(ctx, "textDocument/didClose", document(v.probe()))
}
