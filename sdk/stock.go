package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

const (
	methodPull     = "textDocument/diagnostic"
	methodPush     = "textDocument/publishDiagnostics"
	methodProgress = "$/progress"
	methodRegister = "client/registerCapability"

	// Some servers push twice for one text, and nothing marks the last push.
	quietVersioned   = 300 * time.Millisecond
	quietUnversioned = time.Second
)

// Diagnose is the verdict method for a server of which nothing is known. It
// pulls if the server allows that. Otherwise it awaits a push for the current
// text, the end of any work in progress, and a quiet period.
//
// Unless the server says that files can't affect each other, the dependents are
// the files that mention what changed, and then all the others.
func Diagnose(ctx context.Context, s *Session, req DiagnoseRequest) (Verdict, error) {
	verdict, err := s.diagnoseFiles(ctx, req)
	if err == nil && verdict.RestUnknown && req.Purpose == ForEdits {
		err = s.addDependents(ctx, req.Edits, &verdict)
	}
	return verdict, err
}

func (s *Session) diagnoseFiles(ctx context.Context, req DiagnoseRequest) (Verdict, error) {
	provider := s.capability("diagnosticProvider")
	if !offered(provider) {
		verdict, err := s.diagnoseByPush(ctx, req, member(s.capability("textDocumentSync"), "save"))
		if !errors.Is(err, errPullRegistered) {
			return verdict, err
		}
		provider = s.registeredPull(ctx)
	}
	files, err := s.pullAll(ctx, req.Files)
	alone := member(provider, "interFileDependencies") == false
	return Verdict{Files: files, RestUnknown: !alone}, err
}

func (s *Session) capability(name string) any {
	var all any
	_ = json.Unmarshal(s.Capabilities, &all)
	return member(all, name)
}

// registeredPull returns the options with which the server registered its pull, or nil if they are lost.
func (s *Session) registeredPull(ctx context.Context) (options any) {
	type known struct {
		asked   bool
		options any
	}
	pull := Memory[known](s)
	for after := Cursor(0); !pull.asked; {
		n, heard, _ := s.next(ctx, after, quietVersioned, methodRegister)
		var params struct {
			Registrations []struct {
				Method          string
				RegisterOptions any
			}
		}
		_ = json.Unmarshal(n.Params, &params)
		after, pull.asked = n.Cursor, !heard
		for _, r := range params.Registrations {
			if r.Method == methodPull {
				*pull = known{true, r.RegisterOptions}
			}
		}
	}
	return pull.options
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

func (s *Session) pullAll(ctx context.Context, paths []string) (files []FileVerdict, err error) {
	for _, path := range paths {
		if _, err := s.Open(ctx, path); err != nil {
			files = append(files, FileVerdict{Path: path, Reason: err.Error()})
			continue
		}
		if err := s.AwaitIdle(ctx); err != nil {
			return nil, err
		}
		file, err := s.Pull(ctx, path)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, ctx.Err()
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

// next returns the first message after a cursor with one of the methods, if it comes within a period.
func (s *Session) next(ctx context.Context, after Cursor, period time.Duration, methods ...string) (n Notification, heard bool, err error) {
	limited, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	n, err = s.Await(limited, after, methods...)
	if err != nil && limited.Err() != nil {
		return n, false, ctx.Err()
	}
	return n, err == nil, err
}

// Prepare is the ready signal for a server of which nothing is known: the end
// of any work in progress. A new server gets a moment to announce its loading.
func Prepare(ctx context.Context, s *Session, req PrepareRequest) (Readiness, error) {
	if req.Method == "" {
		return Readiness{}, nil
	}
	type started struct{ announced bool }
	if server := Memory[started](s); !server.announced {
		if _, _, err := s.next(ctx, 0, quietVersioned, methodProgress); err != nil {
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

// Move sends workspace/willRenameFiles, and returns the server's WorkspaceEdit.
func Move(ctx context.Context, s *Session, req MoveRequest) (json.RawMessage, error) {
	files := []map[string]string{{"oldUri": URI(req.Path), "newUri": URI(req.NewPath)}}
	var edit json.RawMessage
	err := s.Call(ctx, "workspace/willRenameFiles", map[string]any{"files": files}, &edit)
	return edit, err
}

// Fix sends textDocument/codeAction, and returns the server's actions.
func Fix(ctx context.Context, s *Session, params json.RawMessage) (actions json.RawMessage, err error) {
	err = s.Call(ctx, "textDocument/codeAction", params, &actions)
	return actions, err
}
