package access

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file has the trusted grants: programs, their installations, and the tools that install them.

// VersionManagers are folders and files in the home. A manager puts shims on PATH,
// which look there for the real program. They hold no credentials.
var VersionManagers = []string{
	".asdf", ".asdfrc", ".tool-versions", ".pyenv", ".nodenv", ".goenv", ".rbenv", ".jenv", ".volta", ".proto", ".nvm", ".sdkman",
	".local/share/mise", ".config/mise", ".local/state/mise/trusted-configs",
}

// Where else programs are installed, for any language.
var installers = strings.Fields(`
	$ASDF_DIR $ASDF_DATA_DIR $ASDF_CONFIG_FILE $MISE_DATA_DIR $MISE_CONFIG_DIR $XDG_DATA_HOME/mise
	$PYENV_ROOT $NODENV_ROOT $GOENV_ROOT $RBENV_ROOT $VOLTA_HOME $PROTO_HOME $NVM_DIR $SDKMAN_DIR $RUSTUP_HOME ~/.rustup
	$XDG_DATA_HOME/uv/python $XDG_DATA_HOME/uv/tools $UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR $XDG_DATA_HOME/nvim/mason
	$PNPM_HOME $XDG_DATA_HOME/pnpm ~/Library/pnpm $HOMEBREW_PREFIX ~/.linuxbrew $SDKROOT $DEVELOPER_DIR`)

// In a manager's folder, these lead to the installed versions.
var versionFolders = []string{"bin", "shims", "installs", "versions", "candidates", "tools", "toolchains"}

// The parts of a prefix such as /usr/local. A cross compiler adds one with the name of its target.
var (
	installationParts = strings.Fields(`bin sbin lib lib32 lib64 libexec include share boot conf jmods release pyvenv.cfg conda-meta Cellar opt`)
	targetName        = regexp.MustCompile(`^\w+(-\w+)*-(linux(-\w+)?|eabi(hf)?|elf|mingw32|darwin[\d.]*)$|^avr$`)
)

// Installers put a program into a folder with such a name, beside the packages that it imports.
var packageFolderName = regexp.MustCompile(`^\w+(_modules|-packages)$`)

func (p *policy) trustMachine() {
	homes := make([]string, len(VersionManagers))
	for i, name := range VersionManagers {
		homes[i] = "~/" + name
	}
	managers := expand(slices.Concat(homes, installers))
	for _, path := range slices.Concat(managers, expand(p.language.Toolchains)) {
		p.trust(path)
	}
	for _, manager := range managers {
		for _, name := range versionFolders {
			p.trustLinks(filepath.Join(manager, name), deepestVersion)
		}
	}
	for _, dir := range userdir.ProgramFolders() {
		p.trustProgramFolder(dir)
	}
}

// trust grants a file or a whole folder, but for the credential files at its top.
func (p *policy) trust(path string) {
	target := resolved(path)
	switch {
	case p.inProject(path): // a link there is the project's word
		p.grant(request{path, fromProject})
		return
	case p.isShared(target), p.isSecret(target):
		return
	case p.read.covers(target):
		p.alias(path, target)
		return
	case !exists(target):
		p.watch(path)
		return
	}
	p.allow(path)
	if isProgram(target) || packageFolder(target) != "" {
		p.grant(request{path, toRun})
	}
	entries, _ := os.ReadDir(target)
	for _, entry := range entries {
		if entry.Type().IsRegular() && workspace.IsCredential(entry.Name()) {
			p.hide[filepath.Join(target, entry.Name())] = true
		}
	}
}

// As in tools/image/packages/NAME/bin.
const deepestVersion = 4

// trustLinks grants what the links among a manager's versions and their programs lead to.
func (p *policy) trustLinks(dir string, depth int) {
	entries, _ := os.ReadDir(dir)
	isInstallation := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "bin" })
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink && p.leadsOut(path):
			p.trustLink(path)
		case entry.IsDir() && depth > 0 && (!isInstallation || entry.Name() == "bin"):
			p.trustLinks(path, depth-1)
		}
	}
}

// leadsOut reports whether a link leads to something that is not granted yet.
func (p *policy) leadsOut(link string) bool {
	next, _ := os.Readlink(link)
	// Most name a neighbour, which is looked at in its own turn.
	return filepath.Base(next) != next && !p.read.covers(resolved(link))
}

func (p *policy) trustLink(link string) {
	if info, err := os.Stat(link); err == nil && info.IsDir() {
		p.trust(link)
		p.trustProgramFolder(filepath.Join(link, "bin"))
	} else if err == nil {
		p.grant(request{link, toRun})
	}
}

