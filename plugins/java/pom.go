package java

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

// A pom is a Maven project.
type pom struct {
	element
	dir     string
	content []byte
	parents []element // nearest first
}

func readPOM(s *sdk.Session, path string) *pom {
	content, err := s.ReadFile(path)
	if err != nil {
		return nil
	}
	return &pom{element: parseXML(content), dir: filepath.Dir(path), content: content}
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

// inherit reads the parents, from beside the project or else from the repository.
func (p *pom) inherit(s *sdk.Session, repository string) {
	const most = 20 // they may form a cycle
	for child := p; len(p.parents) < most && child.text("parent/artifactId") != ""; {
		named := artifact{group: child.text("parent/groupId"), name: child.text("parent/artifactId"), kind: "pom", version: child.text("parent/version")}
		beside := fspath.Resolve(child.dir, strings.TrimSuffix(cmp.Or(child.text("parent/relativePath"), ".."), pomName))
		child = readPOM(s, filepath.Join(beside, pomName))
		if child == nil || child.text("artifactId") != named.name {
			child = readPOM(s, named.path(repository))
		}
		if child == nil {
			return
		}
		p.parents = append(p.parents, child.element)
	}
}

var placeholder = regexp.MustCompile(`\$\{([^}]+)\}`)

// expand fills in the properties that a value mentions.
func (p *pom) expand(value string) string {
	const deepest, longest = 5, 4096
	for i := 0; i < deepest && len(value) < longest; i++ {
		value = placeholder.ReplaceAllStringFunc(value, func(mention string) string {
			switch name := mention[2 : len(mention)-1]; name {
			case "basedir", "project.basedir":
				return p.dir
			case "project.build.directory":
				return filepath.Join(p.dir, "target")
			default:
				return p.inherited("properties/" + name)
			}
		})
	}
	return strings.TrimSpace(value)
}

// inherited returns the text at a path in the project, or in the nearest parent that has it.
func (p *pom) inherited(path string) string {
	value := p.text(path)
	for _, parent := range p.parents {
		value = cmp.Or(value, parent.text(path))
	}
	return value
}

func (p *pom) id() string { return p.expand(p.inherited("groupId") + ":" + p.text("artifactId")) }

// plugins returns the declarations of one, nearest first.
func (p *pom) plugins(name string) (found []element) {
	for _, e := range append([]element{p.element}, p.parents...) {
		for _, plugin := range append(e.all("build/plugins/plugin"), e.all("build/pluginManagement/plugins/plugin")...) {
			if plugin.text("artifactId") == name {
				found = append(found, plugin)
			}
		}
	}
	return found
}

// compilerOption returns a version of Java that the compiler's plugin is given, or 0.
func (p *pom) compilerOption(name string) int {
	var value string
	for _, plugin := range p.plugins(compilerPlugin) {
		value = cmp.Or(value, plugin.text("executions/execution/configuration/"+name), plugin.text("configuration/"+name))
	}
	version, _ := strconv.Atoi(strings.TrimPrefix(p.expand(cmp.Or(value, "${maven.compiler."+name+"}")), "1."))
	return version
}

// hasPreview reports whether the compiler's plugin is told to take the language's preview features.
func (p *pom) hasPreview() bool {
	isOn := p.expand("${maven.compiler.enablePreview}") == "true"
	for _, plugin := range p.plugins(compilerPlugin) {
		isOn = isOn || plugin.text("configuration/enablePreview") == "true" || strings.Contains(fmt.Sprint(plugin), "--enable-preview")
	}
	return isOn
}

// declaredRoots returns the folders of sources, which need not exist.
func (p *pom) declaredRoots() (roots []root) {
	add := func(dir string, test bool) { roots = append(roots, root{fspath.Resolve(p.dir, p.expand(dir)), test}) }
	add(cmp.Or(p.inherited("build/sourceDirectory"), "src/main/java"), false)
	add(cmp.Or(p.inherited("build/testSourceDirectory"), "src/test/java"), true)
	for _, plugin := range p.plugins("build-helper-maven-plugin") {
		for _, execution := range plugin.all("executions/execution") {
			for _, source := range execution.all("configuration/sources/source") {
				add(source.Text, execution.text("goals/goal") == "add-test-source")
			}
		}
	}
	return roots
}
