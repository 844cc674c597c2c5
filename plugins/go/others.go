package golang

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Another target is checked by `gopls check`, which shares the server's caches and
// leaves nothing behind. In the server, each target would slow every edit, and one
// with other tags would have to replace the main one.

const (
	mostTargets = 16 // in one verdict
	runsAtOnce  = 2
)

// filesByTarget returns what to check now for other targets than the main one. The rest is left to the project's checks.
func (d *diagnosis) filesByTarget(dependents []string) map[target][]string {
	st, files := d.state, map[target][]string{}
	add := func(t target, path string) {
		if t.takes(path, d.header(path)) && !slices.Contains(files[t], path) {
			files[t] = append(files[t], path)
		}
	}
	for _, path := range d.req.Files {
		if st.isForeign(path) {
			add(st.home(path), path)
		}
	}
	for _, path := range slices.Concat(d.req.Files, dependents) {
		for _, t := range st.failedIn[path] { // so that a cure is seen at once
			add(t, path)
		}
	}
	for t := range files { // those runs are made anyway
		for _, path := range dependents {
			add(t, path)
		}
	}
	return files
}

// queueForeign lists the dependents for other targets that spell a changed name, and have no verdict yet.
func (d *diagnosis) queueForeign(im impact) {
	for _, path := range im.dependents {
		_, isListed := d.files[path]
		if !isListed && d.state.isForeign(path) && d.isLikelyBroken(path, im) {
			d.files[path] = sdk.FileVerdict{State: sdk.Unreached}
		}
	}
}

// isLikelyBroken reports whether a file uses a name that is no longer what it was, or declares one that is new.
func (d *diagnosis) isLikelyBroken(path string, im impact) bool {
	added := set{}
	for _, r := range im.revisions {
		if filepath.Dir(r.Path) != filepath.Dir(path) {
			continue
		}
		for _, name := range slices.Concat(r.Changed, r.NewMembers) {
			added[name] = true
		}
	}
	return len(im.revisions) == 0 || d.identifiersIn(path).hasAny(im.lost) || d.outline(path).declares(added)
}

// checkOthers adds the errors for other targets to the files' verdicts.
func (d *diagnosis) checkOthers(ctx context.Context, files map[target][]string) error {
	st := d.state
	rank := func(t target) int { return slices.Index(ports, t.port()) }
	targets := slices.SortedFunc(maps.Keys(files), func(a, b target) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.beside(st.main), b.beside(st.main)))
	})
	var commands []sdk.Command
	for _, t := range targets[:min(len(targets), mostTargets)] {
		commands = append(commands, d.checkCommand(t, files[t]))
	}
	outputs, err := runAll(ctx, d.Session, commands)
	if err != nil {
		return err
	}
	for i, t := range targets {
		switch {
		case i >= mostTargets:
			d.uncover(files[t], "it is built for more systems and tags than the "+strconv.Itoa(mostTargets)+" that one check tries; build for the others")
		case outputs[i].ExitCode != 0:
			d.uncover(files[t], "gopls check failed for "+t.beside(st.main)+": "+outputs[i].Failure().Error())
		default:
			d.addErrors(t, files[t], outputs[i])
		}
	}
	return nil
}

func runAll(ctx context.Context, s *sdk.Session, commands []sdk.Command) ([]sdk.Output, error) {
	outputs := make([]sdk.Output, len(commands))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runsAtOnce)
	for i, command := range commands {
		group.Go(func() (err error) {
			outputs[i], err = s.Run(ctx, command)
			return err
		})
	}
	return outputs, group.Wait()
}

// env returns the variables that turn a build's environment into one for the target.
func (t target) env(s *sdk.Session, base map[string]string) map[string]string {
	flags := cmp.Or(base["GOFLAGS"], readGoEnv(s).get("GOFLAGS"))
	env := map[string]string{"GOOS": t.os, "GOARCH": t.arch, "CGO_ENABLED": "0", "GOFLAGS": withTags(flags, t.tags)}
	if t.cgo {
		env["CGO_ENABLED"] = "1"
	}
	return env
}

// gopls returns a command of gopls that builds for the target.
func (t target) gopls(s *sdk.Session, args ...string) sdk.Command {
	return sdk.Command{Args: append([]string{s.Server.Command[0]}, args...), Env: t.env(s, s.Server.Env)}
}

