package java

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const leastRuntime = 21

// A jdk is an installed Java.
type jdk struct {
	home    string
	version int
}

// tools is an installed jdtls. Its own start script needs Python, and a Java on PATH that is recent enough.
type tools struct {
	jdtls, launcher, version string

	runtime jdk // runs the server
	project jdk // the user's own
	all     []jdk
}

var coreVersion = regexp.MustCompile(`_(\d+\.\d+\.\d+)`)

type readFile func(path string) ([]byte, error)

func findTools(read readFile, script string) (tools, *sdk.Gap) {
	var t tools
	script, _ = filepath.EvalSymlinks(script)
	prefix := filepath.Dir(filepath.Dir(script))
	for _, dir := range []string{".", "libexec/jdtls", "libexec", "share/java/jdtls"} {
		dir = filepath.Join(prefix, dir)
		launchers := glob(dir, "plugins/org.eclipse.equinox.launcher{_*,}.jar")
		if core := glob(dir, "plugins/org.eclipse.jdt.ls.core_*.jar"); len(core) > 0 && len(launchers) > 0 {
			t.jdtls, t.launcher = dir, launchers[0]
			if m := coreVersion.FindStringSubmatch(filepath.Base(core[0])); m != nil {
				t.version = m[1]
			}
		}
	}
	if t.jdtls == "" {
		return t, &sdk.Gap{Problem: "jdtls has no plugins folder beside its bin folder", Fix: "put the bin folder of jdtls itself on PATH"}
	}
	all := findJDKs(read, prefix)
	i := slices.IndexFunc(all, func(j jdk) bool { return j.version >= leastRuntime })
	if i < 0 {
		return t, &sdk.Gap{Problem: fmt.Sprintf("jdtls needs Java %d or later", leastRuntime), Fix: "install one; the project can keep its own"}
	}
	t.runtime, t.project, t.all = all[i], all[0], all
	return t, nil
}

// library returns the JDK to check some modules against. Unlike javac, jdtls can't
// hide what came after a release, so it also returns the gap that this leaves, if any.
func (t tools) library(modules []module) (jdk, []sdk.Gap) {
	var needed int
	for _, m := range modules {
		if m.release {
			needed = max(needed, m.level)
		} else if len(m.roots) > 0 {
			needed = max(needed, t.project.version)
		}
	}
	chosen := t.project
	for _, j := range t.all {
		if needed > 0 && j.version >= needed && (j.version < chosen.version || chosen.version < needed) {
			chosen = j
		}
	}
	for _, m := range modules {
		if m.release && len(m.roots) > 0 && m.level < chosen.version {
			return chosen, []sdk.Gap{{
				Problem: fmt.Sprintf("the build is for Java %d, but the library is that of JDK %d, so the use of a later API is not seen", m.level, chosen.version),
				Fix:     fmt.Sprintf("install JDK %d, or run the build", m.level),
			}}
		}
	}
	return chosen, nil
}

var javaVersion = regexp.MustCompile(`JAVA_VERSION="(?:1\.)?(\d+)`)

// findJDKs returns the one that the user's build would take, and then the others.
func findJDKs(read readFile, prefix string) (found []jdk) {
	homes := []string{os.Getenv("JAVA_HOME")}
	for _, place := range sdk.OnPath("javac", "java") {
		if program, err := filepath.EvalSymlinks(place); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(program)))
		}
	}
	user, _ := os.UserHomeDir()
	homes = slices.Concat(homes, glob(prefix, "lib/jvm"), glob("/usr/lib/jvm", "*"), glob(user, ".sdkman/candidates/java/*"),
		glob(user, "Library/Java/JavaVirtualMachines/*/Contents/Home"),
		glob("/Library/Java/JavaVirtualMachines", "*/Contents/Home"), glob("/opt/homebrew/opt", "openjdk*/libexec/openjdk.jdk/Contents/Home"))
	for _, home := range homes {
		release, _ := read(filepath.Join(home, "release"))
		if m := javaVersion.FindSubmatch(release); m != nil && filepath.IsAbs(home) {
			version, _ := strconv.Atoi(string(m[1]))
			found = append(found, jdk{home, version})
		}
	}
	return found
}

// glob takes the folder literally.
func glob(dir, pattern string) []string {
	found, _ := doublestar.Glob(os.DirFS(dir), pattern)
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	return found
}

// Two hosts may share a home, but two servers can't share a workspace. Only this file can name the temporary folder.
const (
	configurationDir = "configuration"
	configuration    = "osgi.instance.area=$TMPDIR$/workspace\n"
)

func (t tools) command(s *sdk.Session, agents []string) []string {
	shared := map[string]string{"darwin": "config_mac", "windows": "config_win"}[runtime.GOOS]
	if shared == "" {
		shared = "config_linux"
	}
	return slices.Concat([]string{filepath.Join(t.runtime.home, "bin", "java")}, agents, []string{
		"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xlog:disable",
		"-Duser.home=" + s.Home, "-Djava.io.tmpdir=" + s.Cache, "-Djdt.core.sharedIndexLocation=" + filepath.Join(s.Cache, "index"),
		"-Djdk.xml.maxGeneralEntitySizeLimit=0", "-Djdk.xml.totalEntitySizeLimit=0",
		"-Declipse.application=org.eclipse.jdt.ls.core.id1", "-Declipse.product=org.eclipse.jdt.ls.core.product",
		"-Dosgi.bundles.defaultStartLevel=4", "-Dosgi.configuration.cascaded=true",
		"-Dosgi.sharedConfiguration.area=" + filepath.Join(t.jdtls, shared), "-Dosgi.sharedConfiguration.area.readOnly=true",
		"--add-modules=ALL-SYSTEM", "--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-jar", t.launcher, "-configuration", filepath.Join(s.Home, configurationDir),
	})
}
