package sdk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// A Purpose says why the host asks for a verdict.
type Purpose int

// The purposes.
const (
	// ForEdits is the first verdict on a change, and must also name its dependents.
	// Of a change with many files, Files are only the first few.
	ForEdits Purpose = iota + 1

	// ForDependents is a batch of those. They need not stay open, and one that the build leaves out may be omitted.
	ForDependents

	// ForBaseline is a verdict on another revision, to compare with: mostly one with the old texts put back.
	ForBaseline

	// ForListing asks for all the problems of some files. Manifests among them come as created Edits.
	ForListing
)

// FollowsEdits reports whether the verdict is about the new texts of a change.
func (p Purpose) FollowsEdits() bool { return p == ForEdits || p == ForDependents }

// DiagnoseRequest is the argument of [Diagnoser.Diagnose].
type DiagnoseRequest struct {
	Purpose Purpose

	// Files each need a verdict, whatever the time. They exist in the view.
	Files []string

	// Edits are the source files and manifests whose dependents need a verdict too.
	Edits []Edit

	// DependentsTimeout is the time to spend on dependents, nearest first, once
	// Files are done. It is zero unless the server is Standalone. List those that
	// are left as [Unreached], nearest first: the host asks for them in batches.
	DependentsTimeout time.Duration

	// Explain asks for [FileVerdict.Why].
	Explain bool

	// Quick says that an agent is waiting, so the verdict may leave something for
	// [Later]. It is set for the baseline too, if the verdict did.
	Quick bool
}

// An Edit is how a file in the view differs from what it was.
type Edit struct {
	Path    string
	Before  []byte // the old text, as UTF-8 with no byte order mark
	Created bool   // the file is new, or its old text is unknown
	Deleted bool
}

// A State says how much of the truth a file's diagnostics hold.
type State int

// The states, from least to most known.
const (
	Unreached      State = iota // the file was not looked at
	Masked                      // some errors may be hidden, as by a syntax error
	WarningsMasked              // the errors are whole, but warnings may be hidden
	Final
)

// A Verdict is the result of [Diagnoser.Diagnose].
type Verdict struct {
	Files []FileVerdict

	// Rest is the state of every other file of the server, none of which has a
	// diagnostic. Set it only if the whole project was diagnosed.
	//
	// Otherwise the verdict says that the edits can't affect the other files,
	// unless RestUnknown is set: the host then asks about them all, in batches.
	Rest        State
	RestUnknown bool

	// Batch is how many dependents cost about as much as one, because they are
	// checked in parallel or in one build. A query waits for the batch in hand.
	Batch int

	// Names are the declared names that the edits changed or removed. The host
	// looks for them in the files that nothing checks.
	Names []string

	// Widened says that some problems come from a configuration that earlier
	// verdicts left out, such as another set of features. The host then takes none
	// of those for a baseline, and asks for one, which must have that configuration.
	Widened bool

	Later   Later
	Missing Missing

	// Notices tell of guesses about the project, each with its cure. The agent reads each once.
	Notices []string
}

// Later is the part of a verdict that is slow and seldom matters. The host asks
// about its files in the background, as Dependents and without Quick. Nobody
// waits for that, and the agent is told only if it finds something.
type Later struct {
	Files  []string
	Errors bool // it may find errors, not only warnings; the report is then not complete
}

// A FileVerdict holds all the diagnostics of one file.
type FileVerdict struct {
	Path        string
	State       State
	Reason      string // why it is Unreached or Masked; empty for lack of time
	Diagnostics []Diagnostic

	// Uncovered says why nothing here can check what the edits did to this file,
	// and the cure. With a State other than Unreached, it is about a part of the file.
	Uncovered string

	// Unaffected says that the request's Edits can't have caused any of the
	// diagnostics of a Final file, which spares the host a baseline.
	Unaffected bool

	// Why says of a dependent which changed name reaches it, and by what way.
	Why string
}

// OwnFinding is the Source of a diagnostic that a driver has worked out itself. No project check overrules it.
const OwnFinding = "houston-lsp"

// A Severity is an LSP diagnostic severity. The host drops all but these.
type Severity int

// The severities that are reported.
const (
	Error   Severity = 1
	Warning Severity = 2
)

// A Position counts lines and UTF-16 units from 0, as LSP does.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// A Diagnostic is one problem.
type Diagnostic struct {
	Start    Position
	Severity Severity
	Code     string
	Source   string
	Message  string
}

// MarshalJSON writes an LSP Diagnostic.
func (d Diagnostic) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{
		"range":    map[string]Position{"start": d.Start, "end": d.Start},
		"severity": d.Severity, "code": d.Code, "source": d.Source, "message": d.Message,
	})
}

// UnmarshalJSON reads an LSP Diagnostic, in the loose forms that servers send.
func (d *Diagnostic) UnmarshalJSON(data []byte) error {
	var wire struct {
		Range struct {
			Start struct{ Line, Character float64 }
		}
		Severity float64
		Code     any
		Source   string
		Message  any
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return fmt.Errorf("the server sent a malformed diagnostic: %w", err)
	}
	*d = Diagnostic{
		Start:    Position{max(0, int(wire.Range.Start.Line)), max(0, int(wire.Range.Start.Character))},
		Severity: cmp.Or(Severity(wire.Severity), Error),
		Code:     scalar(wire.Code),
		Source:   wire.Source,
		Message:  scalar(wire.Message),
	}
	return nil
}

// scalar renders a string, a number, or an object that holds one as its value.
func scalar(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case float64:
		return fmt.Sprintf("%.0f", v)
	case map[string]any:
		return scalar(v["value"])
	}
	return ""
}