// trustProgramFolder grants a folder of PATH, and the installations of the programs in it.
func (p *policy) trustProgramFolder(dir string) {
	target := resolved(dir)
	if !filepath.IsAbs(dir) || p.inProject(dir) || p.isShared(target) {
		return
	}
	p.trust(dir)
	p.trustInstallation(filepath.Join(target, "program"))
	// A distribution's links stay in its own folders, but for those that the administrator adds.
	if p.system.covers(target) && !strings.Contains(target, "/local/") {
		return
	}
	p.watch(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type() == fs.ModeSymlink && p.leadsOut(path) && isProgram(path) {
			p.grant(request{path, toRun})
		}
	}
}

// trustProgram grants a program, and what it names if it is a script.
func (p *policy) trustProgram(path string) {
	target := resolved(path)
	if p.isSecret(target) || workspace.IsCredential(target) || !exists(target) {
		return
	}
	// A project's link might else pass off any script of the user's as its server.
	isRenamed := filepath.Base(path) != filepath.Base(target)
	if p.inProject(path) && isRenamed && !isBinary(target) && packageFolder(target) == "" {
		return
	}
	p.allow(path)
	p.trustInstallation(target)
	// The link may belong to an installation too, as a virtual environment's interpreter does.
	p.trustInstallation(filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path)))
	for _, spelled := range pathsIn(target) {
		isCode := isProgram(spelled) || packageFolder(spelled) != "" || filepath.Ext(spelled) == ".jar"
		if isCode && !p.inProject(target) {
			p.grant(request{spelled, toRun})
		} else {
			p.grant(request{spelled, fromProject})
		}
	}
}

// trustInstallation grants the libraries that go with the real path of a program.
func (p *policy) trustInstallation(program string) {
	if packages := packageFolder(program); packages != "" && !p.inProject(packages) {
		p.nameDependencies(packages)
		return
	}
	prefix, isInstalled := prefixOf(program)
	// The bin and lib of a repository are someone's work, unless it is Homebrew's.
	isCheckout := exists(filepath.Join(prefix, ".git")) && !exists(filepath.Join(prefix, "Cellar"))
	if !isInstalled || isCheckout || prefix == p.home || p.read.covers(prefix) {
		return
	}
	entries, _ := os.ReadDir(prefix)
	for _, entry := range entries {
		if slices.Contains(installationParts, entry.Name()) || targetName.MatchString(entry.Name()) {
			p.trust(filepath.Join(prefix, entry.Name()))
		}
	}
}

// trustFolderOf grants the whole folder that a program came in, unless that holds the project too.
func (p *policy) trustFolderOf(program string) {
	folder, _ := prefixOf(resolved(program))
	if p.allows(resolved(program)) && !p.inProject(program) && !workspace.Within(folder, p.root) {
		p.trust(folder)
	}
}

// prefixOf returns the folder above a program's bin folder or, if it is in none, its own.
func prefixOf(program string) (dir string, hasBin bool) {
	dir = filepath.Dir(program)
	if name := filepath.Base(dir); name == "bin" || name == "sbin" {
		return filepath.Dir(dir), true
	}
	return dir, false
}

// packageFolder returns the outermost folder of packages above a path, or "".
func packageFolder(path string) string {
	for _, dir := range slices.Backward(ancestors(path)) {
		if packageFolderName.MatchString(filepath.Base(dir)) {
			return dir
		}
	}
	return ""
}

var absolutePath = regexp.MustCompile(`"(/[^"$\n]+)"|'(/[^'\n]+)'|(?:^#!|[\s=]|\s-[A-Z])(/[^\s"';:|&]+)`)

// pathsIn returns the absolute paths that a script spells, its interpreter among them.
func pathsIn(script string) (paths []string) {
	start := head(script)
	if !strings.HasPrefix(start, "#!") {
		return nil
	}
	for _, match := range absolutePath.FindAllStringSubmatch(start, -1) {
		if path := filepath.Clean(match[1] + match[2] + match[3]); exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// isBinary reports whether a file is a compiled program.
func isBinary(path string) bool {
	start := head(path)
	isMachO := strings.HasPrefix(start, "\xcf\xfa\xed\xfe") || strings.HasPrefix(start, "\xca\xfe\xba\xbe")
	return isProgram(path) && text.Binary(start) && (strings.HasPrefix(start, "\x7fELF") || isMachO)
}

// head returns the start of a regular file, or "".
func head(path string) string {
	const size = 16 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}
