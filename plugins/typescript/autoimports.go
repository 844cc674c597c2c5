package typescript

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file carries a rename across auto-imports. Nuxt and unplugin-auto-import declare an export again as a global:
//
//	const useVan: typeof import('./van')['useVan']
//
// To the server those are two symbols, but the generator gives them one name.

// An autoImport is one such declaration.
type autoImport struct {
	global spot // the name that it declares
	member spot // the name in its type
}

// autoImports returns those of the old name, by the declaration that they stand for.
func (r renaming) autoImports(ctx context.Context) (map[spot][]autoImport, error) {
	name := regexp.QuoteMeta(r.old)
	declaration := regexp.MustCompile(`(?:const|readonly) (` + name + `): (?:\w+<)?typeof import\([^)]*\)(?:\[['"]|\.)(` + name + `)\b`)
	found := map[spot][]autoImport{}
	for _, path := range r.index.graph.Files() {
		if !strings.HasSuffix(path, ".d.ts") {
			continue
		}
		text, _ := reach.Read(r.Session, path)
		for _, match := range declaration.FindAllStringSubmatchIndex(text, -1) {
			alias := autoImport{global: spot{path, reach.Position(text, match[2])}, member: spot{path, reach.Position(text, match[4])}}
			origins, err := r.locate(ctx, "textDocument/definition", alias.member)
			if err != nil {
				return nil, err
			}
			if len(origins) > 0 {
				found[origins[0]] = append(found[origins[0]], alias)
			}
		}
	}
	return found, nil
}

// followAutoImports renames an export along with its globals, if the edits have renamed any of them.
func (r renaming) followAutoImports(ctx context.Context, edits map[spot]textEdit) error {
	byOrigin, err := r.autoImports(ctx)
	if err != nil {
		return err
	}
	isEdited := func(at spot) bool {
		_, edited := edits[at]
		return edited
	}
	for origin, aliases := range byOrigin {
		names := []spot{origin}
		for _, alias := range aliases {
			names = append(names, alias.global)
		}
		if !slices.ContainsFunc(names, isEdited) {
			continue
		}
		for _, name := range slices.DeleteFunc(names, isEdited) {
			more, err := r.from(ctx, name)
			if err != nil {
				return err
			}
			maps.Copy(edits, more)
		}
		for _, alias := range aliases {
			end := alias.member.Position
			end.Character += reach.Position(r.old, len(r.old)).Character
			edits[alias.member] = textEdit{span{alias.member.Position, end}, r.name}
		}
	}
	return nil
}
