package clangd

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A toolchain is what clangd must be told to see the code as another compiler than the system's does.
type toolchain struct {
	flags []string
	doubt string
}

var (
	// A compiler's name, after the target if it has one.
	compilerName = regexp.MustCompile(`^(.+-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+|c99)(?:-[\d.]+)?(?:-posix|-win32)?(?:\.exe)?$`)
	launchers    = setOf("ccache sccache distcc icecc")

	// These choose among a compiler's sets of headers.
	machineOption = regexp.MustCompile(`^(?:-m[^l]|--sysroot=|--target=|-stdlib=|--?specs=|-nostdinc)`)

	knownTarget = regexp.MustCompile(`(?m)^Target: ((?:arm|thumb|aarch64|avr|i\d86|x86_64|mips|msp430|powerpc|riscv|s390x|sparc|wasm)\S*)`)
	searchList  = regexp.MustCompile(`(?s)#include <\.\.\.> search starts here:\r?\n(.*)End of search list`)

	// A compiler's own headers work only with it, so clang's stand in for them.
	builtinHeaders = regexp.MustCompile(`/(?:gcc(?:-cross)?/[^/]+|clang)/[^/]+/include(?:-fixed)?$`)
)

// withToolchain gives a command the headers and target of its compiler, if that is not the system's.
func (db *database) withToolchain(ctx context.Context, s *sdk.Session, c command) command {
	if len(c.Arguments) > 1 && launchers[filepath.Base(c.Arguments[0])] {
		c.Arguments = c.Arguments[1:]
	}
	program := c.Arguments[0]
	if strings.ContainsRune(program, filepath.Separator) {
		program = fspath.Resolve(c.Directory, program)
	}
	match := compilerName.FindStringSubmatch(filepath.Base(program))
	if match == nil || match[1] == "" && slices.Contains([]string{".", "/bin", "/usr/bin"}, filepath.Dir(program)) {
		return c
	}
	language := "c++"
	if isC(c.File) {
		language = "c"
	}
	query := []string{program, "-E", "-v", "-x", language, "-"}
	for _, argument := range c.Arguments[1:] {
		if machineOption.MatchString(argument) {
			query = append(query, argument)
		}
	}
	for _, option := range []string{"-isysroot", "-arch", "-target"} { // these take their value apart
		if i := slices.Index(c.Arguments, option); i > 0 && i+1 < len(c.Arguments) && !strings.HasPrefix(c.Arguments[i+1], "-") {
			query = append(query, option, c.Arguments[i+1])
		}
	}
	key := strings.Join(query, " ")
	t, known := db.toolchains[key]
	if !known {
		t = askCompiler(ctx, s, query, match[1] != "")
		db.toolchains[key] = t
	}
	// They go last, since the order of folders matters, but before a -- that ends the options.
	end := slices.Index(c.Arguments, "--")
	if end < 0 {
		end = len(c.Arguments)
	}
	c.Arguments = slices.Concat(c.Arguments[:end], t.flags, c.Arguments[end:])
	if t.doubt != "" {
		c.doubt = t.doubt
	}
	return c
}

func askCompiler(ctx context.Context, s *sdk.Session, query []string, cross bool) toolchain {
	var out sdk.Output
	program, err := exec.LookPath(query[0])
	if err == nil {
		out, err = s.Run(ctx, sdk.Command{Args: slices.Concat([]string{program}, query[1:]), Env: plainMessages})
	}
	list := searchList.FindSubmatch(out.Stderr)
	switch {
	case (err != nil || list == nil) && cross:
		return toolchain{doubt: fmt.Sprintf("the compiler %s does not run here; install it, or put it on PATH", filepath.Base(query[0]))}
	case err != nil || list == nil:
		return toolchain{}
	}
	flags := []string{"-nostdlibinc"}
	if target := knownTarget.FindSubmatch(out.Stderr); target != nil {
		flags = append(flags, "--target="+string(target[1]))
	}
	option := "-isystem"
	for line := range strings.Lines(string(list[1])) {
		dir, framework := strings.CutSuffix(strings.TrimSpace(line), " (framework directory)")
		switch {
		case framework:
			flags = append(flags, "-iframework", dir)
		case builtinHeaders.MatchString(filepath.ToSlash(filepath.Clean(dir))):
			option = "-idirafter"
		default:
			flags = append(flags, option, filepath.Clean(dir))
		}
	}
	return toolchain{flags: flags}
}
