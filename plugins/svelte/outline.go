package svelte

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file reads sources by patterns. What a comment or a string adds to them only makes more dependents.

const (
	gap    = `(?:\s|//.*\n|/\*(?s:.*?)\*/)`
	clause = `(?:[\pL\pN_$,{}*]|` + gap + `)*?`
	quoted = "[\"'`]([^\"'`\\n]+)[\"'`]"
)

var (
	staticImport  = regexp.MustCompile(`\b((?:import|export)\b` + clause + `\bfrom|import)` + gap + `*` + quoted)
	dynamicImport = regexp.MustCompile(`\b(import|require|reference)(?:\s*\(|\s+path\s*=)` + gap + `*` + quoted)
	scriptElement = regexp.MustCompile(`(?s)<script\b.*?</script\s*>|<svelte:options\b.*?>`)

	// Through these, markup has a say in the type of its component: slots, forwarded events and exported snippets.
	typedMarkup = regexp.MustCompile(`<slot\b|\son:\w+[\s/>|]|\$\$(?:props|restProps)|\bexport\s*\{`)
)

// A store is used as $name, so $ must stand apart for name to be a word.
func splitStores(text string) string { return strings.ReplaceAll(text, "$", "$ ") }

// importsOf lists the modules that a text takes anything from, each with the words by which it may be used.
func importsOf(path, text string) (imports []reach.Import) {
	for _, m := range slices.Concat(staticImport.FindAllStringSubmatch(text, -1), dynamicImport.FindAllStringSubmatch(text, -1)) {
		module := strings.Clone(m[2])
		if m[1] == "reference" {
			module = "./" + module
		}
		if !isComponent(path) {
			imports = append(imports, reach.Import{Module: module, As: "import"})
			continue
		}
		for word := range reach.Words(splitStores(m[1])) {
			if word != "type" && word != "from" && word != "as" {
				imports = append(imports, reach.Import{Module: module, As: strings.Clone(word)})
			}
		}
	}
	if isRouteFile(path) {
		imports = append(imports, reach.Import{Module: routeModule, As: "import"})
	}
	return imports
}

// declarationsOf gives a component one declaration, of all that its type can be made from.
// Scripts are not outlined, so any edit of one changes all its names.
func declarationsOf(path, text string) (declarations []reach.Declaration, certain bool) {
	if !isComponent(path) {
		return nil, false
	}
	if !typedMarkup.MatchString(text) {
		text = strings.Join(scriptElement.FindAllString(text, -1), "\n")
	}
	// An import that only the markup uses, as most of other components are, passes no change on.
	text = staticImport.ReplaceAllStringFunc(text, func(statement string) string {
		if strings.HasPrefix(statement, "import") && !strings.Contains(statement, "/*") && !strings.Contains(statement, "//") {
			return ""
		}
		return statement
	})
	return []reach.Declaration{{Names: []string{"default"}, Text: splitStores(text)}}, true
}

var signaturePart = regexp.MustCompile(`\b(?:interface|type) [^{;]*\{(?:[^{}]|\{[^{}]*\})*\}` +
	`|\b(?:let|const) (?:[^{};=]|\{(?:[^{}]|\{[^{}]*\})*\})*= *\$props\(|\bexport .*`)

// signatureOf returns the part of a component in which it states its properties and exports.
func signatureOf(text string) string {
	scripts := strings.Join(scriptElement.FindAllString(text, -1), "\n")
	parts := strings.Join(signaturePart.FindAllString(scripts, -1), "\n")
	return strings.Join(strings.Fields(parts), " ")
}

var (
	augmentation = regexp.MustCompile(`\bdeclare\s+(?:global|module)\b|\bexport\s+as\s+namespace\b`)
	moduleSyntax = regexp.MustCompile(`(?m)^(?:import[\s{*"']|export\b)|\bmodule\.exports\b|\brequire\(`)
)

// declaresGlobals reports whether other files can use the names of a script without importing it.
func declaresGlobals(path, text string) bool {
	return isScript(path) && strings.TrimSpace(text) != "" && (augmentation.MatchString(text) || !moduleSyntax.MatchString(text))
}

// usesComponent reports whether a script imports a component to do more than export it again.
func usesComponent(text, component string) bool {
	rest := exportList.ReplaceAllString(staticImport.ReplaceAllString(text, ""), "")
	for _, m := range staticImport.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(m[1], "import") && filepath.Base(m[2]) == filepath.Base(component) {
			words := slices.Collect(reach.Words(m[1]))
			used := func(word string) bool {
				return word != "type" && word != "as" && len(reach.Occurrences(rest, word)) > 0
			}
			if len(words) > 2 && slices.ContainsFunc(words[1:len(words)-1], used) {
				return true
			}
		}
	}
	return false
}

var exportList = regexp.MustCompile(`\bexport\s*(?:type\s*)?\{[^}]*\}|\bexport default \w+`)
