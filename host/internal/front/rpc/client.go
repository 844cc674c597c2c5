package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/frame"
)

// ErrGone is the error of a call whose server went away.
var ErrGone = errors.New("the connection ended")

// A Caller reaches a host, in this process or another.
type Caller interface {
	Call(ctx context.Context, method string, params, result any) error
}

// A Client calls a server over a connection.
type Client struct {
	conn   jsonrpc2.Conn
	stream *frame.Stream
}

// NewClient returns a client that owns the connection.
func NewClient(conn io.ReadWriteCloser) *Client {
	c := &Client{stream: frame.New(conn, conn)}
	c.conn = jsonrpc2.NewConn(c.stream)
	c.conn.Go(context.Background(), jsonrpc2.MethodNotFoundHandler)
	return c
}

// Call sends a request, and decodes its result into result, which may be nil.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	body, err := json.Marshal(params)
	if err != nil {
		return err
	}
	var raw jsonrpc2.RawMessage
	id, err := c.conn.Call(ctx, method, jsonrpc2.RawMessage(body), &raw)
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		var data struct{ Kind fault.Kind }
		_ = json.Unmarshal(wire.Data, &data)
		return fault.New(data.Kind, "%s", wire.Message)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		number, _ := id.Number()
		_ = c.conn.Notify(context.WithoutCancel(ctx), cancelRequest, map[string]int64{"id": number})
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("%w: %w", ErrGone, err)
	case result == nil:
		return nil
	}
	return json.Unmarshal(raw, result)
}

// Close ends the connection, which cancels its calls.
func (c *Client) Close() { _ = c.stream.Close() }

// Allowed reports whether the rules let a tool's plan be applied with no approval. One that may be incomplete always needs it.
func Allowed(result host.ToolResult) bool {
	asks := func(f host.PlanFile) bool { return f.Decision != "allow" }
	return result.Complete && !slices.ContainsFunc(result.Plan.Files, asks)
}
