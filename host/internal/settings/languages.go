package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
)

// A Language is what the user has set for one language in one project.
type Language struct {
	Ignore  []string        // the codes of diagnostics to drop
	Options json.RawMessage // for the driver; nil if there are none
}

// A languageRule is one member of a languages object.
type languageRule struct {
	roots   string // a glob; empty for all projects
	id      string
	ignore  []string
	options map[string]json.RawMessage
}

// Language returns the settings of a language at a project's root. Those under
// projects add to ignore and replace other options, in the order of the file.
func (s *Settings) Language(root, id string) Language {
	var chosen Language
	options := map[string]json.RawMessage{}
	for _, general := range []bool{true, false} {
		for _, rule := range s.languages {
			applies := general && rule.roots == "" || !general && doublestar.MatchUnvalidated(rule.roots, filepath.ToSlash(root))
			if applies && strings.EqualFold(rule.id, id) {
				chosen.Ignore = append(chosen.Ignore, rule.ignore...)
				maps.Copy(options, rule.options)
			}
		}
	}
	if len(options) > 0 {
		chosen.Options, _ = json.Marshal(options)
	}
	return chosen
}

// LanguageIDs returns the languages that the settings name.
func (s *Settings) LanguageIDs() (ids []string) {
	for _, rule := range s.languages {
		ids = append(ids, rule.id)
	}
	return ids
}

func (s *Settings) readProjects(data []byte, name string) error {
	return members(data, name, func(key string, data []byte, name string) error {
		roots := strings.TrimSuffix(filepath.ToSlash(expandHome(key)), "/")
		if !filepath.IsAbs(roots) && !strings.HasPrefix(roots, "**/") {
			roots = "**/" + roots
		}
		if key == "" || !doublestar.ValidatePattern(roots) {
			return fmt.Errorf(`%s is not a glob of project roots, such as "~/work/*"`, name)
		}
		return s.object(data, name, fields{
			"languages": s.readLanguages(roots), "sandboxRead": s.readShown(roots), "projectChecks": s.readProjectChecks(roots, ""),
		})
	})
}

func (s *Settings) readLanguages(roots string) field {
	return func(data []byte, name string) error {
		return members(data, name, func(id string, data []byte, name string) error {
			rule := languageRule{roots: roots, id: id, options: map[string]json.RawMessage{}}
			err := members(data, name, func(key string, data []byte, name string) error {
				if strings.EqualFold(key, "ignore") {
					return codes(&rule.ignore)(data, name)
				}
				if strings.EqualFold(key, "projectChecks") {
					return s.readProjectChecks(roots, id)(data, name)
				}
				rule.options[key] = data
				return nil
			})
			s.languages = append(s.languages, rule)
			return err
		})
	}
}

// members reads an object whose keys the user chooses. A null value counts as left out.
func members(data []byte, name string, read func(key string, data []byte, name string) error) error {
	value, err := hujson.Parse(data)
	object, ok := value.Value.(*hujson.Object)
	if err != nil || !ok {
		return errors.New(name + " must be a JSON object")
	}
	for _, member := range object.Members {
		key := strings.TrimSpace(member.Name.Value.(hujson.Literal).String())
		if member.Value.Value.Kind() == 'n' {
			continue
		}
		if err := read(key, member.Value.Pack(), name+"."+key); err != nil {
			return err
		}
	}
	return nil
}

// codes takes numbers too, which is how some servers write them.
func codes(into *[]string) field {
	return func(data []byte, name string) error {
		const want = `a list of diagnostic codes, such as ["unused-import", 6133]`
		var list []any
		if json.Unmarshal(data, &list) != nil {
			return mustBe(name, want, data)
		}
		for _, item := range list {
			switch item := item.(type) {
			case string:
				*into = append(*into, strings.TrimSpace(item))
			case float64:
				*into = append(*into, fmt.Sprintf("%.0f", item))
			default:
				return mustBe(name, want, data)
			}
		}
		return nil
	}
}
