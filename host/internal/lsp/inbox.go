package lsp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// What is kept of a server that floods.
const (
	keptMethods       = 100
	keptNotifications = 1000
	keptWatchers      = 200
	keptParamsSize    = 16 << 10
)

// A Publication is the latest list of diagnostics pushed for a file.
type Publication struct {
	Path        string
	Version     int
	Cursor      sdk.Cursor
	Diagnostics json.RawMessage
}

// An inbox records what the server sent, in order.
type inbox struct {
	mu         sync.Mutex
	cursor     sdk.Cursor
	arrived    chan struct{} // closed and replaced at each message
	history    map[string][]sdk.Notification
	published  map[string]Publication
	versioned  bool
	working    map[string]bool
	registered map[string]registration // by id
}

// A registration is a capability that the server has asked for while it runs.
type registration struct {
	method     string
	identifier string   // of a pull
	watchers   []string // globs of absolute paths
}

func (b *inbox) init() {
	b.arrived, b.history = make(chan struct{}), map[string][]sdk.Notification{}
	b.published, b.working, b.registered = map[string]Publication{}, map[string]bool{}, map[string]registration{}
}

// handle runs on the read loop, so it never blocks. Every request gets a
// success: some servers exit on an error, and others wait for ever.
func (c *Conn) handle(_ context.Context, request *jsonrpc2.Request) (any, error) {
	method, params := strings.Clone(request.Method()), json.RawMessage(request.Params())
	if c.config.Log.IsTrace() {
		c.config.Log.Trace("received", "method", method, "params", string(params[:min(len(params), 500)]))
	}
	c.record(method, params)
	switch method {
	case protocol.MethodProgress, protocol.MethodTextDocumentPublishDiagnostics:
		c.config.Heard()
	case protocol.MethodWorkspaceConfiguration:
		return c.configuration(params), nil
	case protocol.MethodWorkspaceWorkspaceFolders:
		return c.folders(), nil
	case protocol.MethodWorkspaceApplyEdit:
		return &protocol.ApplyWorkspaceEditResult{Applied: false}, nil
	}
	return json.RawMessage("null"), nil
}

func (c *Conn) configuration(params json.RawMessage) json.RawMessage {
	var request struct{ Items []struct{ Section string } }
	_ = json.Unmarshal(params, &request)
	answers := make([]json.RawMessage, len(request.Items))
	for i, item := range request.Items {
		answers[i] = section(c.config.Server.Settings, item.Section)
	}
	return raw(answers)
}

func section(settings json.RawMessage, name string) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(settings, &members) != nil {
		return nil
	}
	if name == "" {
		return settings
	}
	if first, rest, dotted := strings.Cut(name, "."); dotted && members[name] == nil {
		return section(members[first], rest)
	}
	return members[name]
}

func (b *inbox) record(method string, params json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cursor++
	switch method {
	case protocol.MethodTextDocumentPublishDiagnostics:
		params = b.publish(params)
	case protocol.MethodProgress:
		b.progress(params)
	case protocol.MethodClientRegisterCapability, protocol.MethodClientUnregisterCapability:
		b.register(params)
	}
	if len(params) > keptParamsSize {
		params = json.RawMessage("null")
	}
	if kept := b.history[method]; kept != nil || len(b.history) < keptMethods {
		kept = append(kept, sdk.Notification{Cursor: b.cursor, Method: method, Params: bytes.Clone(params)})
		b.history[method] = kept[max(0, len(kept)-keptNotifications):]
	}
	close(b.arrived)
	b.arrived = make(chan struct{})
}

func (b *inbox) publish(params json.RawMessage) (summary json.RawMessage) {
	var push struct {
		URI         string
		Version     float64
		Diagnostics json.RawMessage
	}
	if json.Unmarshal(params, &push) != nil {
		return nil
	}
	p := Publication{sdk.Path(push.URI), int(push.Version), b.cursor, push.Diagnostics}
	if p.Diagnostics == nil {
		p.Diagnostics = json.RawMessage("[]")
	}
	b.versioned = b.versioned || p.Version > 0
	if late := p.Version > 0 && p.Version < b.published[p.Path].Version; p.Path != "" && !late {
		b.published[p.Path] = p
	}
	return raw(map[string]any{"uri": push.URI, "version": p.Version})
}

