// Package setup adds houston-lsp to the configuration of coding agents, and
// removes it again. It leaves every other byte of their files as it is.
package setup

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2/maybe"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const serverName = "houston-lsp"

// Options say what to set up.
type Options struct {
	Root      workspace.Root
	User      bool // in the user's own files, for all projects
	Remove    bool
	Command   []string // the program, and its flags
	Variables []string // those that houston-lsp reads
}

func (o Options) commandFor(verb ...string) []string {
	return slices.Concat(o.Command[:1], verb, o.Command[1:])
}

// A Change is a file's bytes before and after. No file is the same as an empty one.
type Change struct {
	Path          string // from the root, or absolute for a file of the user's
	Before, After string
}

// files returns an agent's file of hooks, and that of MCP servers.
func (a agent) files(o Options) ([2]string, error) {
	files := a.inProject
	if o.User {
		home, err := os.UserHomeDir()
		if err != nil {
			return files, fault.New(fault.InvalidParams, "--user needs a home folder: %w", err)
		}
		files = a.forUser(home)
	}
	withComments := files[1] + "c"
	if workspace.Stamp(o.abs(files[1])) == "" && workspace.Stamp(o.abs(withComments)) != "" && a.hooks == nil {
		files[1] = withComments
	}
	return files, nil
}

func (o Options) abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return o.Root.Abs(name)
}

// read follows links. In a project they must stay inside it, since anyone may have written it.
func (o Options) read(name string) (change Change, err error) {
	root := o.Root
	if o.User {
		root = workspace.Root(filepath.VolumeName(name) + string(filepath.Separator))
	}
	path, err := root.Resolve(name)
	if fault.KindOf(err) == fault.OutsideProject {
		return change, fault.New(fault.OutsideProject, "%s is a link out of the project; run init with the --root where it lies", name)
	} else if err != nil {
		return change, err
	}
	change.Path = path
	if !o.User {
		change.Path = root.Rel(path)
	}
	change.Before, err = root.ReadRaw(path)
	if workspace.Absent(err) {
		return change, nil
	}
	return change, err
}

// Plan works out what adding, updating or removing houston-lsp changes, and returns the steps that are left for the person.
func Plan(name string, o Options) (changes []Change, steps []string, err error) {
	name = strings.NewReplacer("-cli", "", "claude-code", "claude", "vs-code", "vscode").Replace(strings.ToLower(name))
	a, ok := agents[name]
	if !ok {
		return nil, nil, fault.New(fault.InvalidParams, "there is no agent named %q; choose one of %s", name, strings.Join(Agents(), ", "))
	}
	files, err := a.files(o)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range slices.Compact(slices.Clone(files[:])) {
		change, err := o.read(file)
		if err != nil {
			return nil, nil, err
		}
		change.After, err = a.edit(o, change.Before, file == files[0], file == files[1])
		if err != nil {
			return nil, nil, fault.New(fault.InvalidSettings, "%s: %w; no file was changed", file, err)
		}
		if change.After == "" && change.Before != "" && change.Path != file { // removing it would leave a link to nothing
			change.After = cmp.Or(map[string]string{".json": "{}\n"}[filepath.Ext(file)], "\n")
		}
		if change.After != change.Before {
			changes = append(changes, change)
		}
	}
	for _, step := range a.steps {
		if step, forProject := strings.CutPrefix(step, "project: "); !o.Remove && (!forProject || !o.User) {
			steps = append(steps, step)
		}
	}
	return changes, steps, nil
}

func (a agent) edit(o Options, raw string, hasHooks, hasServers bool) (string, error) {
	if !utf8.ValidString(raw) || text.Binary(raw) {
		return "", errors.New("it is not UTF-8")
	}
	source := strings.TrimPrefix(raw, text.BOM)
	newline := "\n"
	if strings.Contains(source, "\r\n") {
		newline = "\r\n"
	}
	var edited string
	var err error
	switch {
	case hasHooks && a.hooks == nil:
		return editPlugin(raw, o)
	case hasServers && a.server == nil:
		edited, err = editTOML(source, newline, o)
	default:
		edited, err = editJSON(source, newline, func(d *document) error {
			var hookErr, mcpErr error
			if hasHooks {
				hookErr = d.editHooks(a, o)
			}
			if hasServers {
				mcpErr = d.editServers(a, o)
			}
			return cmp.Or(hookErr, mcpErr)
		})
	}
	if edited == "" && source != "" {
		return "", err
	}
	return raw[:len(raw)-len(source)] + edited, err
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns a command line for a POSIX shell, which is how agents run hooks.
func Quote(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		word = filepath.ToSlash(word) // so that a path on Windows needs no quotes, which its shells read otherwise
		words[i] = word
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Write makes the changes. A file that is left with nothing in it is removed.
func Write(o Options, changes []Change) error {
	for _, change := range changes {
		var err error
		if change.After == "" {
			err = o.remove(o.abs(change.Path))
		} else {
			err = o.write(o.abs(change.Path), change.After)
		}
		if err != nil {
			return fault.New(fault.WriteFailed, "%s can't be written: %w", change.Path, err)
		}
	}
	return nil
}

func (o Options) remove(path string) error {
	err := os.Remove(path)
	for dir := filepath.Dir(path); !o.User && len(dir) > len(o.Root); dir = filepath.Dir(dir) {
		_ = os.Remove(dir) // only if it is empty
	}
	return err
}

// write keeps a file's mode and owner. A new file or folder gets the owner of the folder above.
func (o Options) write(path, content string) error {
	var created []string
	model := path
	for ; workspace.Stamp(model) == ""; model = filepath.Dir(model) {
		created = append(created, model)
	}
	owner, err := os.Stat(model)
	if err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if o.User {
		mode = 0o600 // an agent may come to keep its credentials there
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := maybe.WriteFile(path, []byte(content), mode); err != nil {
		return err
	}
	for _, name := range append(created, path) {
		if file, err := os.Open(name); err == nil {
			patch.CopyOwner(file, owner)
			file.Close()
		}
	}
	return nil
}
