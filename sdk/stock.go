package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	methodPull     = "textDocument/diagnostic"
	methodPush     = "textDocument/publishDiagnostics"
	methodProgress = "$/progress"

	// Some servers push twice for one text, and nothing marks the last push.
	quietVersioned   = 300 * time.Millisecond
	quietUnversioned = time.Second
)

// Diagnose is the verdict method for a server of which nothing is known. It
// pulls if the server allows that. Otherwise it awaits a push for the current
// text, the end of any work in progress, and a quiet period.
func Diagnose(ctx context.Context, s *Session, req DiagnoseRequest) (Verdict, error) {
	var capabilities struct {
		DiagnosticProvider any
		TextDocumentSync   any
	}
	if err := json.Unmarshal(s.Capabilities, &capabilities); err != nil {
		return Verdict{}, fmt.Errorf("reading the server's capabilities: %w", err)
	}
	status, err := s.status(ctx, true)
	if err != nil {
		return Verdict{}, err
	}
	if offered(capabilities.DiagnosticProvider) || slices.Contains(status.Registered, methodPull) {
		alone := member(capabilities.DiagnosticProvider, "interFileDependencies") == false
		return s.diagnoseByPull(ctx, req, !alone)
	}
	return s.diagnoseByPush(ctx, req, member(capabilities.TextDocumentSync, "save"))
}

func offered(capability any) bool { return capability != nil && capability != false }

func member(object any, key string) any {
	members, _ := object.(map[string]any)
	return members[key]
}

func documentParams(path string) map[string]any {
	return map[string]any{"textDocument": map[string]string{"uri": URI(path)}}
}

// Pull asks for a file's diagnostics with textDocument/diagnostic. Many servers
// answer truly only for an open file.
func (s *Session) Pull(ctx context.Context, path string) (FileVerdict, error) {
	var report *struct {
		Kind  string
		Items []Diagnostic
	}
	if err := s.Call(ctx, methodPull, documentParams(path), &report); err != nil {
		return FileVerdict{}, err
	}
	if report == nil || report.Kind == "unchanged" {
		return FileVerdict{Path: path, Reason: "the server gave no report on it"}, nil
	}
	return FileVerdict{Path: path, State: Final, Diagnostics: report.Items}, nil
}

// Sweep diagnoses paths in order until the timeout, and returns the others as Unreached.
func Sweep(ctx context.Context, timeout time.Duration, paths []string,
	diagnose func(ctx context.Context, path string) (FileVerdict, error),
) ([]FileVerdict, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	files := make([]FileVerdict, len(paths))
	for i, path := range paths {
		files[i].Path = path
		if limited.Err() != nil {
			continue
		}
		if file, err := diagnose(limited, path); err == nil {
			files[i] = file
		} else if limited.Err() == nil {
			return nil, err
		}
	}
	return files, ctx.Err()
}

func (s *Session) diagnoseByPull(ctx context.Context, req DiagnoseRequest, withOthers bool) (Verdict, error) {
	pull := func(ctx context.Context, path string) (FileVerdict, error) {
		if _, err := s.Open(ctx, path); err != nil {
			return FileVerdict{Path: path, Reason: err.Error()}, ctx.Err()
		}
		if err := s.AwaitIdle(ctx); err != nil {
			return FileVerdict{}, err
		}
		return s.Pull(ctx, path)
	}
	var verdict Verdict
	for _, path := range req.Files {
		file, err := pull(ctx, path)
		if err != nil {
			return Verdict{}, err
		}
		verdict.Files = append(verdict.Files, file)
	}
	if !withOthers || len(req.Edits) == 0 {
		return verdict, nil
	}
	others, err := s.Files(ctx)
	if err != nil {
		return Verdict{}, err
	}
	others = slices.DeleteFunc(others, func(path string) bool {
		return slices.Contains(req.Files, path) || !slices.Contains(s.Parents(path), s.Root)
	})
	files, err := Sweep(ctx, req.DependentsTimeout, others, pull)
	verdict.Files = append(verdict.Files, files...)
	return verdict, err
}

