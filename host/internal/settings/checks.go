package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ProjectFile is the one file in which a project may set anything: its checkCommands.
const ProjectFile = ".houston-lsp.json"

// A CheckCommand is a project check that the user or the project has defined.
type CheckCommand struct {
	ID, Command string
	Args        []string
	Extensions  []string // lower case, each with its dot
	RootMarkers []string
	Env         map[string]string
	Pattern     string

	Fault error // why it can't be used. The other entries still stand
}

// ParseProjectFile reads the checks that a project commits. What can't be read is an entry with a fault.
func ParseProjectFile(data []byte) []CheckCommand {
	s := &Settings{}
	value, err := ParseJSON(data)
	if err == nil {
		value.Standardize()
		err = s.object(value.Pack(), "", fields{"checkCommands": s.readCheckCommands})
	}
	for _, warning := range s.Warnings {
		if !slices.ContainsFunc(s.CheckCommands, func(c CheckCommand) bool { return c.Fault != nil && c.Fault.Error() == warning }) {
			err = errors.Join(err, errors.New(warning))
		}
	}
	if err != nil {
		s.CheckCommands = append(s.CheckCommands, CheckCommand{ID: ProjectFile, Fault: err})
	}
	for i, c := range s.CheckCommands {
		if c.Fault != nil {
			s.CheckCommands[i].Fault = fmt.Errorf("%s: %w", ProjectFile, c.Fault)
		}
	}
	return s.CheckCommands
}

func (s *Settings) readCheckCommands(data []byte, name string) error {
	var list []json.RawMessage
	if err := typed(&list, "a list of checks")(data, name); err != nil {
		return err
	}
	for i, item := range list {
		c := s.readCheckCommand(item, labelled(fmt.Sprintf("%s[%d]", name, i), item))
		if c.Fault != nil {
			s.Warnings = append(s.Warnings, c.Fault.Error())
		}
		s.CheckCommands = append(s.CheckCommands, c)
	}
	return nil
}

func (s *Settings) readCheckCommand(data []byte, name string) (c CheckCommand) {
	c.Fault = s.object(data, name, fields{
		"id":          typed(&c.ID, "a string"),
		"command":     typed(&c.Command, "a string; arguments go in args"),
		"args":        typed(&c.Args, "a list of strings"),
		"extensions":  extensions(&c.Extensions),
		"rootMarkers": globs(&c.RootMarkers),
		"env":         typed(&c.Env, "an object of strings"),
		"pattern":     typed(&c.Pattern, "a regular expression"),
	})
	c.ID, c.Command = strings.TrimSpace(c.ID), expandHome(strings.TrimSpace(c.Command))
	pattern, err := regexp.Compile(c.Pattern)
	switch {
	case c.Fault != nil:
	case c.ID == "":
		c.Fault = fmt.Errorf("%s.id is missing", name)
	case slices.ContainsFunc(s.CheckCommands, func(other CheckCommand) bool { return strings.EqualFold(other.ID, c.ID) }):
		c.Fault = fmt.Errorf("%s.id is used by an earlier entry", name)
	case c.Command == "":
		c.Fault = fmt.Errorf("%s.command is missing", name)
	case len(c.Extensions) == 0:
		c.Fault = fmt.Errorf("%s.extensions is missing or empty", name)
	case err != nil:
		c.Fault = fmt.Errorf("%s.pattern: %w", name, err)
	case c.Pattern != "" && pattern.SubexpIndex("message") < 0:
		c.Fault = fmt.Errorf("%s.pattern needs a group (?P<message>...), and may have file, line, column, severity and code", name)
	}
	return c
}

// Concerns reports whether the entry is for a file. One whose extensions are not known may be for any.
func (c CheckCommand) Concerns(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return len(c.Extensions) == 0 || slices.ContainsFunc(c.Extensions, func(extension string) bool { return strings.HasSuffix("."+name, extension) })
}

// A checksRule is one projectChecks key.
type checksRule struct {
	roots string // a glob; empty for all projects
	id    string // empty for all languages, and for checkCommands
	on    bool
}

func (s *Settings) readProjectChecks(roots, id string) field {
	return func(data []byte, name string) error {
		rule := checksRule{roots: roots, id: id}
		err := typed(&rule.on, "true or false")(data, name)
		s.projectChecks = append(s.projectChecks, rule)
		return err
	}
}

// RunsChecks reports whether a project's checks for a language are on. The most specific key decides.
func (s *Settings) RunsChecks(root, id string) bool {
	on, best := true, 0
	for _, rule := range s.projectChecks {
		weight := 0
		if rule.id != "" {
			weight++
		}
		if rule.roots != "" {
			weight += 2
		}
		isForProject := rule.roots == "" || doublestar.MatchUnvalidated(rule.roots, filepath.ToSlash(root))
		if isForProject && (rule.id == "" || strings.EqualFold(rule.id, id)) && weight >= best {
			on, best = rule.on, weight
		}
	}
	return on
}