func (d *diagnosis) checkCommand(t target, paths []string) sdk.Command {
	command := t.gopls(d.Session, "check")
	command.InTree = !d.onDisk()
	if d.state.release.tellsSeverity() {
		command.Args = append(command.Args, "-severity=error")
	}
	for _, path := range paths {
		relative, _ := filepath.Rel(d.Root, path)
		command.Args = append(command.Args, "./"+relative)
	}
	return command
}

func (d *diagnosis) uncover(paths []string, reason string) {
	for _, path := range paths {
		file := d.files[path]
		file.Uncovered = reason
		d.files[path] = file
	}
}

func (d *diagnosis) addErrors(t target, paths []string, out sdk.Output) {
	st, printed := d.state, string(out.Stdout)
	if out.Tree != "" {
		printed = strings.ReplaceAll(printed, out.Tree, d.Project)
	}
	found := parseFindings(printed)
	for _, path := range paths {
		file, added := d.files[path], false
		text, _ := reach.Read(d.Session, path)
		known := slices.Clone(file.Diagnostics)
		for _, f := range found[path] {
			diagnostic := sdk.Diagnostic{Start: position(text, f.line, f.column), Severity: sdk.Error, Source: "compiler", Message: f.message}
			if !st.release.tellsSeverity() {
				diagnostic.Severity = sdk.Warning
			}
			samePlace := func(other sdk.Diagnostic) bool {
				return other.Start == diagnostic.Start && other.Severity <= diagnostic.Severity
			}
			if d.isAboutEmbeddedFiles(diagnostic) || slices.ContainsFunc(known, samePlace) {
				continue
			}
			diagnostic.Message += " [" + t.beside(st.main) + "]"
			file.Diagnostics, added = append(file.Diagnostics, diagnostic), true
		}
		if file.State == sdk.Unreached {
			file.State = sdk.WarningsMasked
		}
		if garbled := d.unparsedBeside(path, t); garbled != "" {
			file.State, file.Reason = sdk.Masked, filepath.Base(garbled)+" does not parse"
		}
		d.files[path] = file
		if d.req.Purpose.FollowsEdits() || d.onDisk() && added {
			st.noteFailure(path, t, added)
		}
	}
}

func (st *state) noteFailure(path string, t target, failed bool) {
	targets := slices.DeleteFunc(st.failedIn[path], func(other target) bool { return other == t })
	if failed {
		targets = append(targets, t)
	}
	delete(st.failedIn, path)
	if len(targets) > 0 {
		st.failedIn[path] = targets
	}
}

// unparsedBeside returns a file whose syntax error hides the type errors of another for some target, or "".
func (d *diagnosis) unparsedBeside(path string, t target) string {
	for _, other := range d.state.layout.folders[filepath.Dir(path)] {
		if t.takes(other, d.header(other)) && (isTest(path) || !isTest(other)) && !d.outline(other).parses {
			return other
		}
	}
	return ""
}

// A finding is a diagnostic as `gopls check` prints it. Columns count bytes.
type finding struct {
	line, column int
	message      string
}

var findingStart = regexp.MustCompile(`^(\S.*?\.go):(\d{1,9})(?::(\d{1,9}))?(?:-[\d:]+)?: (.*)`)

func parseFindings(printed string) map[string][]finding {
	found := map[string][]finding{}
	last := &finding{}
	for line := range strings.Lines(printed) {
		line = strings.TrimRight(line, "\r\n")
		match := findingStart.FindStringSubmatch(line)
		switch {
		case match == nil:
			last.message += "\n" + line
		case strings.HasPrefix(match[4], "- "): // a related place
			last = &finding{}
		default:
			path, f := match[1], finding{message: match[4]}
			f.line, _ = strconv.Atoi(match[2])
			f.column, _ = strconv.Atoi(match[3])
			found[path] = append(found[path], f)
			last = &found[path][len(found[path])-1]
		}
	}
	for _, findings := range found {
		for i := range findings {
			findings[i].message, _ = cutPortMark(findings[i].message)
		}
	}
	return found
}

var portMark = regexp.MustCompile(` \[((\w+)(?:,\w+)?)\]$`)

// cutPortMark takes off the ending, such as " [windows,386]", by which gopls marks a message for another system than its own.
func cutPortMark(message string) (bare, mark string) {
	match := portMark.FindStringSubmatch(message)
	if match == nil || !namesPort(match[2]) {
		return message, ""
	}
	return strings.TrimSuffix(message, match[0]), match[1]
}
