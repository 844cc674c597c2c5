// Package settings reads and validates the user's settings. Of a project, it reads only the checks that it commits.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// The values of lspEnabled, diagnosticsOnSave and onStop.
const (
	Auto   = "auto"
	Always = "always"
	Never  = "never"

	Server           = "server"
	ServerOrChecker  = "server-or-checker"
	ServerAndChecker = "server-and-checker"
	Off              = "off"

	Continue = "continue"
	Notify   = "notify"
)

const (
	maxSize  = 1 << 20
	maxDepth = 100
)

// Settings are valid, and hold a default for whatever the user left out.
type Settings struct {
	Enabled     string
	Diagnostics string
	OnStop      string
	Servers     []sdk.Entry
	ApplyPatch  Rules

	CheckCommands []CheckCommand
	projectChecks []checksRule

	languages []languageRule
	shown     []shownPaths

	CheckTimeout      time.Duration
	StartTimeout      time.Duration // in place of CheckTimeout, for a call that starts a server
	DependentsTimeout time.Duration
	IdleTimeout       time.Duration

	// Whether the user chose those two. A caller that asks to wait for everything overrides only the defaults.
	CheckTimeoutSet, DependentsTimeoutSet bool

	MaxServers     int
	MemoryLimit    uint64 // in bytes; zero for half of the machine's
	PluginDirs     []string
	SandboxCommand []string

	Source   []byte   // what they were read from
	Warnings []string // about keys that mean nothing to this version
}

// Rules are globs of root-relative paths.
type Rules struct{ Deny, Ask, Allow []string }

// Off returns why servers are turned off, or "".
func (s *Settings) Off() string {
	switch {
	case strings.EqualFold(strings.TrimSpace(os.Getenv("HOUSTON_LSP")), "off"):
		return "language servers are turned off by HOUSTON_LSP=off"
	case s.Enabled == Never:
		return `language servers are turned off by the setting lspEnabled: "never"`
	}
	return ""
}

// UsesCheckers reports whether the fast checkers may run.
func (s *Settings) UsesCheckers() bool {
	return s.Diagnostics == ServerOrChecker || s.Diagnostics == ServerAndChecker
}

// DefaultFile returns the file that is read when the user names none.
func DefaultFile() string { return filepath.Join(userdir.Config(), "settings.json") }