func (b *inbox) progress(params json.RawMessage) {
	var p struct {
		Token json.RawMessage
		Value struct{ Kind string }
	}
	_ = json.Unmarshal(params, &p)
	switch token := strings.Trim(string(p.Token), `"`); p.Value.Kind {
	case "begin":
		b.working[token] = true
	case "end":
		delete(b.working, token)
	}
}

func (b *inbox) register(params json.RawMessage) {
	var p struct {
		Added []struct {
			ID, Method      string
			RegisterOptions struct {
				Identifier string
				Watchers   []struct{ GlobPattern any }
			}
		} `json:"registrations"`
		Removed []struct{ ID string } `json:"unregisterations"` // so spelled in LSP
	}
	_ = json.Unmarshal(params, &p)
	for _, r := range p.Added {
		added := registration{method: r.Method, identifier: r.RegisterOptions.Identifier}
		for _, watcher := range r.RegisterOptions.Watchers {
			added.watchers = append(added.watchers, watchedGlob(watcher.GlobPattern))
		}
		b.registered[r.ID] = added
	}
	for _, r := range p.Removed {
		delete(b.registered, r.ID)
	}
}

// watchedGlob reads an LSP GlobPattern. It errs towards more, by letting a relative one start anywhere.
func watchedGlob(pattern any) string {
	if relative, ok := pattern.(map[string]any); ok {
		pattern = relative["pattern"]
	}
	glob, _ := pattern.(string)
	if strings.HasPrefix(glob, "/") {
		return glob
	}
	return "**/" + strings.TrimPrefix(glob, "**/")
}

// Watchers returns the globs, of absolute paths, whose changes the server has asked to hear of.
func (b *inbox) Watchers() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var globs []string
	for _, id := range slices.Sorted(maps.Keys(b.registered)) {
		globs = append(globs, b.registered[id].watchers...)
	}
	return globs[:min(len(globs), keptWatchers)]
}

// registeredPull returns the identifier of one, or "".
func (b *inbox) registeredPull() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.registered)) {
		if r := b.registered[id]; r.method == protocol.MethodTextDocumentDiagnostic {
			return r.identifier
		}
	}
	return ""
}

// registeredMethods needs the lock.
func (b *inbox) registeredMethods() (methods []string) {
	for _, r := range b.registered {
		methods = append(methods, r.method)
	}
	slices.Sort(methods)
	return methods
}

func (b *inbox) now() sdk.Cursor {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cursor
}

// Status returns the state of the connection, but for its [Conn.Documents].
func (c *Conn) Status() sdk.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sdk.Status{
		Cursor: c.cursor, Versioned: c.versioned,
		Working: slices.Sorted(maps.Keys(c.working)), Registered: c.registeredMethods(),
	}
}

// Await returns the first message after a cursor that has one of the methods.
func (c *Conn) Await(ctx context.Context, after sdk.Cursor, methods []string) (sdk.Notification, error) {
	for {
		found, arrived := c.find(after, methods)
		if len(found) > 0 {
			return slices.MinFunc(found, func(a, b sdk.Notification) int { return cmp.Compare(a.Cursor, b.Cursor) }), nil
		}
		select {
		case <-arrived:
		case <-c.rpc.Done():
			return sdk.Notification{}, c.closed(c.rpc.Err())
		case <-ctx.Done():
			return sdk.Notification{}, context.Cause(ctx)
		}
	}
}

func (b *inbox) find(after sdk.Cursor, methods []string) (found []sdk.Notification, arrived <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, method := range methods {
		kept := b.history[method]
		if i := sort.Search(len(kept), func(i int) bool { return kept[i].Cursor > after }); i < len(kept) {
			found = append(found, kept[i])
		}
	}
	return found, b.arrived
}

// Published returns the latest push for each path or, given none, every one that is not empty.
func (b *inbox) Published(paths []string) []Publication {
	b.mu.Lock()
	defer b.mu.Unlock()
	var found []Publication
	for _, path := range paths {
		if p, ok := b.published[path]; ok {
			found = append(found, p)
		}
	}
	if len(paths) == 0 {
		for _, p := range b.published {
			if bytes.ContainsRune(p.Diagnostics, '{') {
				found = append(found, p)
			}
		}
	}
	return found
}
