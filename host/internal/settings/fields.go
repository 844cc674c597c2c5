package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"
	"github.com/tailscale/hujson"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// A field reads one value, and names it in its error.
type field func(data []byte, name string) error

type fields map[string]field

// object reads keys in any letter case. A null value counts as left out.
func (s *Settings) object(data []byte, name string, known fields) error {
	value, err := hujson.Parse(data)
	object, ok := value.Value.(*hujson.Object)
	if err != nil || !ok {
		return errors.New(strings.TrimSpace(name + " must be a JSON object"))
	}
	keys, seen := slices.Sorted(maps.Keys(known)), map[int]bool{}
	for _, member := range object.Members {
		key := member.Name.Value.(hujson.Literal).String()
		full := strings.TrimPrefix(name+"."+key, ".")
		i := slices.IndexFunc(keys, func(k string) bool { return strings.EqualFold(k, strings.TrimSpace(key)) })
		switch {
		case i < 0 && key != "$schema":
			s.Warnings = append(s.Warnings, fmt.Sprintf("unknown key %s; the keys are %s", full, strings.Join(keys, ", ")))
		case seen[i]:
			return fmt.Errorf("%s is set twice; remove one", full)
		case i >= 0 && member.Value.Value.Kind() != 'n':
			seen[i] = true
			member.Value.Minimize()
			if err := known[keys[i]](member.Value.Pack(), full); err != nil {
				return err
			}
		}
	}
	return nil
}

func mustBe(name, want string, data []byte) error {
	return fmt.Errorf("%s must be %s, not %s", name, want, text.OneLine(string(data), 60))
}

func typed[T any](into *T, want string) field {
	return func(data []byte, name string) error {
		if json.Unmarshal(data, into) != nil {
			return mustBe(name, want, data)
		}
		return nil
	}
}

// choice also takes true and false, which is how Houston stores two of the words.
func choice(into *string, ifTrue, ifFalse string, words ...string) field {
	return func(data []byte, name string) error {
		word := map[string]string{"true": ifTrue, "false": ifFalse}[string(data)]
		if word == "" {
			_ = json.Unmarshal(data, &word)
		}
		*into = strings.ToLower(strings.TrimSpace(word))
		if !slices.Contains(words, *into) {
			last := len(words) - 1
			return mustBe(name, fmt.Sprintf(`"%s" or "%s"`, strings.Join(words[:last], `", "`), words[last]), data)
		}
		return nil
	}
}

func duration(into *time.Duration) field {
	return func(data []byte, name string) error {
		var written string
		_ = json.Unmarshal(data, &written)
		*into, _ = time.ParseDuration(strings.ToLower(strings.TrimSpace(written)))
		if *into <= 0 {
			return mustBe(name, `a time above zero with its unit, such as "15s" or "10m"`, data)
		}
		return nil
	}
}

func size(into *uint64) field {
	return func(data []byte, name string) error {
		var written string
		_ = json.Unmarshal(data, &written)
		*into, _ = humanize.ParseBytes(strings.TrimSpace(written))
		if *into < 1_000_000 {
			return mustBe(name, `a size with its unit, such as "8GB"`, data)
		}
		return nil
	}
}

func globs(into *[]string) field {
	return func(data []byte, name string) error {
		if err := typed(into, "a list of globs")(data, name); err != nil {
			return err
		}
		for i, glob := range *into {
			glob = strings.TrimPrefix(strings.TrimSpace(glob), "./")
			if glob == "" || strings.HasPrefix(glob, "/") || !doublestar.ValidatePattern(glob) {
				return fmt.Errorf(`%s[%d] is %q, which is not a relative glob such as "src/**"`, name, i, glob)
			}
			(*into)[i] = glob
		}
		return nil
	}
}

// extensions gives each in lower case, with its dot.
func extensions(into *[]string) field {
	return func(data []byte, name string) error {
		var list []string
		if err := typed(&list, `a list of strings, such as [".rb"]`)(data, name); err != nil {
			return err
		}
		for i, given := range list {
			bare := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(given)), ".")
			if bare == "" || strings.ContainsAny(bare, `/\*?, `) {
				return fmt.Errorf(`%s has %q, which is not an extension such as ".rb"`, name, given)
			}
			list[i] = "." + bare
		}
		*into = list
		return nil
	}
}
