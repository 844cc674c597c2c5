package rust

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A build is one run of cargo check on a workspace.
type build struct {
	session   *sdk.Session
	workspace string
	tree      string
	targetDir string
	began     time.Time

	succeeded bool
	crates    map[string]*crate // by root file, as cargo names it
	failure   string            // cargo's own first error, if the build failed
	stderr    string

	packages map[string]localPackage // by folder
	unset    []string                // the variables that env! did not find
}

// A localPackage is how cargo configured one that comes from a folder.
type localPackage struct {
	features []string // nil if none of it was compiled
	cfgs     []string // from its build script
	outDir   string
}

// A crate is a target of a package. Cargo compiles most of them twice, once for their tests.
type crate struct {
	target
	local         bool // it comes from a folder, not from a registry or git
	built, tested bool
	depInfo       []string
	sources       []string // read from those on first need
	messages      []message
}

type target struct {
	Name    string
	Kind    []string
	SrcPath string `json:"src_path"`
	Test    bool
}

func (st *state) cargo(ctx context.Context, s *sdk.Session, dir string, env map[string]string, args ...string) (sdk.Output, error) {
	args = append([]string{s.Server.Env["CARGO"]}, args...)
	if !fspath.Within(s.Project, dir) {
		dir = s.Root // the project is a part of the workspace
	}
	out, err := s.Run(ctx, sdk.Command{Args: args, Dir: dir, Env: env, InTree: true})
	st.tree = cmp.Or(out.Tree, st.tree)
	return out, err
}

// checkAll runs the main build of a workspace.
func (st *state) checkAll(ctx context.Context, s *sdk.Session, workspace string) (*build, error) {
	return st.check(ctx, s, workspace, workspace, append(st.mainFlags(s, workspace, st.members(s, workspace)), "--workspace")...)
}

// check runs cargo check in a folder of a workspace, on the packages and features that the flags select.
func (st *state) check(ctx context.Context, s *sdk.Session, workspace, dir string, selection ...string) (*build, error) {
	if !st.recentCargo {
		out, err := st.cargo(ctx, s, workspace, nil, "--version")
		if err != nil {
			return nil, err
		}
		if problem := tooOld(out.Stdout); problem != "" {
			return nil, errors.New(problem + "; " + cargoUpgrade)
		}
		st.recentCargo = true
	}
	// Cargo goes by time stamps, so it would take one copy's results for those of another host's.
	targetDir := filepath.Join(s.Cache, "check", digest(st.tree+workspace))
	b := &build{session: s, workspace: workspace, tree: st.tree, targetDir: targetDir, began: time.Now()}
	env := map[string]string{"CARGO_TARGET_DIR": targetDir, "CARGO_BUILD_BUILD_DIR": targetDir}
	maps.Copy(env, st.standIns)
	out, err := st.cargo(ctx, s, dir, env,
		append([]string{"check", "--quiet", "--all-targets", "--keep-going", "--message-format=json-diagnostic-short"}, selection...)...)
	if err != nil {
		return nil, err
	}
	b.read(out)
	if !b.succeeded && b.failure == "" {
		return nil, errors.New("cargo check failed: " + out.Failure().Error())
	}
	if st.noteVariables(b) {
		return st.check(ctx, s, workspace, dir, selection...)
	}
	return b, st.track(ctx, s, b.inputs())
}

// read takes in cargo's output. A procedural macro can print among its lines.
func (b *build) read(out sdk.Output) {
	b.crates, b.stderr = map[string]*crate{}, string(out.Stderr)
	packages, folders := map[string]localPackage{}, map[string]string{} // by id
	for line := range bytes.Lines(out.Stdout) {
		var event struct {
			Reason    string
			PackageID string `json:"package_id"`
			Target    target
			Profile   struct{ Test bool }
			Filenames []string
			Message   *message
			Success   bool

			Manifest       string `json:"manifest_path"`
			OutDir         string `json:"out_dir"`
			Features, Cfgs []string
		}
		if json.Unmarshal(line, &event) != nil {
			continue
		}
		if event.Reason == "build-finished" {
			b.succeeded = event.Success && out.ExitCode == 0
		}
		local, p := strings.Contains(event.PackageID, "path+file:"), packages[event.PackageID]
		if event.Reason == "build-script-executed" {
			p.cfgs, p.outDir = event.Cfgs, event.OutDir
		} else if event.Features != nil {
			p.features = event.Features
		}
		packages[event.PackageID] = p
		if local && event.Manifest != "" {
			folders[event.PackageID] = b.original(filepath.Dir(event.Manifest))
		}
		if event.Target.SrcPath == "" {
			continue
		}
		c := cmp.Or(b.crates[event.Target.SrcPath], &crate{target: event.Target, local: local})
		b.crates[c.SrcPath] = c
		if event.Message != nil {
			c.messages = append(c.messages, *event.Message)
		} else if len(event.Filenames) > 0 {
			c.built, c.tested = c.built || !event.Profile.Test, c.tested || event.Profile.Test
			c.depInfo = append(c.depInfo, c.depInfoBeside(event.Filenames[0])...)
		}
	}
	b.packages = map[string]localPackage{}
	for id, dir := range folders {
		b.packages[dir] = packages[id]
	}
	if complaints := complaintsIn(b.stderr); !b.succeeded && len(complaints) > 0 {
		b.failure = complaints[0].text
	}
}

