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
	Implementations  = "lsp_implementations"
	Calls            = "lsp_calls"
	Rename           = "lsp_rename"
	Move             = "lsp_move"
	Fix              = "lsp_fix"
)

// A Tool is what an agent is told of one. Every word costs it tokens on every turn.
type Tool struct {
	Name, Description  string
	Required, Optional []string
	Plans              bool // its result is a plan
}

func atSymbol(more ...string) []string {
	return append([]string{"path", "line", "occurrence"}, more...)
}

var bySymbol = []string{"symbol"}

// Tools lists them all.
var Tools = []Tool{
	{Definition, "Show a symbol's definition, with its source and documentation.", bySymbol, atSymbol(), false},
	{References, "List every use of a symbol, by type, and then text matches that may be uses.", bySymbol, atSymbol("include_declaration", "context", "offset"), false},
	{Hover, "Show a symbol's type and documentation, also for dependencies.", bySymbol, atSymbol(), false},
	{DocumentSymbols, "Outline a file: signatures and line ranges.", []string{"path"}, nil, false},
	{WorkspaceSymbols, "Find symbols by name. A path limits it to that file's language.", []string{"query"}, []string{"path"}, false},
	{Implementations, "List what implements an interface or its method.", bySymbol, atSymbol(), false},
	{Calls, "Show the tree of a function's callers, or its callees.", bySymbol, atSymbol("direction", "depth"), false},
	{Rename, "Rename a symbol everywhere, as one patch that is checked first.", []string{"symbol", "new_name"}, atSymbol("allow_incomplete"), true},
	{Move, "Move a file, a folder or, with symbol, one top-level declaration, and mend the imports, as one patch that is checked first.", []string{"path", "new_path"}, bySymbol, true},
	{Fix, "Fix a file's errors, or one line's, as the server prefers: missing imports first.", []string{"path"}, []string{"line"}, true},
}

const mostDepth, mostContext = 3, 10

var properties = map[string]string{
	"symbol":              `{"type":"string","description":"A name such as total or Square.Area; with line, as written there"}`,
	"path":                `{"type":"string"}`,
	"line":                `{"type":"integer"}`,
	"occurrence":          `{"type":"integer","description":"On the line, from 1"}`,
	"include_declaration": `{"type":"boolean","default":true}`,
	"context":             `{"type":"integer","description":"Lines around each use"}`,
	"offset":              `{"type":"integer","description":"Uses to skip"}`,
	"query":               `{"type":"string"}`,
	"direction":           `{"type":"string","enum":["in","out"],"default":"in"}`,
	"depth":               `{"type":"integer","default":1,"maximum":3}`,
	"new_name":            `{"type":"string"}`,
	"allow_incomplete":    `{"type":"boolean","description":"Give a plan that may miss uses"}`,
	"new_path":            `{"type":"string"}`,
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
	Tool Tool

	Path, Symbol, Query, NewName, NewPath, Direction string
	Line, Occurrence, Context, Offset, Depth         int
	IncludeDeclaration, AllowIncomplete              bool

	Rows bool // every line of the answer that names a place begins path:line:column
}

// Find returns the tool of a name.
func Find(name string) (Tool, error) {
	var known []string
	for _, t := range Tools {
		if t.Name == name {
			return t, nil
		}
		known = append(known, t.Name)
	}
	return Tool{}, fault.New(fault.InvalidParams, "there is no tool named %q; the tools are %s", name, strings.Join(known, ", "))
}

// Parse reads a tool's arguments. Models often quote numbers, so that is accepted.
func Parse(name string, raw json.RawMessage) (Arguments, error) {
	tool, err := Find(name)
	if err != nil {
		return Arguments{}, err
	}
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return Arguments{}, fault.New(fault.InvalidParams, "the arguments of %s must be a JSON object", name)
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" })

	args := Arguments{Tool: tool, Occurrence: 1, Depth: 1, Direction: "in", IncludeDeclaration: true}
	fields := map[string]any{
		"path": &args.Path, "symbol": &args.Symbol, "query": &args.Query, "new_name": &args.NewName, "new_path": &args.NewPath,
		"line": &args.Line, "occurrence": &args.Occurrence, "context": &args.Context, "offset": &args.Offset, "depth": &args.Depth,
		"direction": &args.Direction, "include_declaration": &args.IncludeDeclaration, "allow_incomplete": &args.AllowIncomplete,
	}
	for _, key := range slices.Concat(tool.Required, tool.Optional) {
		value, required := given[key], slices.Contains(tool.Required, key)
		if value == nil && required {
			return args, fault.New(fault.InvalidParams, "%s is missing; %s needs %s", key, name, strings.Join(tool.Required, ", "))
		} else if value == nil {
			continue
		}
		if want := decode(key, value, fields[key], required); want != "" {
			return args, fault.New(fault.InvalidParams, "%s must be %s", key, want)
		}
	}
	args.Symbol, args.NewName = strings.TrimSpace(args.Symbol), strings.TrimSpace(args.NewName)
	args.Direction = strings.ToLower(strings.TrimSpace(args.Direction))
	return args, args.validate()
}

func (args Arguments) validate() error {
	switch {
	case args.Line > 0 && args.Path == "":
		return fault.New(fault.InvalidParams, "path is missing; a line needs its file")
	case args.Direction != "in" && args.Direction != "out":
		return fault.New(fault.InvalidParams, `direction must be "in", for callers, or "out", for callees`)
	case args.Depth > mostDepth:
		return fault.New(fault.InvalidParams, "depth must be at most %d", mostDepth)
	case args.Context > mostContext:
		return fault.New(fault.InvalidParams, "context must be at most %d", mostContext)
	case len(args.Symbol) > 1000:
		return fault.New(fault.InvalidParams, "symbol is over the limit of 1000 bytes")
	}
	return nil
}

// decode returns what the value should have been, or "".
func decode(key string, value json.RawMessage, into any, required bool) (want string) {
	unquoted := bytes.Trim(value, `"`)
	switch into := into.(type) {
	case *int:
		least := 1
		if key == "context" || key == "offset" {
			least = 0
		}
		number, err := strconv.ParseFloat(string(unquoted), 64)
		*into = int(number)
		if err != nil || *into < least || float64(*into) != number {
			return "a whole number, counted from " + strconv.Itoa(least)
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
