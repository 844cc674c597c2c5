// Package patch is the only code that writes to a project. A plan passes the
// rules, is stored in a journal, and is then applied or reverted whole. It knows
// nothing of servers.
package patch

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A File is the whole of a file before and after, byte for byte. One that is not UTF-8 can only move.
type File struct {
	Path   string `json:"path"` // root-relative
	Before string `json:"before"`
	After  string `json:"after"`

	NewPath string `json:"newPath,omitempty"` // where After goes, if the file moves
	Created bool   `json:"created,omitempty"` // there is no file before

	// Respelled says that the file system takes both paths for one.
	Respelled bool `json:"respelled,omitempty"`
}

// IsText reports whether the file can be shown in a patch.
func (f File) IsText() bool { return utf8.ValidString(f.Before) && !text.Binary(f.Before) }

// Destination returns the path of the file after the plan.
func (f File) Destination() string { return cmp.Or(f.NewPath, f.Path) }

// Paths returns every path that some files are written at or removed from.
func Paths(files []File) (paths []string) {
	for _, f := range files {
		paths = append(paths, slices.Compact([]string{f.Path, f.Destination()})...)
	}
	return paths
}

// The decisions of the rules.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// Decide applies the rules to a root-relative path.
func Decide(rules settings.Rules, rel string) string {
	// Restrictions hold in any letter case, since the file system may not tell cases apart.
	restricts := func(glob string) bool {
		return matches(strings.ToLower(glob), strings.ToLower(rel))
	}
	switch {
	case slices.ContainsFunc(rules.Deny, restricts):
		return Deny
	case slices.ContainsFunc(rules.Ask, restricts):
		return Ask
	case slices.ContainsFunc(rules.Allow, func(glob string) bool { return matches(glob, rel) }):
		return Allow
	}
	return Ask
}

// matches takes a plain folder name, or a glob that ends in a slash, for all that the folder holds.
func matches(glob, rel string) bool {
	folder, slashed := strings.CutSuffix(glob, "/")
	if slashed || !strings.ContainsAny(glob, "*?[{") {
		glob = folder + "/**"
	}
	return doublestar.MatchUnvalidated(glob, rel)
}

// permit checks that a file may be written. It is asked when planning, and again when writing.
func permit(root workspace.Root, rules settings.Rules, rel string) error {
	path, err := root.Resolve(rel)
	switch {
	case err != nil:
		return err
	case !strings.EqualFold(root.Rel(path), rel):
		return fault.New(fault.Stale, "%s now leads through a link; nothing was written", rel)
	case root.Credential(path):
		return fault.New(fault.Refused, "%s is a credential file; nothing was written", rel)
	case Decide(rules, rel) == Deny:
		return fault.New(fault.Refused, "the applyPatch rules deny changes to %s; nothing was written", rel)
	}
	return nil
}

// Propose stores a plan that the rules do not deny.
func Propose(root workspace.Root, rules settings.Rules, title string, oldName *OldName, files []File) (*Plan, error) {
	for _, rel := range Paths(files) {
		if err := permit(root, rules, rel); err != nil {
			return nil, err
		}
	}
	plan := &Plan{
		Version: firstVersion, ID: strings.ToLower(rand.Text()[:idLength]), Root: string(root),
		Title: title, OldName: oldName, State: planned, Time: time.Now(), Files: files,
	}
	for _, file := range files {
		switch {
		case file.Created || file.Respelled || !file.IsText():
			plan.Version = creationsVersion
		case file.NewPath != "":
			plan.Version = max(plan.Version, movesVersion)
		}
		for dir := path.Dir(file.Destination()); workspace.Stamp(root.Abs(dir)) == ""; dir = path.Dir(dir) {
			plan.Folders = append(plan.Folders, dir)
		}
		for dir := path.Dir(file.Path); file.NewPath != "" && dir != "."; dir = path.Dir(dir) {
			plan.Folders = append(plan.Folders, dir)
		}
	}
	slices.Sort(plan.Folders)
	plan.Folders = slices.Compact(plan.Folders)
	slices.Reverse(plan.Folders)
	j := journal{root}
	j.prune()
	if err := j.save(plan); err != nil {
		return nil, fmt.Errorf("the plan could not be stored: %w", err)
	}
	return plan, nil
}
