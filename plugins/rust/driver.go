// Package rust is the driver for Rust. The verdict comes from cargo check,
// because rust-analyzer's own diagnostics miss trait bounds, moves and borrows.
// rust-analyzer answers the queries.
package rust

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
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
	manifestName = "Cargo.toml"
	lockName     = "Cargo.lock"
	installHint  = "rustup component add rust-analyzer rust-src"
)

var configFiles = []string{"**/.cargo/config.toml", "**/.cargo/config"}

// Driver is the Rust driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	vouched := queries.All(queries.Move)
	vouched.Formats = true
	return []sdk.Language{{
		ID: "rust", Extensions: map[string]string{".rs": "rust"}, InstallHint: installHint,
		Manifests:   []string{manifestName},
		RootMarkers: slices.Concat(toolchainFiles, configFiles),
		Inputs:      slices.Concat(configFiles, []string{lockName}),
		Reads:       []string{"*"},
		CheckInputs: []string{"clippy.toml", ".clippy.toml"},
		Programs:    strings.Fields("cargo* rustc rust-analyzer cc"),
		SkipMarkers: []string{".cargo-checksum.json"}, // a vendored crate
		Variables:   append([]string{"CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUST_SRC_PATH"}, passedOn...),
		Toolchains:  append([]string{"$CARGO_HOME", "~/.cargo", "$RUST_SRC_PATH", "$LIBCLANG_PATH", "$OPENSSL_DIR", "$PROTOC"}, toolchains.C...),
		Silencers:   sdk.Silencers{Near: `#\[(allow|expect)\([^)]*\)\]`, Wide: `#!\[allow\([^)]*\)\]`},
		OnlyUTF8:    true, Capabilities: vouched,
	}}, nil
}

// With file operations on offer, renaming a module gets the host's refusal in place of an obscure error.
const capabilities = `{
	"experimental": {"serverStatusNotification": true},
	"workspace": {"workspaceEdit": {"resourceOperations": ["create", "rename", "delete"]}}
}`

// Discover implements [sdk.Driver]. A server serves one Cargo workspace.
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return sdk.Discovery{}, err
	}
	known, err := readLayout(ctx, s)
	if err != nil {
		return sdk.Discovery{}, err
	}
	workspace := known.workspaceOf(s, req.Path)
	root := s.Project
	if fspath.Within(s.Project, workspace) {
		root = workspace
	}
	tools := findToolchain(s, root)
	d := s.Find(ctx, req, sdk.Search{Places: tools.analyzerPlaces(), Fix: installHint, Probe: func(analyzer string) sdk.Command {
		return sdk.Command{Args: []string{analyzer, "--version"}, Env: tools.env()}
	}})
	if d.Server == nil {
		if proxy := tools.proxyFor("rust-analyzer"); d.Broken == "" && proxy != "" {
			d.Broken, d.Fix = proxy+" is only rustup's proxy, and the toolchain has no rust-analyzer", installHint
		}
		return d, nil
	}
	if broken, fix := tools.fault(ctx, s, req.Verify); broken != "" {
		return sdk.Discovery{Searched: d.Searched, Broken: broken, Fix: fix}, nil
	}
	library := tools.stdSources(d.Server.Command[0])
	if library == "" && d.Broken == "" {
		d.Broken, d.Fix = "the sources of the standard library were not found, so navigation may be incomplete", "rustup component add rust-src"
	}

	d.Root, d.Server.Standalone = root, true
	d.Server.Env = tools.env()
	maps.Copy(d.Server.Env, chosen.Env)
	d.Server.Read = []string{tools.cargoHome, tools.cargo, library}
	if err := grantPackages(ctx, s, known, workspace); err != nil {
		return d, err
	}
	d.Server.Capabilities = json.RawMessage(capabilities)
	if err := configure(s, known, d.Server, chosen, workspace, library); err != nil {
		return d, err
	}
	if req.Verify {
		if err := describe(ctx, s, &d, chosen, workspace); err != nil {
			return d, err
		}
	}
	// rust-analyzer reloads a manifest by itself, but nothing says when it has,
	// and it never sees the new output of a build script.
	watched, err := s.Files(ctx, slices.Concat(configFiles, []string{manifestName})...)
	for _, path := range watched {
		if filepath.Base(path) == manifestName {
			watched = append(watched, known.buildScript(s, filepath.Dir(path)))
		}
	}
	d.Server.Watch = append([]string{
		filepath.Join(cmp.Or(workspace, root), lockName), d.Server.Command[0], tools.cargo,
		filepath.Join(tools.rustupHome, "settings.toml"), filepath.Join(tools.cargoHome, "config.toml"),
	}, watched...)
	return d, err
}

// configure sets rust-analyzer's options, and the files that they name.
func configure(s *sdk.Session, l *layout, server *sdk.Server, chosen options, workspace, library string) (err error) {
	build := filepath.Join(s.Cache, "analyzer", digest(workspace))
	env := map[string]string{"CARGO_TARGET_DIR": build, "CARGO_BUILD_BUILD_DIR": build}
	if !fspath.Exists(filepath.Join(workspace, lockName)) {
		// Cargo must write one, and the project is read-only. rust-analyzer does
		// the same by itself for a lock file that exists.
		env["CARGO_RESOLVER_LOCKFILE_PATH"] = filepath.Join(build, lockName)
		env["CARGO_UNSTABLE_LOCKFILE_PATH"], env["__CARGO_TEST_CHANNEL_OVERRIDE_DO_NOT_USE_THIS"] = "true", "nightly"
	}
	cargo := map[string]any{"extraEnv": env, "noDefaultFeatures": chosen.NoDefaultFeatures}
	if len(chosen.Features) > 0 {
		cargo["features"] = append([]string{}, chosen.featuresIn(s, l.manifests, workspace, l.members(s, workspace))...)
	}
	if library != "" {
		// Given the library's Cargo.toml, rust-analyzer would want its dependencies from the network.
		farm := filepath.Join("library", digest(library))
		cargo["sysrootSrc"], server.HomeLinks = filepath.Join(s.Home, farm), map[string]string{}
		entries, _ := os.ReadDir(library)
		for _, entry := range entries {
			if entry.IsDir() {
				server.HomeLinks[filepath.Join(farm, entry.Name())] = filepath.Join(library, entry.Name())
			}
		}
	}
	settings := map[string]any{
		"cargo": cargo, "checkOnSave": false,
		"cachePriming": map[string]any{"enable": false},
		"diagnostics":  map[string]any{"enable": false},
		"hover":        map[string]any{"links": map[string]any{"enable": false}, "memoryLayout": map[string]any{"enable": false}},
		"workspace":    map[string]any{"symbol": map[string]any{"search": map[string]any{"kind": "all_symbols", "limit": 1000}}},
	}
	if workspace != "" {
		settings["linkedProjects"] = []string{filepath.Join(workspace, manifestName)}
	}
	if server.InitializationOptions, err = json.Marshal(settings); err == nil {
		server.Settings, err = json.Marshal(map[string]any{"rust-analyzer": settings})
	}
	return err
}

// digest makes a folder's name from a path.
func digest(path string) string {
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%x", sum[:6])
}
