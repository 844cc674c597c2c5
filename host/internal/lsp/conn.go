// Package lsp is one connection to one language server: the handshake, the open
// documents, and a record of what the server has said. It starts no process, and
// draws no conclusion from what it records.
package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/houstonlsp/houston-lsp/host/internal/frame"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// ErrClosed is the error of any call that the end of the connection cut short.
var ErrClosed = errors.New("the connection to the server ended")

// Config describes a connection.
type Config struct {
	Root       string
	Server     sdk.Server
	Log        hclog.Logger
	Read       func(path string) (string, error) // a file's text on disk
	LanguageID func(path string) string
	Heard      func() // called at each answer, push and report of progress
}

// A Conn is a connection. Its methods may be called concurrently.
type Conn struct {
	config Config
	rpc    jsonrpc2.Conn
	stream *frame.Stream
	cut    atomic.Bool // some call has ended in ErrClosed

	ready        chan struct{} // closed when the handshake has ended, well or not
	failure      error
	capabilities json.RawMessage

	inbox
	documents
}

// Connect starts the handshake with the server at the other end of two pipes.
func Connect(in io.ReadCloser, out io.WriteCloser, config Config) *Conn {
	c := &Conn{config: config, stream: frame.New(in, out), ready: make(chan struct{})}
	c.init()
	c.open = map[string]*document{}
	// protocol.NewClient would handle notifications out of order.
	c.rpc = jsonrpc2.NewConn(c.stream, jsonrpc2.WithCodec(codec{}))
	c.rpc.Go(context.Background(), c.handle)
	go func() {
		defer close(c.ready)
		c.failure = c.initialize(context.Background())
	}()
	return c
}

// A codec passes raw JSON through. Answers are always taken raw, because the
// typed decoders lose a whole payload over one loosely written field.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error) {
	if raw, ok := v.(json.RawMessage); ok {
		return raw, nil
	}
	return protocol.Marshal(v)
}

