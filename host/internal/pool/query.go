package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Prepare opens the request's file, and waits until a query will be complete or says why it won't.
func (s *Server) Prepare(ctx context.Context, req sdk.PrepareRequest) (readiness sdk.Readiness, err error) {
	err = s.operate(ctx, func(ctx context.Context, r *run) error {
		s.setLoading(!r.prepared)
		session, err := r.session(ctx, nil, true)
		if err != nil {
			return err
		}
		if _, err := session.Conn.Open(req.Path, lsp.Opening{}); err != nil {
			return err
		}
		readiness, err = r.driver.Prepare(ctx, session, req)
		if err != nil {
			return err
		}
		r.prepared = true
		r.answered(nil, readiness.Missing)
		return nil
	})
	if readiness.Incomplete == "" && !s.target.Language.VouchesFor(req.Method) {
		readiness.Incomplete = fmt.Sprintf("the %s driver can't tell when %s is complete", s.target.Language.ID, req.Method)
	}
	return readiness, err
}

// Offers reports whether the prepared server has a capability, given by its dotted path, or has registered its method.
func (s *Server) Offers(capability, method string) bool {
	conn := s.run.running().conn
	var offer any
	_ = json.Unmarshal(conn.Capabilities(), &offer)
	for key := range strings.SplitSeq(capability, ".") {
		members, _ := offer.(map[string]any)
		offer = members[key]
	}
	return offer != nil && offer != false || slices.Contains(conn.Status().Registered, method)
}

// Call sends a request to the prepared server. If it is about a file that is not open, and
// gets nothing, it is sent again with the file open: that costs some servers much, and others need it.
func (s *Server) Call(ctx context.Context, path, method string, params json.RawMessage) (answer json.RawMessage, err error) {
	err = s.attempt(ctx, func(ctx context.Context, r *run) error {
		conn := r.running().conn
		answer, err = conn.Call(ctx, method, params)
		_, refused := errors.AsType[*sdk.ResponseError](err)
		if empty := string(answer) == "null" || string(answer) == "[]"; !refused && !empty || path == "" || conn.IsOpen(path) {
			return err
		}
		if _, err := conn.Open(path, lsp.Opening{}); err != nil {
			return err
		}
		answer, err = conn.Call(ctx, method, params)
		return err
	})
	return answer, err
}

// Show makes the prepared server see a view until the next operation, with a file open.
func (s *Server) Show(ctx context.Context, view workspace.View, path string) error {
	return s.attempt(ctx, func(ctx context.Context, r *run) error {
		session, err := r.session(ctx, view, true)
		if err != nil {
			return err
		}
		_, err = session.Conn.Open(path, lsp.Opening{})
		return err
	})
}

// A server that pushes gets this long to catch up with a verdict that its driver had by other means.
const pushPatience = 3 * time.Second

// OwnDiagnostic returns a diagnostic of an open file in the prepared server's own form, or nil.
func (s *Server) OwnDiagnostic(ctx context.Context, path string, d sdk.Diagnostic) json.RawMessage {
	var report struct{ Items []json.RawMessage }
	find := func() json.RawMessage {
		for _, raw := range report.Items {
			var own sdk.Diagnostic
			if json.Unmarshal(raw, &own) == nil && own.Start == d.Start && own.Severity == d.Severity {
				return raw
			}
		}
		return nil
	}
	// A server may answer a pull that it does not offer. One that has a driver is sure to answer somehow.
	isOffered := s.Offers("diagnosticProvider", "textDocument/diagnostic")
	if isOffered || s.target.Language.VouchesFor("textDocument/codeAction") {
		params, _ := json.Marshal(map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}})
		answer, err := s.Call(ctx, "", "textDocument/diagnostic", params)
		_ = json.Unmarshal(answer, &report)
		if own := find(); own != nil || isOffered && err == nil {
			return own
		}
	}
	var asked struct {
		TextDocument struct{ PublishDiagnostics json.RawMessage }
	}
	_ = json.Unmarshal(s.target.Server.Capabilities, &asked)
	if string(asked.TextDocument.PublishDiagnostics) == "null" { // the driver has turned pushes off
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	for conn := s.run.running().conn; ; {
		cursor := conn.Status().Cursor
		for _, p := range conn.Published([]string{path}) {
			_ = json.Unmarshal(p.Diagnostics, &report.Items)
		}
		if own := find(); own != nil {
			return own
		}
		if _, err := conn.Await(ctx, cursor, []string{"textDocument/publishDiagnostics"}); err != nil {
			return nil
		}
	}
}

// Actions returns the code actions for a view that is being shown, from a driver that knows the request or else from the server.
func (s *Server) Actions(ctx context.Context, view workspace.View, params json.RawMessage) (actions json.RawMessage, err error) {
	const method = "textDocument/codeAction"
	if !s.target.Language.VouchesFor(method) {
		return s.Call(ctx, "", method, params)
	}
	err = s.attempt(ctx, func(ctx context.Context, r *run) error {
		session, err := r.session(ctx, view, true)
		if err != nil {
			return err
		}
		actions, err = r.driver.Fix(ctx, session, params)
		return err
	})
	return actions, err
}

// Move returns the driver's WorkspaceEdit, from the prepared server.
func (s *Server) Move(ctx context.Context, req sdk.MoveRequest) (edit json.RawMessage, err error) {
	err = s.attempt(ctx, func(ctx context.Context, r *run) error {
		session, err := r.session(ctx, nil, true)
		if err != nil {
			return err
		}
		edit, err = r.driver.Move(ctx, session, req)
		return err
	})
	return edit, err
}

// Rename returns the driver's WorkspaceEdit, from the prepared server.
func (s *Server) Rename(ctx context.Context, req sdk.RenameRequest) (edit json.RawMessage, err error) {
	err = s.attempt(ctx, func(ctx context.Context, r *run) error {
		session, err := r.session(ctx, nil, true)
		if err != nil {
			return err
		}
		edit, err = r.driver.Rename(ctx, session, req)
		return err
	})
	return edit, err
}

// Warm opens a file if the server is running. It never starts it.
func (s *Server) Warm(ctx context.Context, path string) {
	if s.Run() == 0 || s.run.running() == nil {
		return
	}
	s.run.trim()
	_ = s.Show(ctx, nil, path)
}

// Format asks a driver to keep the texts of a plan as the project's formatters want them.
func (p *Project) Format(ctx context.Context, t *Target, view workspace.View, edits []sdk.Edit) (json.RawMessage, error) {
	driver, err := t.Language.Driver.Hold(ctx)
	if err != nil {
		return nil, err
	}
	defer t.Language.Driver.Release()
	at := p.newSite(t.Language, p.grantsFor(t))
	defer at.close()
	return driver.Format(ctx, at.session(t.Root, t.Server, view), edits)
}
