// Package sdk is all that the author of a houston-lsp driver imports.
//
// A driver is a program named houston-lsp-driver-* whose main calls [Serve].
// It holds what is known about one language: where its server is, and how to
// get a certain answer out of it. The host owns every process, the connection
// to the server, the open documents and the sandbox, and lends them to each
// operation as a [Session].
//
// A driver runs outside the sandbox, so it must never read a file, start a program
// or write a file itself. [Session.ReadFile], [Session.Run] and [Server.HomeFiles] do that.
//
// All paths are absolute. This package never imports the host.
package sdk

import (
	"context"
	"encoding/json"
	"errors"
)

// ErrRestart from Diagnose or Prepare says that the server can't follow some
// of [Session.Changes]. The host restarts it, and asks once more.
var ErrRestart = errors.New("the server must restart to see what changed; try again")

// A Driver knows one or more languages. It may also be a [Diagnoser], a
// [Preparer], a [Renamer], a [Mover] or a [Fixer]; where it is not, [Diagnose],
// [Prepare], [Rename], [Move] and [Fix] stand in. It may be a [CheckLister], a [Formatter], a [Tracer] and a [PackageLister] too.
//
// Operations on one server never overlap. Those on different servers do.
type Driver interface {
	// Describe lists the driver's languages. The host caches the answer, so it
	// must depend on nothing but the request.
	Describe(ctx context.Context, req DescribeRequest) ([]Language, error)

	// Discover finds the server for a file. No server is connected yet.
	Discover(ctx context.Context, s *Session, req DiscoverRequest) (Discovery, error)
}

// A Diagnoser has its own way to a certain verdict.
type Diagnoser interface {
	// Diagnose reports on the session's view. An error means that there is no
	// verdict; its text should give the cause and what to do, on one line.
	Diagnose(ctx context.Context, s *Session, req DiagnoseRequest) (Verdict, error)
}

// A Preparer knows when its server's answers are whole.
type Preparer interface {
	// Prepare runs before every query, and returns once the answer will be
	// complete, or says why it can't be.
	Prepare(ctx context.Context, s *Session, req PrepareRequest) (Readiness, error)
}

// A Renamer needs more than one textDocument/rename to rename a symbol.
type Renamer interface {
	// Rename returns an LSP WorkspaceEdit, which the host validates.
	Rename(ctx context.Context, s *Session, req RenameRequest) (json.RawMessage, error)
}

// A Mover mends the imports of a moved file by its own means. It is asked only
// if workspace/willRenameFiles is among its [Capabilities.Queries].
type Mover interface {
	// Move returns an LSP WorkspaceEdit of the texts as they stand, at their old paths. The host moves the file.
	Move(ctx context.Context, s *Session, req MoveRequest) (json.RawMessage, error)
}

// A Fixer has its own way to the quick fixes for an error. It is asked only if
// textDocument/codeAction is among its [Capabilities.Queries].
type Fixer interface {
	// Fix answers the params of textDocument/codeAction, which have one diagnostic, about the session's view.
	Fix(ctx context.Context, s *Session, params json.RawMessage) (actions json.RawMessage, err error)
}

// A Formatter keeps a plan from undoing what a project's formatters and import sorters want.
// It is asked only if [Capabilities.Formats] is set. No server is connected.
type Formatter interface {
	// Format returns an LSP WorkspaceEdit of the view, which shows the plan. A moved file is
	// among the edits at its new path. Leave alone what was not in order before; sdk/kit/tidy does.
	Format(ctx context.Context, s *Session, edits []Edit) (json.RawMessage, error)
}

// A Tracer knows which files of other kinds its language's build reads.
type Tracer interface {
	// Trace is given edited or deleted files that match [Language.Reads], and
	// returns the sources and manifests that read each. The host then checks such
	// a file as an [Edit] on the readers' servers, and tracks it as [Session.Track]
	// does. No server is connected, and it runs on every such edit, so be quick.
	Trace(ctx context.Context, s *Session, paths []string) (readers map[string][]string, err error)
}

// A PackageLister notices an install that edits no file of the project, such as `pip install -U`.
// It is asked only if [Capabilities.Packages] is set. No server is connected.
type PackageLister interface {
	// Packages names each installed one with its version, in any form. The host
	// asks again when something in [Server.Watch] changes.
	Packages(ctx context.Context, s *Session) ([]string, error)

	// Importers returns the sources that used some packages which are no longer listed.
	Importers(ctx context.Context, s *Session, gone []string) ([]string, error)
}

// DescribeRequest is the argument of [Driver.Describe].
type DescribeRequest struct {
	Entries []Entry // the user's lspServers setting
}

