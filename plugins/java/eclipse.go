package java

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A module is sources that are compiled together.
type module struct {
	name      string
	level     int  // of the language
	release   bool // the build allows only the library of that level
	preview   bool // it takes the preview features of that level
	roots     []root
	classpath []entry
	watched   []string // paths whose coming or going changes all that
	markers   []string // paths that a build touches when it may have generated sources
	generated string   // a digest of those, which the server reads only at its start
}

// A root is a folder of packages.
type root struct {
	dir  string
	test bool
}

// An entry of a class path is a jar or another module.
type entry struct {
	jar, module string
	test        bool // only tests see it
	withTests   bool // the module's own tests are a part of it
}

// The levels of the Eclipse compiler.
const (
	leastLevel  = 8
	newestLevel = 25
)

// eclipseProjects returns the files of a project for each module, and the folder that holds them.
func eclipseProjects(modules []module) (workspace string, files map[string][]byte) {
	workspace, files = filepath.Join("projects", digest(fmt.Sprint(modules))), map[string][]byte{}
	for _, m := range modules {
		links, sources := m.sourceEntries()
		dir := filepath.Join(workspace, m.name)
		files[filepath.Join(dir, ".project")] = fmt.Appendf(nil, projectFile, html.EscapeString(m.name), links)
		files[filepath.Join(dir, ".classpath")] = fmt.Appendf(nil, classpathFile, sources+m.libraryEntries())
		files[filepath.Join(dir, ".settings", "org.eclipse.jdt.core.prefs")] = m.preferences()
	}
	return workspace, files
}

const (
	projectFile = `<projectDescription><name>%s</name>
<natures><nature>org.eclipse.jdt.core.javanature</nature></natures>
<linkedResources>
%s</linkedResources></projectDescription>
`
	classpathFile = `<classpath>
<classpathentry kind="con" path="org.eclipse.jdt.launching.JRE_CONTAINER"/>
%s<classpathentry kind="output" path="bin"/>
</classpath>
`
)

// sourceEntries links to the outermost roots. A root within another is left out of that one.
func (m module) sourceEntries() (links, entries string) {
	roots := slices.SortedFunc(slices.Values(m.roots), func(a, b root) int { return cmp.Compare(a.dir, b.dir) })
	for i, r := range roots {
		outermost := slices.IndexFunc(roots, func(other root) bool { return fspath.Within(other.dir, r.dir) })
		link := fmt.Sprint("source", outermost)
		if outermost == i {
			links += fmt.Sprintf("<link><name>%s</name><type>2</type><locationURI>%s</locationURI></link>\n", link, html.EscapeString(sdk.URI(r.dir)))
		}
		// All is on the class path, where a module's declaration would only give false errors.
		excluded := []string{moduleInfo}
		for _, inner := range roots[i+1:] {
			if fspath.Within(r.dir, inner.dir) {
				excluded = append(excluded, relative(r.dir, inner.dir)+"/")
			}
		}
		more := fmt.Sprintf(` excluding="%s"`, html.EscapeString(strings.Join(excluded, "|")))
		if r.test {
			more += ` output="test-bin"`
		}
		entries += classpathEntry("src", path.Join(link, relative(roots[outermost].dir, r.dir)), more, entry{test: r.test})
	}
	return links, entries
}

func (m module) libraryEntries() (entries string) {
	for _, e := range m.classpath {
		if e.module == "" {
			entries += classpathEntry("lib", e.jar, "", e)
		} else {
			entries += classpathEntry("src", "/"+e.module, "", e)
		}
	}
	return entries
}

func classpathEntry(kind, place, more string, e entry) string {
	return fmt.Sprintf(`<classpathentry kind="%s" path="%s"%s><attributes><attribute name="test" value="%t"/>`+
		`<attribute name="without_test_code" value="%t"/></attributes></classpathentry>`+"\n",
		kind, html.EscapeString(place), more, e.test, e.module != "" && !e.withTests)
}

// The warnings that are on in Eclipse, and that few other projects heed.
var ignored = strings.Fields(`missingSerialVersion rawTypeReference uncheckedTypeOperation unhandledWarningToken unusedWarningToken
	unusedPrivateMember unclosedCloseable incompleteEnumSwitch staticAccessReceiver deadCode`)

func (m module) preferences() (text []byte) {
	level := fmt.Sprint(m.level)
	if m.level <= leastLevel {
		level = fmt.Sprint("1.", leastLevel)
	}
	set := func(key, value string) { text = fmt.Appendf(text, "org.eclipse.jdt.core.compiler.%s=%s\n", key, value) }
	if m.preview { // it has previews only for its newest level, where the older ones have become final
		level = fmt.Sprint(max(m.level, newestLevel))
		set("problem.enablePreviewFeatures", "enabled")
		set("problem.reportPreviewFeatures", "ignore")
	}
	set("compliance", level)
	set("source", level)
	set("codegen.targetPlatform", level)
	for _, warning := range ignored {
		set("problem."+warning, "ignore")
	}
	return text
}

func relative(dir, inner string) string {
	rel, _ := filepath.Rel(dir, inner)
	return filepath.ToSlash(rel)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
