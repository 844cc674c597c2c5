package clangd

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var (
	makeError     = regexp.MustCompile(`(?m)^(?:make\S*|(.+?):(\d+)): \*\*\* ([^\[].*)`)
	makeDirectory = regexp.MustCompile("^\\S*make\\S*: (Entering|Leaving) directory [`'](.*)'$")

	// What the shell would replace by a command's output.
	substitution = regexp.MustCompile("`[^`]*`|\\$\\([^()]*\\)")

	separators = setOf("&& || | ; ( ) { }")
	printers   = setOf("echo printf")
	linkerPart = regexp.MustCompile(`^-[lL]|^-Wl,|^[^-].*\.(?:o|a|so|lo|la|s|S)$|^\d?[<>]`)
)

// askMake reads the commands from a dry run.
func (b *build) askMake(ctx context.Context, s *sdk.Session, args []string) error {
	// Even a dry run would remake a makefile, unless told that it is old.
	dryRun := []string{"--dry-run", "--always-make", "--keep-going", "--print-directory", "--old-file=" + filepath.Base(b.marker)}
	out, err := b.run(ctx, s, "make", append(dryRun, args...)...)
	if err != nil {
		return err
	}
	outputs := map[string]string{}
	expand := func(call string) (string, bool) {
		words, _ := shellquote.Split(strings.Trim(call, "`$()"))
		if len(words) == 0 || words[0] != "pkg-config" {
			return "", len(words) > 0 && words[0] == "test" // automake's way to find a source
		}
		if _, known := outputs[call]; !known {
			if out, err := b.run(ctx, s, words[0], words[1:]...); err == nil && out.ExitCode == 0 {
				outputs[call] = strings.TrimSpace(string(out.Stdout))
			}
		}
		output, known := outputs[call]
		return output, known
	}
	b.commands = commandsInDryRun(b.dir(), string(out.Stdout), expand)
	if out.ExitCode == 0 {
		return nil
	}
	match := makeError.FindStringSubmatch(string(out.Stderr))
	switch {
	case match == nil:
		return out.Failure()
	case match[1] != "":
		return b.blame(s, "make", match[1], match[2], match[3])
	case strings.HasPrefix(match[0], "make:"): // a dry run of a second make often lacks what the first would have made
		return b.blame(s, "make", b.marker, "1", match[3])
	}
	return out.Failure()
}

// commandsInDryRun returns those that compile. Expand stands in for the shell, and reports whether it could.
func commandsInDryRun(dir, output string, expand func(call string) (string, bool)) (commands []command) {
	dirs := []string{dir}
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(output)) {
		line = strings.TrimSpace(line)
		if match := makeDirectory.FindStringSubmatch(line); match != nil {
			if match[1] == "Entering" {
				dirs = append(dirs, match[2])
			} else if len(dirs) > 1 {
				dirs = dirs[:len(dirs)-1]
			}
			continue
		}
		dir := dirs[len(dirs)-1]
		for _, words := range simpleCommands(line, expand) {
			if len(words) == 2 && words[0] == "cd" {
				dir = fspath.Resolve(dir, words[1])
			}
			commands = append(commands, compilations(dir, words)...)
		}
	}
	return commands
}

// unexpanded stands for what only a shell could tell.
const unexpanded = "\x01"

func simpleCommands(line string, expand func(string) (string, bool)) [][]string {
	words, _ := shellquote.Split(substitution.ReplaceAllStringFunc(line, func(call string) string {
		if output, ok := expand(call); ok {
			return output
		}
		return unexpanded
	}))
	commands := [][]string{nil}
	for _, word := range words {
		last := len(commands) - 1
		bare, ends := strings.CutSuffix(strings.TrimPrefix(word, "("), ";")
		if bare != "" && !separators[word] {
			commands[last] = append(commands[last], bare)
		}
		if ends || separators[word] {
			commands = append(commands, nil)
		}
	}
	return commands
}

// compilations returns a command for each source that some words compile.
func compilations(dir string, words []string) (commands []command) {
	start := slices.IndexFunc(words, func(word string) bool {
		return compilerName.MatchString(filepath.Base(word)) && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=")
	})
	onlyPreprocesses := slices.ContainsFunc(words, func(word string) bool { return word == "-E" || word == "-M" || word == "-MM" })
	if start < 0 || printers[words[0]] || onlyPreprocesses {
		return nil
	}
	var arguments, sources []string
	var doubt string
	for i := start; i < len(words); i++ {
		switch word := words[i]; {
		case slices.Contains([]string{"-o", "-MF", "-MT", "-MQ", ">", "2>"}, word):
			i++
		case word == unexpanded:
			doubt = "the makefile takes some flags from a shell command; " + provideFlags
		case isSource(word) && !strings.HasPrefix(word, "-") && words[i-1] != "-include":
			sources = append(sources, word)
		case !linkerPart.MatchString(word):
			arguments = append(arguments, strings.ReplaceAll(word, unexpanded, "0"))
		}
	}
	for _, source := range sources {
		commands = append(commands, command{
			Directory: dir, File: fspath.Resolve(dir, source), Arguments: slices.Concat(arguments, []string{source}), doubt: doubt,
		})
	}
	return commands
}
