package golang

import (
	"cmp"
	"context"
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// The server renames in one build. For each other target that has the name, `gopls rename`
// is run on a place that is known to be the symbol, until no target has more to add.

// A placeIn is a place as one target builds it.
type placeIn struct {
	target target
	place
}

func (r *renaming) addOtherTargets(ctx context.Context, home place) error {
	targets, err := r.targetsWithName(ctx, home)
	if err != nil || len(targets) == 0 {
		return err
	}
	// Declarations go first, since gopls refuses some uses, such as an embedded type's as a field.
	declarations := r.twinsOf(home)
	for _, twin := range declarations {
		r.add(twin)
	}
	settled := map[placeIn]bool{}
	for {
		questions := r.unsettled(targets, slices.Concat(declarations, r.identifiers()), settled)
		if len(questions) == 0 {
			return nil
		}
		outputs, err := runAll(ctx, r.Session, r.commands(questions))
		if err != nil {
			return err
		}
		for i, q := range questions {
			if outputs[i].ExitCode != 0 && !r.AllowIncomplete {
				return fmt.Errorf("gopls refused it for %s: %w", cmp.Or(q.target.beside(r.state.main), "the main build"), outputs[i].Failure())
			}
			settled[q] = true
			for _, found := range renamedIn(string(outputs[i].Stdout), r.Symbol) {
				settled[placeIn{q.target, found}] = true
				r.add(found)
			}
		}
	}
}

// targetsWithName returns the homes of the files that may use the symbol, and that the server has not searched.
func (r *renaming) targetsWithName(ctx context.Context, home place) (targets []target, err error) {
	st := r.state
	if len(st.layout.others) == 0 {
		return nil, nil
	}
	mentions, err := r.Search(ctx, []string{r.Symbol})
	unsearched := slices.DeleteFunc(slices.Sorted(maps.Keys(mentions)), func(path string) bool {
		_, built := st.layout.homes[path]
		return !built || st.sameBuild(r.Session, r.Path, path) || ignoredByGo(r.Root, path)
	})
	if err != nil || len(unsearched) == 0 {
		return nil, err
	}
	canUse, err := st.canUse(ctx, r.Session, home, r.Symbol)
	if err != nil {
		return nil, err
	}
	for _, path := range unsearched {
		if t := st.home(path); !slices.Contains(targets, t) && canUse(path) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// twinsOf returns a declaration, and those that stand in for it in its package's files for other targets.
func (r *renaming) twinsOf(home place) (twins []place) {
	st := r.state
	owner, isDeclared := declarationsIn(r.Session, home.path, r.Symbol)[home]
	if !isDeclared || !r.has(home) {
		return nil
	}
	for _, path := range st.layout.folders[filepath.Dir(home.path)] {
		if _, built := st.layout.homes[path]; !built || st.header(r.Session, path).pkg != st.header(r.Session, home.path).pkg {
			continue
		}
		for declaration, its := range declarationsIn(r.Session, path, r.Symbol) {
			if its == owner {
				twins = append(twins, declaration)
			}
		}
	}
	return twins
}

// identifiers returns the places that are renamed so far, less those in comments.
func (r *renaming) identifiers() (places []place) {
	for _, uri := range slices.Sorted(maps.Keys(r.changes)) {
		path := sdk.Path(uri)
		text, _ := reach.Read(r.Session, path)
		for l := range lexemes(text, 0) {
			if l.kind != token.IDENT || l.text != r.Symbol {
				continue
			}
			if p := (place{path, reach.Position(text, l.offset)}); r.has(p) {
				places = append(places, p)
			}
		}
	}
	return places
}

// unsettled returns, for each target, the first place that it builds and has not answered for.
func (r *renaming) unsettled(targets []target, places []place, settled map[placeIn]bool) (questions []placeIn) {
	for _, t := range targets {
		isOpen := func(p place) bool {
			return !settled[placeIn{t, p}] && t.takes(p.path, r.state.header(r.Session, p.path))
		}
		if i := slices.IndexFunc(places, isOpen); i >= 0 {
			questions = append(questions, placeIn{t, places[i]})
		}
	}
	return questions
}

func (r *renaming) commands(questions []placeIn) (commands []sdk.Command) {
	for _, q := range questions {
		text, _ := reach.Read(r.Session, q.path)
		column := reach.Offset(text, q.Position) - reach.Offset(text, sdk.Position{Line: q.Line})
		at := fmt.Sprintf("%s:%d:%d", q.path, q.Line+1, column+1)
		commands = append(commands, q.target.gopls(r.Session, "rename", "-d", at, r.NewName))
	}
	return commands
}

var (
	hunkStart  = regexp.MustCompile(`^@@ -(\d{1,9})`)
	identifier = regexp.MustCompile(`[\pL\p{Nd}_]+`)
)

// renamedIn returns the places where a unified diff replaces a name. A rename keeps each line where it is.
func renamedIn(diff, name string) (places []place) {
	var path string
	var removed []string // the lines that have yet to meet their replacements
	line := 0            // of the new text
	for text := range strings.Lines(diff) {
		text = strings.TrimRight(text, "\r\n")
		switch hunk := hunkStart.FindStringSubmatch(text); {
		case strings.HasPrefix(text, "+++ "):
			path, removed = text[len("+++ "):], nil
		case hunk != nil:
			first, _ := strconv.Atoi(hunk[1])
			line = first - 1
		case strings.HasPrefix(text, " "):
			line++
		case strings.HasPrefix(text, "-"):
			removed = append(removed, text[1:])
		case strings.HasPrefix(text, "+") && len(removed) > 0:
			for _, offset := range replaced(removed[0], text[1:], name) {
				places = append(places, place{path, sdk.Position{Line: line, Character: reach.Units(removed[0][:offset])}})
			}
			removed = removed[1:]
			line++
		}
	}
	return places
}

// replaced returns the offsets in a line where a name has given way to another word.
func replaced(before, after, name string) (offsets []int) {
	words := identifier.FindAllString(after, -1)
	for i, at := range identifier.FindAllStringIndex(before, len(words)) {
		if before[at[0]:at[1]] == name && words[i] != name {
			offsets = append(offsets, at[0])
		}
	}
	return offsets
}
