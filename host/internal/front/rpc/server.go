// Package rpc is the protocol of `houston-lsp serve`: JSON-RPC over package host, and its client.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/frame"
)

// The methods.
const (
	Check          = "edits/check"
	Outstanding    = "edits/outstanding"
	Late           = "edits/late"
	Changed        = "files/changed"
	Read           = "files/read"
	Diagnostics    = "files/diagnostics"
	ListTools      = "tools/list"
	CallTool       = "tools/call"
	Apply          = "patch/apply"
	Revert         = "patch/revert"
	Doctor         = "doctor"
	UpdateSettings = "settings/update"
	ListServers    = "servers/list"
	WarmServer     = "servers/warm"
	StopServers    = "servers/stop"

	// Hook is for our own hook command, and no part of the protocol of serve.
	Hook = "agent/hook"

	cancelRequest = "$/cancelRequest"
)

// The results that wrap a list.
type (
	// Tools is the result of ListTools.
	Tools struct {
		Tools []host.Tool `json:"tools"`
	}
	// Servers is the result of ListServers.
	Servers struct {
		Servers []host.Server `json:"servers"`
	}
)

// The params of the methods that give a report.
type (
	// CheckParams are those of Check.
	CheckParams struct {
		host.CheckRequest
		Timeout
	}
	// DiagnosticsParams are those of Diagnostics.
	DiagnosticsParams struct {
		host.DiagnosticsRequest
		Timeout
	}
	// OutstandingParams are those of Outstanding and Late.
	OutstandingParams struct {
		host.Scope
		Timeout
	}
)

// A Method answers one kind of request.
type Method func(ctx context.Context, params json.RawMessage) (any, error)

// Methods are a protocol, by name.
type Methods map[string]Method

func typed[Params, Result any](do func(context.Context, Params) (Result, error)) Method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params Params
		if err := json.Unmarshal(raw, &params); err != nil && len(raw) > 0 {
			if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				name := strings.TrimSuffix("params."+strings.TrimPrefix(mismatch.Field, "Scope."), ".")
				return nil, fault.New(fault.InvalidParams, "%s can't be a JSON %s", name, mismatch.Value)
			}
			return nil, fault.New(fault.InvalidParams, "%w", err)
		}
		return do(ctx, params)
	}
}

// A Timeout is a param of the methods that give a report. They return what they have within it.
type Timeout struct {
	Milliseconds int64 `json:"timeoutMs,omitempty"`
}

// Within returns the param for a time, or for none if that is zero.
func Within(limit time.Duration) Timeout { return Timeout{limit.Milliseconds()} }

func timed(method Method) Method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		return typed(func(ctx context.Context, t Timeout) (any, error) {
			if t.Milliseconds <= 0 {
				return method(ctx, raw)
			}
			const year = 365 * 24 * time.Hour // well short of an overflow
			ctx, cancel := context.WithTimeout(ctx, time.Duration(min(t.Milliseconds, year.Milliseconds()))*time.Millisecond)
			defer cancel()
			return method(ctx, raw)
		})(ctx, raw)
	}
}

// Of returns the methods of a host.
func Of(h *host.Host) Methods {
	return Methods{
		Check: timed(typed(h.Check)), Outstanding: timed(typed(h.Outstanding)), Diagnostics: timed(typed(h.Diagnostics)),
		Late: timed(typed(h.Late)), Changed: typed(h.Changed),
		CallTool: typed(h.CallTool), Apply: typed(h.Apply), Revert: typed(h.Revert),
		Doctor: typed(func(ctx context.Context, p DoctorParams) (host.Health, error) {
			if p.Live {
				return h.DoctorLive(ctx, p.Scope)
			}
			return h.Doctor(ctx, p.Scope)
		}),
		Read:        typed(func(ctx context.Context, req host.ReadRequest) (any, error) { return nil, h.Read(ctx, req) }),
		WarmServer:  typed(func(ctx context.Context, req host.ReadRequest) (any, error) { return nil, h.Warm(ctx, req) }),
		StopServers: typed(func(ctx context.Context, scope host.Scope) (any, error) { return nil, h.StopServers(ctx, scope) }),
		ListTools: typed(func(ctx context.Context, scope host.Scope) (Tools, error) {
			tools, err := h.Tools(ctx, scope)
			return Tools{tools}, err
		}),
		ListServers: typed(func(ctx context.Context, _ struct{}) (Servers, error) {
			servers, err := h.Servers(ctx)
			return Servers{servers}, err
		}),
		UpdateSettings: typed(func(ctx context.Context, req struct{ Settings json.RawMessage }) (any, error) {
			if req.Settings == nil {
				return nil, fault.New(fault.InvalidParams, "settings is missing; send {} for the defaults")
			}
			return nil, h.UpdateSettings(ctx, req.Settings)
		}),
	}
}

