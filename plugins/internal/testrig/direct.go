package testrig

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Server is how to start a language server with no host, sandbox or driver.
type Server struct {
	Command, Env                    []string
	LanguageID                      string
	Capabilities, Options, Settings map[string]any
}

// A Direct is a bare LSP client, the baseline that the host is measured against.
type Direct struct {
	Root string

	t        testing.TB
	server   Server
	conn     jsonrpc2.Conn
	close    func()
	versions map[string]int

	mu      sync.Mutex
	inbox   []Message
	arrived chan struct{}
}

// A Message is a notification or request from the server.
type Message struct {
	Method string
	Params json.RawMessage
}

// Connect starts a server, which runs until Close or the end of the test.
func Connect(t testing.TB, root string, server Server) *Direct {
	cmd := exec.Command(server.Command[0], server.Command[1:]...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), server.Env...)
	stdin, err := cmd.StdinPipe()
	Must(t, err)
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	d := &Direct{Root: root, t: t, server: server, versions: map[string]int{}, arrived: make(chan struct{}, 1)}
	d.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin}))
	d.conn.Go(context.Background(), d.handle)
	d.close = sync.OnceFunc(func() {
		stdin.Close()
		defer time.AfterFunc(2*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
	t.Cleanup(d.close)

	if server.Capabilities == nil {
		server.Capabilities = map[string]any{"workspace": map[string]any{"configuration": true}}
	}
	d.Call("initialize", map[string]any{
		"processId": nil, "rootUri": sdk.URI(root), "workspaceFolders": []any{map[string]string{"uri": sdk.URI(root), "name": "root"}},
		"capabilities": server.Capabilities, "initializationOptions": server.Options,
	})
	d.Notify("initialized", struct{}{})
	return d
}

// Close stops the server.
func (d *Direct) Close() { d.close() }

func (d *Direct) handle(_ context.Context, request *jsonrpc2.Request) (any, error) {
	d.mu.Lock()
	d.inbox = append(d.inbox, Message{strings.Clone(request.Method()), bytes.Clone(request.Params())})
	d.mu.Unlock()
	select {
	case d.arrived <- struct{}{}:
	default:
	}
	var asked struct{ Items []struct{ Section string } }
	if request.Method() != "workspace/configuration" || json.Unmarshal(request.Params(), &asked) != nil {
		return jsonrpc2.RawMessage("null"), nil
	}
	answers := make([]any, len(asked.Items))
	for i, item := range asked.Items {
		answers[i] = d.server.Settings
		for key := range strings.FieldsFuncSeq(item.Section, func(r rune) bool { return r == '.' }) {
			section, _ := answers[i].(map[string]any)
			answers[i] = section[key]
		}
	}
	return answers, nil
}

// Call sends a request, and fails the test if that fails.
func (d *Direct) Call(method string, params any) json.RawMessage {
	var result jsonrpc2.RawMessage
	_, err := d.conn.Call(context.Background(), method, params, &result)
	Must(d.t, err)
	return json.RawMessage(result)
}

// Notify sends a notification.
func (d *Direct) Notify(method string, params any) {
	Must(d.t, d.conn.Notify(context.Background(), method, params))
}

// Send opens a file or changes its text, and returns the new version.
func (d *Direct) Send(path, content string) int {
	d.versions[path]++
	document := map[string]any{"uri": sdk.URI(path), "version": d.versions[path]}
	if d.versions[path] == 1 {
		document["languageId"], document["text"] = d.server.LanguageID, content
		d.Notify("textDocument/didOpen", map[string]any{"textDocument": document})
	} else {
		d.Notify("textDocument/didChange", map[string]any{"textDocument": document, "contentChanges": []any{map[string]string{"text": content}}})
	}
	return d.versions[path]
}

// Await consumes messages until one matches, and reports false if none does for a period.
func (d *Direct) Await(period time.Duration, match func(Message) bool) bool {
	timeout := time.After(period)
	for {
		d.mu.Lock()
		for len(d.inbox) > 0 {
			message := d.inbox[0]
			d.inbox = d.inbox[1:]
			if match(message) {
				d.mu.Unlock()
				return true
			}
		}
		d.mu.Unlock()
		select {
		case <-d.arrived:
		case <-timeout:
			return false
		}
	}
}

// PushThenQuiet is the policy of comparable tools: await the edited file's push
// (for 3 s at most, since some servers send none), then 300 ms without another.
func (d *Direct) PushThenQuiet(path, content string) {
	d.Await(0, func(Message) bool { return false })
	d.Send(path, content)
	push := func(m Message) bool {
		var params struct{ URI string }
		return m.Method == "textDocument/publishDiagnostics" && json.Unmarshal(m.Params, &params) == nil && sdk.Path(params.URI) == path
	}
	for period := 3 * time.Second; d.Await(period, push); {
		period = 300 * time.Millisecond
	}
}
