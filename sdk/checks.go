package sdk

import "context"

// A CheckLister knows the project's own checks: the programs that its CI would run.
// It is asked only if [Capabilities.Checks] is set.
type CheckLister interface {
	// Checks returns those that some edited or deleted files concern. The files match the language's
	// own globs or [Language.CheckInputs]. No server is connected, and it runs on every edit, so be quick.
	Checks(ctx context.Context, s *Session, edited []string) ([]Check, error)
}

// InCopy stands, in a check's arguments or environment, for the root of the copy that it runs on.
const InCopy = "${copy}"

// A Check is one of a project's own. The host runs it in the sandbox on a private copy,
// keeps its results, and compares them with those from before the edits.
//
// Its globs are those of a [Language]. Its patterns are regular expressions, in which ^ and $ match at each line.
type Check struct {
	ID      string // such as "mypy"
	Variant string // tells apart those that have one ID and one folder; beside a plain one, it marks its own errors
	Command string // what a person would type to run it
	Role    Role

	Dir  string // where it runs
	File string // its build file or configuration, at which an error with no place stands

	Steps     []Step
	Env       map[string]string
	HomeFiles map[string][]byte // as in [Server]

	// Inputs are globs of the project's files that it reads. Watch lists other files and
	// folders whose time stamps stand for the rest, such as installed packages. A result holds until one of these changes.
	Inputs, Watch []string

	// Writes are globs of the files and folders that it generates in the project. The user's own are left out of the copy.
	// What it generates stays for its next run, unless an input appears or goes, or one that matches Rebuilds changes.
	Writes, Rebuilds []string

	// Patterns read its problems, before the usual forms of compilers do. They have a group named
	// message, and may have file, line, column, severity and code. With no severity, a match is an error.
	Patterns []string

	// ErrorsOnly drops its warnings, which an incremental build prints only for what it compiles anew.
	ErrorsOnly bool

	// Hides matches "CODE MESSAGE" of the errors that can keep it from finding others.
	Hides string

	// Covers are globs of the sources that it compiles or type-checks. Or else Listing matches the lines of its output
	// that name them, in a group named file. A server's errors in such a file are mere warnings once the check has passed it.
	Covers  []string
	Listing string

	// OnlyJudge says that no server sees all that these edits can break, as in a template. A stop then waits as long as it may.
	OnlyJudge bool

	// Loopback says that it talks to itself over the network. It can run only in a sandbox that has a private one.
	Loopback bool

	// Unavailable says why it can't run, and the cure.
	Unavailable string
}

// A Role says how a check stands to the language server.
type Role int

// The roles.
const (
	// Adds looks for other things than the server does, as a linter or a linker.
	Adds Role = iota

	// Confirms has the server's own engine, which also sees what an old error hides from the check.
	Confirms

	// Decides is another type checker than the server. It is asked at once when the server finds new errors.
	Decides

	// ByServer has no steps, since the driver's Diagnose runs that very command.
	ByServer
)

// A Step is one command of a check. All run, in order, unless one that prepares fails.
type Step struct {
	Args []string // an absolute path, then arguments

	// Paths are more arguments, relative to the check's folder, and each is given only if it exists.
	// If there are some and none does, the step is left out.
	Paths []string

	// Prepares marks a generator or a configuration step. It is left out while what it generated stays.
	Prepares bool
}