func (codec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

const clientCapabilities = `{
	"general": {"positionEncodings": ["utf-16"]},
	"window": {"workDoneProgress": true},
	"workspace": {
		"configuration": true,
		"workspaceFolders": true,
		"didChangeWatchedFiles": {"dynamicRegistration": true, "relativePatternSupport": true},
		"workspaceEdit": {"documentChanges": true},
		"fileOperations": {"willRename": true},
		"executeCommand": {},
		"symbol": {}
	},
	"textDocument": {
		"synchronization": {"didSave": true},
		"publishDiagnostics": {"versionSupport": true},
		"diagnostic": {"dynamicRegistration": true},
		"definition": {},
		"references": {},
		"implementation": {},
		"callHierarchy": {},
		"rename": {},
		"codeAction": {
			"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
			"isPreferredSupport": true, "dataSupport": true, "resolveSupport": {"properties": ["edit"]}
		},
		"hover": {"contentFormat": ["markdown", "plaintext"]},
		"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}
	}
}`

func (c *Conn) initialize(ctx context.Context) error {
	server := c.config.Server
	capabilities, err := merge(json.RawMessage(clientCapabilities), server.Capabilities)
	if err != nil {
		return fmt.Errorf("the driver's capabilities: %w", err)
	}
	params := map[string]any{
		"processId":        nil, // ours means nothing inside the sandbox, and servers exit when they can't find it
		"clientInfo":       map[string]string{"name": "houston-lsp"},
		"rootUri":          uri.File(c.config.Root),
		"rootPath":         c.config.Root,
		"workspaceFolders": c.folders(),
		"capabilities":     capabilities,
	}
	if len(server.InitializationOptions) > 0 {
		params["initializationOptions"] = server.InitializationOptions
	}
	answer, err := c.Call(ctx, protocol.MethodInitialize, raw(params))
	if err != nil {
		return err
	}
	var result struct{ Capabilities json.RawMessage }
	if err := json.Unmarshal(answer, &result); err != nil || result.Capabilities == nil {
		return errors.New("its answer to initialize has no capabilities")
	}
	c.capabilities = result.Capabilities
	if err := c.Notify(protocol.MethodInitialized, json.RawMessage("{}")); err != nil || len(server.Settings) == 0 || server.AsksForSettings {
		return err
	}
	return c.Notify(protocol.MethodWorkspaceDidChangeConfiguration, &protocol.DidChangeConfigurationParams{Settings: protocol.LSPAny(server.Settings)})
}

func (c *Conn) folders() json.RawMessage {
	return raw([]map[string]any{{"uri": uri.File(c.config.Root), "name": filepath.Base(c.config.Root)}})
}

// raw encodes a value made of maps, slices and valid JSON, which can't fail.
func raw(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

// merge lays one JSON value over another, member by member. A null removes a member.
func merge(base, over json.RawMessage) (json.RawMessage, error) {
	if len(over) == 0 {
		return base, nil
	}
	var baseMembers, overMembers map[string]json.RawMessage
	if json.Unmarshal(base, &baseMembers) != nil || baseMembers == nil || json.Unmarshal(over, &overMembers) != nil {
		return json.Marshal(over)
	}
	for key, value := range overMembers {
		merged, err := merge(baseMembers[key], value)
		if err != nil {
			return nil, err
		}
		baseMembers[key] = merged
		if string(value) == "null" {
			delete(baseMembers, key)
		}
	}
	return json.Marshal(baseMembers)
}

// Ready waits for the end of the handshake.
func (c *Conn) Ready(ctx context.Context) error {
	select {
	case <-c.ready:
		return c.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Capabilities returns the server's, once it is ready.
func (c *Conn) Capabilities() json.RawMessage { return c.capabilities }

// Call sends a request. A failure that the server reports is an [sdk.ResponseError].
func (c *Conn) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	const contentModified, serverCancelled = -32801, -32802
	if method == protocol.MethodTextDocumentDiagnostic {
		params = c.withIdentifier(params)
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var result json.RawMessage
		c.config.Log.Trace("call", "method", method)
		id, err := c.rpc.Call(ctx, method, params, &result)
		response, answered := errors.AsType[*jsonrpc2.Error](err)
		if err == nil {
			c.config.Heard()
		}
		switch {
		case err == nil && result == nil:
			return json.RawMessage("null"), nil
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			number, _ := id.Number()
			_ = c.Notify(protocol.MethodCancelRequest, raw(map[string]int64{"id": number}))
			return nil, context.Cause(ctx)
		case !answered:
			return nil, c.closed(err)
		case response.Code != contentModified && response.Code != serverCancelled, forbidsRetry(response):
			return nil, &sdk.ResponseError{Code: int(response.Code), Message: response.Message}
		}
		// The server asks to be asked again, and has no way to say when.
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func forbidsRetry(response *jsonrpc2.Error) bool {
	data := struct{ RetriggerRequest bool }{true}
	_ = json.Unmarshal(response.Data, &data)
	return !data.RetriggerRequest
}

// withIdentifier adds to the params of a pull the name under which the server offers it.
func (c *Conn) withIdentifier(params any) any {
	identifier := cmp.Or(c.registeredPull(), c.offeredPull())
	var members map[string]json.RawMessage
	if identifier == "" || json.Unmarshal(raw(params), &members) != nil || members == nil {
		return params
	}
	members["identifier"] = raw(identifier)
	return raw(members)
}

func (c *Conn) offeredPull() string {
	var offered struct{ DiagnosticProvider struct{ Identifier string } }
	_ = json.Unmarshal(c.capabilities, &offered)
	return offered.DiagnosticProvider.Identifier
}

// Notify queues a notification.
func (c *Conn) Notify(method string, params any) error {
	c.config.Log.Trace("notify", "method", method)
	if err := c.rpc.Notify(context.Background(), method, params); err != nil {
		return c.closed(err)
	}
	return nil
}

func (c *Conn) closed(cause error) error {
	c.cut.Store(true)
	if cause == nil || errors.Is(cause, io.EOF) {
		return ErrClosed
	}
	return fmt.Errorf("%w: %w", ErrClosed, cause)
}

// Ended reports whether the connection is over. Its calls fail a moment before the library says so.
func (c *Conn) Ended() bool {
	select {
	case <-c.rpc.Done():
		return true
	default:
		return c.cut.Load()
	}
}

// Close ends the connection. If polite, it gives the server a moment to save its caches first.
func (c *Conn) Close(polite bool) {
	if polite {
		ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
		defer cancel()
		if _, err := c.Call(ctx, protocol.MethodShutdown, nil); err == nil && c.Notify(protocol.MethodExit, nil) == nil {
			select {
			case <-c.rpc.Done():
			case <-ctx.Done():
			}
		}
	}
	_ = c.stream.Close()
}
