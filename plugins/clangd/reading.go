package clangd

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A reading is what one parse says.
type reading struct {
	own      []sdk.Diagnostic
	included []includedError
	failure  string    // why the command gave no parse at all
	unsure   sdk.State // if set, the most that its verdict can claim
}

// An includedError is the first error behind one #include, which is all that clangd tells.
type includedError struct {
	atInclude sdk.Diagnostic
	file      string // as the compiler spelled it
	inFile    sdk.Diagnostic
}

var (
	fixSuffix = regexp.MustCompile(` \(fix(?:es)? available\)$`)
	errorNote = regexp.MustCompile(`(?m)^(.+):(\d+):(\d+):\s+note: error occurred here`)
)

func interpret(diagnostics []sdk.Diagnostic) reading {
	var r reading
	for _, d := range diagnostics {
		// Notes quote line numbers, and fixes depend on the index: either would make an old problem look new.
		message, notes, _ := strings.Cut(d.Message, "\n")
		d.Message = fixSuffix.ReplaceAllString(message, "")
		inner, included := strings.CutPrefix(d.Message, "In included file: ")
		switch note := errorNote.FindStringSubmatch(notes); {
		case d.Severity > sdk.Warning:
		case strings.HasPrefix(d.Code, "fe_expected_") || d.Code == "drv_unknown_language":
			r.failure = d.Message
		case strings.HasPrefix(d.Code, "drv_"): // an option that only the build's own compiler knows
		case included && note != nil && inner != "":
			e := includedError{d, note[1], d}
			line, _ := strconv.Atoi(note[2])
			column, _ := strconv.Atoi(note[3])
			e.inFile.Start = sdk.Position{Line: max(0, line-1), Character: max(0, column-1)}
			e.inFile.Message = strings.ToUpper(inner[:1]) + inner[1:]
			r.included = append(r.included, e)
		default:
			r.own = append(r.own, d)
		}
	}
	return r
}

func (r reading) advice() string {
	return "clangd can't use the compile command: " + r.failure + "; mend the flags, or remove the option in a " + configName + " file"
}

func (r reading) hasError() bool { return len(r.included) > 0 || hasError(r.own) }

// missingHeader returns the name in an #include that led nowhere, or "".
func (r reading) missingHeader() string {
	problems := slices.Clone(r.own)
	for _, e := range r.included {
		problems = append(problems, e.inFile)
	}
	for _, d := range problems {
		if d.Code == "pp_file_not_found" {
			name, _, _ := strings.Cut(strings.TrimPrefix(d.Message, "'"), "'")
			return name
		}
	}
	return ""
}

func isError(d sdk.Diagnostic) bool { return d.Severity == sdk.Error }

func hasError(diagnostics []sdk.Diagnostic) bool { return slices.ContainsFunc(diagnostics, isError) }

// verdict leaves out the errors of included files.
func (r reading) verdict(path string) sdk.FileVerdict {
	file := sdk.FileVerdict{Path: path, State: sdk.Final, Diagnostics: slices.Clone(r.own)}
	switch i := slices.IndexFunc(r.own, masks); {
	case r.failure != "":
		return sdk.FileVerdict{Path: path, Reason: r.advice()}
	case i >= 0:
		file.State, file.Reason = sdk.Masked, r.own[i].Message
	case len(r.included) > 0:
		file.State, file.Reason = sdk.Masked, r.included[0].atInclude.Message
	case hasError(r.own):
		file.State = sdk.WarningsMasked
	}
	if r.unsure != sdk.Unreached {
		file.State = min(file.State, r.unsure)
	}
	return file
}

// masks reports whether clang leaves some code unread, or unjudged, after an error.
func masks(d sdk.Diagnostic) bool {
	return isError(d) && (strings.Contains(d.Code, "expected") && !strings.HasPrefix(d.Code, "typecheck") ||
		strings.HasPrefix(d.Code, "pp_") || strings.Contains(d.Code, "unterminated") || strings.Contains(d.Code, "extraneous"))
}
