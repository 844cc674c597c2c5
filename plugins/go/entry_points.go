package golang

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about functions that run because of their name. Under another they still compile, and never run.

var testName = regexp.MustCompile(`^(Test|Benchmark|Fuzz|Example)($|\P{Ll})`)

func runsByName(path, name string) bool {
	return name == "init" || strings.HasSuffix(path, "_test.go") && testName.MatchString(name)
}

// refuseIfNeverRun fails for a rename that takes such a name from the function that is declared at home.
func refuseIfNeverRun(s *sdk.Session, home place, req sdk.RenameRequest) error {
	if !runsByName(home.path, req.Symbol) || runsByName(home.path, req.NewName) {
		return nil
	}
	text, _ := reach.Read(s, home.path)
	file, positions := parseLeniently(text)
	isRenamedFunction := func(declaration ast.Decl) bool {
		function, ok := declaration.(*ast.FuncDecl)
		return ok && function.Recv == nil && function.Name.Name == req.Symbol && positions.PositionFor(function.Name.Pos(), false).Line == home.Line+1
	}
	if slices.ContainsFunc(file.Decls, isRenamedFunction) {
		return fmt.Errorf("%s is called because of its name, and would never run as %s; if you mean that, edit it by hand", req.Symbol, req.NewName)
	}
	return nil
}
