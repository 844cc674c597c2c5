package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// connect reaches the daemon for these settings, and starts it if need be.
func (c *config) connect(ctx context.Context) (conn *rpc.Client, socket string, err error) {
	socket, err = c.socket()
	if err != nil {
		return nil, "", err
	}
	conn, err = dial(ctx, socket)
	if err != nil {
		conn, err = c.start(ctx, socket)
	}
	return conn, socket, err
}

// socketPrefix keeps apart the daemons of a user who has several state folders.
func socketPrefix() (string, error) {
	dir, err := userdir.Runtime()
	return filepath.Join(dir, userdir.Key(userdir.State())[:6]+"-"), err
}

// socket names the daemon for this build, these settings and what discovery reads of the environment.
func (c *config) socket() (string, error) {
	prefix, err := socketPrefix()
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	catalog := c.catalog()
	parts := slices.Concat([]string{self, workspace.Stamp(self), string(c.settings.Source), userdir.Cache()}, drivers.Folders(c.settings))
	for _, d := range drivers.Installed(c.settings) {
		parts = append(parts, d.Path, d.Stamp)
	}
	variables := []string{"HOME"}
	for _, l := range catalog.Languages {
		variables = append(variables, l.Variables...)
	}
	for _, name := range variables {
		parts = append(parts, os.Getenv(name))
	}
	parts = append(parts, foldersWithPrograms(catalog.Languages)...)
	return prefix + userdir.Key(parts...) + ".sock", nil
}

// foldersWithPrograms returns those of PATH that can bear on which servers are found.
// Agents and shells each add folders of their own, and should still share a daemon.
func foldersWithPrograms(languages []*drivers.Language) []string {
	programs := []string{"git", "bwrap"}
	for _, l := range languages {
		if len(l.Programs) == 0 {
			return userdir.ProgramFolders()
		}
		programs = append(programs, l.Programs...)
	}
	var folders []string
	for _, dir := range userdir.ProgramFolders() {
		holds := func(program string) bool {
			found, _ := fs.Glob(os.DirFS(dir), program)
			return len(found) > 0
		}
		if filepath.IsAbs(dir) && !slices.Contains(folders, dir) && slices.ContainsFunc(programs, holds) {
			folders = append(folders, dir)
		}
	}
	return folders
}

func dial(ctx context.Context, socket string) (*rpc.Client, error) {
	conn, err := (&net.Dialer{Timeout: pingTimeout}).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	return rpc.NewClient(conn), nil
}

func (c *config) start(ctx context.Context, socket string) (*rpc.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	memory, err := userdir.Memory()
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(memory, "daemon.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	if conn, err := dial(ctx, socket); err == nil {
		return conn, nil // another client was first
	}

	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	l := c.launch
	l.Socket = socket
	input, err := json.Marshal(l)
	if err != nil {
		return nil, err
	}
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{self, Command}, Dir: "/", Stdin: bytes.NewReader(input)}
	detach(cmd, readyEnd)
	err = cmd.Start()
	readyEnd.Close()
	if err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	defer context.AfterFunc(ctx, func() { ready.Close() })()
	_, _ = io.Copy(io.Discard, ready)
	return dial(ctx, socket)
}
