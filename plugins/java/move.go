package java

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/edits"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

var packageClause = regexp.MustCompile(`(?m)^package\s+([\w.]+)\s*;`)

// Move implements [sdk.Mover]. jdtls renames a class within its package, and is silent about a package that is yet to be made.
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	oldDir, newDir := filepath.Dir(req.Path), filepath.Dir(req.NewPath)
	if oldDir == newDir {
		return sdk.Move(ctx, s, req)
	}
	source, _ := reach.Read(s, req.Path)
	from, top := packageOf(source), rootsOf(s, []string{req.Path})[0]
	switch {
	case filepath.Base(req.Path) != filepath.Base(req.NewPath):
		return nil, errors.New("refused, because a class can't change its package and its name at once; make two moves")
	case from == "" || newDir == top || !fspath.Within(top, newDir):
		return nil, errors.New("refused, because a class can be moved only between the named packages of one source folder; move it by hand")
	}
	m := classMove{name: classOf(req.Path), from: from, to: strings.ReplaceAll(relative(top, newDir), "/", "."), edits: edits.Set{}}
	users, err := s.Search(ctx, []string{m.name})
	if err != nil {
		return nil, err
	}
	for path := range users {
		if text, _ := reach.Read(s, path); path != req.Path {
			m.mendUser(path, text)
		}
	}
	m.mendClass(req.Path, source)
	return m.edits.JSON()
}

func classOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".java") }

// A classMove takes a class from one package to another.
type classMove struct {
	name, from, to string
	edits          edits.Set
}

func (m classMove) mendUser(path, text string) {
	qualified := regexp.MustCompile(`\b` + regexp.QuoteMeta(m.from+"."+m.name) + `\b`)
	for _, at := range qualified.FindAllStringIndex(text, -1) {
		m.edits.Replace(path, text, at[0], at[0]+len(m.from), m.to)
	}
	sawItBare := packageOf(text) == m.from || strings.Contains(text, "import "+m.from+".*;")
	hasImport := regexp.MustCompile(`import [\w.]+\.` + regexp.QuoteMeta(m.name) + `;`).MatchString(text)
	if sawItBare && !hasImport && packageOf(text) != m.to {
		m.addImports(path, text, m.to+"."+m.name)
	}
}

// mendClass gives it its new package, and imports of the old neighbours that it uses.
func (m classMove) mendClass(path, text string) {
	if at := packageClause.FindStringSubmatchIndex(text); at != nil {
		m.edits.Replace(path, text, at[2], at[3], m.to)
	}
	var used []string
	for _, neighbour := range glob(filepath.Dir(path), "*.java") {
		if neighbour != path && reach.Occurrences(text, classOf(neighbour)) != nil {
			used = append(used, m.from+"."+classOf(neighbour))
		}
	}
	m.addImports(path, text, used...)
}

func (m classMove) addImports(path, text string, classes ...string) {
	if at := packageClause.FindStringIndex(text); at != nil && len(classes) > 0 {
		m.edits.Replace(path, text, at[1], at[1], "\n\nimport "+strings.Join(classes, ";\nimport ")+";")
	}
}
