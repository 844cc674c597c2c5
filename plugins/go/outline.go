package golang

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An outline is what other files can see of a file.
type outline struct {
	declarations []reach.Declaration // by name, since their order means nothing
	parses       bool

	compounds []compound
}

// A compound is a type that takes methods from others: by embedding them, as their alias, or by being made from them.
type compound struct {
	name  string // empty for a struct that has none
	parts []string
}

// A piece is the whole text of a top-level declaration.
type piece struct {
	code     string
	variadic string // the name of a function that vet may take for a wrapper of printf
}

type outliner struct {
	outline
	text       string
	file       *token.File
	qualifiers map[string][]string
}

func parseOutline(text string) (outline, []piece) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if err != nil {
		return outline{}, []piece{{code: text}}
	}
	o := &outliner{outline{parses: true}, text, positions.File(file.Package), parseHeader("", text).qualifiers()}
	var pieces []piece
	for _, decl := range file.Decls {
		p := piece{code: o.source(decl.Pos(), decl.End())}
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			o.addFunction(decl)
			if isVariadic(decl.Type) {
				p.variadic = decl.Name.Name
			}
		case *ast.GenDecl:
			o.addGroup(decl)
		}
		pieces = append(pieces, p)
	}
	o.compounds = findCompounds(file)
	slices.SortStableFunc(o.declarations, func(a, b reach.Declaration) int {
		return strings.Compare(sortKey(a), sortKey(b))
	})
	return o.outline, pieces
}

// findCompounds looks into functions too.
func findCompounds(file *ast.File) (found []compound) {
	named := map[ast.Expr]string{}
	for node := range ast.Preorder(file) {
		var c compound
		switch node := node.(type) {
		case *ast.TypeSpec:
			named[node.Type] = node.Name.Name
			if from := typeName(node.Type); from != "" && !isPredeclared(from) {
				c = compound{node.Name.Name, []string{from}}
			}
		case *ast.StructType:
			c.name = named[node]
			for _, field := range node.Fields.List {
				if len(field.Names) == 0 {
					c.parts = append(c.parts, typeName(field.Type))
				}
			}
		}
		if len(c.parts) > 0 {
			found = append(found, c)
		}
	}
	return found
}

// sortKey keeps the order of a struct's fields, which literals and conversions depend on.
func sortKey(d reach.Declaration) string {
	if d.Additive {
		return d.Names[0] + "." + d.Members[0]
	}
	return d.Names[0]
}

func (o *outliner) addFunction(f *ast.FuncDecl) {
	name := f.Name.Name
	switch {
	case name == "_" || name == "init" && f.Recv == nil:
	case receiverName(f) == "":
		o.add([]string{name}, nil, o.spell(f))
	default:
		o.declarations = append(o.declarations, reach.Declaration{
			Names: []string{receiverName(f)}, Members: []string{name}, Text: o.spell(f), Additive: true,
		})
	}
}

func (o *outliner) addGroup(group *ast.GenDecl) {
	var repeated string // the constant that one with no value repeats
	for i, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			o.addType(spec)
		case *ast.ValueSpec:
			text := group.Tok.String() + " " + o.spell(spec)
			if group.Tok == token.CONST && len(spec.Values) == 0 {
				text += " = " + repeated
			} else {
				repeated = text
			}
			if group.Tok == token.CONST && strings.Contains(text, "iota") {
				text += fmt.Sprint(" ", i)
			}
			for _, name := range spec.Names {
				if name.Name != "_" {
					o.add([]string{name.Name}, nil, text)
				}
			}
		}
	}
}

func (o *outliner) addType(spec *ast.TypeSpec) {
	names := []string{spec.Name.Name}
	structure, isStruct := spec.Type.(*ast.StructType)
	if target, ok := spec.Type.(*ast.Ident); ok && spec.Assign.IsValid() && !isPredeclared(target.Name) {
		names = append(names, target.Name) // methods can be declared through an alias
	}
	if !isStruct {
		o.add(names, nil, "type "+o.spell(spec))
	} else {
		o.add(names, nil, "type "+o.qualify(o.source(spec.Pos(), structure.Fields.Pos())))
	}
	for node := range ast.Preorder(spec.Type) {
		switch node := node.(type) {
		case *ast.StructType:
			o.addFields(names, node.Fields)
		case *ast.InterfaceType:
			o.addFields(names, node.Methods)
		}
	}
}

