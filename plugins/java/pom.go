package java

import (
	"bytes"
	"encoding/xml"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// An element is one of an XML file.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func parseXML(content []byte) (top element) {
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	_ = decoder.Decode(&top) // Maven says what is wrong
	return top
}

// all returns the elements at a path with slashes.
func (e element) all(path string) (found []element) {
	name, rest, deeper := strings.Cut(path, "/")
	for _, child := range e.Children {
		switch {
		case child.XMLName.Local != name:
		case deeper:
			found = append(found, child.all(rest)...)
		default:
			found = append(found, child)
		}
	}
	return found
}

// text returns that of the first element at a path, or "".
func (e element) text(path string) string {
	if found := e.all(path); len(found) > 0 {
		return strings.TrimSpace(found[0].Text)
	}
	return ""
}

// A pom is a pom.xml as it is written. It only tells in which folder to run Maven.
type pom struct {
	element
	dir string
}

func readPOM(s *sdk.Session, path string) *pom {
	content, err := s.ReadFile(path)
	if err != nil {
		return nil
	}
	return &pom{element: parseXML(content), dir: filepath.Dir(path)}
}

// reactorOf returns the widest set of modules that holds a file, its top first, or nil if there is no pom.xml above it.
func reactorOf(s *sdk.Session, path string) (reactor []*pom) {
	for _, dir := range s.Parents(path) {
		wider := withModules(s, nil, dir)
		if reactor == nil || slices.ContainsFunc(wider, func(p *pom) bool { return p.dir == reactor[0].dir }) {
			reactor = wider
		}
	}
	return reactor
}

func withModules(s *sdk.Session, found []*pom, dir string) []*pom {
	p := readPOM(s, filepath.Join(dir, pomName))
	if p == nil || slices.ContainsFunc(found, func(other *pom) bool { return other.dir == dir }) {
		return found
	}
	found = append(found, p)
	for _, module := range p.modules() {
		found = withModules(s, found, fspath.Resolve(dir, strings.TrimSuffix(module, pomName)))
	}
	return found
}

// modules returns those of any profile.
func (p *pom) modules() (paths []string) {
	for _, list := range []string{"modules/module", "subprojects/subproject"} {
		for _, named := range append(p.all(list), p.all("profiles/profile/"+list)...) {
			paths = append(paths, strings.TrimSpace(named.Text))
		}
	}
	findsItsOwn := p.text("packaging") == "pom" && p.text("modelVersion") != "4.0.0" // as Maven 4 does
	if paths == nil && findsItsOwn {
		return glob(p.dir, "*/"+pomName)
	}
	return paths
}
