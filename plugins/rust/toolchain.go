package rust

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var toolchainFiles = []string{"rust-toolchain", "rust-toolchain.toml"}

// The variables that decide what the user's own build would compile.
var passedOn = []string{
	"RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTC_BOOTSTRAP",
	"CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "PKG_CONFIG_PATH", "LIBCLANG_PATH", "OPENSSL_DIR", "PROTOC",
}

// A toolchain is the one that the user's own cargo command would run in a
// folder. Rustup's choice is worked out here, since its proxies would choose
// otherwise in a private copy, and exist even for programs that are not installed.
type toolchain struct {
	cargoHome, rustupHome string

	proxied bool   // the user's cargo is rustup's proxy
	name    string // what rustup was told to use
	cargo   string // "" if there is none
	sysroot string
}

func findToolchain(s *sdk.Session, dir string) toolchain {
	home, _ := os.UserHomeDir()
	t := toolchain{
		cargoHome:  fspath.Resolve(dir, cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))),
		rustupHome: fspath.Resolve(dir, cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))),
	}
	t.cargo = fspath.FirstProgram(t.places("cargo")...)
	t.proxied = isProxy(t.cargo)
	if !t.proxied {
		rustc, _ := filepath.EvalSymlinks(cmp.Or(fspath.FirstProgram(sdk.OnPath("rustc")...), t.cargo))
		t.sysroot = filepath.Dir(filepath.Dir(rustc))
		return t
	}
	t.name, t.cargo = t.chosen(s, dir), ""
	t.sysroot = t.installed()
	if t.sysroot != "" {
		t.cargo = fspath.FirstProgram(filepath.Join(t.sysroot, "bin", "cargo"))
	}
	return t
}

func (t toolchain) places(program string) []string {
	places := sdk.OnPath(program)
	if own := filepath.Join(t.cargoHome, "bin", program); !slices.Contains(places, own) {
		places = append(places, own)
	}
	return places
}

// isProxy reports whether a program is a link, hard or soft, to the rustup beside it.
func isProxy(place string) bool {
	program, _ := os.Stat(fspath.FirstProgram(place))
	rustup, _ := os.Stat(fspath.FirstProgram(filepath.Join(filepath.Dir(place), "rustup")))
	if os.SameFile(program, rustup) {
		return true
	}
	// Homebrew's are scripts, among rustup's own files.
	target, _ := filepath.EvalSymlinks(place)
	return strings.Contains(filepath.ToSlash(target), "/Cellar/rustup/")
}

func (t toolchain) proxyFor(program string) string {
	return fspath.FirstProgram(slices.DeleteFunc(t.places(program), func(place string) bool { return !isProxy(place) })...)
}

// chosen follows rustup's order: the environment, the nearest override or toolchain file, the default.
func (t toolchain) chosen(s *sdk.Session, dir string) string {
	if name := os.Getenv("RUSTUP_TOOLCHAIN"); name != "" {
		return name
	}
	var settings struct {
		Default   string `toml:"default_toolchain"`
		Overrides map[string]string
	}
	content, _ := s.ReadFile(filepath.Join(t.rustupHome, "settings.toml"))
	_ = toml.Unmarshal(content, &settings)
	for dir := range upwards(dir) {
		name := settings.Overrides[dir]
		for _, file := range toolchainFiles {
			content, _ := s.ReadFile(filepath.Join(dir, file))
			name = cmp.Or(name, toolchainIn(content))
		}
		if name != "" {
			return name
		}
	}
	return settings.Default
}

// toolchainIn reads a toolchain file, which is TOML or a bare name.
func toolchainIn(content []byte) string {
	var file struct {
		Toolchain struct{ Channel, Path string }
	}
	if words := strings.Fields(string(content)); toml.Unmarshal(content, &file) != nil && len(words) == 1 {
		return words[0]
	}
	return cmp.Or(file.Toolchain.Channel, file.Toolchain.Path)
}

// installed returns the folder of the named toolchain, or "".
func (t toolchain) installed() string {
	dir := filepath.Join(t.rustupHome, "toolchains")
	if exact := fspath.Resolve(dir, t.name); t.name != "" && fspath.Exists(exact) {
		return exact
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// What follows the name must be the host's triple, not a date.
		if host, ok := strings.CutPrefix(entry.Name(), t.name+"-"); ok && strings.IndexFunc(host, unicode.IsLetter) == 0 {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

// analyzerPlaces puts the toolchain's own rust-analyzer where a proxy stands.
func (t toolchain) analyzerPlaces() []string {
	var places []string
	for _, place := range t.places("rust-analyzer") {
		if isProxy(place) {
			if !t.proxied || t.sysroot == "" {
				continue
			}
			place = filepath.Join(t.sysroot, "bin", "rust-analyzer")
		}
		if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

// stdSources returns the standard library's sources: the toolchain's own, or else those that came with the server.
func (t toolchain) stdSources(analyzer string) string {
	const sources = "lib/rustlib/src/rust/library"
	analyzer, _ = filepath.EvalSymlinks(analyzer)
	for _, dir := range []string{os.Getenv("RUST_SRC_PATH"), filepath.Join(t.sysroot, sources), filepath.Join(analyzer, "..", "..", sources)} {
		if filepath.IsAbs(dir) && fspath.Exists(filepath.Join(dir, "core")) {
			return dir
		}
	}
	return ""
}

// fault says why cargo can't be used, and what to do.
func (t toolchain) fault(ctx context.Context, s *sdk.Session, verify bool) (broken, fix string) {
	switch {
	case t.cargo == "" && !t.proxied:
		return "rust-analyzer needs cargo, which is not on PATH", "install Rust, and put its bin folder on PATH"
	case t.cargo == "" && t.name == "":
		return "rustup has no default toolchain", "rustup default stable"
	case t.cargo == "":
		return fmt.Sprintf("the toolchain %q is not installed", t.name), "run `rustup toolchain install` in the project"
	case !verify:
		return "", ""
	}
	out, err := s.Run(ctx, sdk.Command{Args: []string{t.cargo, "--version"}, Env: t.env()})
	if err == nil && out.ExitCode != 0 {
		err = out.Failure()
	}
	if err != nil {
		return fmt.Sprintf("%s does not run: %v", t.cargo, err), "install Rust again"
	}
	if problem := tooOld(out.Stdout); problem != "" {
		return problem, cargoUpgrade
	}
	return "", ""
}

func (t toolchain) env() map[string]string {
	env := map[string]string{
		"CARGO": t.cargo, "CARGO_HOME": t.cargoHome, "CARGO_NET_OFFLINE": "true", "CARGO_TERM_COLOR": "never",
		"RUSTUP_HOME": t.rustupHome, "RUSTUP_AUTO_INSTALL": "0",
		"RUSTC_WRAPPER": "", // a compiler cache needs a socket
	}
	if t.proxied {
		env["RUSTUP_TOOLCHAIN"] = t.sysroot
		env["PATH"] = filepath.Dir(t.cargo) + string(filepath.ListSeparator) + os.Getenv("PATH")
	}
	for _, name := range passedOn {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}
