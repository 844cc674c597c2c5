package java

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const (
	moduleInfo = "module-info.java"

	notInProject = "16"    // the code with which jdtls says that it checks only a file's syntax
	syntaxBit    = 1 << 30 // in the code of a problem
)

// state is what the driver knows for one run of the server.
type state struct {
	outlines reach.Cache[outline]
	heard    sdk.Cursor // of the latest status
	ready    bool
	failure  string

	// The texts of pom.xml that this run has served. Any that gives other class paths ends the run.
	poms map[string]bool
}

// catchUp returns once the server has loaded the projects, and has taken in all that changed.
// It leaves to its caller the first of the files that are to be compiled next.
func catchUp(ctx context.Context, s *sdk.Session, next ...string) (*state, error) {
	st := sdk.Memory[state](s)
	st.outlines.Parse = outlineOf
	st.outlines.Update(s)
	for !st.ready && st.failure == "" {
		n, err := s.Await(ctx, st.heard, "language/status")
		if err != nil {
			return nil, err
		}
		var status struct{ Type, Message string }
		_ = json.Unmarshal(n.Params, &status)
		st.heard, st.ready = n.Cursor, status.Type == "ServiceReady"
		if status.Type == "Error" {
			st.failure = "jdtls could not load the project: " + status.Message
		}
	}
	if st.failure != "" {
		return nil, errors.New(st.failure)
	}
	if len(s.Changes) == 0 {
		return st, nil
	}
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	var changed []string
	for _, c := range s.Changes {
		if slices.ContainsFunc(status.Open, func(d sdk.Document) bool { return d.Path == c.Path }) {
			changed = append(changed, c.Path)
		}
	}
	if len(changed) < len(s.Changes) {
		if err := awaitWatchedFiles(ctx, s, status.Cursor); err != nil {
			return nil, err
		}
	}
	// Other files see an open document's old declarations until it has been compiled.
	for _, path := range changed {
		if len(next) == 0 || path != next[0] {
			err = errors.Join(err, compile(ctx, s, path))
		}
	}
	return st, err
}

// awaitWatchedFiles reports the deletion of a file that never was. jdtls handles
// such events in order, in the background, and answers a deletion with an empty push.
func awaitWatchedFiles(ctx context.Context, s *sdk.Session, now sdk.Cursor) error {
	marker := filepath.Join(s.Home, "Marker.java")
	events := []map[string]any{{"uri": sdk.URI(marker), "type": sdk.Deleted}}
	if err := s.Notify(ctx, "workspace/didChangeWatchedFiles", map[string]any{"changes": events}); err != nil {
		return err
	}
	_, err := s.AwaitPush(ctx, sdk.Document{Path: marker, Version: 1, Sent: now})
	return err
}

// compile has jdtls check one open file. It pushes the problems before it answers.
func compile(ctx context.Context, s *sdk.Session, path string) error {
	command := map[string]any{"command": "java.project.refreshDiagnostics", "arguments": []any{sdk.URI(path), "thisFile", false}}
	return s.Call(ctx, "workspace/executeCommand", command, nil)
}

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	st, err := catchUp(ctx, s, req.Files...)
	if err != nil {
		return sdk.Verdict{}, err
	}
	var verdict sdk.Verdict
	if notice := s.Server.Env[noticeVariable]; notice != "" {
		verdict.Notices = []string{notice}
	}
	for _, path := range req.Files {
		file, err := diagnoseFile(ctx, s, path, req.Purpose == sdk.ForDependents)
		if err != nil {
			return sdk.Verdict{}, err
		}
		verdict.Files = append(verdict.Files, file)
	}

	if err := st.notePOMs(ctx, s); err != nil {
		return sdk.Verdict{}, err
	}
	var changes []reach.Change
	for _, edit := range req.Edits {
		if filepath.Base(edit.Path) == pomName {
			verdict.RestUnknown = verdict.RestUnknown || !st.poms[digest(edit.Path+string(edit.Before))]
			continue
		}
		after, _ := reach.Read(s, edit.Path)
		changes = append(changes, language.Compare(edit.Path, string(edit.Before), after))
	}
	verdict.Names = reach.Lost(changes)
	others, err := dependents(ctx, s, &st.outlines, changes)
	listed := map[string]bool{}
	for _, path := range others {
		if !listed[path] && !slices.Contains(req.Files, path) && fspath.Within(s.Root, path) {
			listed[path] = true
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path})
		}
	}
	return verdict, err
}

