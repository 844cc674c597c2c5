package typescript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// This file reads the entry points of a package.

// conditions are those that the compiler matches in a package's exports, with spaces between.
type conditions string

// conditionsOf returns those of a configuration, which may be nil.
func (l *layout) conditionsOf(c *config) conditions {
	const always = "types default "
	if c == nil {
		return always + "import"
	}
	matched := always + strings.Join(stringsIn(c.options["customConditions"]), " ")
	resolution := c.options["moduleResolution"]
	if resolution == nil {
		resolution = c.options["module"]
	}
	if !strings.HasPrefix(strings.ToLower(fmt.Sprint(resolution)), "node") {
		return conditions(matched + " import")
	}
	if p := l.packages[nearest(l.packages, c.path)]; p != nil && p.Type == "module" {
		return conditions(matched + " node import")
	}
	return conditions(matched + " node require")
}

// entries returns the files behind each specifier of a package, less its name: ".", "./x" or "./x/*".
// The first is the one that the compiler takes.
func (p *npmPackage) entries(matched conditions) map[string][]string {
	if !p.hasExports() {
		return map[string][]string{".": stringsIn([]any{p.Types, p.Typings, p.Main})}
	}
	exports, _ := hujson.Parse(p.Exports) // which keeps the order of conditions
	entries := map[string][]string{}
	if subpaths, ok := exports.Value.(*hujson.Object); ok {
		for _, member := range subpaths.Members {
			if subpath := nameOf(member); strings.HasPrefix(subpath, ".") {
				entries[subpath] = matched.files(member.Value)
			}
		}
	}
	if len(entries) == 0 {
		entries["."] = matched.files(exports)
	}
	return entries
}

func (p *npmPackage) hasExports() bool { return p.Exports != nil && string(p.Exports) != "null" }

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// files returns those of one subpath: under the conditions that match, and then under the others.
func (matched conditions) files(target hujson.Value) (files []string) {
	var others []string
	switch value := target.Value.(type) {
	case hujson.Literal:
		if value.Kind() == '"' {
			files = []string{value.String()}
		}
	case *hujson.Array:
		for _, element := range value.Elements {
			files = append(files, matched.files(element)...)
		}
	case *hujson.Object:
		for _, member := range value.Members {
			if slices.Contains(strings.Fields(string(matched)), nameOf(member)) {
				files = append(files, matched.files(member.Value)...)
			} else {
				others = append(others, matched.files(member.Value)...)
			}
		}
	}
	return append(files, others...)
}
