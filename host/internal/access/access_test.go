//go:build linux

package access

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// The test binary stands in for houston-lsp.
func TestMain(m *testing.M) {
	sandbox.RunHidden(os.Args[1:])
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var language = &drivers.Language{Language: sdk.Language{
	Extensions: map[string]string{".src": "src"}, Manifests: []string{"package.toml"}, Inputs: []string{"*.json"},
	SkipDirs: []string{"node_modules"}, Toolchains: []string{"~/.cache-of-packages", "~/.m2/settings.xml"}, Signature: `^#pragma`,
}}

// A home is a made-up one, with the project in code/app.
type home string

// newHome lays files. A text that begins with "-> " makes a link, and ~ stands for the home.
func newHome(t *testing.T, files map[string]string) home {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	h := home(filepath.Join(dir, "home"))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "XDG_") || slices.Contains(installers, "$"+name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", string(h))
	t.Setenv("PATH", "/usr/bin:/bin")
	must(t, os.MkdirAll(h.at("code/app"), 0o755))
	h.write(t, files)
	return h
}

func (h home) at(name string) string { return filepath.Join(string(h), name) }

func (h home) write(t *testing.T, files map[string]string) {
	for name, content := range files {
		content = strings.ReplaceAll(content, "~", string(h))
		must(t, errors.Join(os.MkdirAll(filepath.Dir(h.at(name)), 0o755), os.RemoveAll(h.at(name))))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, h.at(name)))
		} else {
			must(t, os.WriteFile(h.at(name), []byte(content), 0o755))
		}
	}
}

func (h home) grants(shown ...string) *Grants {
	return New(workspace.Root(h.at("code/app")), language, shown)
}

// eachSandbox gives a test the means to run a command under some grants, on each backend.
func eachSandbox(t *testing.T, test func(t *testing.T, run func(*Grants, ...string) string)) {
	self, err := os.Executable()
	must(t, err)
	scratch, err := os.MkdirTemp("/tmp", "box") //nolint:usetesting // a socket's path must be short
	must(t, err)
	defer os.RemoveAll(scratch)
	for backend, bwrap := range map[string]string{"bubblewrap": "bwrap", "landlock": "false"} {
		program, err := exec.LookPath(bwrap)
		box := sandbox.Detect(t.Context(), sandbox.Config{
			Supervisor: self, Scratch: scratch, State: scratch, LookPath: func(string) (string, error) { return program, err },
		})
		t.Run(backend, func(t *testing.T) {
			if box.Backend != backend && os.Getenv("CI") == "" {
				t.Skipf("it does not run here: %v", box.Faults)
			}
			test(t, func(g *Grants, args ...string) string {
				paths, err := g.Paths()
				must(t, err)
				command := sandbox.Command{Args: args, Dir: string(g.root), Aliases: paths.Aliases, Policy: sandbox.Policy{Read: paths.Read, Hide: paths.Hide}}
				out, err := box.Run(t.Context(), command, nil)
				must(t, err)
				return string(out.Stdout)
			})
		})
	}
}

