// Package golang is the driver for Go: gopls, and gofmt as the fast checker.
package golang

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
	"github.com/houstonlsp/houston-lsp/sdk/kit/toolchains"
)

const (
	checkerID   = "gofmt"
	installHint = "go install golang.org/x/tools/gopls@latest"
)

// Driver is the Go driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	extensions := map[string]string{".go": "go"}
	capabilities := queries.All(queries.Move)
	capabilities.FolderMoves, capabilities.Formats = true, true
	return []sdk.Language{{
		ID: "go", Extensions: extensions, InstallHint: installHint,
		Manifests:   []string{"go.mod", "go.work", "go.sum"},
		CheckInputs: []string{".golangci.*"},
		Programs:    strings.Fields("go gopls gofmt golangci-lint cc gcc clang"),
		Variables:   append([]string{"GOBIN", "GOPATH", "GOMODCACHE", "GOENV"}, passedOn...),
		Inputs:      []string{"go.work.sum", "**/vendor/modules.txt", "*.s", ".gitignore"},
		Reads:       []string{"*"}, // any file can be embedded
		UsedIn:      []string{"*.s"},
		Toolchains:  append([]string{"$GOENV", "$XDG_CONFIG_HOME/go/env", "$GOROOT"}, toolchains.C...),
		OnlyUTF8:    true, FolderIsPackage: true, Capabilities: capabilities,
		Silencers: sdk.Silencers{Near: `//\s?nolint|//lint:ignore`, Wide: `//go:build ignore`},
		Install:   sdk.Install{Command: []string{"go", "install", "golang.org/x/tools/gopls@v0.23.0"}, Env: map[string]string{"GOBIN": "$DIR/bin"}, Programs: "bin"},
	}, {
		ID: checkerID, Extensions: extensions, Checker: true, Programs: []string{"gofmt"}, InstallHint: "install Go, which includes gofmt",
	}}, nil
}

const serverOptions = `{
	"diagnosticsDelay": "1h",
	"diagnosticsTrigger": "Save",
	"symbolScope": "workspace",
	"symbolStyle": "Package",
	"linksInHover": false,
	"analysisProgressReporting": false
}`

// noTelemetry is for a gopls that runs before its home has been laid.
var noTelemetry = map[string]string{"GO_TELEMETRY_CHILD": "2"}

// options are the user's, under languages.go.
type options struct {
	Tags []string `json:"tags"` // added to those of GOFLAGS
}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	if s.Language == checkerID {
		return discoverGofmt(ctx, s, req), nil
	}
	user := readGoEnv(s)
	places := sdk.OnPath("gopls")
	if bin := user.get("GOBIN"); filepath.IsAbs(bin) {
		places = append(places, filepath.Join(bin, "gopls"))
	}
	for _, dir := range user.gopath(s) {
		places = append(places, filepath.Join(dir, "bin", "gopls"))
	}
	d := s.Find(ctx, req, sdk.Search{Places: places, Fix: installHint, Probe: func(gopls string) sdk.Command {
		return sdk.Command{Args: []string{gopls, "version"}, Env: noTelemetry}
	}})
	if d.Server == nil {
		return d, nil
	}
	goCommand := findTool("go")
	if goCommand == "" {
		return sdk.Discovery{Searched: d.Searched, Broken: "gopls needs the go command, which is not on PATH", Fix: "install Go, and put its bin folder on PATH"}, nil
	}
	modules, err := findModules(ctx, s)
	if err != nil {
		return d, err
	}
	d.Root = modules.root(s, req.Path)

	env, err := buildEnv(s, goCommand)
	if err != nil {
		return d, err
	}
	d.Server.Env = env
	d.Server.Read = []string{env["GOMODCACHE"], goCommand, goRoot(goCommand)}
	if err := s.Grant(ctx, append(modules.beside(s), modules.above(s)...)...); err != nil {
		return d, err
	}
	d.Server.InitializationOptions = json.RawMessage(serverOptions)
	// gopls reloads a manifest by itself, but after a bad one it can go on without packages.
	d.Server.Watch = []string{user.file, d.Server.Command[0]}
	for _, m := range modules {
		d.Server.Watch = append(d.Server.Watch, filepath.Join(m.dir, "go.mod"), cmp.Or(m.work, filepath.Join(m.build, "go.work")))
	}
	for _, dir := range modules.beside(s) {
		d.Server.Watch = append(d.Server.Watch, filepath.Join(dir, "go.mod"))
	}
	d.Server.HomeFiles = telemetryOff
	d.Server.SeesUnsaved, d.Server.Tombstone = true, "//go:build houston_lsp_absent\n\npackage absent\n"
	if req.Verify {
		return appraise(ctx, s, d)
	}
	return d, nil
}

