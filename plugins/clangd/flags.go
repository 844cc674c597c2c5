package clangd

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file keeps clangd's flags current where they come from a build tool. Configuring
// can outlast a discovery, so those commands are sent to the running server.

const provideFlags = "generate a compile_commands.json, or set languages.clangd.flags"

// A configuration is what the builds said for some texts of their files.
type configuration struct {
	texts     map[string][sha256.Size]byte
	commands  map[string]command
	generated [sha256.Size]byte // the headers that they wrote
}

func (db *database) isLive() bool { return len(db.builds) > 0 }

// needsConfiguring reports whether a change can alter what the builds compile, or how.
func (st *state) needsConfiguring(s *sdk.Session, change sdk.Change) bool {
	if isSource(change.Path) {
		return change.Kind != sdk.Changed && st.db.isLive()
	}
	if isHeader(change.Path) && change.Kind != sdk.Changed {
		lists := func(buildFile string) bool { return strings.Contains(textOf(s, buildFile), filepath.Base(change.Path)) }
		return slices.ContainsFunc(slices.Collect(maps.Keys(st.current.texts)), lists)
	}
	// What CMake writes in a build folder has the names of what it reads.
	inBuildFolder := slices.ContainsFunc(s.Parents(change.Path), func(dir string) bool {
		return fspath.Exists(filepath.Join(dir, cacheName)) && !fspath.Exists(filepath.Join(dir, cmakeName))
	})
	return isBuildFile(change.Path) && st.db.isLive() && !inBuildFolder
}

// configure loads the flags, and tells clangd of those that are new to it.
func (st *state) configure(ctx context.Context, s *sdk.Session) error {
	db, err := loadDatabase(ctx, s)
	if err != nil {
		return err
	}
	var earlier *database
	if st.graph == nil {
		st.folder = db.folder()
	} else {
		earlier = st.db
	}
	if err := db.configure(ctx, s, earlier); err != nil {
		return err
	}
	if err := db.grant(ctx, s); err != nil {
		return err
	}
	g := newGraph(db)
	if err := g.updateGraph(ctx, s); err != nil {
		return err
	}
	st.graph = g
	if !db.isLive() && earlier == nil {
		return nil
	}
	files, err := s.Files(ctx, buildFiles...)
	if err != nil {
		return err
	}
	now := configuration{texts: map[string][sha256.Size]byte{}, commands: db.commands()}
	for _, path := range files {
		now.texts[path] = sha256.Sum256([]byte(textOf(s, path)))
	}
	var generated []byte
	for _, path := range g.files() {
		if fspath.Within(s.Home, path) {
			generated = append(generated, textOf(s, path)...)
		}
	}
	now.generated = sha256.Sum256(generated)
	if now.generated != st.current.generated {
		st.forgetParses(g.files()...)
	}
	if !maps.Equal(now.texts, st.current.texts) {
		st.previous = st.current
	}
	st.current = now
	return st.send(ctx, s, now.commands)
}

