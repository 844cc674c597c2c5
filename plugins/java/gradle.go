package java

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

//go:embed classpaths.gradle
var classPathScript []byte

const scriptName = "classpaths.gradle"

// What decides a build's class paths.
var gradleInputs = []string{"*.gradle", "*.gradle.kts", "*.versions.toml", "gradle.properties"}

type gradle struct {
	session *sdk.Session
	dir     string
	java    jdk
	home    string // the user's own
}

func newGradle(s *sdk.Session, dir string, java jdk) gradle {
	user, _ := os.UserHomeDir()
	return gradle{s, dir, java, cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(user, ".gradle"))}
}

// gradleTop returns the folder of the build that holds a file, or "".
func gradleTop(s *sdk.Session, path string) string {
	return cmp.Or(s.Nearest(path, "settings.gradle", "settings.gradle.kts"), s.Nearest(path, gradleFiles...))
}

func (g gradle) buildFile() string {
	i := slices.IndexFunc(gradleFiles, func(name string) bool { return fspath.Exists(filepath.Join(g.dir, name)) })
	return filepath.Join(g.dir, gradleFiles[max(0, i)])
}

var distribution = regexp.MustCompile(`(?m)^distributionUrl.*/(gradle-[\w.-]+)\.zip`)

// command prefers the release that the project's wrapper has fetched. Gradle gets a home of
// its own, since the user's holds passwords, and reads the user's dependencies from their cache.
func (g gradle) command(ctx context.Context, args ...string) (sdk.Command, error) {
	s := g.session
	places := sdk.OnPath("gradle")
	wrapper, _ := s.ReadFile(filepath.Join(g.dir, "gradle", "wrapper", "gradle-wrapper.properties"))
	if match := distribution.FindSubmatch(wrapper); match != nil {
		places = append(glob(filepath.Join(g.home, "wrapper", "dists", string(match[1])), "*/*/bin/gradle"), places...)
	}
	program, err := filepath.EvalSymlinks(fspath.FirstProgram(places...))
	if err != nil || !filepath.IsAbs(program) {
		return sdk.Command{}, errors.New("this is a Gradle project, and gradle is not on PATH; install Gradle, or run ./gradlew once")
	}
	env := map[string]string{
		"JAVA_HOME": g.java.home, "GRADLE_USER_HOME": filepath.Join(s.Cache, "gradle"),
		"JAVA_TOOL_OPTIONS": fmt.Sprintf(`-XX:TieredStopAtLevel=1 -XX:-UsePerfData "-Duser.home=%s" "-Djava.io.tmpdir=%s"`, s.Home, s.Cache),
	}
	dependencies := filepath.Join(g.home, "caches", "modules-2")
	if fspath.Exists(dependencies) {
		env["GRADLE_RO_DEP_CACHE"] = filepath.Dir(dependencies)
	}
	command := sdk.Command{Args: append([]string{program, "--offline", "--no-daemon", "--quiet", "--console=plain"}, args...), Dir: g.dir, Env: env, Loopback: true}
	return command, s.Trust(ctx, filepath.Dir(filepath.Dir(program)), dependencies, g.java.home)
}

// load returns the modules of the build. Discovery runs for every folder, so Gradle's answer is kept in the cache.
func (g gradle) load(ctx context.Context) ([]module, error) {
	s := g.session
	inputs, err := textsOf(ctx, s, gradleInputs...)
	if err != nil {
		return nil, err
	}
	answer := checks.Cache(s, "gradle", g.dir, g.java, classPathScript, inputs)
	if modules := g.modules(answer); modules != nil {
		return modules, nil
	}
	command, err := g.command(ctx, "-Dorg.gradle.configuration-cache=false", "-Dhouston.output="+answer, "--init-script", filepath.Join(s.Home, scriptName), ":houstonClassPaths")
	if err != nil {
		return nil, err
	}
	command.InTree, command.Lasting, command.HomeFiles = true, true, map[string][]byte{scriptName: classPathScript}
	out, err := s.Run(ctx, command)
	if modules := g.modules(answer); err != nil || modules != nil {
		return modules, err
	}
	_, cause, _ := strings.Cut(string(out.Stderr), "* What went wrong:")
	cause, _, _ = strings.Cut(cmp.Or(cause, out.Failure().Error()), "* Try:")
	return nil, fmt.Errorf("gradle did not give the class paths: %.400s; see that `gradle --offline compileTestJava` works", strings.Join(strings.Fields(cause), " "))
}

// modules reads what the script wrote, or returns nil.
func (g gradle) modules(answer string) (modules []module) {
	content, _ := g.session.ReadLargeFile(answer)
	facts, isWhole := strings.CutSuffix(string(content), "\nend\n")
	if !isWhole {
		return nil
	}
	nameOf := func(project string) string { return projectName("gradle" + project) }
	for line := range strings.SplitSeq(facts, "\n") {
		fields := strings.Split(line, "\t")
		if len(fields) != 4 {
			continue
		}
		name, isTest, kind, value := nameOf(fields[0]), fields[1] != "main", fields[2], g.original(fields[3])
		if len(modules) == 0 || modules[len(modules)-1].name != name {
			modules = append(modules, module{name: name})
		}
		m := &modules[len(modules)-1]
		switch {
		case kind == "level":
			level, _ := strconv.Atoi(strings.TrimPrefix(value, "1."))
			m.level = max(m.level, level)
		case kind == "root" && fspath.Exists(value):
			m.roots = append(m.roots, root{value, isTest})
		case kind == "root":
			m.watched = append(m.watched, value)
		case kind == "module" && nameOf(value) != name:
			m.add(entry{module: nameOf(value), test: isTest})
		case kind == "jar" && !slices.ContainsFunc(m.classpath, func(e entry) bool { return e.jar == value }):
			m.add(entry{jar: value, test: isTest})
		}
	}
	return modules
}

// original returns the path that one in the copy stands for. A copy's path ends in that of the project.
func (g gradle) original(path string) string {
	if i := strings.Index(path, g.session.Project+string(filepath.Separator)); i >= 0 {
		return path[i:]
	}
	return path
}