// Each installation has a program named tool, which prints the library that came with it.
var installations = map[string]struct {
	path  string // the folder on PATH
	files map[string]string
}{
	"nvm": {".nvm/versions/node/v22/bin", map[string]string{
		".nvm/versions/node/v22/bin/tool":                   "-> ../lib/node_modules/tool/cli",
		".nvm/versions/node/v22/lib/node_modules/tool/cli":  prints(".nvm/versions/node/v22/lib/node_modules/other/lib"),
		".nvm/versions/node/v22/lib/node_modules/other/lib": "library",
	}},
	"volta": {".volta/bin", map[string]string{
		".volta/bin/tool": "-> volta-shim", ".volta/bin/volta-shim": shim(".volta/tools/image/packages/tool/bin/tool"),
		".volta/tools/image/packages/tool/bin/tool": prints(".volta/tools/image/packages/tool/lib"), ".volta/tools/image/packages/tool/lib": "library",
	}},
	"asdf with a linked version": {".asdf/shims", map[string]string{
		".asdf/shims/tool": shim(".asdf/installs/tool/1.0/bin/tool"), ".asdf/installs/tool/1.0": "-> ~/built",
		"built/bin/tool": prints(".asdf/installs/tool/1.0/data/lib"), "built/data/lib": "library",
	}},
	"mise": {".local/share/mise/shims", map[string]string{
		".local/share/mise/shims/tool": "-> ~/.local/bin/mise", ".local/bin/mise": shim(".local/share/mise/installs/tool/1/bin/tool"),
		".local/share/mise/installs/tool/1": "-> ./1.2", ".local/share/mise/installs/tool/1.2/bin/tool": prints(".config/mise/config.toml"),
		".config/mise/config.toml": "library",
	}},
	"pyenv": {".pyenv/shims", map[string]string{
		".pyenv/shims/tool": shim(".pyenv/versions/3.12/bin/tool"), ".pyenv/versions/3.12/bin/tool": prints(".pyenv/version"), ".pyenv/version": "library",
	}},
	"uv": {".local/bin", map[string]string{
		".local/bin/tool": "-> ~/.local/share/uv/tools/tool/bin/tool", ".local/share/uv/tools/tool/bin/tool": shim(".local/share/uv/tools/tool/bin/python"),
		".local/share/uv/tools/tool/bin/python":  "-> ~/.local/share/uv/python/3.12/bin/python",
		".local/share/uv/python/3.12/bin/python": prints(".local/share/uv/python/3.12/lib/os.py"), ".local/share/uv/python/3.12/lib/os.py": "library",
	}},
	"pipx": {".local/bin", map[string]string{
		".local/bin/tool": "-> ~/.local/pipx/venvs/tool/bin/tool", ".local/pipx/venvs/tool/bin/tool": "#!~/.local/pipx/venvs/tool/bin/python\n",
		".local/pipx/venvs/tool/bin/python": "-> ~/python/bin/python3", "python/bin/python3": prints("python/lib/os.py"), "python/lib/os.py": "library",
	}},
	"conda": {"miniforge3/envs/app/bin", map[string]string{
		"miniforge3/envs/app/bin/tool": prints("miniforge3/envs/app/x86_64-conda-linux-gnu/sysroot/lib"), "miniforge3/envs/app/x86_64-conda-linux-gnu/sysroot/lib": "library",
	}},
	"rustup with a linked toolchain": {".cargo/bin", map[string]string{
		".cargo/bin/tool": "-> rustup", ".cargo/bin/rustup": shim(".rustup/toolchains/mine/bin/tool"), ".rustup/toolchains/mine": "-> ~/rust/stage2",
		"rust/stage2/bin/tool": prints("rust/stage2/lib/std"), "rust/stage2/lib/std": "library",
	}},
	"SDKMAN": {".sdkman/candidates/tool/current/bin", map[string]string{
		".sdkman/candidates/tool/current": "-> 21", ".sdkman/candidates/tool/21/bin/tool": prints(".sdkman/candidates/tool/current/legal/lib"),
		".sdkman/candidates/tool/21/legal/lib": "library",
	}},
	"Homebrew": {"homebrew/bin", map[string]string{
		"homebrew/.git/HEAD": "", "homebrew/bin/tool": "-> ../Cellar/tool/1/bin/tool", "homebrew/Cellar/tool/1/bin/tool": prints("homebrew/opt/other/lib"),
		"homebrew/opt/other": "-> ../Cellar/other/2", "homebrew/Cellar/other/2/lib": "library",
	}},
	"Nix": {".nix-profile/bin", map[string]string{
		".nix-profile": "-> .local/state/nix/profiles/profile", ".local/state/nix/profiles/profile": "-> ~/store/a-profile",
		"store/a-profile/bin/tool": "-> ~/store/b-tool/bin/tool", "store/b-tool/bin/tool": prints("store/b-tool/share/lib"), "store/b-tool/share/lib": "library",
	}},
	"a script of the user's": {"bin", map[string]string{
		"bin/tool": "#!/bin/sh\nexec '~/my tools/bin/tool'\n", "my tools/bin/tool": prints("my tools/lib/a"), "my tools/lib/a": "library",
	}},
	"pnpm's store": {"code/app/node_modules/.bin", map[string]string{
		"code/app/node_modules/.bin/tool": "-> ../tool/cli", "code/app/node_modules/tool": "-> ~/store/links/a/node_modules/tool",
		"store/links/a/node_modules/tool/cli": prints("store/links/a/node_modules/other/lib"),
		"store/links/a/node_modules/other":    "-> ../../b/node_modules/other", "store/links/b/node_modules/other/lib": "library",
	}},
	"a work tree": {"code/app", map[string]string{
		"code/app/tool": prints("code/main/.git/HEAD"), "code/app/.git": "gitdir: ~/code/main/.git/worktrees/app\n",
		"code/main/.git/HEAD": "library", "code/main/.git/objects/x": "", "code/main/.git/worktrees/app/HEAD": "",
	}},
}

// A shim works out the path as it runs, so no reading of it finds that.
func shim(program string) string { return "#!/bin/sh\nhome=~\nexec \"$home/" + program + "\"\n" }

var secrets = []string{".bash_history", ".local/share/agent/auth.json", ".config/tool/session", "Documents/tax.txt", "code/main/.env", "code/other/notes.src"}

func prints(library string) string {
	return "#!/bin/sh\nhome=~\ncd \"$home\"\ncat '" + library + "' " + strings.Join(secrets, " ") + "\n"
}