// send gives clangd the commands that it does not have yet.
func (st *state) send(ctx context.Context, s *sdk.Session, commands map[string]command) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	changes := map[string]any{}
	for path, c := range commands {
		old, known := st.sent[path]
		if old.equal(c) {
			continue
		}
		changes[path] = map[string]any{"workingDirectory": c.Directory, "compilationCommand": c.Arguments}
		st.outdated[path] = true
		if known {
			st.forgetParses(path)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	err := s.Notify(ctx, "workspace/didChangeConfiguration", map[string]any{"settings": map[string]any{"compilationDatabaseChanges": changes}})
	for path := range changes {
		if err == nil {
			st.sent[path] = commands[path]
		}
	}
	return err
}

// lend gives a file that has no command that of a unit which includes it, or else of its
// nearest neighbour. clangd does the like itself, but only from a database on disk.
func (st *state) lend(ctx context.Context, s *sdk.Session, path string) error {
	commands := st.current.commands
	if _, has := commands[path]; has || commands == nil {
		return nil
	}
	c, found := commands[st.unitOf(path)]
	if !found {
		c, found = commands[nearest(path, slices.Sorted(maps.Keys(commands)))]
	}
	if !found {
		c = madeUpCommand(s.Project, st.db.guessed, path)
	}
	return st.send(ctx, s, map[string]command{path: c})
}

// nearest returns the source whose path begins most like another's, in the same language if there is one.
func nearest(path string, sources []string) (best string) {
	most := -1
	for _, source := range sources {
		shared := 0
		for shared < min(len(path), len(source)) && path[shared] == source[shared] {
			shared++
		}
		if isC(source) == isC(path) || filepath.Ext(path) == ".h" {
			shared += len(path)
		}
		if shared > most {
			best, most = source, shared
		}
	}
	return best
}

// reflagged returns the units whose flags the edits may have changed, and those that they took out of the build.
func (d *diagnosis) reflagged() (units, dropped []string) {
	var all, compare bool
	for _, e := range d.req.Edits {
		switch sum := sha256.Sum256(e.Before); {
		case isFlagFile(e.Path):
			all = true
		case !d.needsConfiguring(d.s, sdk.Change{Path: e.Path, Kind: sdk.Changed}) || sum == d.current.texts[e.Path]:
		case d.previous.texts[e.Path] == sum:
			compare = true
		default:
			all = true
		}
	}
	if !all && !compare {
		return nil, nil
	}
	all = all || d.previous.generated != d.current.generated
	for _, path := range d.files() {
		was, wasBuilt := d.previous.commands[path]
		switch {
		case d.db.isLeftOut(path) && wasBuilt && compare:
			dropped = append(dropped, path)
		case d.isUnit(path) && !d.db.isLeftOut(path) && (all || !was.equal(d.current.commands[path])):
			units = append(units, path)
		}
	}
	return units, dropped
}

var flagWords = regexp.MustCompile(`(?im)^.*(?:\s-[DIU]|-std=|_definitions|include_directories|_standard|compile_(?:options|features)).*$`)

// buildVerdicts returns what the build tools make of their own files, if the edits can have changed that.
func (d *diagnosis) buildVerdicts() (files []sdk.FileVerdict) {
	concerned := !d.req.Purpose.FollowsEdits()
	for _, e := range d.req.Edits {
		concerned = concerned || isBuildFile(e.Path) || e.Created || e.Deleted
		flagsIn := func(text string) []string { return flagWords.FindAllString(text, -1) }
		if isBuildFile(e.Path) && !e.Created && !d.db.isLive() && !slices.Equal(flagsIn(string(e.Before)), flagsIn(textOf(d.s, e.Path))) {
			files = append(files, sdk.FileVerdict{Path: e.Path, Uncovered: "the flags in use are not taken from it; bring " + databaseName + " or " + flagsName + " up to date"})
		}
	}
	if !concerned {
		return files
	}
	for _, path := range slices.Sorted(maps.Keys(d.current.texts)) {
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		for _, b := range d.db.builds {
			if b.fault != nil && b.fault.path == path {
				file.Diagnostics = append(file.Diagnostics, b.fault.Diagnostic)
			}
		}
		files = append(files, file)
	}
	return files
}

// soften turns the errors of files whose flags are guessed into warnings, and returns the notices that say so.
func (d *diagnosis) soften(files []sdk.FileVerdict) (notices []string) {
	for i := range files {
		file := &files[i]
		doubt := d.db.doubt(d.s, file.Path)
		if unit := d.unitOf(file.Path); unit != "" {
			doubt = d.db.doubt(d.s, unit)
		}
		if doubt == "" {
			continue
		}
		if notice := fmt.Sprintf("the C and C++ flags are guessed, so errors are shown as warnings: %s", doubt); !slices.Contains(notices, notice) {
			notices = append(notices, notice)
		}
		for j, problem := range file.Diagnostics {
			// No flag is likely to cure a wrong number of arguments.
			if !strings.HasPrefix(problem.Code, "typecheck_call_too_") {
				file.Diagnostics[j].Severity = sdk.Warning
			}
		}
		if file.State == sdk.WarningsMasked {
			file.State = sdk.Final
		}
	}
	return notices
}
