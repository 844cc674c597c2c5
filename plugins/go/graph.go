package golang

import (
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// ownPackage is the module from which a file takes the names of the files beside it.
const ownPackage = "."

// language describes Go to [reach.Graph].
func (st *state) language() reach.Language {
	return reach.Language{
		Imports: func(path, text string) []reach.Import {
			if isVendored(st.session.Project, path) {
				return nil
			}
			return importedNames(text)
		},
		Declarations: func(path, _ string) ([]reach.Declaration, bool) {
			o := st.outline(st.session, path)
			return o.declarations, o.parses
		},
		Keys: func(path string) []string { return []string{filepath.Dir(path)} },
		Resolve: func(importer, module string) []string {
			if module == ownPackage {
				return []string{filepath.Dir(importer)}
			}
			if dir := st.modules.folder(importer, module); dir != "" {
				return []string{dir}
			}
			return nil
		},
		LeadsTo: st.leadsTo,
	}
}

// importedNames lists the names that a text takes from each package.
func importedNames(text string) []reach.Import {
	h := parseHeader("", text)
	imports := []reach.Import{{Module: ownPackage, Name: reach.All}}
	for _, i := range h.imports {
		switch i.name {
		case ".":
			imports = append(imports, reach.Import{Module: i.path, Name: reach.All})
		case "":
			// The package may have another name than its path suggests, which leadsTo finds out.
			imports = append(imports, reach.Import{Module: i.path, Name: reach.All, As: i.qualifier()})
		}
	}
	qualifiers, seen := h.qualifiers(), map[[2]string]bool{}
	for qualifier, name := range selectors(text) {
		if qualifiers[qualifier] == nil || seen[[2]string{qualifier, name}] {
			continue
		}
		seen[[2]string{qualifier, name}] = true
		for _, path := range qualifiers[qualifier] {
			imports = append(imports, reach.Import{Module: path, Name: name, As: qualified(path, name)})
		}
	}
	return imports
}

func (st *state) leadsTo(importer string, i reach.Import, path string) bool {
	pkg := st.header(st.session, path).pkg // empty if the file is gone
	switch {
	case isTest(path) && (!isTest(importer) || filepath.Dir(path) != filepath.Dir(importer)):
		return false
	case pkg == "":
		return true
	case i.Module == ownPackage:
		return slices.Contains([]string{pkg, ""}, st.header(st.session, importer).pkg)
	case i.Name == reach.All:
		return i.As != pkg
	}
	return true
}
