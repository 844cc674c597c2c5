package clangd_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A project is the part of a Debian source package that builds on Linux.
type project struct {
	name, version string
	keep, drop    *regexp.Regexp // by relative path
	compiler      []string

	results sync.Map // by folder and unit: []compilation
}

func run(t testing.TB, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", args, err, out)
	}
}

// fetch returns the upstream archive. It gives apt a list and a state of its own.
func (p *project) fetch(t testing.TB) string {
	const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	dir, err := filepath.Abs(filepath.Join(testrig.Tools("corpus"), "debian"))
	testrig.Must(t, err)
	archive := filepath.Join(dir, p.name+"_"+p.version+".orig.tar.gz")
	if _, err := os.Stat(archive); err == nil {
		return archive
	}
	apt := drivertest.Need(t, "apt-get", "use Debian, or Ubuntu with debian-archive-keyring")
	testrig.Must(t, os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755))
	list := filepath.Join(dir, "sources.list")
	testrig.Must(t, os.WriteFile(list, []byte("deb-src [signed-by="+keyring+"] http://deb.debian.org/debian bookworm main\n"), 0o644))
	options := []string{
		apt, "-o", "Dir::Etc::SourceList=" + list, "-o", "Dir::Etc::SourceParts=-",
		"-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir,
	}
	run(t, dir, slices.Concat(options, []string{"update"})...)
	run(t, dir, slices.Concat(options, []string{"source", "--download-only", p.name})...)
	return archive
}

func (p *project) install(t testing.TB, to string) {
	needClangd(t)
	drivertest.Need(t, p.compiler[0], "apt install g++")
	run(t, to, "tar", "--extract", "--strip-components=1", "--no-same-owner", "--file", p.fetch(t))
	for _, rel := range filesIn(to) {
		if !p.keep.MatchString(rel) || p.drop.MatchString(rel) {
			testrig.Must(t, os.Remove(filepath.Join(to, rel)))
		}
	}
	var commands []map[string]any
	for _, unit := range unitsIn(to) {
		commands = append(commands, map[string]any{"directory": to, "file": filepath.Join(to, unit), "arguments": slices.Concat(p.compiler, []string{"-c", unit})})
	}
	database, err := json.Marshal(commands)
	testrig.Must(t, err)
	testrig.Must(t, os.WriteFile(filepath.Join(to, "compile_commands.json"), database, 0o644))
}

func filesIn(root string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, rel)
		}
		return err
	})
	return files
}

func unitsIn(root string) []string {
	return slices.DeleteFunc(filesIn(root), func(rel string) bool { return !strings.HasPrefix(filepath.Ext(rel), ".c") })
}

// A compilation holds for as long as the files that it read keep their text.
type compilation struct {
	inputs []string
	digest [sha256.Size]byte
	errors []drivertest.Place
}

func digest(root string, inputs []string) [sha256.Size]byte {
	var all []byte
	for _, rel := range inputs {
		content, _ := os.ReadFile(filepath.Join(root, rel))
		all = append(all, content...)
	}
	return sha256.Sum256(all)
}

var compilerError = regexp.MustCompile(`(?m)^([^\s:]+):(\d+):\d+: (?:fatal )?error: (.*)`)

func (p *project) compile(root, unit string) []drivertest.Place {
	value, _ := p.results.Load(root + unit)
	known, _ := value.([]compilation)
	for _, c := range known {
		if digest(root, c.inputs) == c.digest {
			return c.errors
		}
	}
	// Without tracking, an error in a macro's use is placed there and not in its definition.
	cmd := exec.Command(p.compiler[0], slices.Concat(p.compiler[1:], []string{"-fsyntax-only", "-ftrack-macro-expansion=0", "-MMD", "-MF", "-", unit})...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = root, &stderr
	rule, _ := cmd.Output()
	c := compilation{inputs: strings.Fields(string(rule))}
	for _, m := range compilerError.FindAllStringSubmatch(stderr.String(), -1) {
		place := drivertest.Place{Path: filepath.Clean(m[1]), Message: m[3]}
		if place.Line, _ = strconv.Atoi(m[2]); filepath.IsAbs(place.Path) { // in a template of the standard library
			place.Path = unit
		}
		c.errors = append(c.errors, place)
	}
	if c.digest = digest(root, c.inputs); len(c.inputs) > 0 { // a missing header leaves no rule
		p.results.Store(root+unit, append(known, c))
	}
	return c.errors
}

// judge has gcc check every unit whose inputs it has not seen.
func (p *project) judge(t testing.TB, root string) []drivertest.Place {
	units := unitsIn(root)
	found := make([][]drivertest.Place, len(units))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, unit := range units {
		group.Go(func() error {
			found[i] = p.compile(root, unit)
			return nil
		})
	}
	testrig.Must(t, group.Wait())
	seen := map[drivertest.Place]bool{}
	return slices.DeleteFunc(slices.Concat(found...), func(place drivertest.Place) bool {
		repeated := seen[place]
		seen[place] = true
		return repeated
	})
}

func (p *project) String() string { return fmt.Sprintf("clangd, %s %s", p.name, p.version) }
