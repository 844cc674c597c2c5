package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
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
	c := &Client{log: log, settingsFile: settingsFile, shared: shared}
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
		for attempt := 0; attempt < 2 && c.Shared(); attempt++ {
			err = c.callDaemon(ctx, method, params, result)
			if !errors.Is(err, rpc.ErrGone) {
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
	return rpc.WithHooks(local).Call(ctx, method, params, result)
}

// Shared reports whether calls go to a daemon, as far as is known.
func (c *Client) Shared() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shared && c.Settings().Off() == ""
}

func (c *Client) callDaemon(ctx context.Context, method string, params, result any) error {
	conn, socket, err := c.config.Load().connect(ctx)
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
