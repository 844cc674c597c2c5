package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/edits"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

var (
	fromImport  = regexp.MustCompile(`(?m)^([ \t]*)from[ \t]+([.\pL\pN_]+)[ \t]+import[ \t]*(\([^)]*\)|[^\r\n#;]*[^\s#;])`)
	plainImport = regexp.MustCompile(`(?m)^[ \t]*import[ \t]+[^\r\n#;]+`)
	importItem  = regexp.MustCompile(`#.*|([\pL_][.\pL\pN_]*)(?:\s+as\s+([\pL\pN_]+))?`)
)

// A relocation is one module or package on its way to another place. Modules are paths with no extension.
type relocation struct {
	*sdk.Session
	from, to string
	edits    edits.Set
	failure  error
}

// Move implements [sdk.Mover]. No Python server mends imports, so this rewrites the statements. Each keeps the name that it binds.
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	m := &relocation{Session: s, from: moduleOf(req.Path), to: moduleOf(req.NewPath), edits: edits.Set{}}
	if !slices.Contains(req.Files, req.Path) {
		m.from, m.to = req.Path, req.NewPath
	}
	switch {
	case isPackage(req.Path) || isPackage(req.NewPath):
		return nil, errors.New("refused, because that would make or unmake a package; move it by hand, and a check will list what breaks")
	case filepath.Ext(req.Path) != filepath.Ext(req.NewPath) || fspath.Exists(m.from+".py") && fspath.Exists(m.from+".pyi"):
		return nil, errors.New("refused, because a module and its stub must move together; move them by hand")
	}
	mentions, err := s.Search(ctx, slices.Collect(reach.Words(filepath.Base(m.from))))
	if err != nil {
		return nil, err
	}
	for _, path := range req.Files {
		delete(mentions, path)
		m.mend(path, req.NewPath+strings.TrimPrefix(path, req.Path))
	}
	for _, path := range slices.Sorted(maps.Keys(mentions)) {
		m.mend(path, path)
	}
	if m.failure != nil {
		return nil, m.failure
	}
	return m.edits.JSON()
}

// mend rewrites the imports of a file that will be at newPath.
func (m *relocation) mend(path, newPath string) {
	text, _ := reach.Read(m.Session, path)
	for _, at := range fromImport.FindAllStringSubmatchIndex(text, -1) {
		indent, spelled, list := text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]]
		source := spelled
		if now, isMoved := m.respell(path, newPath, spelled); isMoved {
			source = now
		} else if spelled[0] == '.' && path != newPath {
			source = m.spell(path, newPath, spelled, m.absolute(path, spelled))
		}
		var own, others []string
		for _, item := range importItem.FindAllStringSubmatch(list, -1) {
			switch name := item[1]; {
			case name == "":
			case m.isMoved(path, joinModule(spelled, name)):
				own = append(own, m.importOf(m.spell(path, newPath, joinModule(spelled, name), m.to), cmp.Or(item[2], name)))
			default:
				others = append(others, item[0])
			}
		}
		if len(own) == 0 {
			m.edits.Replace(path, text, at[4], at[5], source)
			continue
		}
		if len(others) > 0 {
			own = append(own, "from "+source+" import "+strings.Join(others, ", "))
		}
		m.edits.Replace(path, text, at[3], at[7], strings.Join(own, "\n"+indent))
	}
	m.mendPlainImports(path, newPath, text)
}

func (m *relocation) mendPlainImports(path, newPath, text string) {
	for _, statement := range plainImport.FindAllStringIndex(text, -1) {
		for _, at := range importItem.FindAllStringSubmatchIndex(text[statement[0]:statement[1]], -1)[1:] {
			start, end := statement[0]+at[2], statement[0]+at[3]
			spelled := text[start:end]
			now, isMoved := m.respell(path, newPath, spelled)
			if !isMoved {
				continue
			}
			switch {
			case at[4] >= 0:
				m.edits.Replace(path, text, start, end, now)
			case !strings.Contains(spelled, "."):
				m.edits.Replace(path, text, start, end, now+" as "+spelled)
			default: // each use spells the whole name, and so does this statement
				use := regexp.MustCompile(`(?m)^(?:[ \t]*from .*)|(?:^|[^.\pL\pN_])(` + regexp.QuoteMeta(spelled) + `)\b`)
				for _, found := range use.FindAllStringSubmatchIndex(text, -1) {
					if found[2] >= 0 {
						m.edits.Replace(path, text, found[2], found[3], now)
					}
				}
			}
		}
	}
}

