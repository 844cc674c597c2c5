package pool

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/houstonlsp/houston-lsp/host/internal/access"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file runs the programs of project checks.

// Checks have grants of their own, so that what they ask for restarts no server.
const rootOfChecks = "checks"

func (p *Project) grantsOfChecks(l *drivers.Language) *access.Grants {
	grants := p.grantsAt(l, rootOfChecks)
	p.mu.Lock()
	all := maps.Clone(p.grants)
	p.mu.Unlock()
	for key, others := range all {
		if key.Language == l.ID && others != grants {
			grants.Inherit(others)
		}
	}
	grants.Name(p.Links()...)
	return grants
}

// Checks asks a driver for the project's own checks that some files concern.
func (p *Project) Checks(ctx context.Context, l *drivers.Language, paths []string) ([]sdk.Check, error) {
	limit := p.Config().StartTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the %s driver did not list the project's checks within %s", l.ID, limit))
	defer cancel()
	driver, err := l.Driver.Hold(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Driver.Release()
	at := p.newSite(l, p.grantsAt(l, rootOfChecks))
	defer at.close()
	return driver.Checks(ctx, at.session("", sdk.Server{}, nil), paths)
}

// CheckDir returns the private folder of a check. No sandbox may write to it, but for the copy in it.
func (p *Project) CheckDir(c sdk.Check) string {
	return filepath.Join(privateDir(p.Root), "checks", userdir.Key(c.ID, c.Dir, c.Variant))
}

// A Bench is the copy on which one check runs. One caller uses it at a time, between Take and Leave.
type Bench struct {
	*workspace.Copy
	site  *site
	check sdk.Check
	base  *os.Root
	lock  *flock.Flock
	mark  string // the stamp of the file by which each user of the copy signs off
}

// Take waits until no other process uses the copy, and readies it for a check.
func (b *Bench) Take(ctx context.Context, p *Project, l *drivers.Language, c sdk.Check) error {
	dir := p.CheckDir(c)
	b.site = p.newSite(l, p.grantsOfChecks(l))
	if err := b.site.prepareHome(sdk.Server{Name: c.ID, HomeFiles: c.HomeFiles}); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "copy"), 0o700); err != nil {
		return err
	}
	b.lock = flock.New(filepath.Join(dir, "lock"))
	if _, err := b.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	isAsLeft := b.Copy != nil && b.mark == workspace.Stamp(b.markFile(dir)) && b.Index() == p.Index
	isAlike := slices.Equal(c.Inputs, b.check.Inputs) && slices.Equal(c.Writes, b.check.Writes)
	b.check = c
	if isAsLeft && isAlike {
		return nil
	}
	b.Close()
	base, err := os.OpenRoot(filepath.Join(dir, "copy"))
	if err != nil {
		_ = b.lock.Close()
		return err
	}
	b.base, b.Copy = base, p.NewCopy(base, copyRules(c), b.site.grants.Shows)
	return nil
}

func (*Bench) markFile(dir string) string { return filepath.Join(dir, "used") }

// Leave lets others use the copy.
func (b *Bench) Leave() {
	mark := b.markFile(filepath.Dir(b.base.Name()))
	_ = userdir.KeepBytes(mark, nil)
	b.mark = workspace.Stamp(mark)
	_ = b.lock.Close()
}

// Close frees what the bench keeps between runs.
func (b *Bench) Close() {
	if b.base != nil {
		_ = b.base.Close()
	}
	b.base, b.Copy = nil, nil
}

func copyRules(c sdk.Check) workspace.CopyRules {
	matcher := func(globs []string) func(string) bool {
		return func(rel string) bool { return drivers.Match(globs, rel) }
	}
	var parents []string
	for _, glob := range c.Writes {
		if strings.Contains(glob, "/") {
			parents = append(parents, path.Dir(glob))
		}
	}
	return workspace.CopyRules{Reads: matcher(c.Inputs), Writes: matcher(c.Writes), WritesIn: matcher(parents), Rebuilds: matcher(c.Rebuilds)}
}

// Run runs one program on the copy.
func (b *Bench) Run(ctx context.Context, args []string, lowPriority bool) (sdk.Output, error) {
	c := sdk.Command{Dir: b.In(b.check.Dir), Env: map[string]string{}, Loopback: b.check.Loopback}
	for _, arg := range args {
		c.Args = append(c.Args, strings.ReplaceAll(arg, sdk.InCopy, b.Path))
	}
	for name, value := range b.check.Env {
		c.Env[name] = strings.ReplaceAll(value, sdk.InCopy, b.Path)
	}
	command, err := b.site.command(sdk.Server{}, c)
	if err != nil {
		return sdk.Output{}, err
	}
	command.LowPriority = lowPriority
	command.Policy.Write = append(command.Policy.Write, b.base.Name())
	// The copy has empty ones, so even a backend that can't blank the originals can do without them.
	command.Policy.Hide = append(command.Policy.Hide, command.Policy.Blank...)
	return b.site.config.Sandbox().Run(ctx, command, nil)
}
