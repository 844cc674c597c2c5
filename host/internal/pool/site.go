package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gofrs/flock"

	"github.com/houstonlsp/houston-lsp/host/internal/access"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A site is where a language's programs run for a project: on the user's own
// files or on a private copy, with private folders to write to.
type site struct {
	project  *Project
	language *drivers.Language
	config   *Config
	grants   *access.Grants
	dir      string // holds the private folders; not writable in the sandbox
	home     string
	onCopy   *privateCopy // set if the copy stands for the project
	unlisted bool         // drivers are shown no list of files

	mu   sync.Mutex // held while a command uses the copy
	copy *privateCopy
}

// A privateCopy is a tree that no other host is using.
type privateCopy struct {
	*workspace.Tree
	base *os.Root
	lock *flock.Flock
}

func (p *Project) newSite(l *drivers.Language, grants *access.Grants) *site {
	dir := filepath.Join(privateDir(p.Root), userdir.Key(l.ID))
	return &site{project: p, language: l, config: p.Config(), grants: grants, dir: dir, home: filepath.Join(dir, "home")}
}

func (at *site) cache() string { return filepath.Join(at.dir, "cache") }

func (at *site) close() {
	at.mu.Lock()
	defer at.mu.Unlock()
	if at.copy != nil {
		_, _ = at.copy.base.Close(), at.copy.lock.Close()
		at.copy = nil
	}
}

// show brings the site's copy in line with a view. The caller holds the lock.
func (at *site) show(view workspace.View) error {
	if err := errors.Join(at.create(), at.project.Refresh()); err != nil {
		return err
	}
	for n := 0; at.copy == nil; n++ {
		dir := filepath.Join(at.dir, "copy"+strconv.Itoa(n))
		lock := flock.New(dir + ".lock")
		if free, err := lock.TryLock(); err != nil {
			return err
		} else if !free {
			continue
		}
		_ = os.Mkdir(dir, 0o700)
		base, err := os.OpenRoot(dir)
		if err != nil {
			return errors.Join(err, lock.Close())
		}
		at.copy = &privateCopy{at.project.NewTree(base, at.language.Uses, at.grants.Shows), base, lock}
	}
	if err := at.copy.Show(view); err != nil {
		return fmt.Errorf("making a private copy of the project: %w", err)
	}
	return nil
}

// copied returns a site in which the copy stands for the project.
func (at *site) copied() *site {
	return &site{
		project: at.project, language: at.language, config: at.config, grants: at.grants, dir: at.dir,
		home: at.copy.base.Name() + "-home", onCopy: at.copy,
	}
}

// pathOf returns the path at this site of a path in the project.
func (at *site) pathOf(path string) string {
	if at.onCopy == nil {
		return path
	}
	return at.onCopy.In(path)
}

func (at *site) create() error {
	at.project.pool.pruning.Do(func() { at.project.pool.chores.Go(prune) })
	return errors.Join(markUsed(at.project.Root), os.MkdirAll(at.home, 0o700), os.MkdirAll(at.cache(), 0o700))
}

// prepareHome lays a server's files in the home, where a sandboxed program may have planted links.
func (at *site) prepareHome(server sdk.Server) error {
	if err := at.create(); err != nil {
		return fmt.Errorf("can't create a private folder for %s: %w; set XDG_CACHE_HOME", server.Name, err)
	}
	home, err := os.OpenRoot(at.home)
	if err != nil {
		return err
	}
	defer home.Close()
	var errs []error
	replace := func(name string, create func(fresh string) error) {
		fresh := fmt.Sprintf("%s.%d.%p", name, os.Getpid(), at)
		errs = append(errs, home.MkdirAll(filepath.Dir(name), 0o700), create(fresh))
		if home.Rename(fresh, name) != nil {
			errs = append(errs, home.RemoveAll(name), home.Rename(fresh, name))
		}
	}
	for name, content := range server.HomeFiles {
		if info, err := home.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) {
			if have, _ := home.ReadFile(name); slices.Equal(have, content) {
				continue
			}
		}
		replace(name, func(fresh string) error { return home.WriteFile(fresh, content, 0o600) })
	}
	for name, target := range server.HomeLinks {
		if have, _ := home.Readlink(name); have != target {
			replace(name, func(fresh string) error { return home.Symlink(target, fresh) })
		}
	}
	return cmp.Or(errs...)
}