// An Entry is one server that the user defined in the settings.
type Entry struct {
	ID                    string
	Command               string
	Args                  []string
	Extensions            []string // lower case, each with its dot
	LanguageID            string
	RootMarkers           []string
	InitializationOptions json.RawMessage
	Settings              json.RawMessage
	Env                   map[string]string
}

// A Language is a set of files that one kind of server or checker covers.
//
// A glob without a slash matches a file's name; one with a slash matches its
// path from the project's root.
type Language struct {
	ID string

	// Extensions maps a lower-case extension, with its dot, to an LSP language id.
	Extensions map[string]string

	// RootMarkers are globs of files whose change repeats discovery.
	RootMarkers []string

	// Manifests are globs of files whose change repeats discovery and is checked like any edit.
	Manifests []string

	// Inputs are globs of other files whose changes the server must hear of.
	Inputs []string

	// Reads are globs of other files that the build may read, such as imported
	// or embedded data. The driver must be a [Tracer].
	Reads []string

	// CheckInputs are globs of other files whose edits may concern a project check, such as templates and configurations.
	CheckInputs []string

	// UsedIn are globs of files in other languages that can use this one's names.
	// If one mentions any of [Verdict.Names] and has no server, it is uncovered.
	UsedIn []string

	// OnlyUTF8 says that the compiler rejects a source in another encoding, unless its first lines
	// declare one. A server gets decoded text and would not notice, so the host says so.
	OnlyUTF8 bool

	// SkipDirs names folders of installed dependencies, and SkipMarkers names
	// files that mark such a folder. The host neither lists nor watches them.
	SkipDirs, SkipMarkers []string

	// Variables names the environment variables that Discover reads, besides PATH
	// and HOME. Processes share warm servers only if they agree on these.
	Variables []string

	// Programs has the names, or globs, of those that the driver and its server look for on PATH.
	// If it is set, processes whose PATH differs only in folders that hold none of them share warm servers.
	Programs []string

	// Toolchains are the user's own files and folders that the driver and its programs
	// may read from discovery on: caches of dependencies, and tools' settings. Each
	// begins with /, ~/ or a variable, as in "$CARGO_HOME/registry". A variable may hold a list.
	Toolchains []string

	// Signature is a regular expression by which a source with no known extension
	// is recognised from its first lines, so that it can be granted.
	Signature string

	// Silencers tell an error that was hidden from one that was fixed.
	Silencers Silencers

	// FolderIsPackage says that names are qualified by their folder, and never by their file.
	FolderIsPackage bool

	InstallHint string // the command that installs a server

	// Install is how `houston-lsp install` gets a tested server, if a package manager has one.
	Install Install

	// Checker marks a fast checker: a Diagnose with no server, used for files
	// that have none. Its [Server] must be Standalone.
	Checker bool

	// FromSettings marks a language made from the [Entry] of the same ID. It
	// wins its ID from every other, and runs beside one that has the same extensions.
	FromSettings bool

	Capabilities Capabilities
}

// Silencers are regular expressions for the ways to hide an error. Any may be empty.
type Silencers struct {
	Near   string // hides what is on its line or the next, as a comment or a cast does
	Wide   string // hides all in its source file or, in a configuration, in the project
	Strict string // a setting whose removal does that
}

// An Install is a command that puts a server in an empty folder.
// $DIR stands for that folder, which is moved afterwards.
type Install struct {
	Command  []string
	Env      map[string]string
	Programs string // the folder in it that is added to PATH
}

// Capabilities are what a driver declares that it knows. The host never takes
// a driver to vouch for more.
type Capabilities struct {
	// Queries lists the LSP requests for which Prepare can tell that the answer
	// will be complete. The answer to any other is marked as perhaps incomplete.
	//
	// If it is empty, they are workspace/symbol and these of textDocument:
	// definition, references, hover, documentSymbol and rename. The host also asks
	// for implementation, prepareCallHierarchy, codeAction and workspace/willRenameFiles.
	Queries []string

	// Packages says that the driver is a [PackageLister].
	Packages bool

	// Checks says that the driver is a [CheckLister].
	Checks bool

	// FolderMoves and SymbolMoves say that the driver's [Mover] takes such a [MoveRequest].
	FolderMoves, SymbolMoves bool

	// Formats says that the driver is a [Formatter].
	Formats bool
}

// DiscoverRequest is the argument of [Driver.Discover].
type DiscoverRequest struct {
	// Path is a source file or manifest. It may not exist. The host uses the
	// answer for every file of the language in the same folder.
	Path string

	// Verify asks for proof that the server runs, and for its version. The host
	// sets it for doctor and after a failed start; otherwise it wants speed.
	Verify bool

	Entry *Entry // set if the language is FromSettings
}