func (s *Session) diagnoseByPush(ctx context.Context, req DiagnoseRequest, save any) (Verdict, error) {
	var documents []Document
	for _, path := range req.Files {
		document, err := s.Open(ctx, path)
		if err == nil && offered(save) {
			err = s.save(ctx, path, member(save, "includeText") == true)
		}
		if err != nil {
			return Verdict{}, err
		}
		documents = append(documents, document)
	}
	for _, document := range documents {
		if _, err := s.AwaitPush(ctx, document); err != nil {
			return Verdict{}, err
		}
	}
	if err := s.awaitQuiet(ctx); err != nil {
		return Verdict{}, err
	}
	published, err := s.Published(ctx)
	if err != nil {
		return Verdict{}, err
	}
	for _, path := range req.Files {
		published[path] = Publication{Diagnostics: published[path].Diagnostics}
	}
	var verdict Verdict
	for path, p := range published {
		verdict.Files = append(verdict.Files, FileVerdict{Path: path, State: Final, Diagnostics: p.Diagnostics})
	}
	return verdict, nil
}

// save is for the servers that diagnose only then.
func (s *Session) save(ctx context.Context, path string, withText bool) error {
	params := documentParams(path)
	if withText {
		content, err := s.ReadFile(path)
		if err != nil {
			return err
		}
		params["text"] = string(content)
	}
	return s.Notify(ctx, "textDocument/didSave", params)
}

// AwaitPush returns the diagnostics pushed for a document's version. From a
// server that has never named a version, it takes any push after that text was sent.
func (s *Session) AwaitPush(ctx context.Context, d Document) (Publication, error) {
	for {
		status, err := s.status(ctx, true)
		if err != nil {
			return Publication{}, err
		}
		published, err := s.Published(ctx, d.Path)
		if err != nil {
			return Publication{}, err
		}
		if p := published[d.Path]; p.Version >= d.Version || !status.Versioned && p.Version == 0 && p.Cursor > d.Sent {
			return p, nil
		}
		if _, err := s.Await(ctx, status.Cursor, methodPush); err != nil {
			return Publication{}, err
		}
	}
}

// AwaitIdle returns once the server reports no work in progress.
func (s *Session) AwaitIdle(ctx context.Context) error {
	_, err := s.awaitIdle(ctx)
	return err
}

func (s *Session) awaitIdle(ctx context.Context) (Status, error) {
	for {
		status, err := s.status(ctx, true)
		if err != nil || len(status.Working) == 0 {
			return status, err
		}
		if _, err := s.Await(ctx, status.Cursor, methodProgress); err != nil {
			return status, err
		}
	}
}

func (s *Session) awaitQuiet(ctx context.Context) error {
	for {
		status, err := s.awaitIdle(ctx)
		if err != nil {
			return err
		}
		period := quietUnversioned
		if status.Versioned {
			period = quietVersioned
		}
		if heard, err := s.hears(ctx, status.Cursor, period, methodPush, methodProgress); !heard {
			return err
		}
	}
}

// hears reports whether the server sends one of the methods within a period.
func (s *Session) hears(ctx context.Context, after Cursor, period time.Duration, methods ...string) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	_, err := s.Await(limited, after, methods...)
	if err != nil && limited.Err() != nil {
		return false, ctx.Err()
	}
	return err == nil, err
}

// Prepare is the ready signal for a server of which nothing is known: the end
// of any work in progress. A new server gets a moment to announce its loading.
func Prepare(ctx context.Context, s *Session, req PrepareRequest) (Readiness, error) {
	if req.Method == "" {
		return Readiness{}, nil
	}
	type started struct{ announced bool }
	if server := Memory[started](s); !server.announced {
		if _, err := s.hears(ctx, 0, quietVersioned, methodProgress); err != nil {
			return Readiness{}, err
		}
		server.announced = true
	}
	return Readiness{}, s.AwaitIdle(ctx)
}

// Rename sends one textDocument/rename, and returns the server's WorkspaceEdit.
func Rename(ctx context.Context, s *Session, req RenameRequest) (json.RawMessage, error) {
	params := documentParams(req.Path)
	params["position"], params["newName"] = req.Position, req.NewName
	var edit json.RawMessage
	err := s.Call(ctx, "textDocument/rename", params, &edit)
	return edit, err
}