func (st *state) notePOMs(ctx context.Context, s *sdk.Session) error {
	if st.poms != nil && !slices.ContainsFunc(s.Changes, func(c sdk.Change) bool { return filepath.Base(c.Path) == pomName }) {
		return nil
	}
	if st.poms == nil {
		st.poms = map[string]bool{}
	}
	files, err := s.Files(ctx, pomName)
	for _, path := range files {
		text, _ := reach.Read(s, path)
		st.poms[digest(path+text)] = true
	}
	return err
}

// The compiler numbers captured wildcards through the file, so any edit above one would make its problem seem new.
var captureNumber = regexp.MustCompile(`capture#\d+-of`)

var missingType = regexp.MustCompile(`(?:from the type|The constructor) (\w+).* refers to the missing type`)

// isEcho reports whether a problem only repeats, at a call, that a source of the project names an unknown type. javac says that once.
func isEcho(ctx context.Context, s *sdk.Session, d sdk.Diagnostic) bool {
	m := missingType.FindStringSubmatch(d.Message)
	if m == nil {
		return false
	}
	declarers, _ := s.Files(ctx, m[1]+".java")
	return len(declarers) > 0
}

func diagnoseFile(ctx context.Context, s *sdk.Session, path string, isDependent bool) (sdk.FileVerdict, error) {
	file := sdk.FileVerdict{Path: path}
	if filepath.Base(path) == moduleInfo {
		if isDependent {
			file.State = sdk.Final
		} else {
			file.Uncovered = "all code is checked as on the class path, so a module's declaration is not; run the build"
		}
		return file, nil
	}
	if _, err := s.Open(ctx, path); err != nil {
		file.Reason = err.Error()
		return file, ctx.Err()
	}
	before, err := s.Status(ctx)
	if err != nil {
		return file, err
	}
	// jdtls may not yet have taken in a document that has just been opened, and then pushes nothing.
	const tries = 3
	var published map[string]sdk.Publication
	for try := 0; try < tries && err == nil && published[path].Cursor <= before.Cursor; try++ {
		if err = compile(ctx, s, path); err == nil {
			published, err = s.Published(ctx, path)
		}
	}
	if err != nil || published[path].Cursor <= before.Cursor {
		file.Reason = fmt.Sprintf("%s gave no verdict on it", s.Server.Name)
		return file, err
	}
	file.State = sdk.Final
	file.Diagnostics = slices.DeleteFunc(published[path].Diagnostics, func(d sdk.Diagnostic) bool { return isEcho(ctx, s, d) })
	for i, d := range file.Diagnostics {
		file.Diagnostics[i].Message = captureNumber.ReplaceAllString(d.Message, "capture of")
		code, _ := strconv.Atoi(d.Code)
		switch {
		case d.Code == notInProject:
			return sdk.FileVerdict{Path: path, Uncovered: "it is in no source folder of the build"}, nil
		case d.Severity != sdk.Error:
		case code&syntaxBit != 0:
			file.State = sdk.Masked
		default:
			file.State = min(file.State, sdk.WarningsMasked)
		}
	}
	return file, nil
}

// Prepare implements [sdk.Preparer]. Once loaded, jdtls itself waits for its index.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if req.Method == "" {
		return sdk.Readiness{}, nil
	}
	if _, err := catchUp(ctx, s); err != nil || req.Method == "workspace/symbol" {
		return sdk.Readiness{}, err
	}
	file, err := diagnoseFile(ctx, s, req.Path, false)
	return sdk.Readiness{Incomplete: file.Uncovered}, err
}
