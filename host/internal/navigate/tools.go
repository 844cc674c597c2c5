package navigate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
)

// The names of the tools.
const (
	Definition       = "lsp_definition"
	References       = "lsp_references"
	Hover            = "lsp_hover"
	DocumentSymbols  = "lsp_document_symbols"
	WorkspaceSymbols = "lsp_workspace_symbols"
	Rename           = "lsp_rename"
)

// A Tool is what an agent is told of one. Every word costs it tokens on every turn.
type Tool struct {
	Name, Description  string
	Required, Optional []string
	Plans              bool // its result is a plan
}

var atSymbol = []string{"path", "line", "symbol"}

// Tools lists them all.
var Tools = []Tool{
	{Definition, "Find where a symbol is defined, following imports to the declaration.", atSymbol, []string{"occurrence"}, false},
	{References, "Find every real use of a symbol in the project. Unlike grep, it goes by types.", atSymbol, []string{"occurrence", "include_declaration"}, false},
	{Hover, "Show a symbol's type, signature and documentation, also for dependencies.", atSymbol, []string{"occurrence"}, false},
	{DocumentSymbols, "Outline a file: its symbols and their lines.", []string{"path"}, nil, false},
	{WorkspaceSymbols, "Find symbols by name across the project. A path limits it to that file's language.", []string{"query"}, []string{"path"}, false},
	{Rename, "Rename a symbol everywhere it is used, as one patch that is checked for errors first.", []string{"path", "line", "symbol", "new_name"}, []string{"occurrence"}, true},
}

var properties = map[string]string{
	"path":                `{"type":"string","description":"File path"}`,
	"line":                `{"type":"integer","description":"From 1"}`,
	"symbol":              `{"type":"string","description":"The name as written on that line"}`,
	"occurrence":          `{"type":"integer","description":"Which match on the line, from 1"}`,
	"include_declaration": `{"type":"boolean","default":true}`,
	"query":               `{"type":"string"}`,
	"new_name":            `{"type":"string"}`,
}

// Schema returns the JSON schema of the tool's arguments.
func (t Tool) Schema() json.RawMessage {
	own := map[string]json.RawMessage{}
	for _, name := range slices.Concat(t.Required, t.Optional) {
		own[name] = json.RawMessage(properties[name])
	}
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": own, "required": t.Required})
	return schema
}

// Arguments are those of any tool.
type Arguments struct {
	Path, Symbol, Query, NewName string
	Line, Occurrence             int
	IncludeDeclaration           bool
}

// Parse reads a tool's arguments. Models often quote numbers, so that is accepted.
func Parse(name string, raw json.RawMessage) (Arguments, error) {
	i := slices.IndexFunc(Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		var known []string
		for _, t := range Tools {
			known = append(known, t.Name)
		}
		return Arguments{}, fault.New(fault.InvalidParams, "there is no tool named %q; the tools are %s", name, strings.Join(known, ", "))
	}
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return Arguments{}, fault.New(fault.InvalidParams, "the arguments of %s must be a JSON object", name)
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })

	args := Arguments{Occurrence: 1, IncludeDeclaration: true}
	fields := map[string]any{
		"path": &args.Path, "symbol": &args.Symbol, "query": &args.Query, "new_name": &args.NewName,
		"line": &args.Line, "occurrence": &args.Occurrence, "include_declaration": &args.IncludeDeclaration,
	}
	for _, key := range slices.Concat(Tools[i].Required, Tools[i].Optional) {
		value, required := given[key], slices.Contains(Tools[i].Required, key)
		if value == nil && required {
			return args, fault.New(fault.InvalidParams, "%s is missing; %s needs %s", key, name, strings.Join(Tools[i].Required, ", "))
		} else if value == nil {
			continue
		}
		if want := decode(value, fields[key], required); want != "" {
			return args, fault.New(fault.InvalidParams, "%s must be %s", key, want)
		}
	}
	return args, nil
}

// decode returns what the value should have been, or "".
func decode(value json.RawMessage, into any, required bool) (want string) {
	unquoted := bytes.Trim(value, `"`)
	switch into := into.(type) {
	case *int:
		number, err := strconv.ParseFloat(string(unquoted), 64)
		if *into = int(number); err != nil || number < 1 || float64(*into) != number {
			return "a whole number, counted from 1"
		}
	case *bool:
		if json.Unmarshal(unquoted, into) != nil {
			return "true or false"
		}
	case *string:
		if json.Unmarshal(value, into) != nil || required && strings.TrimSpace(*into) == "" {
			return "a string that is not empty"
		}
	}
	return ""
}