func (c *crate) is(kinds ...string) bool {
	return slices.ContainsFunc(c.Kind, func(kind string) bool { return slices.Contains(kinds, kind) })
}

func (c *crate) stem() string { return strings.ReplaceAll(c.Name, "-", "_") }

// depInfoBeside finds the file in which rustc listed the sources of an artifact.
func (c *crate) depInfoBeside(artifact string) []string {
	dir := filepath.Dir(artifact)
	// A build script has a folder to itself. In cargo's newer layout every crate has.
	if c.is("custom-build") || filepath.Base(dir) == "out" {
		return glob(dir, c.stem()+"*.d")
	}
	hashed := strings.TrimSuffix(artifact, filepath.Ext(artifact))
	hash := hashed[strings.LastIndex(hashed, "-")+1:]
	return []string{filepath.Join(dir, c.stem()+"-"+hash+".d")}
}

func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// sources returns the files that rustc read for a crate. There are none if it could not parse them.
func (b *build) sources(c *crate) []string {
	if c.sources != nil {
		return c.sources
	}
	depInfo := c.depInfo
	if c.failed() {
		depInfo = slices.Concat(depInfo, b.freshDepInfo(c))
	}
	for _, file := range depInfo {
		content, _ := b.session.ReadFile(file)
		if listed := parseDepInfo(string(content)); len(listed) > 0 && b.original(listed[0]) == b.original(c.SrcPath) {
			c.sources = append(c.sources, listed...)
		}
	}
	return c.sources
}

// freshDepInfo finds what this build wrote under a crate's name. Cargo tells of no file for one that fails.
func (b *build) freshDepInfo(c *crate) (files []string) {
	folder := "deps"
	if c.is("custom-build") {
		folder = "build/*"
	} else if c.is("example") {
		folder = "examples"
	}
	for _, profile := range []string{"debug/", "*/debug/"} {
		shared := glob(b.targetDir, profile+folder+"/"+c.stem()+"-*.d")
		own := glob(b.targetDir, profile+"build/*/*/out/"+c.stem()+"*.d")
		for _, path := range slices.Concat(shared, own) {
			if info, err := os.Stat(path); err == nil && !info.ModTime().Before(b.began) {
				files = append(files, path)
			}
		}
	}
	return files
}

// parseDepInfo reads the empty make rule that rustc writes for each source, the crate's root first.
func parseDepInfo(content string) (files []string) {
	for line := range strings.Lines(content) {
		if name, ok := strings.CutSuffix(strings.TrimSpace(line), ":"); ok && name != "" && name[0] != '#' {
			files = append(files, strings.ReplaceAll(name, `\ `, " "))
		}
	}
	return files
}

// original turns a path that cargo or rustc printed into the user's own.
func (b *build) original(path string) string {
	path, project := fspath.Resolve(b.workspace, path), b.session.Project
	// The copy also stands for the folders above the project.
	mirror := strings.TrimSuffix(b.tree, project[len(filepath.VolumeName(project)):])
	if rel, err := filepath.Rel(b.tree, path); err == nil && fspath.Within(mirror, path) {
		return filepath.Join(project, rel)
	}
	return path
}

// A complaint is an error of cargo's own, which it prints only as text.
type complaint struct {
	text string
	file string // the place that it points at, if any
	line int
}

var (
	errorStart = regexp.MustCompile(`(?m)^error(\[\w+\])?: `)
	pointer    = regexp.MustCompile(`(?m)(?:^ *--> |panicked at )(.+):(\d+):\d+:?$`)
	noise      = regexp.MustCompile(`(?m)^\s*(\d* *\|.*|note: .*|warning: .*|As a reminder.*|--- std\w+|cargo:.*|Caused by:|process didn't exit.*)$|thread '.*' (\(\d+\) )?`)
)

func complaintsIn(stderr string) (complaints []complaint) {
	for _, text := range errorStart.Split(stderr, -1)[1:] {
		var c complaint
		if m := pointer.FindStringSubmatch(text); m != nil {
			c.file = m[1]
			c.line, _ = strconv.Atoi(m[2])
		}
		var lines []string
		for line := range strings.Lines(noise.ReplaceAllString(pointer.ReplaceAllString(text, ""), "")) {
			lines = appendNew(lines, strings.TrimSpace(line))
		}
		c.text = strings.Join(lines[:min(len(lines), 6)], ": ")
		complaints = append(complaints, c)
	}
	return complaints
}
