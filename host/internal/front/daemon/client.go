package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	startTimeout = 10 * time.Second
	pingInterval = time.Second
	pingTimeout  = 4 * time.Second
)

// A Client reaches a host: through the daemon where that helps and one can be had, else in this process.
type Client struct {
	Root       workspace.Root
	RolledBack string // the interrupted patch that Open undid, if any

	settingsFile string // as the user gave it
	log          hclog.Logger
	config       atomic.Pointer[config]

	mu     sync.Mutex
	shared bool
	local  *host.Host
}

// A config is one version of the settings file.
type config struct {
	settings *settings.Settings
	catalog  func() *drivers.Catalog
	launch   launch
}

// Open reads the settings, and finishes any rollback that the project is owed. It starts nothing.
func Open(ctx context.Context, root, settingsFile string, log hclog.Logger, shared bool) (*Client, error) {
	c := &Client{log: log, settingsFile: settingsFile, shared: shared && detachable}
	var err error
	if c.Root, err = workspace.NewRoot(root); err != nil {
		return nil, err
	}
	if err := c.Reload(); err != nil {
		return nil, err
	}
	c.RolledBack = patch.Recover(ctx, c.Root, log)
	return c, nil
}

// Reload takes up any change to the settings file.
func (c *Client) Reload() error {
	s, err := settings.Load(c.settingsFile)
	if old := c.config.Load(); err != nil || old != nil && bytes.Equal(old.settings.Source, s.Source) {
		return err
	}
	file, _ := filepath.Abs(cmp.Or(c.settingsFile, settings.DefaultFile()))
	c.config.Store(&config{
		settings: s, launch: launch{Root: string(c.Root), SettingsFile: file, Settings: s.Source},
		catalog: sync.OnceValue(func() *drivers.Catalog { return (&drivers.Registry{Log: c.log}).Catalog(s, false) }),
	})
	c.Close()
	return nil
}

// Settings returns those that were read last.
func (c *Client) Settings() *settings.Settings { return c.config.Load().settings }

// Catalog describes the installed drivers.
func (c *Client) Catalog() *drivers.Catalog { return c.config.Load().catalog() }

// Close stops what runs in this process.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.local != nil {
		c.local.Close()
		c.local = nil
	}
}

// Call implements [rpc.Caller].
func (c *Client) Call(ctx context.Context, method string, params, result any) (err error) {
	// The daemon never writes, and doctor must see the world as this process does.
	if !slices.Contains([]string{rpc.Apply, rpc.Revert, rpc.Doctor}, method) {
		// What a daemon answers can safely be asked again, of its successor or in this process.
		for attempt := 0; attempt < 2 && c.sharing(); attempt++ {
			if err = c.callDaemon(ctx, method, params, result); !errors.Is(err, rpc.ErrGone) {
				return err
			}
			c.log.Debug("lost the daemon", "error", err)
		}
	}
	c.mu.Lock()
	if c.local == nil {
		o := options(c.config.Load().launch)
		o.Logger = c.log
		c.local, err = host.New(o)
	}
	local := c.local
	c.mu.Unlock()
	if local == nil {
		return err
	}
	return rpc.Of(local).Call(ctx, method, params, result)
}

func (c *Client) sharing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shared && c.Settings().Off() == ""
}

func (c *Client) callDaemon(ctx context.Context, method string, params, result any) error {
	config := c.config.Load()
	socket, err := config.socket()
	var conn *rpc.Client
	if err == nil {
		if conn, err = dial(ctx, socket); err != nil {
			conn, err = config.start(ctx, socket)
		}
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.shared = c.shared && ctx.Err() != nil
		return fmt.Errorf("%w: %w", rpc.ErrGone, err)
	}
	return watched(ctx, conn, socket, method, params, result)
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
	variables := []string{"PATH", "HOME"}
	for _, l := range catalog.Languages {
		variables = append(variables, l.Variables...)
	}
	for _, name := range variables {
		parts = append(parts, os.Getenv(name))
	}
	return prefix + userdir.Key(parts...) + ".sock", nil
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
	if err := os.MkdirAll(userdir.State(), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(userdir.State(), "daemon.lock"))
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
	cmd := &exec.Cmd{Path: self, Args: []string{self, Command}, Dir: "/", Stdin: bytes.NewReader(input), ExtraFiles: []*os.File{readyEnd}, SysProcAttr: detached()}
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

// watched makes a call, and pings meanwhile. A daemon keeps its own deadlines,
// unless it is frozen, and then it is ended.
func watched(ctx context.Context, conn *rpc.Client, socket, method string, params, result any) error {
	defer conn.Close()
	pid, _ := os.ReadFile(pidFile(socket))
	pinging, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ticks := time.Tick(pingInterval); ; {
			select {
			case <-pinging.Done():
				return
			case <-ticks:
			}
			limited, cancel := context.WithTimeout(pinging, pingTimeout)
			err := conn.Call(limited, methodStatus, nil, nil)
			cancel()
			if errors.Is(err, context.DeadlineExceeded) && pinging.Err() == nil {
				kill(socket, string(pid))
				conn.Close()
				return
			}
		}
	}()
	return conn.Call(ctx, method, params, result)
}

// kill ends the daemon that holds an open connection, so the id is still its own.
func kill(socket, pid string) {
	if number, err := strconv.Atoi(pid); err == nil && number > 1 {
		if process, err := os.FindProcess(number); err == nil {
			_ = process.Kill()
		}
	}
	if current, _ := os.ReadFile(pidFile(socket)); string(current) == pid {
		_, _ = os.Remove(pidFile(socket)), os.Remove(socket)
	}
}

// Running returns the status of each of the user's daemons, and stops them too if asked.
func Running(ctx context.Context, stop bool) ([]Status, error) {
	prefix, err := socketPrefix()
	if err != nil {
		return nil, err
	}
	running := []Status{}
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	for _, entry := range entries {
		socket := filepath.Join(filepath.Dir(prefix), entry.Name())
		if !strings.HasPrefix(socket, prefix) || filepath.Ext(socket) != ".sock" {
			continue
		}
		var status Status
		conn, err := dial(ctx, socket)
		if err != nil && ctx.Err() == nil {
			_, _ = os.Remove(pidFile(socket)), os.Remove(socket)
		}
		if err != nil || watched(ctx, conn, socket, methodStatus, nil, &status) != nil {
			continue
		}
		running = append(running, status)
		if !stop {
			continue
		}
		if conn, err = dial(ctx, socket); err == nil {
			_ = watched(ctx, conn, socket, methodStop, nil, nil)
		}
	}
	return running, ctx.Err()
}