// command puts a program under the policy. It makes a temporary folder, which the sandbox removes.
func (at *site) command(server sdk.Server, c sdk.Command) (sandbox.Command, error) {
	if err := at.config.Forbids(at.language); err != nil {
		return sandbox.Command{}, err
	}
	if len(c.Args) == 0 {
		return sandbox.Command{}, errors.New("the driver gave an empty command")
	}
	if c.Loopback && !at.config.Sandbox().HasLoopback() {
		return sandbox.Command{}, fmt.Errorf("%s needs a private network, which this sandbox can't give; install bubblewrap", filepath.Base(c.Args[0]))
	}
	if err := errors.Join(at.create(), at.project.Refresh()); err != nil {
		return sandbox.Command{}, err
	}
	_ = os.MkdirAll(userdir.State(), 0o700)                        // it can be hidden only if it exists
	if !workspace.Within(privateDir(at.project.Root), c.Args[0]) { // a program of a copy is the project's, and opens nothing up
		at.grants.Program(c.Args[0])
	}
	at.grants.Refresh()
	granted, err := at.grants.Paths()
	if err != nil {
		return sandbox.Command{}, err
	}
	blank, err := at.credentialsToCover()
	if err != nil {
		return sandbox.Command{}, err
	}
	temp, err := os.MkdirTemp(at.dir, tempPrefix)
	if err != nil {
		return sandbox.Command{}, err
	}
	env := map[string]string{
		"HOME": at.home, "USERPROFILE": at.home, "XDG_CACHE_HOME": at.cache(), "TMPDIR": temp, "TMP": temp, "TEMP": temp,
	}
	at.linkManagers()
	maps.Copy(env, managerEnv())
	maps.Copy(env, server.Env)
	maps.Copy(env, c.Env)
	return sandbox.Command{Args: c.Args, Dir: c.Dir, Env: env, Temp: temp, Aliases: granted.Aliases, Loopback: c.Loopback, Policy: sandbox.Policy{
		Read:  append(granted.Read, at.dir),
		Write: []string{at.home, at.cache(), temp},
		Hide:  granted.Hide,
		Blank: blank,
	}}, nil
}

// session returns what an operation may do here without a server. Root is a path at this site.
func (at *site) session(root string, server sdk.Server, view workspace.View) *drivers.Session {
	p := at.project
	s := &drivers.Session{
		Language: at.language.ID, Project: at.pathOf(string(p.Root)), Origin: string(p.Root), Root: root,
		Home: at.home, Cache: at.cache(), Server: server, Options: at.config.Language(string(p.Root), at.language.ID).Options,
	}
	if at.onCopy == nil {
		s.View = view
	}
	s.Files = func(globs []string) []string {
		if at.unlisted {
			return nil
		}
		files := p.Files(view, at.matcher(globs))
		for i, path := range files {
			files[i] = at.pathOf(path)
		}
		return files
	}
	s.Search = func(words, globs []string) map[string][]string {
		found := map[string][]string{}
		for path, has := range p.Search(view, words, at.matcher(globs)) {
			found[at.pathOf(path)] = has
		}
		return found
	}
	s.PlainExtensions, s.Read = at.language.PlainExtensions(), at.readForDriver
	s.Trust = at.grants.Trust
	s.Grant = func(paths []string) error {
		at.grant(paths)
		return nil
	}
	s.Track = func(paths []string) ([]string, error) { return nil, s.Grant(paths) } // only a run outlives its operation
	s.Exec = func(ctx context.Context, c sdk.Command) (sdk.Output, error) {
		c.Dir = cmp.Or(c.Dir, s.Root, s.Project)
		if c.Lasting && at.onCopy == nil {
			return at.execLasting(ctx, server, view, c)
		}
		return at.exec(ctx, server, view, c)
	}
	return s
}

// grant takes paths that the project names. Those in a copy stand for the originals.
func (at *site) grant(paths []string) {
	for _, path := range paths {
		if at.onCopy != nil {
			path = at.onCopy.Original(path)
		}
		if !workspace.Within(at.dir, path) {
			at.grants.Name(path)
		}
	}
}

func (at *site) matcher(globs []string) func(rel string) bool {
	if len(globs) == 0 {
		return at.language.IsSource
	}
	return func(rel string) bool { return drivers.Match(globs, rel) }
}

func (at *site) exec(ctx context.Context, server sdk.Server, view workspace.View, c sdk.Command) (sdk.Output, error) {
	if len(c.HomeFiles) > 0 {
		if err := at.prepareHome(sdk.Server{Name: at.language.ID, HomeFiles: c.HomeFiles}); err != nil {
			return sdk.Output{}, err
		}
	}
	tree := at.onCopy
	if c.InTree && tree == nil {
		at.mu.Lock()
		defer at.mu.Unlock()
		if err := at.show(view); err != nil {
			return sdk.Output{}, err
		}
		tree = at.copy
		if workspace.Within(string(at.project.Root), c.Dir) {
			c.Dir = tree.In(c.Dir)
		}
	}
	command, err := at.command(server, c)
	if err != nil {
		return sdk.Output{}, err
	}
	if c.InTree {
		command.Policy.Write = append(command.Policy.Write, tree.base.Name())
		// The copy has empty ones, so even a backend that can't blank the originals can do without them.
		command.Policy.Hide = append(command.Policy.Hide, command.Policy.Blank...)
	}
	out, err := at.config.Sandbox().Run(ctx, command, c.Stdin)
	if c.InTree {
		out.Tree = tree.Path
	}
	return out, err
}
