package hook

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/conversation"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

const maxOutput = 8000 // characters; agents cut what is longer

type object = map[string]any

// write puts an answer in the form of the agent that sent an event.
func write(out io.Writer, e *event, a conversation.Answer) error {
	if len(a.Lines) == 0 {
		return nil
	}
	message := text.Cut(strings.Join(a.Lines, "\n"), maxOutput)
	var output object
	switch atStop := moments[e.Name] == conversation.Stopping; {
	case !atStop && e.isCursor():
		output = object{"additional_context": message}
	case !atStop:
		output = object{"hookSpecificOutput": object{"hookEventName": e.Name, "additionalContext": message}}
		if e.Timestamp != nil && strings.HasPrefix(e.Name, "Post") { // Copilot reads only this
			output["additionalContext"] = message
		}
	case !a.SendBack:
		output = object{"systemMessage": "houston-lsp: " + userdir.ShowFolders(message)}
	case e.isCursor():
		output = object{"followup_message": message}
	default:
		output = object{"decision": "block", "reason": message}
		if a.Dialect == vsCode {
			output["hookSpecificOutput"] = object{"hookEventName": e.Name, "decision": "block", "reason": message}
		}
	}
	return json.NewEncoder(out).Encode(output)
}