func joinModule(parent, name string) string {
	if strings.HasSuffix(parent, ".") {
		return parent + name
	}
	return parent + "." + name
}

// absolute returns the module that a relative import names.
func (m *relocation) absolute(importer, spelled string) string {
	rest := strings.TrimLeft(spelled, ".")
	return filepath.Join(importer, strings.Repeat("../", len(spelled)-len(rest)), strings.ReplaceAll(rest, ".", separator))
}

// searchRoot returns the folder from which an absolute import leads to the moved module, or "".
func (m *relocation) searchRoot(importer, spelled string) string {
	tail := separator + strings.ReplaceAll(spelled, ".", separator)
	root, leadsThere := strings.CutSuffix(m.from, tail)
	beside := filepath.Dir(importer) + tail
	shadowed := beside != m.from && !fspath.Exists(filepath.Join(filepath.Dir(importer), "__init__.py")) && fspath.Exists(beside+".py")
	if !leadsThere || shadowed || fspath.Exists(filepath.Join(root, "__init__.py")) {
		return ""
	}
	return root
}

func (m *relocation) isMoved(importer, spelled string) bool {
	if spelled[0] == '.' {
		return m.absolute(importer, spelled) == m.from
	}
	return m.searchRoot(importer, spelled) != ""
}

// respell returns the new name of a module that moves, by itself or in its package.
func (m *relocation) respell(path, newPath, spelled string) (now string, isMoved bool) {
	if spelled[0] == '.' {
		module := m.absolute(path, spelled)
		if !fspath.Within(m.from, module) {
			return "", false
		}
		return m.spell(path, newPath, spelled, m.relocated(module)), true
	}
	parts := strings.Split(spelled, ".")
	for n := len(parts); n > 0; n-- {
		if head := strings.Join(parts[:n], "."); m.isMoved(path, head) {
			return m.spell(path, newPath, head, m.to) + spelled[len(head):], true
		}
	}
	return "", false
}

// relocated returns where a module or folder is after the move.
func (m *relocation) relocated(module string) string {
	if fspath.Within(m.from, module) {
		return m.to + strings.TrimPrefix(module, m.from)
	}
	return module
}

// spell returns the name of a module for a file at newPath, in the form that the file had for another.
func (m *relocation) spell(path, newPath, spelled, module string) string {
	dots, root := "", ""
	if spelled[0] == '.' {
		for dots, root = ".", filepath.Dir(newPath); !fspath.Within(root, module); root = filepath.Dir(root) {
			dots += "."
		}
	} else {
		root = m.searchRoot(path, spelled)
	}
	parts := strings.FieldsFunc(strings.TrimPrefix(module, root), func(r rune) bool { return r == filepath.Separator })
	unusable := func(part string) bool { return !identifier.MatchString(part) || slices.Contains(keywords, part) }
	leavesPackage := dots != "" && !fspath.Within(m.relocated(topPackage(path)), root)
	if !fspath.Within(root, module) || slices.ContainsFunc(parts, unusable) || leavesPackage {
		m.failure = cmp.Or(m.failure, fmt.Errorf("refused, because the import of %s in %s could not be written for the new place; keep the module in its top package, under a name that Python can import", spelled, path))
	}
	return dots + strings.Join(parts, ".")
}

// topPackage returns the outermost package that holds a file, or its folder.
func topPackage(path string) string {
	top := filepath.Dir(path)
	for top != filepath.Dir(top) && fspath.Exists(filepath.Join(filepath.Dir(top), "__init__.py")) {
		top = filepath.Dir(top)
	}
	return top
}

// importOf returns a statement that binds a module to a name.
func (m *relocation) importOf(module, bound string) string {
	cut := strings.LastIndexByte(module, '.') + 1
	parent, name := module[:cut], module[cut:]
	if strings.Trim(parent, ".") != "" {
		parent = strings.TrimSuffix(parent, ".")
	}
	if name != bound {
		name += " as " + bound
	}
	if parent == "" {
		return "import " + name
	}
	return "from " + parent + " import " + name
}
