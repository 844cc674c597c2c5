package java_test

import (
	"archive/zip"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// The repository is below a home of its own, where the driver looks by default.
var (
	mavenHome, _ = filepath.Abs(filepath.Join(testrig.Tools("corpus"), "maven"))
	repository   = filepath.Join(mavenHome, ".m2", "repository")
)

// The release's own pom.xml needs dozens of plugins that have no say in what compiles.
const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>corpus</groupId><artifactId>cli</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    <project.build.sourceEncoding>ISO-8859-1</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency>
  </dependencies>
  <build><plugins>
    <plugin>
      <artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version>
      <configuration><compilerArgs><arg>-Xmaxerrs</arg><arg>5000</arg></compilerArgs></configuration>
    </plugin>
  </plugins></build>
</project>
`

var commonsCLI = testrig.Corpus{
	Name: "java, commons-cli", Driver: driver, Install: release("1.4"), Upgrade: release("1.5.0"), Env: []string{"HOME=" + mavenHome},
	Source: func(rel string) bool {
		return strings.HasPrefix(rel, "src/main/") && path.Ext(rel) == ".java" && path.Base(rel) != "package-info.java"
	},
	Movable: func(string) bool { return true },
	Judge:   testCompile,

	IsSyntaxError: func(p drivertest.Place) bool {
		return strings.HasSuffix(p.Message, " expected") || strings.HasPrefix(p.Message, "illegal start")
	},

	Mutations: map[string]testrig.Mutation{
		"change a signature":     testrig.Replace(`(?m)^( +public [\w<>\[\] ]+ \w+\()(\w)`, "${1}long extra, $2"),
		"hide a method":          testrig.Replace(`(?m)^( +)public ([\w<>\[\]]+ \w+\()`, "${1}private $2"),
		"throw something new":    testrig.Replace(`(?m)^( +public [\w<>\[\] ]+ \w+\(.*\))$`, "$1 throws java.io.IOException"),
		"change a return type":   testrig.Replace(`(?m)^( +public (?:static )?)(?:String|Option|Options) (\w+\()`, "${1}Object $2"),
		"change a superclass":    testrig.Replace(`(class \w+) extends \w*Exception`, "$1 extends Error"),
		"add an abstract method": testrig.Replace(`(?m)^(public (?:abstract class|interface) [^{]*\{)`, "$1\n    public abstract void added();"),
		"add a method":           testrig.Replace(`(?m)^(public class [^{]*\{)`, "$1\n    public void added() {}"),
		"remove an import":       testrig.Replace(`(?m)^import java.*\n`, ""),
		"add a syntax error":     testrig.Replace(`(?m)^( +return \w.*\));`, "$1));"),
		"change a body":          testrig.Replace(`(?m)^( +)(return \w.*;)`, "${1}Thread.yield(); $2"),
		"change a comment":       testrig.Replace(`(?m)^( +\* [A-Z].*)`, "$1 Reworded."),
	},
	Reconfigurations: map[string]func(*rand.Rand, string) map[string]string{
		"remove a dependency": func(random *rand.Rand, _ string) map[string]string {
			return testrig.Replace(`<dependency>.*`, "")(random, "pom.xml", pom)
		},
	},
	Declaration: regexp.MustCompile(`(?m)^ +(?:public|private|protected) [\w<>\[\] ]+ ([a-z]\w{3,})\(`),
}

func mvn(dir string, args ...string) (string, error) {
	cmd := exec.Command("mvn", append([]string{"--batch-mode", "--quiet", "-Dmaven.repo.local=" + repository}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// release returns the Install of a version. Maven fetches the sources as dependencies of an empty project.
func release(version string) func(testing.TB, string) {
	return func(t testing.TB, to string) {
		drivertest.Need(t, "jdtls", installHint)
		drivertest.Need(t, "mvn", "apt install maven")
		folders := map[string]string{"sources": "src/main/java", "test-sources": "src/test/java"}
		dependencies := "<dependencies>"
		for classifier := range folders {
			dependencies += "<dependency><groupId>commons-cli</groupId><artifactId>commons-cli</artifactId>" +
				"<version>" + version + "</version><classifier>" + classifier + "</classifier></dependency>"
		}
		fetcher := t.TempDir()
		testrig.Must(t, os.WriteFile(filepath.Join(fetcher, "pom.xml"), []byte(strings.Replace(pom, "<dependencies>", dependencies, 1)), 0o644))
		if out, err := mvn(fetcher, "test-compile"); err != nil {
			t.Fatal(out, err)
		}
		for classifier, folder := range folders {
			jar, err := zip.OpenReader(filepath.Join(repository, "commons-cli", "commons-cli", version, "commons-cli-"+version+"-"+classifier+".jar"))
			testrig.Must(t, err)
			testrig.Must(t, os.CopyFS(filepath.Join(to, folder), jar))
			jar.Close()
		}
		testrig.Must(t, os.WriteFile(filepath.Join(to, "pom.xml"), []byte(pom), 0o644))
	}
}

var compileError = regexp.MustCompile(`(?m)^\[ERROR\] (/.+\.java):\[(\d+)(?:,\d+)?\] (.*)`)

func testCompile(t testing.TB, root string) (found []drivertest.Place) {
	// Maven leaves out the tests if the rest fails, and javac its later phases. So all is compiled as one, to the end.
	dir, thorough := t.TempDir(), strings.NewReplacer(
		"<build>", "<build><testSourceDirectory>"+filepath.Join(root, "src")+"</testSourceDirectory>",
		"<compilerArgs>", "<compilerArgs><arg>-XDshould-stop.ifError=FLOW</arg>",
	)
	testrig.Must(t, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(thorough.Replace(testrig.Read(t, filepath.Join(root, "pom.xml")))), 0o644))
	out, err := mvn(dir, "--offline", "test-compile")
	seen := map[string]bool{}
	for _, m := range compileError.FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2])
		if rel, _ := filepath.Rel(root, m[1]); !seen[m[0]] {
			seen[m[0]], found = true, append(found, drivertest.Place{Path: filepath.ToSlash(rel), Line: line, Message: m[3]})
		}
	}
	if err != nil && len(found) == 0 {
		t.Fatal(out, err)
	}
	return found
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, commonsCLI) }

// TestAccuracyGradle has the same sources, less their tests, in a build that only Gradle can describe.
func TestAccuracyGradle(t *testing.T) {
	c := commonsCLI
	c.Name, c.Judge, c.Upgrade, c.Reconfigurations = "java, commons-cli with Gradle", gradleCompile, nil, nil
	c.Install = func(t testing.TB, to string) {
		drivertest.Need(t, "gradle", "see docs/contributing.md")
		commonsCLI.Install(t, to)
		testrig.Must(t, errors.Join(
			os.RemoveAll(filepath.Join(to, "src", "test")),
			os.Remove(filepath.Join(to, "pom.xml")),
			os.WriteFile(filepath.Join(to, "settings.gradle"), []byte("rootProject.name = 'cli'\n"), 0o644),
			os.WriteFile(filepath.Join(to, "build.gradle"), []byte(gradleBuild), 0o644),
		))
	}
	testrig.Accuracy(t, c)
}

const gradleBuild = `plugins { id 'java' }
compileJava.options.compilerArgs += ['-Xmaxerrs', '5000', '-XDshould-stop.ifError=FLOW']
`

var javacError = regexp.MustCompile(`(?m)^(/.+\.java):(\d+): error: (.*)`)

func gradleCompile(t testing.TB, root string) (found []drivertest.Place) {
	dir := t.TempDir()
	testrig.Must(t, os.CopyFS(dir, os.DirFS(root)))
	out, err := exec.Command("gradle", "--offline", "--no-daemon", "--gradle-user-home", root+"-gradle", "--project-dir", dir, "compileJava").CombinedOutput()
	for _, m := range javacError.FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(m[2])
		found = append(found, drivertest.Place{Path: strings.TrimPrefix(m[1], dir+"/"), Line: line, Message: m[3]})
	}
	if err != nil && len(found) == 0 {
		t.Fatal(string(out), err)
	}
	return found
}