// WithHooks returns the methods of a host that also answers hooks.
func WithHooks(h *host.Host) Methods {
	methods := Of(h)
	methods[Hook] = timed(typed(h.Hook))
	return methods
}

// Call runs a method in this process, as [Client.Call] does in another.
func (m Methods) Call(ctx context.Context, method string, params, result any) error {
	raw, err := json.Marshal(params)
	if err == nil {
		raw, err = m.answer(ctx, method, raw)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

func (m Methods) answer(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if m[method] == nil {
		return nil, fault.New(fault.UnknownMethod, "there is no method %q; the methods are %s", method, strings.Join(slices.Sorted(maps.Keys(m)), ", "))
	}
	result, err := m[method](ctx, params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// Serve answers requests concurrently until the input or the context ends, and then cancels what is left.
func (m Methods) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{methods: m, stream: frame.New(in, out), cancels: map[jsonrpc2.ID]context.CancelFunc{}}
	s.stream.Malformed = func(id jsonrpc2.ID, code jsonrpc2.Code, err error) {
		wire := toWire(err)
		wire.Code = code
		s.reply(id, nil, wire)
	}
	go func() {
		defer cancel()
		for {
			message, _, err := s.stream.Read(ctx)
			if err != nil {
				return
			}
			s.dispatch(ctx, message)
		}
	}()
	<-ctx.Done()
	s.mu.Lock()
	s.cancels = nil
	s.mu.Unlock()
	s.requests.Wait()
	_ = s.stream.Close()
	select {
	case <-s.stream.Flushed():
	case <-time.After(time.Second): // the client has stopped reading
	}
}

type server struct {
	methods  Methods
	stream   *frame.Stream
	requests sync.WaitGroup

	mu      sync.Mutex
	cancels map[jsonrpc2.ID]context.CancelFunc // nil once serving has ended
}

func (s *server) dispatch(ctx context.Context, message jsonrpc2.Message) {
	request, ok := message.(jsonrpc2.RequestMessage)
	if !ok {
		return
	}
	method, params := request.Method(), json.RawMessage(request.Params())
	var id jsonrpc2.ID
	if call, ok := message.(*jsonrpc2.Call); ok {
		id = call.ID()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if method == cancelRequest {
		var target struct{ ID json.RawMessage }
		_ = json.Unmarshal(params, &target)
		if cancel := s.cancels[frame.ParseID(target.ID)]; cancel != nil && frame.ParseID(target.ID).IsValid() {
			cancel()
		}
		return
	} else if s.cancels == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	s.cancels[id] = cancel
	s.requests.Go(func() {
		defer cancel()
		result, err := s.methods.answer(ctx, method, params)
		s.mu.Lock()
		delete(s.cancels, id)
		s.mu.Unlock()
		if id.IsValid() && err != nil {
			s.reply(id, nil, toWire(err))
		} else if id.IsValid() {
			s.reply(id, result, nil)
		}
	})
}

func (s *server) reply(id jsonrpc2.ID, result json.RawMessage, err error) {
	_, _ = s.stream.Write(context.Background(), jsonrpc2.NewResponse(id, jsonrpc2.RawMessage(result), err))
}

// KindOf returns the kind of an error from either side of the protocol.
func KindOf(err error) fault.Kind {
	if e, ok := errors.AsType[*host.Error](err); ok {
		return fault.Kind(e.Kind)
	}
	return fault.KindOf(err)
}

func toWire(err error) *jsonrpc2.Error {
	const requestCancelled, requestFailed = -32800, -32803 // as in LSP
	kind := KindOf(err)
	wire := &jsonrpc2.Error{Code: jsonrpc2.InvalidParams, Message: err.Error()}
	wire.Data, _ = json.Marshal(map[string]fault.Kind{"kind": kind})
	if code, ok := map[fault.Kind]jsonrpc2.Code{
		fault.UnknownMethod: jsonrpc2.MethodNotFound, fault.Internal: jsonrpc2.InternalError, fault.Cancelled: requestCancelled,
		fault.Stale: requestFailed, fault.Refused: requestFailed, fault.WriteFailed: requestFailed,
	}[kind]; ok {
		wire.Code = code
	}
	return wire
}

// DoctorParams are those of [Doctor].
type DoctorParams struct {
	host.Scope
	Live bool `json:"live,omitempty"`
}
