package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.lsp.dev/uri"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// A Session is what the host lends to one operation. Its methods may be called
// concurrently, until the operation returns.
//
// A session shows a view: the disk, but for some files that have another text
// or are absent. The server already sees it, and so do [Session.ReadFile],
// [Session.Files] and a command run InTree.
type Session struct {
	Language string // the ID of the language

	// Project is the root of the project. It differs from Origin, the user's own
	// folder, when the host has made a private copy to show a view.
	Project, Origin string

	// Home and Cache are private folders that sandboxed programs can write, kept
	// between runs. A private copy has its own Home. Don't trust what is in them.
	Home, Cache string

	Root   string // from discovery; empty during it
	Server Server // from discovery, less HomeFiles and HomeLinks; empty during it

	Capabilities json.RawMessage // the server's, if it is connected

	// Changes lists how the view differs from that of the last Diagnose or
	// Prepare that succeeded on this run of the server, which has been told.
	Changes []Change

	options         json.RawMessage
	overrides       map[string]*driverpb.Text
	memory          *memory
	plainExtensions []string // of sources whose names no credential file has
	link            *link
}

// A Change is a file that the language covers, as a source, manifest or input.
type Change struct {
	Path string
	Kind ChangeKind
}

// A ChangeKind is an LSP FileChangeType.
type ChangeKind int

// The kinds of change.
const (
	Created ChangeKind = iota + 1
	Changed
	Deleted
)

// A Cursor is a place in the sequence of a server's notifications. Zero is
// before the first. The host keeps the last thousand of each method.
type Cursor uint64

// A ResponseError is a language server's answer to a call that failed.
type ResponseError struct {
	Code    int
	Message string
}

func (e *ResponseError) Error() string { return e.Message }

// URI returns the LSP form of a path.
func URI(path string) string { return string(uri.File(path)) }

// Path returns the path of a file URI, or "" for any other.
func Path(fileURI string) string {
	u, err := uri.Parse(fileURI)
	if err != nil || !u.IsFile() {
		return ""
	}
	return withUpperDrive(u.FsPath())
}

// withUpperDrive spells a drive as Windows does. The path of a URI has it in lower case.
func withUpperDrive(path string) string {
	if len(path) >= 2 && path[1] == ':' {
		return strings.ToUpper(path[:1]) + path[1:]
	}
	return path
}

// Call sends a request to the server and decodes the answer into result, which
// may be nil. It asks again if the server says that the content was modified.
func (s *Session) Call(ctx context.Context, method string, params, result any) error {
	message, err := newMessage(method, params)
	if err != nil {
		return err
	}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Call{Call: message}})
	if err != nil || result == nil {
		return err
	}
	if err := json.Unmarshal(reply.GetResultJson(), result); err != nil {
		return fmt.Errorf("reading the answer to %s: %w", method, err)
	}
	return nil
}

// Notify sends a notification to the server. Leave didOpen, didChange and
// didClose to the methods that keep the host's record of them.
func (s *Session) Notify(ctx context.Context, method string, params any) error {
	message, err := newMessage(method, params)
	if err != nil {
		return err
	}
	_, err = s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Notify{Notify: message}})
	return err
}

func newMessage(method string, params any) (*driverpb.Message, error) {
	if params == nil {
		return &driverpb.Message{Method: method}, nil
	}
	data, err := json.Marshal(params)
	return &driverpb.Message{Method: method, ParamsJson: data}, err
}

// A Document is a file that is open in the server. The host keeps its text
// current, and between operations closes those that have long been unused.
type Document struct {
	Path    string
	Version int    // above zero, and never used again by this server
	Sent    Cursor // taken just before this version was sent
}

// Open opens a file with the text of the view, unless it is open already.
func (s *Session) Open(ctx context.Context, path string) (Document, error) {
	return s.open(ctx, &driverpb.Open{Path: path})
}

// Reopen closes a file if it is open, and opens it under a new version.
func (s *Session) Reopen(ctx context.Context, path string) (Document, error) {
	return s.open(ctx, &driverpb.Open{Path: path, Mode: driverpb.Open_MODE_REOPEN})
}

// Resend opens a file if need be, and sends its text in a didChange under a
// new version, with extra added to the params.
func (s *Session) Resend(ctx context.Context, path string, extra map[string]any) (Document, error) {
	data, err := json.Marshal(extra)
	if err != nil {
		return Document{}, err
	}
	return s.open(ctx, &driverpb.Open{Path: path, Mode: driverpb.Open_MODE_RESEND, ExtraJson: data})
}

func (s *Session) open(ctx context.Context, open *driverpb.Open) (Document, error) {
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Open{Open: open}})
	return driverpb.Convert[Document](reply.GetDocument()), err
}

// Close closes a file, unless it must stay open to show the view.
func (s *Session) Close(ctx context.Context, path string) error {
	_, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Close{Close: path}})
	return err
}

// Status is the state of the connection at one moment.
type Status struct {
	Cursor     Cursor     // of the latest notification
	Open       []Document // most recently used first
	Working    []string   // progress tokens that have begun and not ended
	Registered []string   // methods that the server registered dynamically
	Versioned  bool       // the server has published diagnostics with a version
}

// Status returns the state of the connection. To await the effect of a
// message, take the cursor before sending it.
func (s *Session) Status(ctx context.Context) (Status, error) { return s.status(ctx, false) }

