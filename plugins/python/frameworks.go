package python

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A framework builds its classes as it runs, so without stubs the server's idea of their types is a guess.
type framework struct {
	module, stubs string

	// adds matches the attributes that it gives a subclass, and names matches the
	// code by which a project asks for another, NAME. Without them, it may add any.
	adds  *regexp.Regexp
	names string

	dir     string
	classes set // nil until needed
}

var knownFrameworks = []framework{
	{
		module: "django", stubs: "django-stubs",
		adds:  regexp.MustCompile(`^(id|objects|_\w+|\w+_(id|set|ptr)|get_\w+|set_\w+_order|DoesNotExist|MultipleObjectsReturned|NotUpdated|label|\w+__\w+)$`),
		names: `related_name\s*=\s*["']NAME["']|to_attr\s*=\s*["']NAME["']|(annotate|alias)\((?s:.{0,500}?)\bNAME=|OneToOneField(?s:.*)(?i:class NAME\b)|(?i:class NAME\b)(?s:.*)OneToOneField`,
	},
	{module: "rest_framework", stubs: "djangorestframework-stubs"},
	{module: "celery", stubs: "celery-types"},
	{module: "mongoengine", stubs: "mongo-types"},
	{module: "sqlalchemy", stubs: "sqlalchemy2-stubs"}, // since version 2 it has types of its own
}

func (e environment) frameworksWithoutStubs() (found []*framework) {
	for _, f := range knownFrameworks {
		i := slices.IndexFunc(e.sites, func(site string) bool { return environment{sites: []string{site}}.has(f.module) })
		if i >= 0 && !e.has(f.module+"-stubs") && !e.has(filepath.Join(f.module, typedMarker)) {
			f.dir = filepath.Join(e.sites[i], f.module)
			found = append(found, &f)
		}
	}
	return found
}

func (f *framework) gap() sdk.Gap {
	return sdk.Gap{
		Problem: f.module + " has no type stubs here, so problems that rest on a guess at its types are only warnings",
		Fix:     "pip install " + f.stubs,
	}
}

var classHeader = regexp.MustCompile(`(?m)^class (\w+)`)

func (f *framework) declares(s *sdk.Session, class string) bool {
	if f.classes == nil {
		f.classes = set{}
		sources := os.DirFS(f.dir)
		_ = fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() == "locale" {
				return fs.SkipDir
			}
			if isSource(name) && entry.Type().IsRegular() {
				content, _ := s.ReadFile(filepath.Join(f.dir, name))
				for _, match := range classHeader.FindAllSubmatch(content, -1) {
					f.classes.add(string(match[1]))
				}
			}
			return nil
		})
	}
	return f.classes[class]
}

var (
	// What is wrong whatever the types are: names, imports and the number of arguments. The first line of each is pyright's.
	certainCode = regexp.MustCompile(`^$|^report(Undefined|Missing|Unbound|PossiblyUnbound|Redeclaration|Unused|SelfCls)` +
		`|^(invalid-syntax|unresolved-(reference|import)|import-not-found|(missing|unknown)-argument|too-many-positional-arguments)$`)
	certainMessage = regexp.MustCompile(`unknown import symbol|attribute of module|^Arguments? missing|^No parameter named|^Expected \d+ .*positional` +
		`|^Module "`)

	literalType      = regexp.MustCompile(`\bLiteral\b|'[^']*'`)
	quotedType       = regexp.MustCompile(`(?:[Tt]ypes?|[Cc]lass|of|and|to|expected|found) "([^"]*)"`)
	unknownAttribute = regexp.MustCompile(`^Cannot (?:access|assign to) attribute "(?P<name>\w+)" for class "(?:type\[)?(?P<class>\w+).*\n\W*Attribute "\w+" is unknown` +
		`|^(?:Object of type|Class) "(?:type\[)?(?P<class>\w+).*" has no attribute "(?P<name>\w+)"`)
	selfType = regexp.MustCompile(`Self@\w+`)
)

// softenGuesses makes warnings of the errors that rest on the types of a framework without stubs.
func (v server) softenGuesses(ctx context.Context, verdict *sdk.Verdict) error {
	for _, f := range v.frameworks {
		g := guesser{v, f, map[string]kinship{}}
		softened := false
		for _, file := range verdict.Files {
			for i, d := range file.Diagnostics {
				d.Message = strings.NewReplacer(`["`, "['", `"]`, "']", "`", `"`).Replace(d.Message) // as pyright quotes
				if d.Severity != sdk.Error || certainCode.MatchString(d.Code) || certainMessage.MatchString(d.Message) {
					continue
				}
				guess, err := g.isGuess(ctx, file.Path, d)
				if err != nil {
					return err
				}
				if guess {
					file.Diagnostics[i].Severity, softened = sdk.Warning, true
				}
			}
		}
		if softened {
			verdict.Notices = append(verdict.Notices, fmt.Sprintf("%s; run `%s`", f.gap().Problem, f.gap().Fix))
		}
	}
	return nil
}

