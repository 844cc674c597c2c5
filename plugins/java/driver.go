// Package java is the driver for Java, with jdtls.
//
// jdtls can't import a Maven project that is read-only, and wants other plugins
// than the user's Maven has fetched. So that Maven, or Gradle, is asked for the class paths,
// and jdtls gets Eclipse projects, in its own home, that link to the sources.
package java

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
)

const (
	pomName     = "pom.xml"
	installHint = "brew install jdtls, or conda install -c conda-forge jdtls"

	// noticeVariable takes a notice from discovery to the verdicts, which see only the server's description.
	noticeVariable = "HOUSTON_LSP_JAVA_NOTICE"
)

var gradleFiles = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}

var toolchainPlaces = []string{"$JAVA_HOME", "~/.m2/settings.xml", "~/.m2/wrapper", "/etc/maven"}

// options are the setting languages.java.
type options struct {
	Classpath  []string `json:"classpath"`  // globs of jars, for a project that neither Maven nor Gradle builds
	Repository string   `json:"repository"` // Maven's local one
}

// Driver is the Java driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	return []sdk.Language{{
		ID: "java", Extensions: map[string]string{".java": "java"}, InstallHint: installHint,
		Manifests:    []string{pomName},
		RootMarkers:  append([]string{"maven.config"}, gradleInputs...),
		UsedIn:       []string{"*.kt", "*.scala", "*.groovy", "*.jsp"},
		Variables:    []string{"JAVA_HOME", "GRADLE_USER_HOME"},
		CheckInputs:  []string{"*.kt"},
		Programs:     strings.Fields("jdtls java javac mvn gradle python3"),
		Toolchains:   toolchainPlaces,
		Silencers:    sdk.Silencers{Near: `@SuppressWarnings`},
		Capabilities: queries.All(queries.Move),
	}}, nil
}

// With file operations on offer, jdtls shows that a rename would move a file.
const capabilities = `{"workspace": {"workspaceEdit": {"resourceOperations": ["create", "rename", "delete"]}}}`

// Discover implements [sdk.Driver]. A server serves one Maven reactor or Gradle build, or else all of the project that has neither.
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return sdk.Discovery{}, err
	}
	d := s.Find(ctx, req, sdk.Search{Places: sdk.OnPath("jdtls"), Fix: installHint})
	if d.Server == nil {
		return d, nil
	}
	tools, problem := findTools(s.ReadFile, d.Server.Command[0])
	if problem != nil {
		return sdk.Discovery{Searched: d.Searched, Broken: problem.Problem, Fix: problem.Fix}, nil
	}

	var modules []module
	var err error
	switch reactor := reactorOf(s, req.Path); {
	case reactor != nil:
		d.Root, d.Coverage = reactor[0].dir, "with Maven's class paths"
		modules, err = loadMaven(ctx, s, d.Root, tools.project, chosen)
	case gradleTop(s, req.Path) != "" && chosen.Classpath == nil:
		d.Root, d.Coverage = gradleTop(s, req.Path), "with Gradle's class paths"
		modules, err = newGradle(s, d.Root, tools.project).load(ctx)
	default:
		d.Coverage = "as a folder with no build file"
		modules, err = loadFolder(ctx, s, tools.project, chosen)
	}
	if err != nil {
		return sdk.Discovery{}, err
	}
	if err := s.Grant(ctx, sourceFolders(modules)...); err != nil {
		return d, err
	}
	library, gaps := tools.library(modules)
	d.Coverage = fmt.Sprintf("types, by the Eclipse compiler on JDK %d, %s", library.version, d.Coverage)
	d.Gaps, d.Server.Version = gaps, tools.version
	if len(gaps) > 0 {
		d.Server.Env = map[string]string{noticeVariable: gaps[0].Problem + "; " + gaps[0].Fix}
	}
	return d, configure(s, d.Server, tools, library, modules)
}

// textsOf returns those of the files that match some globs, by path.
func textsOf(ctx context.Context, s *sdk.Session, globs ...string) (map[string]string, error) {
	files, err := s.Files(ctx, globs...)
	texts := map[string]string{}
	for _, file := range files {
		content, _ := s.ReadFile(file)
		texts[file] = string(content)
	}
	return texts, err
}

func sourceFolders(modules []module) (dirs []string) {
	for _, m := range modules {
		for _, r := range m.roots {
			dirs = append(dirs, r.dir)
		}
	}
	return dirs
}

// configure sets the server's command and options, and the files that they name.
func configure(s *sdk.Session, server *sdk.Server, tools tools, library jdk, modules []module) (err error) {
	var workspace string
	workspace, server.HomeFiles = eclipseProjects(modules)
	server.HomeFiles[filepath.Join(configurationDir, "config.ini")] = []byte(configuration)

	var agents []string
	server.Read = []string{tools.jdtls, tools.runtime.home, library.home}
	for _, m := range modules {
		server.Watch = append(server.Watch, m.watched...)
		server.Markers = append(server.Markers, m.markers...)
		for _, entry := range m.classpath {
			// A project can name any file as a dependency.
			if filepath.Ext(entry.jar) == ".jar" && !slices.Contains(server.Read, entry.jar) {
				server.Read = append(server.Read, entry.jar)
			}
			// Lombok works by patching the compiler.
			if isLombok(entry.jar) {
				agents = []string{"-javaagent:" + entry.jar}
			}
		}
	}
	server.Command = tools.command(s, agents)
	server.Watch = append(server.Watch, tools.launcher)
	server.Capabilities = json.RawMessage(capabilities)
	server.Tombstone = "\n"

	off := map[string]any{"enabled": false}
	server.InitializationOptions, err = json.Marshal(map[string]any{
		"workspaceFolders": []string{sdk.URI(filepath.Join(s.Home, workspace))},
		"settings": map[string]any{"java": map[string]any{
			"home": library.home, "autobuild": off, "telemetry": off,
			"import":  map[string]any{"maven": off, "gradle": off, "exclusions": []string{}},
			"edit":    map[string]any{"validateAllOpenBuffersOnChanges": false},
			"symbols": map[string]any{"includeSourceMethodDeclarations": true},
		}},
	})
	return err
}

func isLombok(jar string) bool {
	version, ok := strings.CutPrefix(strings.TrimSuffix(filepath.Base(jar), ".jar"), "lombok")
	return ok && strings.Trim(version, "-.0123456789") == ""
}

// Rename implements [sdk.Renamer].
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	answer, err := sdk.Rename(ctx, s, req)
	var edit struct{ DocumentChanges []struct{ Kind string } }
	_ = json.Unmarshal(answer, &edit)
	for _, change := range edit.DocumentChanges {
		if change.Kind != "" {
			return nil, fmt.Errorf("refused, because %s gives its name to a file or folder; move that with lsp_move", req.Symbol)
		}
	}
	return answer, err
}