// Load reads a settings file or, given "", the default one if it exists.
func Load(path string) (*Settings, error) {
	named := path != ""
	if !named {
		path = DefaultFile()
	}
	file, err := os.Open(path)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return Parse(nil, "")
	}
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxSize+1))
	}
	if err != nil {
		return nil, fault.New(fault.InvalidSettings, "can't read the settings: %w", err)
	}
	dir, _ := filepath.Abs(filepath.Dir(path))
	s, err := Parse(data, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse reads settings. Relative plugin folders start at dir, and are an error without one.
func Parse(data []byte, dir string) (*Settings, error) {
	if len(data) > maxSize {
		return nil, fault.New(fault.InvalidSettings, "bad settings: the file is larger than 1 MiB")
	}
	s := &Settings{
		Source: append([]byte{}, data...), Enabled: Auto, Diagnostics: Server, OnStop: Continue, MaxServers: 6,
		CheckTimeout: 15 * time.Second, StartTimeout: time.Minute,
		DependentsTimeout: 3 * time.Second, IdleTimeout: 10 * time.Minute,
	}
	value, err := ParseJSON(data)
	if err == nil {
		value.Standardize()
		err = s.read(value.Pack(), dir)
	}
	if err != nil {
		return nil, fault.New(fault.InvalidSettings, "bad settings: %w", err)
	}
	return s, nil
}

// ParseJSON reads JSON as people save it: with comments, trailing commas, a
// byte order mark, or nothing at all, which stands for an empty object.
func ParseJSON(data []byte) (hujson.Value, error) {
	source := text.Decode(string(data))
	if text.Depth(source) > maxDepth {
		return hujson.Value{}, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	if source != "" && !strings.HasSuffix(source, "\n") {
		source += "\n" // a comment on the last line needs one
	}
	if value, err := hujson.Parse([]byte(source + "{}\n")); err == nil {
		return value, nil
	}
	value, err := hujson.Parse([]byte(source))
	if err != nil {
		return value, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return value, nil
}

func (s *Settings) read(data []byte, dir string) error {
	var timeout, dependentsTimeout time.Duration
	err := s.object(data, "", fields{
		"lspEnabled":        choice(&s.Enabled, Always, Never, Auto, Always, Never),
		"diagnosticsOnSave": choice(&s.Diagnostics, ServerOrChecker, Off, Server, ServerOrChecker, ServerAndChecker, Off),
		"onStop":            choice(&s.OnStop, Continue, Notify, Continue, Notify),
		"lspServers":        s.readServers,
		"checkCommands":     s.readCheckCommands,
		"projectChecks":     s.readProjectChecks("", ""),
		"languages":         s.readLanguages(""),
		"sandboxRead":       s.readShown(""),
		"projects":          s.readProjects,
		"applyPatch": func(data []byte, name string) error {
			rules := &s.ApplyPatch
			return s.object(data, name, fields{"deny": globs(&rules.Deny), "ask": globs(&rules.Ask), "allow": globs(&rules.Allow)})
		},
		"checkTimeout":      duration(&timeout),
		"dependentsTimeout": duration(&dependentsTimeout),
		"idleTimeout":       duration(&s.IdleTimeout),
		"memoryLimit":       size(&s.MemoryLimit),
		"maxServers":        typed(&s.MaxServers, "a whole number"),
		"pluginDirs":        typed(&s.PluginDirs, "a list of folders"),
		"sandboxCommand":    typed(&s.SandboxCommand, "a list of strings: a program and its arguments"),
	})
	if err != nil {
		return err
	}
	if timeout != 0 {
		s.CheckTimeout, s.StartTimeout = timeout, timeout
		s.CheckTimeoutSet = true
	}
	if dependentsTimeout != 0 {
		s.DependentsTimeout = dependentsTimeout
		s.DependentsTimeoutSet = true
	}
	if s.MaxServers < 1 {
		return errors.New("maxServers must be 1 or more")
	}
	for i, path := range s.PluginDirs {
		path = expandHome(path)
		if !filepath.IsAbs(path) {
			if dir == "" {
				return fmt.Errorf("pluginDirs[%d] must be an absolute path", i)
			}
			path = filepath.Join(dir, path)
		}
		s.PluginDirs[i] = path
	}
	return nil
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

func (s *Settings) readServers(data []byte, name string) error {
	var list []json.RawMessage
	if err := typed(&list, "a list of servers")(data, name); err != nil {
		return err
	}
	for i, item := range list {
		entry, err := s.readServer(item, labelled(fmt.Sprintf("%s[%d]", name, i), item))
		if err != nil {
			return err
		}
		s.Servers = append(s.Servers, entry)
	}
	return nil
}

// labelled adds an entry's ID to its name.
func labelled(name string, entry []byte) string {
	var label struct{ ID string }
	if json.Unmarshal(entry, &label) == nil && label.ID != "" {
		name += fmt.Sprintf(" (%q)", label.ID)
	}
	return name
}

func (s *Settings) readServer(data []byte, name string) (sdk.Entry, error) {
	var e sdk.Entry
	err := s.object(data, name, fields{
		"id":                    typed(&e.ID, "a string"),
		"command":               typed(&e.Command, "a string; arguments go in args"),
		"extensions":            extensions(&e.Extensions),
		"args":                  typed(&e.Args, "a list of strings"),
		"languageId":            typed(&e.LanguageID, "a string"),
		"rootMarkers":           globs(&e.RootMarkers),
		"initializationOptions": typed(&e.InitializationOptions, "JSON"),
		"settings":              typed(&e.Settings, "JSON"),
		"env":                   typed(&e.Env, "an object of strings"),
	})
	e.ID, e.Command = strings.TrimSpace(e.ID), expandHome(strings.TrimSpace(e.Command))
	switch {
	case err != nil:
		return e, err
	case e.ID == "":
		return e, fmt.Errorf("%s.id is missing", name)
	case slices.ContainsFunc(s.Servers, func(other sdk.Entry) bool { return strings.EqualFold(other.ID, e.ID) }):
		return e, fmt.Errorf("%s.id is used by an earlier entry", name)
	case e.Command == "":
		return e, fmt.Errorf("%s.command is missing", name)
	case len(e.Extensions) == 0:
		return e, fmt.Errorf("%s.extensions is missing or empty", name)
	}
	return e, nil
}