// A kinship is how a class is related to a framework.
type kinship int

const (
	unrelated kinship = iota
	derived           // it is the project's, and descends from one of the framework's
	native
)

// A guesser tells which diagnostics of one verdict rest on one framework.
type guesser struct {
	server
	*framework
	known map[string]kinship // by the name of a class
}

func (g guesser) isGuess(ctx context.Context, path string, d sdk.Diagnostic) (bool, error) {
	text := g.read(path)
	if above := classHeader.FindAllStringSubmatch(text[:reach.Offset(text, d.Start)], -1); above != nil {
		d.Message = selfType.ReplaceAllLiteralString(d.Message, above[len(above)-1][1])
	}
	if match := unknownAttribute.FindStringSubmatchIndex(d.Message); match != nil && g.adds != nil {
		class, name, _ := strings.Cut(string(unknownAttribute.ExpandString(nil, "$class $name", d.Message, match)), " ")
		kin, err := g.kinship(ctx, class)
		if err != nil || kin == derived {
			return g.adds.MatchString(name) || g.isRequested(ctx, name), err
		}
	}
	headline, _, _ := strings.Cut(d.Message, "\n")
	for _, match := range quotedType.FindAllStringSubmatch(headline, -1) {
		for word := range reach.Words(literalType.ReplaceAllString(match[1], "")) {
			if kin, err := g.kinship(ctx, word); err != nil || kin != unrelated {
				return true, err
			}
		}
	}
	// The type may be inferred from the framework's code, like that of a parameter from its default.
	if strings.Contains(headline, "Unknown") {
		return g.leadsHere(ctx, path, namesOnLine(text, d.Start.Line), true)
	}
	return g.leadsHere(ctx, path, []sdk.Position{d.Start, calleeAround(text, d.Start)}, false)
}

// leadsHere reports whether the framework declares any of some names of a file
// or, if asked to look further, any name on the lines that assign them.
func (g guesser) leadsHere(ctx context.Context, path string, names []sdk.Position, further bool) (bool, error) {
	var sources []sdk.Position
	for _, position := range names {
		homes, err := g.definitions(ctx, place{path, position})
		if err != nil {
			return false, err
		}
		for _, home := range homes {
			if strings.Contains(home.path, "-packages"+separator+g.module+separator) {
				return true, nil
			}
			if further && home.path == path {
				sources = append(sources, namesOnLine(g.read(path), home.position.Line)...)
			}
		}
	}
	if len(sources) == 0 {
		return false, nil
	}
	return g.leadsHere(ctx, path, sources, false)
}

var nameEnd = regexp.MustCompile(`\w\b`)

// namesOnLine returns a place in each of the first words of a line.
func namesOnLine(text string, line int) (names []sdk.Position) {
	start := reach.Offset(text, sdk.Position{Line: line})
	content, _, _ := strings.Cut(text[start:], "\n")
	for _, match := range nameEnd.FindAllStringIndex(content, 20) {
		names = append(names, reach.Position(text, start+match[0]))
	}
	return names
}

// isRequested reports whether the project has the framework add an attribute.
func (g guesser) isRequested(ctx context.Context, attribute string) bool {
	request := regexp.MustCompile(strings.ReplaceAll(g.names, "NAME", attribute))
	mentions, _ := g.Search(ctx, []string{attribute, "OneToOneField"})
	for path := range mentions {
		if request.MatchString(g.read(path)) {
			return true
		}
	}
	return false
}

func (g guesser) kinship(ctx context.Context, class string) (kinship, error) {
	if kin, known := g.known[class]; known || class == strings.ToLower(class) {
		return kin, nil
	}
	g.known[class] = unrelated
	mentions, err := g.Search(ctx, []string{class})
	if err != nil {
		return unrelated, err
	}
	declaration, own := regexp.MustCompile(`\bclass `+regexp.QuoteMeta(class)+`\b`), false
	for path := range mentions {
		text := g.read(path)
		if !declaration.MatchString(text) {
			continue
		}
		own = true
		for _, parent := range parse(text).lineage()[class] {
			kin, err := g.kinship(ctx, parent)
			if err != nil || kin != unrelated || parent == class && g.declares(g.Session, class) {
				g.known[class] = derived
				return derived, err
			}
		}
	}
	if !own && g.declares(g.Session, class) {
		g.known[class] = native
	}
	return g.known[class], nil
}

// calleeAround returns the place of the name whose call has an argument at a position, or that position.
func calleeAround(text string, position sdk.Position) sdk.Position {
	depth := 0
	for i := reach.Offset(text, position) - 1; i > 0; i-- {
		depth += nesting(text[i : i+1])
		if depth > 0 {
			return choose(text[i] == '(' && isWordByte(text[i-1]), reach.Position(text, i-1), position)
		}
	}
	return position
}