// A Discovery says that a server is found (Server is set), broken (Broken is
// set) or absent.
type Discovery struct {
	// Root is the widest folder that one server can serve, never above the
	// project. Empty means the project.
	Root string

	Server *Server

	// Broken says why an installed server can't be used, and Fix what to do.
	// Beside a Server they tell of a candidate that was passed over.
	Broken, Fix string

	Searched []string // where the driver looked

	// Configured says of a checker that the project has a configuration for it. Only then does it run beside a server.
	Configured bool

	// For doctor, and wanted only if the request asks to verify: in a phrase, how
	// deeply the files are checked and with which interpreter or flags; and what is not.
	Coverage string
	Gaps     []Gap
}

// A Gap is something that goes unchecked or rests on a guess, and its cure.
type Gap struct{ Problem, Fix string }

// A Server is how to run a language server. The host restarts it when a later
// discovery for the same root differs in anything but Version.
type Server struct {
	Name    string
	Version string
	Command []string          // an absolute path, then arguments
	Env     map[string]string // added to a short allow-list, for [Session.Run] too

	Capabilities          json.RawMessage // merged over the host's client capabilities
	InitializationOptions json.RawMessage
	Settings              json.RawMessage // answers workspace/configuration, by dotted section

	// AsksForSettings means that the server asks for them when it starts. They
	// are then not sent to it as well, which would make it load twice.
	AsksForSettings bool

	// Read lists what the server reads outside the project, besides the system's
	// folders, [Language.Toolchains] and its own installation. It is trusted, so a
	// path that comes from the project's files belongs in [Session.Grant].
	// The home folder, and others that many programs share, are never granted.
	Read []string

	// Watch lists files and folders, anywhere, that the server reads only at its
	// start. When one appears, goes or gets a new time stamp, the host repeats
	// discovery and restarts the server.
	Watch []string

	// Markers are like Watch, but the server restarts only if discovery then
	// describes another one. They are for what each build touches.
	Markers []string

	// HomeFiles and HomeLinks are laid in [Session.Home], by relative path.
	HomeFiles map[string][]byte
	HomeLinks map[string]string

	// Standalone means that Diagnose only runs commands, and honours the view
	// itself. The server is then started for queries alone.
	Standalone bool

	// SeesUnsaved means that an open document counts as a file even if it is
	// not on disk. Tombstone is a text that makes an open document count as no
	// file. The host shows a view as open documents where these allow it and no
	// manifest differs; otherwise it starts a second server on a private copy.
	SeesUnsaved bool
	Tombstone   string

	// DriverShows are globs of [Language.Inputs] whose text the driver can give the
	// server by its own means. Where [Session.Overridden] says so, it must. Another
	// text for such a file then needs no private copy, unless it affects discovery.
	DriverShows []string

	// DriverHides says that the driver can also make the server take a source, or one of
	// those, for absent or present against the disk. It then needs no Tombstone.
	DriverHides bool
}

// PrepareRequest is the argument of [Preparer.Prepare].
type PrepareRequest struct {
	// Method is the LSP request that will follow. It is empty when the host
	// asks only about dependencies; no server is then connected.
	Method string

	Path     string // an open document; for workspace/symbol, any file of the server
	Position Position
	Symbol   string // the name at Position, or the query of workspace/symbol
}

// Readiness is the result of [Preparer.Prepare].
type Readiness struct {
	// Incomplete says why the answer may lack something. It refuses a rename.
	Incomplete string

	Missing Missing

	// Resolved lists sources in whose code the answer will miss no use of the
	// symbol. The host asks the server about the name's other matches only elsewhere.
	Resolved []string
}

// Missing names dependencies that are not on this machine. While there are
// any, the host asks again before each call, and restarts the server when the
// names change.
type Missing struct {
	Names []string
	Fix   string // the command that fetches them
}

// RenameRequest is the argument of [Renamer.Rename].
type RenameRequest struct {
	Path     string // an open document
	Position Position
	Symbol   string
	NewName  string

	// AllowIncomplete asks for the edits that can be had, though Prepare said that some may be missing.
	AllowIncomplete bool
}

// MoveRequest is the argument of [Mover.Move].
type MoveRequest struct {
	Path    string // an open document, or a folder
	NewPath string // where there is nothing yet, unless a symbol moves

	Files []string // the sources that move: the document, or those below the folder

	// Symbol, if set, is the one top-level declaration that moves. Its name is at Position.
	Symbol   string
	Position Position
}
