package java

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const (
	compilerPlugin = "maven-compiler-plugin"
	pluginGroup    = "org.apache.maven.plugins"
	fetchHint      = "run `mvn test-compile`"
)

// An artifact is a dependency, as Maven has resolved it.
type artifact struct{ group, name, kind, classifier, version, scope string }

func (a artifact) id() string { return a.group + ":" + a.name }

func (a artifact) path(repository string) string {
	file := a.name + "-" + a.version
	if a.classifier != "" {
		file += "-" + a.classifier
	}
	return filepath.Join(repository, strings.ReplaceAll(a.group, ".", "/"), a.name, a.version, file+".jar")
}

// loadMaven returns the modules of a reactor. Discovery runs for every folder, so Maven's answer is kept in the cache.
func loadMaven(ctx context.Context, s *sdk.Session, dir string, java jdk, chosen options) ([]module, error) {
	m := maven{session: s, dir: dir, java: java, repository: localRepository(s, chosen)}
	if err := s.Trust(ctx, m.repository); err != nil {
		return nil, err
	}
	inputs, err := textsOf(ctx, s, pomName, "maven.config")
	if err != nil {
		return nil, err
	}
	log := checks.Cache(s, "maven", dir, java, m.repository, extensionSource, inputs)
	if modules, err := m.modules(log); err == nil {
		return modules, nil
	}
	if err := m.run(ctx, log); err != nil {
		return nil, err
	}
	return m.modules(log)
}

// localRepository reads the user's settings here, since the sandbox hides them for their passwords.
func localRepository(s *sdk.Session, chosen options) string {
	home, _ := os.UserHomeDir()
	settings, _ := s.ReadFile(filepath.Join(home, ".m2", "settings.xml"))
	named := strings.ReplaceAll(parseXML(settings).text("localRepository"), "${user.home}", home)
	return fspath.Resolve(s.Origin, cmp.Or(chosen.Repository, named, filepath.Join(home, ".m2", "repository")))
}

type maven struct {
	session    *sdk.Session
	dir        string // of the reactor
	java       jdk
	repository string
}

func (m maven) command(args ...string) (sdk.Command, error) {
	home, _ := os.UserHomeDir()
	program := fspath.FirstProgram(append(sdk.OnPath("mvn"), glob(home, ".m2/wrapper/dists/*/{*,*/*}/bin/mvn")...)...)
	if program == "" {
		return sdk.Command{}, errors.New("this is a Maven project, and mvn is not on PATH; install Maven, or run ./mvnw once")
	}
	return sdk.Command{
		Env: map[string]string{"JAVA_HOME": m.java.home, "MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:-UsePerfData"},
		Args: append([]string{
			program, "--batch-mode", "--offline", "-Duser.home=" + m.session.Home, "-Dmaven.repo.local=" + m.repository,
			// Maven would else refuse what came from a mirror, which only the hidden settings name.
			"-Daether.enhancedLocalRepository.trackingFilename=untracked",
		}, args...),
	}, nil
}

// run has Maven log the model and the dependencies of each module. It runs no phase, since the
// plugins of a phase write to the project, and asks only for a plugin that every build has fetched.
func (m maven) run(ctx context.Context, log string) error {
	plugins := glob(filepath.Dir(filepath.Dir(artifact{group: pluginGroup, name: compilerPlugin, version: "any"}.path(m.repository))), "*/*.jar")
	if len(plugins) == 0 {
		return missing([]string{compilerPlugin})
	}
	goal := strings.Join([]string{pluginGroup, compilerPlugin, filepath.Base(filepath.Dir(plugins[0])), "testCompile"}, ":")
	extension, err := m.compileExtension(ctx)
	if err != nil {
		return err
	}
	command, err := m.command("-X", "--fail-never", "--threads=1", "--log-file", log, goal, "-Dmaven.test.skip", "-Dmaven.ext.class.path="+extension)
	if err != nil {
		return err
	}
	command.Dir, command.Lasting, command.HomeFiles = m.dir, true, extensionIndex
	out, err := m.session.Run(ctx, command)
	if err == nil && !fspath.Exists(log) {
		return fmt.Errorf("mvn does not run: %w", out.Failure())
	}
	return err
}