func (o *outliner) addFields(owner []string, fields *ast.FieldList) {
	for _, field := range fields.List {
		var members []string
		for _, name := range field.Names {
			members = append(members, name.Name)
		}
		if len(members) == 0 {
			members = []string{typeName(field.Type)}
		}
		o.add(owner, members, o.spell(field))
	}
}

func (o *outliner) add(names, members []string, text string) {
	o.declarations = append(o.declarations, reach.Declaration{Names: names, Members: members, Text: text})
}

func (o *outliner) source(from, to token.Pos) string {
	return o.text[o.file.Offset(from):o.file.Offset(to)]
}

// spell returns the tokens of a node, less the parts that have no bearing on its type.
func (o *outliner) spell(root ast.Node) string {
	var kept strings.Builder
	from := root.Pos()
	ast.Inspect(root, func(node ast.Node) bool {
		if node == nil || node.Pos() < from {
			return false
		}
		if block, ok := node.(*ast.BlockStmt); ok {
			kept.WriteString(o.source(from, block.Pos()) + "{}")
			from = block.End()
			return false
		}
		if literal, ok := node.(*ast.CompositeLit); ok && !countsElements(literal) {
			kept.WriteString(o.source(from, literal.Lbrace) + "{}")
			from = literal.End()
			return false
		}
		return true
	})
	return o.qualify(kept.String() + o.source(from, root.End()))
}

// qualify drops comments and layout, and joins each imported name to its package's path.
func (o *outliner) qualify(code string) string {
	var words []string
	for l := range lexemes(code, 0) {
		n := len(words)
		if n < 2 || words[n-1] != "." || len(o.qualifiers[words[n-2]]) == 0 {
			words = append(words, l.text)
			continue
		}
		for _, path := range o.qualifiers[words[n-2]] {
			words = append(words, qualified(path, l.text))
		}
	}
	return strings.Join(words, " ")
}

// qualified returns one word for a name of another package, so that errors.New is not taken for status.New.
func qualified(importPath, name string) string {
	return strings.Join(slices.Collect(reach.Words(importPath)), "$") + "$" + name
}

// countsElements reports whether a literal's elements may decide its type, as in [...]int{1, 2}.
func countsElements(literal *ast.CompositeLit) bool {
	array, ok := literal.Type.(*ast.ArrayType)
	if !ok {
		return false
	}
	_, ok = array.Len.(*ast.Ellipsis)
	return ok
}

func isVariadic(f *ast.FuncType) bool {
	return slices.ContainsFunc(f.Params.List, func(parameter *ast.Field) bool {
		_, ok := parameter.Type.(*ast.Ellipsis)
		return ok
	})
}

// typeName returns the T of *T, T[E] or p.T, and "" for a type with no name.
func typeName(expression ast.Expr) string {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return typeName(e.X)
	case *ast.IndexExpr:
		return typeName(e.X)
	case *ast.IndexListExpr:
		return typeName(e.X)
	}
	return ""
}

// receiverName returns "" for a function that is no method.
func receiverName(f *ast.FuncDecl) string {
	if f.Recv.NumFields() == 0 {
		return ""
	}
	return typeName(f.Recv.List[0].Type)
}

func isPredeclared(name string) bool { return types.Universe.Lookup(name) != nil }

// spelled returns the words by which other code uses a declaration.
func spelled(d reach.Declaration) []string {
	if len(d.Members) > 0 {
		return d.Members
	}
	return d.Names[:1]
}

// declares reports whether the file has a top-level name or a member that is among some names.
func (o outline) declares(names set) bool {
	return slices.ContainsFunc(o.declarations, func(d reach.Declaration) bool { return names.hasAny(spelled(d)) })
}
