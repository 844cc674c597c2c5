package pool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/access"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is about what a site's programs and its driver may read.

// grantsAt returns those of the server at a root or, given "", those of discovery.
func (p *Project) grantsAt(l *drivers.Language, root string) *access.Grants {
	shown := p.Config().SandboxRead(string(p.Root))
	p.mu.Lock()
	defer p.mu.Unlock()
	key, ofDiscovery := Key{l.ID, root}, Key{l.ID, ""}
	if p.grants[ofDiscovery] == nil {
		p.grants[ofDiscovery] = access.New(p.Root, l, shown)
	}
	if p.grants[key] == nil {
		p.grants[key] = p.grants[ofDiscovery].Sibling()
	}
	return p.grants[key]
}

// grantsFor returns those of a target's server, with all that its discovery found.
func (p *Project) grantsFor(t *Target) *access.Grants {
	grants := p.grantsAt(t.Language, t.Root)
	grants.Inherit(p.grantsAt(t.Language, ""))
	grantServer(grants, t.Language, t.Server)
	grants.Name(p.Links()...)
	return grants
}

func grantServer(grants *access.Grants, l *drivers.Language, server sdk.Server) {
	grants.Trust(server.Read...)
	if l.FromSettings || len(server.Read)+len(l.Toolchains) == 0 {
		grants.WholeProgram(server.Command[0])
	} else {
		grants.Program(server.Command[0])
	}
}

// Readable lists what a target's server may read, besides the system's folders and the project.
func (p *Project) Readable(t *Target) []string { return p.grantsFor(t).Readable() }

// A confinement is what a sandbox was made for. It can't be changed while its program runs.
// Mounts and Landlock's rules hold files and not names, so a file that is replaced is a new one.
type confinement struct {
	grants      int     // their version
	credentials fileSet // those that it blanks

	// Landlock can hide a folder in the project, such as our state, only by allowing all its siblings.
	holes    []string
	siblings fileSet
}

type fileSet map[string]fs.FileInfo

func filesAt(paths []string) fileSet {
	files := fileSet{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			files[path] = info
		}
	}
	return files
}

func (s fileSet) hasAll(others fileSet) bool {
	for path, info := range others {
		if !os.SameFile(info, s[path]) {
			return false
		}
	}
	return true
}

// confinement returns that of a program which starts now.
func (at *site) confinement(policy sandbox.Policy) confinement {
	c := confinement{grants: at.grants.Version(), credentials: filesAt(at.project.Credentials())}
	if at.config.Sandbox().BlanksFiles() {
		return c
	}
	root := string(at.project.Root)
	for _, path := range policy.Hide {
		if workspace.Within(root, path) && workspace.Stamp(path) != "" {
			c.holes = append(c.holes, path)
		}
	}
	c.siblings = filesAt(sandbox.Around(root, c.holes))
	return c
}

// lacksGrant reports whether the server can't read all that it would if it started now.
func (r *run) lacksGrant() bool {
	process := r.running()
	if process == nil || r.site.config.Sandbox().Backend == "" {
		return false
	}
	had := process.confinement
	if had.grants != r.site.grants.Version() {
		return true
	}
	return len(had.holes) > 0 && !had.siblings.hasAll(filesAt(sandbox.Around(string(r.project.Root), had.holes)))
}

// seesCredential reports whether a credential file has been created or replaced since the server started.
func (r *run) seesCredential() bool {
	process, clock := r.running(), r.project.CredentialClock()
	if process == nil || !r.site.config.Sandbox().BlanksFiles() || clock == r.credentialClock {
		return false
	}
	if !process.confinement.credentials.hasAll(filesAt(r.project.Credentials())) {
		return true
	}
	r.credentialClock = clock
	return false
}

// credentialsToCover returns the project's, but for those that the user shows.
func (at *site) credentialsToCover() ([]string, error) {
	places, err := at.project.CredentialPlaces()
	return slices.DeleteFunc(places, at.grants.Shows), err
}

// A recursive parser in a driver survives this depth, and no real file comes near it.
const deepestNesting = 10_000

// readForDriver is the one way by which a driver gets any file but a plain source of the project.
// To read a file outside the project is to say that the build names it.
func (at *site) readForDriver(path string, limit int64) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	p := at.project
	switch {
	case workspace.Within(at.dir, target):
	case workspace.Within(string(p.Root), target):
		if p.Credential(target) || slices.Contains(p.Credentials(), target) {
			return "", fmt.Errorf("%s is a credential file", p.Rel(target))
		}
	default:
		at.grant([]string{path})
		if !at.grants.DriverMayRead(path) || slices.Contains(p.Credentials(), target) {
			return "", fmt.Errorf("%s is hidden from servers; if the build needs it, add it to the setting sandboxRead", filepath.Base(path))
		}
	}
	content, err := p.ReadUpTo(target, limit)
	if err == nil && text.Depth(content) > deepestNesting {
		err = fmt.Errorf("%s is nested more than %d deep, which is the limit", p.Rel(target), deepestNesting)
	}
	if err == nil {
		p.noteUnread(at.language, target, nil)
		return content, nil
	}
	if info, _ := os.Stat(target); info != nil && !info.IsDir() && !errors.Is(err, fs.ErrPermission) {
		p.noteUnread(at.language, target, err)
	}
	return "", err
}

// An unreadFile is one that a driver wanted, and that is past a limit.
type unreadFile struct {
	language, path string
}

type refusal struct {
	stamp string
	cause error
}

func (p *Project) noteUnread(l *drivers.Language, path string, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cause == nil {
		delete(p.unread, unreadFile{l.ID, path})
	} else {
		p.unread[unreadFile{l.ID, path}] = refusal{workspace.Stamp(path), cause}
	}
}

// unreadNotices names them, since a driver takes most files that it can't read to be absent.
func (p *Project) unreadNotices(l *drivers.Language) (notices []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for file, r := range p.unread {
		if file.language == l.ID && workspace.Stamp(file.path) == r.stamp {
			notices = append(notices, r.cause.Error()+", so it was not read; mend or remove it")
		}
	}
	slices.Sort(notices)
	return notices
}
