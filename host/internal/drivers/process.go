package drivers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

const (
	startTimeout = 5 * time.Second
	pingTimeout  = time.Second
)

// A Driver is one driver program, which runs only while it is held.
type Driver struct {
	Path string
	log  hclog.Logger

	mu       sync.Mutex
	process  *Process
	holders  int
	released time.Time
}

// Hold returns the running program, starting it if need be. Call Release after a success.
func (d *Driver) Hold(ctx context.Context) (*Process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.process != nil && !d.process.Alive() {
		d.process.stop()
		d.process = nil
	}
	if d.process == nil {
		p, err := launch(ctx, d.Path, d.log)
		if err != nil {
			return nil, err
		}
		d.process = p
	}
	d.holders++
	return d.process, nil
}

// Release undoes Hold.
func (d *Driver) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holders--
	d.released = time.Now()
}

func (d *Driver) stopUnused(age time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.process != nil && d.holders == 0 && time.Since(d.released) >= age {
		d.process.stop()
		d.process = nil
	}
}

// A Process is one run of a driver.
type Process struct {
	child  *child
	client *plugin.Client
	conn   *grpc.ClientConn
	driver driverpb.DriverClient

	mu      sync.Mutex
	suspect bool // an operation was abandoned, so it may be frozen
}

func launch(ctx context.Context, path string, log hclog.Logger) (*Process, error) {
	p := &Process{child: &child{path: path, stderr: sandbox.Tail{Size: 2 << 10}, exited: make(chan struct{})}}
	if !log.IsDebug() {
		log = hclog.NewNullLogger() // go-plugin logs every ordinary stop as an error
	}
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: driverpb.ProtocolVersion, MagicCookieKey: driverpb.CookieKey, MagicCookieValue: driverpb.CookieValue,
		},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		RunnerFunc:       p.child.configure,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: userdir.Scratch()},
		AutoMTLS:         filepath.Separator != '/', // on Windows, go-plugin listens on loopback
		StartTimeout:     startTimeout,
		Logger:           log,
		SyncStderr:       log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		GRPCDialOptions:  []grpc.DialOption{grpc.WithIdleTimeout(0)},
	})
	if err := p.connect(ctx); err != nil {
		p.stop()
		return nil, p.explain(err)
	}
	// The one connection stands, so the socket can go now, and no crash can leave it behind.
	_ = os.RemoveAll(p.child.socketDir)
	return p, nil
}

func (p *Process) connect(ctx context.Context) error {
	protocol, err := p.client.Client()
	if err != nil {
		return err
	}
	p.conn = protocol.(*plugin.GRPCClient).Conn
	p.driver = driverpb.NewDriverClient(p.conn)
	return p.ping(context.WithoutCancel(ctx), startTimeout)
}

func (p *Process) ping(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := grpc_health_v1.NewHealthClient(p.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: plugin.GRPCServiceName})
	return err
}

// explain puts go-plugin's account of a failed launch on one line, in a user's terms.
func (p *Process) explain(err error) error {
	cause := err.Error()
	switch lower := strings.ToLower(cause); {
	case strings.Contains(lower, "incompatible"):
		cause = fmt.Sprintf("it speaks another version of the driver protocol than %d; rebuild it with this version's sdk", driverpb.ProtocolVersion)
	case strings.Contains(lower, "unrecognized remote"), strings.Contains(lower, "exited before"):
		cause = "it did not answer as a houston-lsp driver"
	case strings.Contains(lower, "timeout while"):
		cause = fmt.Sprintf("it did not answer as a houston-lsp driver within %s", startTimeout)
	}
	return fmt.Errorf("%s won't start: %s%s", filepath.Base(p.child.path), text.OneLine(cause, 200), p.lastWords())
}

func (p *Process) lastWords() string {
	words := strings.Join(strings.Fields(string(p.child.stderr.Bytes())), " ")
	if words == "" {
		return ""
	}
	return ": " + text.OneLine(words[max(0, len(words)-300):], 300)
}

// Alive reports whether the program can take an operation.
func (p *Process) Alive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.suspect && p.ping(context.Background(), pingTimeout) != nil {
		_ = p.child.Kill(context.Background())
		<-p.child.exited
	}
	p.suspect = false
	select {
	case <-p.child.exited:
		return false
	default:
		return true
	}
}

// A driver holds nothing worth saving, and go-plugin's gentle way hangs on a frozen one.
func (p *Process) stop() {
	_ = p.child.Kill(context.Background())
	if p.conn != nil {
		_ = p.conn.Close()
	}
	p.client.Kill()
	_ = os.RemoveAll(p.child.socketDir)
}

// A child runs the program for go-plugin, whose own runner would hand it the
// host's standard input. Here that is a pipe whose end tells it to exit.
type child struct {
	path      string
	socketDir string
	cmd       *exec.Cmd
	stderr    sandbox.Tail
	exited    chan struct{}

	lifeline     io.Closer
	out, outErrs *os.File
}

func (c *child) configure(_ hclog.Logger, template *exec.Cmd, socketDir string) (runner.Runner, error) {
	c.socketDir = socketDir
	c.cmd = &exec.Cmd{Path: c.path, Args: []string{c.path}, Dir: filepath.Dir(c.path), Env: append(template.Env, "PATH="+userdir.SearchPath()), SysProcAttr: ownGroup()}
	return c, nil
}

func (c *child) Start(context.Context) (err error) {
	var stdout, stderr *os.File
	if c.out, stdout, err = os.Pipe(); err != nil {
		return err
	}
	defer stdout.Close()
	if c.outErrs, stderr, err = os.Pipe(); err != nil {
		return err
	}
	defer stderr.Close()
	c.cmd.Stdout, c.cmd.Stderr = stdout, stderr
	if c.lifeline, err = c.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := c.cmd.Start(); err != nil {
		return errors.Join(errors.Unwrap(err), c.out.Close(), c.outErrs.Close())
	}
	go func() {
		_ = c.cmd.Wait()
		killGroup(c.cmd.Process)
		// A stray grandchild could hold these open for ever.
		deadline := time.Now().Add(time.Second)
		_, _ = c.out.SetReadDeadline(deadline), c.outErrs.SetReadDeadline(deadline)
		close(c.exited)
	}()
	return nil
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return errors.Join(c.out.Close(), c.outErrs.Close())
}

func (c *child) Kill(context.Context) error {
	if c.ID() == "" {
		return nil
	}
	return c.cmd.Process.Kill()
}

func (c *child) ID() string {
	if c.cmd == nil || c.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(c.cmd.Process.Pid)
}

func (c *child) Name() string                    { return c.path }
func (c *child) Diagnose(context.Context) string { return "" }
func (c *child) Stdout() io.ReadCloser           { return c.out }
func (c *child) Stderr() io.ReadCloser           { return io.NopCloser(io.TeeReader(c.outErrs, &c.stderr)) }

func (*child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