// buildEnv returns the environment in which the go command builds as it would for the user, but offline.
func buildEnv(s *sdk.Session, goCommand string) (map[string]string, error) {
	user := readGoEnv(s)
	gopath := user.gopath(s)
	modCache := cmp.Or(user.get("GOMODCACHE"), filepath.Join(gopath[0], "pkg", "mod"))
	env := map[string]string{
		"GOENV": user.file, "GOPATH": strings.Join(gopath, string(filepath.ListSeparator)), "GOMODCACHE": modCache, "GOPROXY": "off",
		"GOCACHE": filepath.Join(s.Cache, "go-build"), "GOPLSCACHE": filepath.Join(s.Cache, "gopls"),
	}
	if !slices.Contains(sdk.OnPath("go"), strings.TrimSuffix(goCommand, ".exe")) {
		env["PATH"] = filepath.Dir(goCommand) + string(filepath.ListSeparator) + os.Getenv("PATH")
	}
	for _, name := range passedOn {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return nil, err
	}
	if len(chosen.Tags) > 0 {
		if i := slices.IndexFunc(chosen.Tags, func(tag string) bool { return tag == "" || tagWord.FindString(tag) != tag }); i >= 0 {
			return nil, fmt.Errorf("the setting languages.go.tags has %q, which is not a build tag", chosen.Tags[i])
		}
		tags, _ := splitFlags(user.get("GOFLAGS"))
		env["GOFLAGS"] = withTags(user.get("GOFLAGS"), joinTags(append(tags, chosen.Tags...)))
	}
	return env, nil
}

// Otherwise go and gopls start a second process to send telemetry.
var telemetryOff = map[string][]byte{
	".config/go/telemetry/mode": []byte("off"), "Library/Application Support/go/telemetry/mode": []byte("off"),
}

// The variables that decide what the user's own build would compile.
var passedOn = []string{
	"GOROOT", "GOTOOLCHAIN", "GOFLAGS", "GOWORK", "GO111MODULE", "GOOS", "GOARCH", "GOEXPERIMENT", "GOAMD64",
	"CGO_ENABLED", "CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS", "CC", "CXX", "PKG_CONFIG_PATH",
}

// findTool returns the path of a program of the Go distribution, or "".
func findTool(name string) string {
	return fspath.FirstProgram(toolPlaces(name)...)
}

// goRoot returns the distribution that a go command belongs to, or "" if it is a shim or a copy.
func goRoot(goCommand string) string {
	program, _ := filepath.EvalSymlinks(goCommand)
	root := filepath.Dir(filepath.Dir(program))
	if !fspath.Exists(filepath.Join(root, "src", "runtime")) {
		return ""
	}
	return root
}

func toolPlaces(name string) []string {
	places := sdk.OnPath(name)
	if root := os.Getenv("GOROOT"); filepath.IsAbs(root) {
		places = append(places, filepath.Join(root, "bin", name))
	}
	return places
}

// A goEnv is the environment plus what `go env -w` stored. Reading it spares
// running go, which would first have to load the project.
type goEnv struct {
	file   string
	stored map[string]string
}

func readGoEnv(s *sdk.Session) goEnv {
	config, _ := os.UserConfigDir()
	e := goEnv{cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")), map[string]string{}}
	content, _ := s.ReadFile(e.file)
	for line := range strings.Lines(string(content)) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			e.stored[name] = value
		}
	}
	return e
}

func (e goEnv) get(name string) string { return cmp.Or(os.Getenv(name), e.stored[name]) }

func (e goEnv) gopath(s *sdk.Session) []string {
	return filepath.SplitList(cmp.Or(e.get("GOPATH"), build.Default.GOPATH, s.Home))
}
