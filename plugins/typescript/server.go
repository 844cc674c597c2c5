package typescript

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A state is what the driver remembers of one run of a server.
type state struct {
	layout  *layout
	sources *graph          // nil until needed
	stale   map[string]bool // the sources that have changed since it was read
	garbled map[string]bool // those that had syntax errors when last seen
	parses  map[string]bool // those that had none, and have not changed since

	homes    map[string]*project // by file
	projects map[string]*project // by configuration
	probing  bool                // the probe for workspace symbols is open
}

// A project is one program of the server.
type project struct {
	config   string // empty for the one that it infers from open files
	anchor   string // a file that keeps it loaded while open
	disabled bool   // tsserver found it too large
}

// A server is a session with its state up to date.
type server struct {
	*sdk.Session
	*state
	open map[string]bool
}

func attach(ctx context.Context, s *sdk.Session) (*server, error) {
	v := &server{s, sdk.Memory[state](s), map[string]bool{}}
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range status.Open {
		v.open[d.Path] = true
	}
	started := v.layout != nil
	if !started {
		v.stale, v.garbled = map[string]bool{}, map[string]bool{}
		v.parses = map[string]bool{}
	}
	reconfigured, moved := !started, false
	for _, change := range s.Changes {
		if isSource(change.Path) {
			v.parses[change.Path] = false
			v.stale[change.Path], moved = true, moved || change.Kind != sdk.Changed
		} else {
			// A base that was missing may have any name.
			reconfigured = reconfigured || change.Kind == sdk.Created || v.layout.dependsOn(change.Path)
		}
	}
	if reconfigured || moved {
		v.homes, v.projects = map[string]*project{}, map[string]*project{}
	}
	if reconfigured {
		clear(v.parses)
		l, err := readLayout(ctx, s)
		if err != nil {
			return nil, err
		}
		v.layout = l
	}
	if s.Server.Name == native {
		return v, nil
	}
	return v, errors.Join(v.closeProbe(ctx), v.catchUp(ctx, started && reconfigured))
}

func (v *server) graph(ctx context.Context) (_ *graph, err error) {
	if v.sources == nil {
		v.sources, err = readGraph(ctx, v.Session, v.layout)
	} else {
		v.sources.update(v.Session, v.layout, v.stale)
	}
	clear(v.stale)
	return v.sources, err
}

func (v *server) keepOpen(ctx context.Context, path string) error {
	if v.open[path] {
		return nil
	}
	if _, err := v.Open(ctx, path); err != nil {
		return cmp.Or[error](ctx.Err(), unreadable{err})
	}
	v.open[path] = true
	return nil
}

// An unreadable error is the host's refusal to open a file, which costs only that file its answer.
type unreadable struct{ error }

// load returns a file's project, once the server can answer for the file. It
// opens one file of each project, since every open file slows each later edit.
func (v *server) load(ctx context.Context, path string) (*project, error) {
	if p := v.homes[path]; p != nil && p.config != "" && !v.open[path] {
		return p, v.keepOpen(ctx, p.anchor)
	} else if p != nil {
		return p, v.keepOpen(ctx, path)
	}
	info, err := v.projectInfo(ctx, path)
	if err != nil {
		return nil, err
	}
	p := v.projects[info.config]
	if p == nil {
		p = &project{config: info.config, anchor: path, disabled: info.disabled}
		v.projects[info.config] = p
	}
	v.homes[path] = p
	for _, file := range info.files {
		// A project also holds the files that it imports from others.
		file = filepath.FromSlash(file)
		if v.homes[file] == nil && p.config != "" && nearest(v.layout.byFolder, file) == filepath.Dir(p.config) {
			v.homes[file] = p
		}
	}
	return v.load(ctx, path)
}

type projectInfo struct {
	config   string
	disabled bool
	files    []string
}

func (v *server) projectInfo(ctx context.Context, path string) (projectInfo, error) {
	if v.Server.Name != native {
		return v.tsserverProject(ctx, path)
	}
	var answer struct{ ConfigFilePath string }
	err := v.Call(ctx, "custom/projectInfo", document(path), &answer)
	if (refused(err) || err == nil && answer.ConfigFilePath == "") && !v.open[path] {
		if err := v.keepOpen(ctx, path); err != nil {
			return projectInfo{}, err
		}
		return v.projectInfo(ctx, path)
	}
	return projectInfo{config: filepath.FromSlash(answer.ConfigFilePath)}, err
}

// diagnose returns the verdict on one file.
func (v *server) diagnose(ctx context.Context, path string) (sdk.FileVerdict, error) {
	file, err := v.ask(ctx, path)
	if refused(err) && !v.open[path] { // an edit to an import can take a file out of its project
		delete(v.homes, path)
		if err = v.keepOpen(ctx, path); err == nil {
			file, err = v.ask(ctx, path)
		}
	}
	if _, ok := errors.AsType[unreadable](err); ok || refused(err) {
		return sdk.FileVerdict{Path: path, Reason: err.Error()}, nil
	}
	return file, err
}

func (v *server) ask(ctx context.Context, path string) (file sdk.FileVerdict, err error) {
	p, err := v.load(ctx, path)
	if err != nil {
		return file, err
	}
	if reason := v.failure(path, p); reason != "" {
		return sdk.FileVerdict{Path: path, Reason: reason}, nil
	}
	if v.Server.Name == native {
		file, err = v.pull(ctx, path)
	} else {
		file, err = v.tsserverVerdict(ctx, path, p)
	}
	if file.State == sdk.Masked {
		file.Reason = "it has a syntax error"
	}
	if err == nil {
		v.garbled[path], v.parses[path] = file.State == sdk.Masked, file.State == sdk.Final
	}
	return file, err
}

func (v *server) failure(path string, p *project) string {
	if p.disabled {
		return "tsserver gave up on " + relative(v.Session, p.config) + ", which has too much JavaScript; exclude built files there"
	}
	return v.layout.failure(path, p.config)
}

// The errors with which the parser skips or misreads text. TypeScript 7 does not set them apart.
var syntaxCodes = []string{
	"1002", "1003", "1005", "1010", "1011", "1012", "1068", "1109", "1110", "1126", "1127", "1128", "1129", "1130", "1131",
	"1132", "1134", "1135", "1136", "1137", "1138", "1139", "1140", "1144", "1146", "1160", "1161", "1180", "1181", "1185",
	"1381", "1382", "1389", "1390", "1434", "1435", "1436", "1440", "1441", "1442", "1472", "17002", "17008", "17014", "17015",
}

func (v *server) pull(ctx context.Context, path string) (sdk.FileVerdict, error) {
	file, err := v.Pull(ctx, path)
	for i, d := range file.Diagnostics {
		if file.Diagnostics[i].Code = "TS" + d.Code; slices.Contains(syntaxCodes, d.Code) {
			file.State = sdk.Masked
		}
	}
	return file, err
}

func document(path string) object { return object{"textDocument": object{"uri": sdk.URI(path)}} }

func refused(err error) bool {
	_, ok := errors.AsType[*sdk.ResponseError](err)
	return ok
}
