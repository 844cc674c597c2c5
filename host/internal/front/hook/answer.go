package hook

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

const maxOutput = 8000 // characters; agents cut what is longer

// An answer is what a hook has to say.
type answer struct {
	lines    []string
	sendBack bool // at a stop: the lines go to the model, for one more turn
	vsCode   bool
}

type object = map[string]any

// write puts an answer in the form of the agent that sent an event.
func (a answer) write(out io.Writer, e *event) error {
	if len(a.lines) == 0 {
		return nil
	}
	message := text.Cut(strings.Join(a.lines, "\n"), maxOutput)
	var output object
	switch atStop := moments[e.Name] == stopping; {
	case !atStop && e.isCursor():
		output = object{"additional_context": message}
	case !atStop:
		output = object{"hookSpecificOutput": object{"hookEventName": e.Name, "additionalContext": message}}
	case !a.sendBack:
		output = object{"systemMessage": "houston-lsp: " + userdir.ShowFolders(message)}
	case e.isCursor():
		output = object{"followup_message": message}
	default:
		output = object{"decision": "block", "reason": message}
		if a.vsCode {
			output["hookSpecificOutput"] = object{"hookEventName": e.Name, "decision": "block", "reason": message}
		}
	}
	return json.NewEncoder(out).Encode(output)
}

func notChecked(err error) string {
	return "[diagnostics: not checked: " + text.OneLine(userdir.NameFolders(err.Error()), 500) + "]"
}