// status leaves out the open documents if brief is set, which keeps a call for each of them linear.
func (s *Session) status(ctx context.Context, brief bool) (Status, error) {
	request := &driverpb.Request_Status{Status: &driverpb.StatusRequest{Brief: brief}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	return driverpb.Convert[Status](reply.GetStatus()), err
}

// A Notification is a notification or request that the server sent. For
// publishDiagnostics, Params holds only the uri and version; see [Session.Published].
type Notification struct {
	Cursor Cursor
	Method string
	Params json.RawMessage
}

// Await returns the first notification after a cursor with one of the methods,
// waiting for it if need be.
func (s *Session) Await(ctx context.Context, after Cursor, methods ...string) (Notification, error) {
	request := &driverpb.Request_Await{Await: &driverpb.Await{After: uint64(after), Methods: methods}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	return driverpb.Convert[Notification](reply.GetNotification()), err
}

// A Publication is the latest list that the server pushed for a file.
type Publication struct {
	Version     int // zero if the push had none
	Cursor      Cursor
	Diagnostics []Diagnostic
}

// Published returns the latest push for each of the paths that has had one or,
// given no paths, for every file that has diagnostics.
func (s *Session) Published(ctx context.Context, paths ...string) (map[string]Publication, error) {
	request := &driverpb.Request_Published{Published: &driverpb.Strings{Values: paths}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	if err != nil {
		return nil, err
	}
	published := map[string]Publication{}
	for _, file := range reply.GetPublished().GetFiles() {
		p := Publication{Version: int(file.GetVersion()), Cursor: Cursor(file.GetCursor())}
		if err := json.Unmarshal(file.GetDiagnosticsJson(), &p.Diagnostics); err != nil {
			return nil, err
		}
		published[file.GetPath()] = p
	}
	return published, nil
}

// Files lists, sorted, the project's files in the view that match any of the
// globs (see [Language]) or, given none, have one of the language's extensions.
// It leaves out links, credential files, skipped folders and what git ignores.
func (s *Session) Files(ctx context.Context, globs ...string) ([]string, error) {
	request := &driverpb.Request_Files{Files: &driverpb.Strings{Values: globs}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	return reply.GetFiles().GetValues(), err
}

// Search returns those of [Session.Files] that have any of some words, each with
// the words that it has. A word is a whole run of letters, digits, _ and $.
// The host keeps an index, so this costs far less than reading the files.
func (s *Session) Search(ctx context.Context, words []string, globs ...string) (map[string][]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	request := &driverpb.Request_Search{Search: &driverpb.Search{Words: driverpb.Convert[[]string](words), Globs: globs}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	return reply.GetMentions().Map(), err
}

// Track names more files that the build reads, or whole folders of them, in or
// outside the project: a package in a folder of dependencies, a module beside
// the project. From now on the server hears of their changes, and they are
// among [Session.Changes].
//
// Call it before asking the server. It returns the newly tracked files that have
// changed since the server started. Each tracked file costs every check a stat.
func (s *Session) Track(ctx context.Context, paths ...string) (changed []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	request := &driverpb.Request_Track{Track: &driverpb.Strings{Values: paths}}
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: request})
	return reply.GetTracked().GetValues(), err
}

// Options decodes what the user has set for this language and project under
// the setting languages, if anything. The server restarts when that changes.
func (s *Session) Options(into any) error {
	if len(s.options) == 0 {
		return nil
	}
	err := json.Unmarshal(s.options, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := strings.Replace(wrong.Type.String(), "[]", "list of ", 1)
		return fmt.Errorf("the setting languages.%s.%s must be a %s, not a JSON %s", s.Language, wrong.Field, want, wrong.Value)
	}
	return err
}

// Overridden reports whether the view differs from the disk at path.
func (s *Session) Overridden(path string) bool {
	return s.overrides[path] != nil
}

// A Command is a program to run in the sandbox.
type Command struct {
	Args  []string          // an absolute path, then arguments
	Dir   string            // defaults to the root
	Env   map[string]string // added to [Server.Env]
	Stdin []byte

	// InTree runs it in a writable private copy of the project that shows the
	// view, at the place that matches Dir. The copy is kept between runs, and a
	// file in it gets a new time stamp whenever its text changes.
	InTree bool

	// Lasting is for slow set-up that leaves its result in [Session.Cache]. It goes on if its
	// operation runs out of time, and the same command from a later operation waits for it.
	Lasting bool

	Loopback  bool              // as in [Check]
	HomeFiles map[string][]byte // as in [Server]
}

// Output is what a [Command] left.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
	Tree           string // with InTree, the folder that stood for the project
}

// Run runs a command to its end. An exit code other than zero is not an error.
func (s *Session) Run(ctx context.Context, c Command) (Output, error) {
	command := driverpb.Convert[*driverpb.Command](c)
	reply, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Run{Run: command}})
	return driverpb.Convert[Output](reply.GetOutput()), err
}

// Memory returns the driver's one value of type T for this run of the server,
// zero at first. It is dropped when the server stops. Where no server is
// involved, as in Discover, it lasts for the operation.
func Memory[T any](s *Session) *T {
	value, _ := s.memory.LoadOrStore((*T)(nil), new(T))
	return value.(*T)
}
