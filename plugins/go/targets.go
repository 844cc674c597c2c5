package golang

import (
	"cmp"
	"go/build"
	"io"
	"math/bits"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A target is one way to build the project.
type target struct {
	os, arch string
	cgo      bool
	tags     string // sorted, with commas between
}

// A file for another system is checked for the first of these that takes it.
var ports = strings.Fields(`
	darwin/arm64 windows/amd64 linux/amd64 freebsd/amd64 openbsd/amd64 netbsd/amd64 dragonfly/amd64 solaris/amd64
	illumos/amd64 aix/ppc64 android/arm64 ios/arm64 js/wasm wasip1/wasm plan9/amd64
	linux/arm64 linux/386 linux/arm linux/loong64 linux/mips linux/mips64 linux/mips64le linux/mipsle linux/ppc64
	linux/ppc64le linux/riscv64 linux/s390x darwin/amd64 windows/386 windows/arm64 android/386 android/amd64 android/arm
	freebsd/386 freebsd/arm freebsd/arm64 freebsd/riscv64 ios/amd64 netbsd/386 netbsd/arm netbsd/arm64 openbsd/386
	openbsd/arm openbsd/arm64 openbsd/ppc64 openbsd/riscv64 plan9/386 plan9/arm`)

// userTarget is what a plain go build is for, in a server's environment.
func userTarget(s *sdk.Session, env map[string]string) target {
	user := readGoEnv(s)
	t := target{os: cmp.Or(user.get("GOOS"), runtime.GOOS), arch: cmp.Or(user.get("GOARCH"), runtime.GOARCH)}
	tags, _ := splitFlags(cmp.Or(env["GOFLAGS"], user.get("GOFLAGS")))
	t.tags = joinTags(tags)
	t.cgo = user.get("CGO_ENABLED") == "1"
	if user.get("CGO_ENABLED") == "" && t.os == runtime.GOOS && t.arch == runtime.GOARCH {
		t.cgo = user.get("CC") != "" || slices.ContainsFunc([]string{"gcc", "clang"}, isInstalled)
	}
	return t
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// splitFlags returns the tags of GOFLAGS, and its other flags.
func splitFlags(goFlags string) (tags, others []string) {
	for flag := range strings.FieldsSeq(goFlags) {
		if list, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); ok {
			tags = splitTags(list)
		} else {
			others = append(others, flag)
		}
	}
	return tags, others
}

func splitTags(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func joinTags(tags []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), ",")
}

// withTags returns GOFLAGS with other tags.
func withTags(goFlags, tags string) string {
	_, others := splitFlags(goFlags)
	return strings.Join(append(others, "-tags="+tags), " ")
}

func (t target) port() string { return t.os + "/" + t.arch }

// beside says how a target differs from another, in the terms of the go command.
func (t target) beside(main target) string {
	var words []string
	if t.os != main.os {
		words = append(words, "GOOS="+t.os)
	}
	if t.arch != main.arch {
		words = append(words, "GOARCH="+t.arch)
	}
	if t.cgo != main.cgo && t.port() == main.port() {
		words = append(words, "CGO_ENABLED=0")
	}
	if t.tags != main.tags {
		words = append(words, "-tags="+t.tags)
	}
	return strings.Join(words, " ")
}

// takes reports whether a file is compiled for a target. A faulty constraint is an error for gopls to report.
func (t target) takes(path string, h header) bool {
	if h.cgo && !t.cgo {
		return false
	}
	if h.constraint == "" && !strings.ContainsAny(strings.TrimSuffix(filepath.Base(path), "_test.go"), "_") {
		return !strings.HasPrefix(filepath.Base(path), ".")
	}
	c := build.Default
	c.GOOS, c.GOARCH, c.CgoEnabled, c.BuildTags = t.os, t.arch, t.cgo, splitTags(t.tags)
	c.OpenFile = func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(h.constraint + "\npackage p\n")), nil
	}
	match, err := c.MatchFile(filepath.Split(path))
	return match || err != nil
}

// nearestTaking returns the target that takes a file and differs least from t.
func (t target) nearestTaking(path string, h header) (nearest target, found bool) {
	for _, tags := range tagChoices(splitTags(t.tags), h.constraint) {
		candidates := []target{{t.os, t.arch, t.cgo, tags}, {t.os, t.arch, false, tags}}
		for _, port := range ports {
			system, arch, _ := strings.Cut(port, "/")
			candidates = append(candidates, target{system, arch, false, tags})
		}
		if i := slices.IndexFunc(candidates, func(c target) bool { return c.takes(path, h) }); i >= 0 {
			return candidates[i], true
		}
	}
	return target{}, false
}

const mostTagsTried = 6

// tagChoices returns the ways to turn a constraint's tags on and off, the fewest changes first.
func tagChoices(on []string, constraint string) []string {
	tags := optionalTags(constraint)
	tags = tags[:min(len(tags), mostTagsTried)]
	var choices []string
	for changes := range len(tags) + 1 {
		for mask := range uint(1) << len(tags) {
			if bits.OnesCount(mask) != changes {
				continue
			}
			choice := slices.Clone(on)
			for i, tag := range tags {
				switch at := slices.Index(choice, tag); {
				case mask>>i&1 == 0:
				case at >= 0:
					choice = slices.Delete(choice, at, at+1)
				default:
					choice = append(choice, tag)
				}
			}
			choices = append(choices, joinTags(choice))
		}
	}
	return choices
}

var (
	tagWord = regexp.MustCompile(`[\pL\d_.]+`)

	// The toolchain sets these, or they mark a file as no part of any build.
	reservedTags = strings.Fields("go build unix cgo gc gccgo ignore tools")
)

// optionalTags returns those tags of a constraint that a user could pass to go build.
func optionalTags(constraint string) (tags []string) {
	for _, tag := range tagWord.FindAllString(constraint, -1) {
		if !slices.Contains(reservedTags, tag) && !slices.Contains(tags, tag) && !strings.Contains(tag, ".") && !namesPort(tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// namesPort reports whether a word is a system or an architecture that Go knows of.
func namesPort(word string) bool {
	return !strings.Contains(word, "_") && !target{}.takes("file_"+word+".go", header{})
}

// isScript reports whether a file is a program of its own, which gopls loads apart from its folder.
func (h header) isScript() bool {
	return h.pkg == "main" && slices.Contains(tagWord.FindAllString(h.constraint, -1), "ignore")
}
