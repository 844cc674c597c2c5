// Package daemon lets short-lived commands share warm servers. A daemon speaks
// the serve protocol on a Unix socket, and never writes to a project.
package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Command is the hidden command of houston-lsp that runs a daemon.
const Command = "__daemon"

const (
	methodStatus = "daemon/status"
	methodStop   = "daemon/stop"

	watchInterval = 500 * time.Millisecond
)

// A launch is what a client sends to the daemon that it starts.
type launch struct {
	Socket, Root, SettingsFile string
	Settings                   []byte
}

// Status describes a running daemon.
type Status struct {
	PID     int           `json:"pid"`
	Socket  string        `json:"socket"`
	Servers []host.Server `json:"servers"`
}

func pidFile(socket string) string { return socket + ".pid" }

func options(l launch) host.Options {
	memory, _ := userdir.Memory() // without it, a conversation is remembered by one process
	return host.Options{Root: l.Root, Settings: l.Settings, SettingsFile: l.SettingsFile, SessionDir: filepath.Join(memory, "sessions")}
}

// Run reads a launch, closes ready once it listens, and serves until it is idle, outdated or stopped.
func Run(ctx context.Context, in io.Reader, ready io.Closer) error {
	var l launch
	if err := json.NewDecoder(in).Decode(&l); err != nil {
		return errors.New("this command is for houston-lsp's own use")
	}
	s, err := settings.Parse(l.Settings, filepath.Dir(l.SettingsFile))
	if err != nil {
		return err
	}
	o := options(l)
	o.ReadOnly = true
	h, err := host.New(o)
	if err != nil {
		return err
	}
	defer h.Close()

	// The client holds the lock, and has found any socket here to be dead.
	_ = os.Remove(l.Socket)
	if err := os.WriteFile(pidFile(l.Socket), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.Socket, Net: "unix"})
	if err != nil {
		return errors.Join(err, os.Remove(pidFile(l.Socket)))
	}
	listener.SetUnlinkOnClose(false)
	self, _ := os.Executable()
	d := &daemon{host: h, socket: l.Socket, listener: listener, program: self}
	d.socketStamp, d.programStamp = workspace.Stamp(l.Socket), workspace.Stamp(self)
	ready.Close()
	d.serve(ctx, s.IdleTimeout)
	return nil
}

type daemon struct {
	host     *host.Host
	listener net.Listener
	socket   string
	program  string

	socketStamp, programStamp string // at the start

	active  atomic.Int64
	lastUse atomic.Int64 // in Unix nanoseconds
}

func (d *daemon) serve(ctx context.Context, idle time.Duration) {
	ctx, stop := context.WithCancel(ctx)
	var connections sync.WaitGroup
	defer connections.Wait()
	defer stop()
	methods := d.methods(stop)
	d.lastUse.Store(time.Now().UnixNano())
	connections.Go(func() {
		for {
			conn, err := d.listener.Accept()
			if err != nil {
				stop()
				return
			}
			d.active.Add(1)
			connections.Go(func() {
				defer d.active.Add(-1)
				methods.Serve(ctx, io.NopCloser(conn), conn)
			})
		}
	})
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for ctx.Err() == nil && !d.finished(idle) {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	d.withdraw()
	d.listener.Close()
}

func (d *daemon) finished(idle time.Duration) bool {
	if d.active.Load() > 0 {
		return false
	}
	unused := time.Since(time.Unix(0, d.lastUse.Load())) > idle
	upgraded := workspace.Stamp(d.program) != d.programStamp
	return unused || upgraded || !d.ownsSocket()
}

// ownsSocket is false once a successor has taken its place.
func (d *daemon) ownsSocket() bool { return workspace.Stamp(d.socket) == d.socketStamp }

func (d *daemon) withdraw() {
	if d.ownsSocket() {
		removeSocket(d.socket)
	}
}

func removeSocket(socket string) {
	_ = os.Remove(pidFile(socket))
	_ = os.Remove(socket)
}

func (d *daemon) methods(stop func()) rpc.Methods {
	methods := rpc.WithHooks(d.host)
	delete(methods, rpc.UpdateSettings) // its other clients rely on the ones that it has
	for name, method := range methods {
		methods[name] = func(ctx context.Context, params json.RawMessage) (any, error) {
			defer func() { d.lastUse.Store(time.Now().UnixNano()) }()
			return method(ctx, params)
		}
	}
	methods[methodStatus] = func(ctx context.Context, _ json.RawMessage) (any, error) {
		servers, err := d.host.Servers(ctx)
		return Status{os.Getpid(), d.socket, servers}, err
	}
	methods[methodStop] = func(context.Context, json.RawMessage) (any, error) {
		defer stop()
		d.withdraw()
		return nil, d.host.Close()
	}
	return methods
}