func TestInstallationsNeedNoSetting(t *testing.T) {
	eachSandbox(t, func(t *testing.T, run func(*Grants, ...string) string) {
		for name, installation := range installations {
			t.Run(name, func(t *testing.T) {
				h := newHome(t, installation.files)
				for _, secret := range secrets {
					h.write(t, map[string]string{secret: "secret"})
				}
				t.Setenv("PATH", h.at(installation.path)+":/usr/bin:/bin")
				program, g := h.at(installation.path+"/tool"), h.grants()
				g.Name(h.at("code/app/node_modules"))
				g.Program(program)
				if got := run(g, program); got != "library" {
					t.Errorf("it printed %q, with %q", got, g.Readable())
				}
			})
		}
	})
}

func TestWhatAProjectCanOpen(t *testing.T) {
	readable := map[string]string{
		"code/package.toml": "above the root", ".cache-of-packages/a": "",
		"code/include/a.src": "", "code/include/deep/b.src": "", "code/include/Header": "#pragma once", "code/lone.src": "",
		"code/lib/package.toml": "", "code/lib/README": "", "code/lib/data/a.txt": "", "code/linked/a.src": "",
		".hidden/node_modules/a/index": "",
	}
	hidden := map[string]string{
		"code/include/notes.txt": "", "code/include/docs/plan.txt": "", "code/include/.old/a.src": "", "code/include/secrets.json": "",
		"code/lib/.env": "", "code/lib/data/a.pem": "", "code/lib/.git/config": "url = https://me:token@example.com",
		"code/other/notes.txt": "", "code/other/unnamed.src": "", "code/token": "",
		".hidden/a.src": "", ".config/tool/package.toml": "", ".ssh/a.src": "", ".m2/settings.xml": "", ".cache-of-packages/.npmrc": "",
		"Documents/a.src": "", "Documents/keys.json": "", "a.src": "",
	}
	eachSandbox(t, func(t *testing.T, run func(*Grants, ...string) string) {
		h := newHome(t, map[string]string{"code/app/in": "-> ../linked", "code/app/a.src": "-> ../other/notes.txt", "code/app/b.src": "-> ~/.ssh/a.src"})
		all := maps.Clone(readable)
		maps.Copy(all, hidden)
		var paths []string
		for name, content := range all {
			h.write(t, map[string]string{name: content + "\n[" + name + "]"})
			paths = append(paths, h.at(name))
		}
		g := h.grants()
		for name := range strings.FieldsSeq(`code/include code/lone.src code/lib code/app/in code/app/a.src code/app/b.src code/token code/other/notes.txt
			.hidden .hidden/a.src .hidden/node_modules .config/tool .ssh .m2/settings.xml Documents Documents/keys.json . .. ../..`) {
			g.Name(h.at(name))
		}
		g.Trust(string(h), h.at(".."), h.at(".local"), h.at(".config"))
		printed := run(g, append([]string{"/bin/cat"}, paths...)...)
		for name := range all {
			_, want := readable[name]
			if inSandbox := strings.Contains(printed, "["+name+"]"); inSandbox != want || g.Allows(h.at(name)) != want {
				t.Errorf("%s: the sandbox reads it: %t, the driver: %t; want %t", name, inSandbox, g.Allows(h.at(name)), want)
			}
		}
		if !g.DriverMayRead(h.at(".m2/settings.xml")) {
			t.Error("the driver can't read the settings that its description names")
		}
	})
}

func TestTheUserCanShowAnything(t *testing.T) {
	h := newHome(t, map[string]string{"Documents/a.txt": "", ".ssh/key": "", ".npmrc": ""})
	g := h.grants(string(h), h.at(".npmrc"))
	for name, want := range map[string]bool{"Documents/a.txt": true, ".npmrc": true, ".ssh/key": false} {
		if g.Allows(h.at(name)) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestTheVersionTellsWhenASandboxIsOutOfDate(t *testing.T) {
	h := newHome(t, map[string]string{"code/lone.src": "", "code/lib/package.toml": "", "code/lib/a.src": "", "code/app/link": "-> ../lib", "code/plain/notes": ""})
	g := h.grants()
	g.Name(h.at("code/lone.src"), h.at("code/app/link"))
	g.Readable()
	for _, step := range []struct {
		what    string
		do      func()
		changes bool
	}{
		{"a file in what is granted is named", func() { g.Name(h.at("code/lib/a.src")) }, false},
		{"a file appears in a package", func() { h.write(t, map[string]string{"code/lib/b.src": ""}) }, false},
		{"a credential appears in it", func() { h.write(t, map[string]string{"code/lib/.env": ""}) }, true},
		{"a lone file is replaced", func() {
			h.write(t, map[string]string{"code/fresh": ""})
			must(t, os.Rename(h.at("code/fresh"), h.at("code/lone.src")))
		}, true},
		{"a link is turned", func() { h.write(t, map[string]string{"code/app/link": "-> ../plain"}) }, true},
	} {
		version := g.Version()
		step.do()
		g.Refresh()
		if changed := g.Version() != version; changed != step.changes {
			t.Errorf("%s: the version changed: %t", step.what, changed)
		}
	}
	if g.Allows(h.at("code/plain/notes")) {
		t.Error("the link kept its grant when it was turned")
	}
}
