package clangd

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A command is an entry of compile_commands.json.
type command struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Arguments []string `json:"arguments"`
	Command   string   `json:"command,omitempty"`

	doubt string // why its flags may not be the build's
}

func madeUpCommand(dir string, flags []string, path string) command {
	return command{Directory: dir, File: path, Arguments: slices.Concat([]string{"clang"}, flags, []string{path})}
}

// readCommands returns those of a database, with lists of arguments and absolute paths.
func readCommands(s *sdk.Session, path string) ([]command, error) {
	content, err := s.ReadLargeFile(path)
	if err != nil {
		return nil, err
	}
	var commands []command
	if err := json.Unmarshal(content, &commands); err != nil {
		return nil, errors.New("it is not a JSON list of commands")
	}
	for i, c := range commands {
		if runtime.GOOS == "windows" {
			c.Command = filepath.ToSlash(c.Command)
		}
		if len(c.Arguments) == 0 {
			c.Arguments, err = shellquote.Split(c.Command)
		}
		if err != nil {
			return nil, fmt.Errorf("the command for %s: %w", filepath.Base(c.File), err)
		}
		dir := fspath.Resolve(filepath.Dir(path), c.Directory)
		commands[i] = command{Directory: dir, File: fspath.Resolve(dir, c.File), Arguments: withResponseFiles(s, dir, c.Arguments, 0)}
	}
	return slices.DeleteFunc(commands, func(c command) bool { return len(c.Arguments) == 0 }), nil
}

// withResponseFiles puts the text of each @file in its place.
func withResponseFiles(s *sdk.Session, dir string, arguments []string, depth int) (expanded []string) {
	const deepest = 4 // they may form a cycle
	for _, argument := range arguments {
		words := []string{argument}
		if name, isFile := strings.CutPrefix(argument, "@"); isFile && depth < deepest {
			if read, err := shellquote.Split(textOf(s, inOwnTree(s, fspath.Resolve(dir, name)))); err == nil && len(read) > 0 {
				words = withResponseFiles(s, dir, read, depth+1)
			}
		}
		expanded = append(expanded, words...)
	}
	return expanded
}

// values returns what the command gives to any of the options, joined to them or not.
func (c command) values(options ...string) []string {
	var values []string
	for i, argument := range c.Arguments {
		for _, option := range options {
			if value, ok := strings.CutPrefix(argument, option); ok && value != "" {
				values = append(values, value)
			} else if ok && i+1 < len(c.Arguments) {
				values = append(values, c.Arguments[i+1])
			}
		}
	}
	return values
}

func (c command) equal(other command) bool {
	return c.Directory == other.Directory && slices.Equal(c.Arguments, other.Arguments)
}

// rewritten returns the command with every path in it changed.
func (c command) rewritten(rewrite func(string) string) command {
	c.Directory, c.File, c.Arguments = rewrite(c.Directory), rewrite(c.File), slices.Clone(c.Arguments)
	for i, argument := range c.Arguments {
		c.Arguments[i] = rewrite(argument)
	}
	return c
}

// inOwnTree makes a path in some text lead into the session's own tree, which may be a private copy.
func inOwnTree(s *sdk.Session, text string) string {
	if s.Project == s.Origin || strings.Contains(text, s.Project) {
		return text
	}
	return strings.Replace(text, s.Origin, s.Project, 1)
}

// movedInto returns the command with real paths into the session's own tree.
func (c command) movedInto(s *sdk.Session) command {
	move := func(text string) string { return inOwnTree(s, text) }
	c = c.rewritten(move)
	if !fspath.Within(s.Project, c.File) {
		if target, err := filepath.EvalSymlinks(c.File); err == nil {
			// The build was configured through a link, so all its paths have that spelling.
			link, end := c.File, target
			for filepath.Base(link) == filepath.Base(end) && len(end) > len(s.Origin) {
				link, end = filepath.Dir(link), filepath.Dir(end)
			}
			c = c.rewritten(func(text string) string { return move(strings.Replace(text, link, end, 1)) })
			c.File = move(target)
		}
	}
	return c
}
