package typescript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

var queries = []string{
	"textDocument/definition", "textDocument/references", "textDocument/hover", "textDocument/documentSymbol", "textDocument/rename", "workspace/symbol",
	"textDocument/implementation", "textDocument/prepareCallHierarchy", "textDocument/codeAction", "workspace/willRenameFiles",
}

// Prepare implements [sdk.Preparer]. The servers search only the projects that
// they have loaded, and load one only for an open file.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if s.Server.Name == deno {
		return sdk.Prepare(ctx, s, req)
	}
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
	if !v.index.reads(req.Path) && isVue(req.Path) && req.Method != "workspace/symbol" {
		return sdk.Readiness{}, &sdk.ResponseError{Message: v.index.vueGap}
	}
	var incomplete string
	switch req.Method {
	case "textDocument/documentSymbol":
		if isVue(req.Path) {
			incomplete = "the server does not outline Vue components; read the file"
		}
	case "textDocument/references", "textDocument/rename":
		incomplete, err = v.loadUsers(ctx, req.Path, req.Symbol, v.index.importersOfAny)
	case "textDocument/implementation", "textDocument/prepareCallHierarchy": // an heir's heir need not have the name
		incomplete, err = v.loadUsers(ctx, req.Path, req.Symbol, v.index.allAbove)
	case "workspace/willRenameFiles":
		incomplete, err = v.loadAll(ctx, v.index.allAbove([]string{req.Path}))
	case "workspace/symbol":
		incomplete, err = v.loadMatches(ctx, req.Symbol)
	default:
		incomplete, err = v.loadAll(ctx, []string{req.Path})
	}
	return sdk.Readiness{Incomplete: incomplete}, err
}

func (v *server) loadAll(ctx context.Context, paths []string) (incomplete string, err error) {
	for _, path := range keep(paths, v.index.reads) {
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
func (v *server) loadUsers(ctx context.Context, path, symbol string, importers func([]string) []string) (incomplete string, err error) {
	words := slices.Collect(reach.Words(symbol))
	mentions, err := v.Search(ctx, words)
	if err != nil {
		return "", err
	}
	naming := keep(sorted(mentions), func(path string) bool { return len(setOf(mentions[path]...)) == len(setOf(words...)) })
	if incomplete, err = v.loadAll(ctx, append([]string{path}, naming...)); err != nil {
		return "", err
	}
	if _, err = v.loadAll(ctx, importers(naming)); err != nil {
		return "", err
	}
	return cmp.Or(incomplete, v.brokenLink(path, naming)), nil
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

// allAbove returns some files, and those that import them directly or not.
func (x *index) allAbove(paths []string) []string {
	return closure(paths, func(path string) []string { return sorted(x.graph.Importers(path)) })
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
	paths := keep(sorted(words), func(path string) bool { return v.index.reads(path) && fuzzyMatch(words[path], query) })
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
