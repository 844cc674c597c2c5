package setup

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
)

// editServers leaves an entry of our name as it is if the user has adapted it.
func (d *document) editServers(a agent, o Options) error {
	servers, err := child[hujson.Object](d, d.top, a.serversKey, 1, !o.Remove)
	if servers == nil {
		return err
	}
	switch i := indexOf(servers, serverName); {
	case o.Remove && i >= 0:
		d.removeMember(servers, serverName)
		if len(servers.Members)+len(servers.AfterExtra) == 0 {
			d.removeMember(d.top, a.serversKey)
		}
	case !o.Remove && i < 0:
		d.addMember(servers, serverName, d.render(a.server(o), 2), 2)
	case !o.Remove:
		d.updateArguments(&servers.Members[i].Value, a, o)
	}
	return nil
}

// updateArguments replaces those that an earlier version wrote.
func (d *document) updateArguments(entry *hujson.Value, a agent, o Options) {
	want, _ := a.server(o).(mcpServer)
	args := entry.Find("/args")
	var have []string
	if args == nil || json.Unmarshal(args.Pack(), &have) != nil {
		return
	}
	if slices.Equal(have, o.commandFor("mcp")[1:]) && !reflect.DeepEqual(have, want.Args) {
		args.Value, d.changed = d.render(want.Args, 3), true
	}
}

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookHandler `json:"hooks"`
}

type hookHandler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
}

var ourCommand = regexp.MustCompile(`(^|[/\\ '"])houston-lsp(\.exe)?['"]? hook\b`)

func (d *document) editHooks(a agent, o Options) error {
	// Cursor wants its file to name a version.
	versioned := a.hooks[0].event == "preToolUse"
	if versioned && !o.Remove && indexOf(d.top, "version") < 0 {
		d.addMember(d.top, "version", hujson.Int(1), 1)
	}
	events, err := child[hujson.Object](d, d.top, "hooks", 1, !o.Remove)
	if events == nil {
		return err
	}
	removed := false
	for _, entry := range a.hooks {
		list, err := child[hujson.Array](d, events, entry.event, 2, !o.Remove)
		switch {
		case err != nil:
			return err
		case list == nil:
		case !o.Remove:
			d.addHook(list, a, entry, o)
		case d.removeOurs(list):
			removed = true
			if len(list.Elements)+len(list.AfterExtra) == 0 {
				d.removeMember(events, entry.event)
			}
		}
	}
	if removed && len(events.Members)+len(events.AfterExtra) == 0 {
		d.removeMember(d.top, "hooks")
		if versioned && len(d.top.Members) == 1 {
			d.removeMember(d.top, "version")
		}
	}
	return nil
}

func stringAt(value *hujson.Value, pointer string) string {
	if found := value.Find(pointer); found != nil && found.Value.Kind() == '"' {
		return found.Value.(hujson.Literal).String()
	}
	return ""
}

func isOurs(handler hujson.Value) bool { return ourCommand.MatchString(stringAt(&handler, "/command")) }

// handlersOf returns the list of a group, or nil if the value is none.
func handlersOf(group *hujson.Value) *hujson.Array {
	list := group.Find("/hooks")
	if list == nil {
		return nil
	}
	handlers, _ := list.Value.(*hujson.Array)
	return handlers
}

func (d *document) addHook(list *hujson.Array, a agent, entry hookEntry, o Options) {
	for i := range list.Elements {
		group := &list.Elements[i]
		if handlers := handlersOf(group); handlers != nil && slices.ContainsFunc(handlers.Elements, isOurs) {
			d.updateHook(group, handlers, entry)
			d.guardCommand(&handlers.Elements[slices.IndexFunc(handlers.Elements, isOurs)])
			return
		}
		if isOurs(*group) {
			d.guardCommand(group)
			return
		}
	}
	command := o.commandFor("hook")
	if entry.batch {
		command = o.commandFor("hook", "--batch")
	}
	handler := hookHandler{"command", Quote(command) + neverFails, int64(hook.Timeout / a.timeoutUnit)}
	var added any = hookGroup{entry.matcher, []hookHandler{handler}}
	if a.flatHooks {
		added = handler
	}
	element := hujson.Value{BeforeExtra: d.makeRoom(&list.AfterExtra, len(list.Elements), 3), Value: d.render(added, 3)}
	if n := len(list.Elements); n > 0 && list.Elements[n-1].AfterExtra != nil {
		element.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	list.Elements = append(list.Elements, element)
}

// A teammate may lack the program, and some agents deny a tool call when the hook before it fails.
const neverFails = " || exit 0"

var plainCommand = regexp.MustCompile(`^[^|;&<>]*$`)

// guardCommand adds that to a command which is as an earlier version wrote it.
func (d *document) guardCommand(handler *hujson.Value) {
	if command := stringAt(handler, "/command"); plainCommand.MatchString(command) {
		handler.Find("/command").Value, d.changed = hujson.String(command+neverFails), true
	}
}

// updateHook brings a group up to date, if it is as an earlier version wrote it. The program and its flags stay.
func (d *document) updateHook(group *hujson.Value, handlers *hujson.Array, entry hookEntry) {
	if len(handlers.Elements) != 1 || !slices.Contains(oldMatchers, stringAt(group, "/matcher")) {
		return
	}
	d.changed = true
	group.Find("/matcher").Value = hujson.String(entry.matcher)
	if command := stringAt(&handlers.Elements[0], "/command"); entry.batch && !strings.Contains(command, "--batch") {
		handlers.Elements[0].Find("/command").Value = hujson.String(ourCommand.ReplaceAllString(command, "$0 --batch"))
	}
}

// removeOurs reports whether any handler ran houston-lsp. A group goes with its last handler.
func (d *document) removeOurs(list *hujson.Array) (found bool) {
	for i := len(list.Elements) - 1; i >= 0; i-- {
		handlers := handlersOf(&list.Elements[i])
		switch {
		case isOurs(list.Elements[i]):
		case handlers == nil || !d.removeOurs(handlers):
			continue
		case len(handlers.Elements) > 0:
			found = true
			continue
		}
		found = true
		d.removeElement(list, i)
	}
	return found
}