func missing(names []string) error {
	slices.Sort(names)
	names = slices.Compact(names)
	const most = 10
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return fmt.Errorf("missing dependencies: %s; %s", strings.Join(names, ", "), fetchHint)
}

var (
	// A tree's top has no indent and no scope: group:name:kind[:classifier]:version[:scope].
	treeLine    = regexp.MustCompile(`^\[DEBUG\] ( *)([\w.-]+(?::[^\s:]+){3,5})(?:\s|$)`)
	loadFailure = regexp.MustCompile(`(?m)^\[(?:FATAL|ERROR)\] +(?:\[ERROR\] )?((?:Non-|Malformed|Child module|Unresolv|'|The projects in|.*Failed to collect dep).*)`)
	anyFailure  = regexp.MustCompile(`(?m)^\[ERROR\] +(\S.*)`)
	offline     = regexp.MustCompile(`offline mode and the artifact ([\w.-]+:[\w.-]+)`)
)

// parseTrees returns the dependencies that Maven logged, by the project or plugin that has them.
func parseTrees(log string) map[string][]artifact {
	trees := map[string][]artifact{}
	var top string
	for line := range strings.Lines(log) {
		m := treeLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		parts := strings.Split(m[2], ":")
		a := artifact{group: parts[0], name: parts[1], kind: parts[2], version: parts[len(parts)-2], scope: parts[len(parts)-1]}
		if len(parts) == 6 {
			a.classifier = parts[3]
		}
		if m[1] == "" {
			top = a.id()
			trees[top] = nil
		} else {
			trees[top] = append(trees[top], a)
		}
	}
	return trees
}

// modules reads Maven's log. It fails unless every class path is whole.
func (m maven) modules(log string) ([]module, error) {
	content, _ := m.session.ReadLargeFile(log)
	models, trees := parseModels(content), parseTrees(string(content))
	lacksTree := func(p model) bool {
		_, logged := trees[p.id()]
		return !logged
	}
	isWhole := len(models) > 0 && !slices.ContainsFunc(models, lacksTree) && strings.Contains(string(content), "[INFO] Total time")
	if failure := loadFailure.FindSubmatch(content); failure != nil || !isWhole {
		if failure == nil {
			failure = anyFailure.FindSubmatch(content)
		}
		return nil, m.explain(failure)
	}
	var modules []module
	var absent []string
	for _, p := range models {
		made := p.module(m.session)
		for _, a := range trees[p.id()] {
			e := entry{test: a.scope == "test" || a.scope == "runtime", withTests: a.classifier == "tests"}
			switch {
			case a.kind != "jar" && a.kind != "test-jar" && a.kind != "bundle" && a.kind != "maven-plugin", a.scope == "system":
				continue
			case slices.ContainsFunc(models, func(other model) bool { return other.id() == a.id() }):
				e.module = projectName(a.id())
			case fspath.Exists(a.path(m.repository)):
				e.jar = a.path(m.repository)
			default:
				absent = append(absent, a.id())
			}
			made.add(e)
		}
		modules = append(modules, made)
	}
	if len(absent) > 0 {
		return nil, missing(absent)
	}
	return modules, nil
}

func (m maven) explain(failure [][]byte) error {
	if failure == nil {
		return errors.New("mvn did not list the project's dependencies; see that `mvn --offline test-compile` works")
	}
	if absent := offline.FindSubmatch(failure[1]); absent != nil {
		return missing([]string{string(absent[1])})
	}
	cause := strings.ReplaceAll(string(failure[1]), m.session.Project+string(filepath.Separator), "")
	return fmt.Errorf("mvn can't load the project: %.400s", cause)
}

func projectName(id string) string { return strings.ReplaceAll(id, ":", "-") }

// add keeps one entry for a module that is used both with its tests and without, as Eclipse demands.
func (m *module) add(e entry) {
	i := slices.IndexFunc(m.classpath, func(other entry) bool { return e.module != "" && other.module == e.module })
	if i < 0 {
		m.classpath = append(m.classpath, e)
		return
	}
	m.classpath[i].test = m.classpath[i].test && e.test
	m.classpath[i].withTests = m.classpath[i].withTests || e.withTests
}
