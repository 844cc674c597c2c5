package java

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file has Maven log its effective models, and reads them.

//go:embed EffectiveModels.java
var extensionSource []byte

const extensionName = "EffectiveModels"

// The file by which Maven finds the extension.
var extensionIndex = map[string][]byte{"maven/META-INF/plexus/components.xml": []byte(`<component-set><components><component>
<role>org.apache.maven.AbstractMavenLifecycleParticipant</role><role-hint>houston-lsp</role-hint>
<implementation>` + extensionName + `</implementation>
</component></components></component-set>`)}

var mavenHome = regexp.MustCompile(`Maven home: (.*\S)`)

// compileExtension returns its class path. It is compiled once, against the user's own Maven.
func (m maven) compileExtension(ctx context.Context) (string, error) {
	s := m.session
	classes := checks.Cache(s, "maven-extension", m.java, extensionSource)
	classPath := classes + string(filepath.ListSeparator) + filepath.Join(s.Home, "maven")
	if fspath.Exists(filepath.Join(classes, extensionName+".class")) {
		return classPath, nil
	}
	version, err := m.command("--version")
	if err != nil {
		return "", err
	}
	out, err := s.Run(ctx, version)
	if err != nil {
		return "", err
	}
	home := mavenHome.FindSubmatch(out.Stdout)
	if home == nil {
		return "", fmt.Errorf("mvn does not run: %w", out.Failure())
	}
	source := filepath.Join("maven", extensionName+".java")
	out, err = s.Run(ctx, sdk.Command{
		HomeFiles: map[string][]byte{source: extensionSource},
		Args: []string{
			filepath.Join(m.java.home, "bin", "javac"), "-J-XX:TieredStopAtLevel=1", "-proc:none", "-d", classes,
			"-classpath", filepath.Join(string(home[1]), "lib", "*"), filepath.Join(s.Home, source),
		},
	})
	if err == nil && out.ExitCode != 0 {
		err = fmt.Errorf("javac does not compile against the Maven in %s: %w", home[1], out.Failure())
	}
	return classPath, err
}

// A model is a project as Maven has understood it.
type model struct{ element }

var modelLine = regexp.MustCompile(`\[MODEL\] (\S+)`)

func parseModels(log []byte) (models []model) {
	for _, line := range modelLine.FindAllSubmatch(log, -1) {
		content, _ := base64.StdEncoding.DecodeString(string(line[1]))
		models = append(models, model{parseXML(content)})
	}
	return models
}

func (p model) id() string { return p.text("groupId") + ":" + p.text("artifactId") }

func (p model) dir() string { return p.text("properties/houston.basedir") }

// executions returns those of a plugin. Each has the plugin's own configuration merged in.
func (p model) executions(plugin string) (found []element) {
	for _, declared := range p.all("build/plugins/plugin") {
		if declared.text("artifactId") == plugin {
			found = append(found, declared.all("executions/execution")...)
		}
	}
	return found
}

// compilerOption returns what the compilation of the main sources is given, or "".
func (p model) compilerOption(name string) string {
	var configured string
	for _, execution := range p.executions(compilerPlugin) {
		if execution.text("id") == "default-compile" {
			configured = execution.text("configuration/" + name)
		}
	}
	return cmp.Or(configured, p.text("properties/maven.compiler."+name))
}

// javaVersion returns the one that an option of the compiler names, or 0.
func (p model) javaVersion(option string) int {
	version, _ := strconv.Atoi(strings.TrimPrefix(p.compilerOption(option), "1."))
	return version
}

// hasPreview reports whether the compiler takes the language's preview features.
func (p model) hasPreview() bool {
	return p.compilerOption("enablePreview") == "true" || strings.Contains(fmt.Sprint(p.executions(compilerPlugin)), "--enable-preview")
}

// declaredRoots returns the folders of sources, which need not exist.
func (p model) declaredRoots() []root {
	roots := []root{{p.text("build/sourceDirectory"), false}, {p.text("build/testSourceDirectory"), true}}
	for _, execution := range p.executions("build-helper-maven-plugin") {
		for _, source := range execution.all("configuration/sources/source") {
			dir := fspath.Resolve(p.dir(), strings.TrimSpace(source.Text))
			roots = append(roots, root{dir, execution.text("goals/goal") == "add-test-source"})
		}
	}
	return roots
}

// module returns all but the class path.
func (p model) module(s *sdk.Session) module {
	release := p.javaVersion("release")
	made := module{name: projectName(p.id()), level: cmp.Or(release, p.javaVersion("source"), leastLevel), release: release > 0, preview: p.hasPreview()}
	roots := p.declaredRoots()
	roots = append(roots, p.generatedRoots(s, &made)...)
	for _, r := range roots {
		if !fspath.Exists(r.dir) {
			made.watched = append(made.watched, r.dir)
		} else if !slices.ContainsFunc(made.roots, func(other root) bool { return other.dir == r.dir }) {
			made.roots = append(made.roots, r)
		}
	}
	for _, dependency := range p.all("dependencies/dependency") {
		if jar := dependency.text("systemPath"); jar != "" {
			made.add(entry{jar: jar})
		}
	}
	return made
}

// generatedRoots returns the folders that the user's last build generated. Generators can't run here, so these stand in.
func (p model) generatedRoots(s *sdk.Session, m *module) (roots []root) {
	build := p.text("build/directory")
	for _, generated := range []root{{"generated-sources", false}, {"generated-test-sources", true}} {
		dir := filepath.Join(build, generated.dir)
		m.markers = append(m.markers, dir)
		files := glob(dir, "**/*.java")
		for _, file := range files {
			content, _ := s.ReadFile(file)
			m.generated = digest(m.generated + file + string(content))
		}
		for _, found := range rootsOf(s, files) {
			roots = append(roots, root{found, generated.test})
		}
	}
	// A generator may rewrite a file in place. The compiler then rewrites these lists.
	for _, execution := range []string{"compile/default-compile", "testCompile/default-testCompile"} {
		m.markers = append(m.markers, filepath.Join(build, "maven-status", compilerPlugin, execution, "createdFiles.lst"))
	}
	return roots
}
