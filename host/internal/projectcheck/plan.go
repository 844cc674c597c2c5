// Package projectcheck runs the programs that a project's own CI would, and says what a change has added to their errors.
//
// plan.go finds the checks that some files concern, runner.go gets a check's verdict
// on a revision, output.go reads what it prints, and judge.go compares two verdicts.
package projectcheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Check is one that a driver, the user or the project has named.
type Check struct {
	sdk.Check
	language *drivers.Language // whose private folders and grants it has
}

// What users and projects define has no driver, and so may read no toolchain's caches.
var noLanguage = &drivers.Language{Language: sdk.Language{ID: "checkCommands"}}

// Plan returns the checks that some edited files concern.
func Plan(ctx context.Context, p *pool.Project, edited []string) (checks []Check) {
	config := p.Config()
	if config.Diagnostics == settings.Off || config.Forbids(noLanguage) != nil || p.Refresh() != nil {
		return nil
	}
	edited = slices.DeleteFunc(slices.Clone(edited), func(path string) bool { return p.Credential(path) || p.Skipped(path) })
	for _, l := range config.Catalog().Languages {
		if l.Capabilities.Checks && config.RunsChecks(string(p.Root), l.ID) {
			checks = append(checks, ofDriver(ctx, p, l, edited)...)
		}
	}
	if !config.RunsChecks(string(p.Root), "") {
		return checks
	}
	for _, entry := range committedEntries(p) {
		checks = withEntry(checks, ofEntry(p, entry, edited))
	}
	for _, entry := range config.CheckCommands {
		checks = withEntry(checks, ofEntry(p, entry, edited))
	}
	return checks
}

func ofDriver(ctx context.Context, p *pool.Project, l *drivers.Language, edited []string) (checks []Check) {
	own := slices.DeleteFunc(slices.Clone(edited), func(path string) bool {
		return !l.Uses(p.Rel(path)) && !drivers.Match(l.CheckInputs, p.Rel(path))
	})
	if len(own) == 0 || !p.Has(l) {
		return nil
	}
	listed, err := p.Checks(ctx, l, own)
	if err != nil {
		listed = []sdk.Check{{ID: l.ID, Dir: string(p.Root), Unavailable: err.Error()}}
	}
	for _, c := range listed {
		if !workspace.Within(string(p.Root), c.Dir) {
			c.Unavailable = "its driver gave it a folder outside the project"
		}
		checks = append(checks, Check{c, l})
	}
	return checks
}

// committedEntries returns the project's own. One of those may name no program that would need a grant.
func committedEntries(p *pool.Project) []settings.CheckCommand {
	path, err := p.Resolve(settings.ProjectFile)
	var content string
	if err == nil && p.Credential(path) {
		err = fmt.Errorf("%s leads to a credential file", settings.ProjectFile)
	}
	if err == nil {
		content, err = p.ReadRaw(path)
	}
	if workspace.Absent(err) {
		return nil
	}
	if err != nil {
		return []settings.CheckCommand{{ID: settings.ProjectFile, Fault: err}}
	}
	entries := settings.ParseProjectFile([]byte(content))
	for i, entry := range entries {
		onPath, _ := p.LookPath(filepath.Base(entry.Command))
		isOnPath := filepath.IsAbs(entry.Command) && onPath != "" && workspace.Stamp(entry.Command) == workspace.Stamp(onPath)
		if entry.Fault == nil && !filepath.IsLocal(entry.Command) && !isOnPath {
			entries[i].Fault = fmt.Errorf("%s: the command of %q must lie in the project or on PATH", settings.ProjectFile, entry.ID)
		}
	}
	return entries
}

// ofEntry returns a check for each folder in which an entry's edited files lie.
func ofEntry(p *pool.Project, entry settings.CheckCommand, edited []string) (checks []Check) {
	byDir := map[string][]string{}
	for _, path := range edited {
		if entry.Concerns(path) {
			dir := markedDir(p, path, entry.RootMarkers)
			byDir[dir] = append(byDir[dir], path)
		}
	}
	hasNoServer := func(path string) bool { return p.Config().Catalog().Source(path, false) == nil }
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		c := sdk.Check{
			ID: cmp.Or(entry.ID, noLanguage.ID), Command: strings.Join(append([]string{entry.Command}, entry.Args...), " "),
			Dir: dir, File: slices.Min(byDir[dir]), Env: entry.Env,
			Inputs: []string{"*"}, Rebuilds: []string{"*"}, Writes: usualOutput(p),
			OnlyJudge: slices.ContainsFunc(byDir[dir], hasNoServer),
		}
		if entry.Pattern != "" {
			c.Patterns = []string{entry.Pattern}
		}
		program, err := programOf(p, dir, entry.Command)
		if err = cmp.Or(entry.Fault, err); err != nil {
			c.Unavailable = err.Error()
		}
		c.Steps = []sdk.Step{{Args: append([]string{program}, entry.Args...)}}
		checks = append(checks, Check{c, noLanguage})
	}
	return checks
}

// usualOutput stands for what a command of the user's writes, which nothing says. Where git ignores one of these, the command gets its own.
func usualOutput(p *pool.Project) []string {
	globs := []string{"{build,dist,out,obj,target,_build,coverage}", ".*cache"}
	for _, dependencies := range p.Config().Catalog().Rules().SkipDirs {
		globs = append(globs, "**/"+dependencies+"/.*{cache,temp}")
	}
	return globs
}

// markedDir returns the nearest folder above a file that has a marker, or else the root.
func markedDir(p *pool.Project, path string, markers []string) string {
	nearest := string(p.Root)
	if len(markers) == 0 {
		return nearest
	}
	for _, marker := range p.Files(nil, func(rel string) bool { return drivers.Match(markers, rel) }) {
		if dir := filepath.Dir(marker); workspace.Within(dir, path) && len(dir) > len(nearest) {
			nearest = dir
		}
	}
	return nearest
}

// programOf finds a command. One of the project's own is taken from the copy, so a baseline runs its old text.
func programOf(p *pool.Project, dir, command string) (string, error) {
	if filepath.IsAbs(command) {
		return command, nil
	}
	if strings.ContainsAny(command, `/\`) {
		return filepath.Join(sdk.InCopy, p.Rel(dir), command), nil
	}
	program, err := p.LookPath(command)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; install it, or give its path in the project, as in ./tools/%[1]s", command)
	}
	return program, nil
}

// withEntry adds an entry's checks. They replace any others of the same ID.
func withEntry(checks, entry []Check) []Check {
	for _, c := range entry {
		isReplaced := func(other Check) bool {
			return strings.EqualFold(other.ID, c.ID) && !slices.ContainsFunc(entry, other.is)
		}
		checks = append(slices.DeleteFunc(checks, isReplaced), c)
	}
	return checks
}

func (c Check) is(other Check) bool {
	return c.ID == other.ID && c.Dir == other.Dir && c.Variant == other.Variant && c.language == other.language
}
