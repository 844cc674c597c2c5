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

// A release is the upstream archive of a Debian source package.
type release struct{ name, version, suite string }

// A project is the part of a release that builds on Linux, with a database.
type project struct {
	release
	keep, drop *regexp.Regexp // by relative path
	compiler   []string
	links      bool // its judge also finds lost definitions

	results sync.Map // by folder and unit: []compilation
	symbols sync.Map // by folder and unit: the last compilation that had no error
	known   sync.Map // the symbols that it has ever defined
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
func (p release) fetch(t testing.TB) string {
	const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	dir, err := filepath.Abs(filepath.Join(testrig.Tools("corpus"), "debian-"+p.suite))
	testrig.Must(t, err)
	archive := filepath.Join(dir, p.name+"_"+p.version+".orig.tar.gz")
	if _, err := os.Stat(archive); err == nil {
		return archive
	}
	apt := drivertest.Need(t, "apt-get", "use Debian, or Ubuntu with debian-archive-keyring")
	testrig.Must(t, os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755))
	list := filepath.Join(dir, "sources.list")
	testrig.Must(t, os.WriteFile(list, []byte("deb-src [signed-by="+keyring+"] http://deb.debian.org/debian "+p.suite+" main\n"), 0o644))
	options := []string{
		apt, "-o", "Dir::Etc::SourceList=" + list, "-o", "Dir::Etc::SourceParts=-",
		"-o", "Dir::State::Lists=" + filepath.Join(dir, "lists"), "-o", "Dir::Cache=" + dir,
	}
	run(t, dir, slices.Concat(options, []string{"update"})...)
	run(t, dir, slices.Concat(options, []string{"source", "--download-only", "--tar-only", p.name})...)
	return archive
}

func (p release) unpack(t testing.TB, to string) {
	needClangd(t)
	drivertest.Need(t, "g++", "apt install g++")
	run(t, to, "tar", "--extract", "--strip-components=1", "--no-same-owner", "--file", p.fetch(t))
}

func (p *project) install(t testing.TB, to string) { p.installRelease(t, p.release, to) }

func (p *project) installRelease(t testing.TB, r release, to string) {
	r.unpack(t, to)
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

	defined, undefined []string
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

func (p *project) compile(root, unit string) compilation {
	value, _ := p.results.Load(root + unit)
	known, _ := value.([]compilation)
	for _, c := range known {
		if digest(root, c.inputs) == c.digest {
			return c
		}
	}
	output, object := []string{"-fsyntax-only"}, filepath.Join(root+"-objects", strings.ReplaceAll(unit, "/", "-")+".o")
	if p.links {
		_ = os.MkdirAll(filepath.Dir(object), 0o755)
		output = []string{"-c", "-o", object}
	}
	// Without tracking, an error in a macro's use is placed there and not in its definition.
	cmd := exec.Command(p.compiler[0], slices.Concat(p.compiler[1:], output, []string{"-ftrack-macro-expansion=0", "-MMD", "-MF", "-", unit})...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = root, &stderr
	rule, err := cmd.Output()
	c := compilation{inputs: strings.Fields(string(rule))}
	for _, m := range compilerError.FindAllStringSubmatch(stderr.String(), -1) {
		place := drivertest.Place{Path: filepath.Clean(m[1]), Message: m[3]}
		place.Line, _ = strconv.Atoi(m[2])
		if filepath.IsAbs(place.Path) { // in a template of the standard library
			place.Path = unit
		}
		c.errors = append(c.errors, place)
	}
	if p.links && err == nil {
		table, _ := exec.Command("nm", "--extern-only", "--portability", object).Output()
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); fields[1] == "U" {
				c.undefined = append(c.undefined, fields[0])
			} else {
				c.defined = append(c.defined, fields[0])
			}
		}
	}
	c.digest = digest(root, c.inputs)
	if len(c.inputs) > 0 { // a missing header leaves no rule
		p.results.Store(root+unit, append(known, c))
	}
	return c
}

// judge has gcc check every unit whose inputs it has not seen.
func (p *project) judge(t testing.TB, root string) []drivertest.Place {
	units := unitsIn(root)
	found := make([][]drivertest.Place, len(units))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, unit := range units {
		group.Go(func() error {
			c := p.compile(root, unit)
			found[i] = c.errors
			if len(c.errors) == 0 {
				p.symbols.Store(root+unit, c)
			}
			return nil
		})
	}
	testrig.Must(t, group.Wait())
	return distinct(append(slices.Concat(found...), p.undefinedReferences(t, root, units)...))
}

// undefinedReferences stands in for the linker, since only a part of the project is here.
func (p *project) undefinedReferences(t testing.TB, root string, units []string) (places []drivertest.Place) {
	defined, undefined := map[string]bool{}, map[string][]string{}
	for _, unit := range units {
		value, _ := p.symbols.Load(root + unit)
		c, _ := value.(compilation)
		undefined[unit] = c.undefined
		for _, name := range c.defined {
			defined[name] = true
			p.known.Store(name, true)
		}
	}
	for _, unit := range units {
		for _, name := range undefined[unit] {
			if _, ours := p.known.Load(name); ours && !defined[name] {
				above, _, _ := strings.Cut(testrig.Read(t, filepath.Join(root, unit)), name+"(")
				places = append(places, drivertest.Place{Path: unit, Line: strings.Count(above, "\n") + 1, Message: "undefined reference to " + name})
			}
		}
	}
	return places
}

func distinct(places []drivertest.Place) []drivertest.Place {
	seen := map[drivertest.Place]bool{}
	return slices.DeleteFunc(places, func(place drivertest.Place) bool {
		repeated := seen[place]
		seen[place] = true
		return repeated
	})
}

var buildError = regexp.MustCompile(`(?m)^(?:CMake Error at |\S*ld: )?([^\s:]+):(\d+)(?::\d+: (?:fatal )?error: |: (?:undefined)| \(\w+\):\n +)(.*)`)

var undeclaredInHeader = regexp.MustCompile(`from (/\S+\.c):\d+:\n(?:.*In function.*\n)?\S+\.h:\d+:\d+: error: (implicit declaration of function .(\w+).)`)

// judgeByCMake builds a project in a folder beside it.
func judgeByCMake(t testing.TB, root string, args ...string) (places []drivertest.Place) {
	folder := root + "-build"
	flags := "-DCMAKE_C_FLAGS=-g -ftrack-macro-expansion=0 " + strictC
	output, err := exec.Command("cmake", append([]string{"-S", root, "-B", folder, "-DCMAKE_C_FLAGS_RELEASE=-DNDEBUG", flags}, args...)...).CombinedOutput()
	if err == nil {
		output, err = exec.Command("cmake", "--build", folder, "--parallel", strconv.Itoa(runtime.NumCPU()), "--", "--keep-going").CombinedOutput()
		if err != nil { // what uses a library is not built until that is
			rest, _ := exec.Command("cmake", "--build", folder, "--", "--keep-going", "--ignore-errors").CombinedOutput()
			output = append(output, rest...)
		}
	}
	for _, m := range buildError.FindAllStringSubmatch(string(output), -1) {
		line, _ := strconv.Atoi(m[2])
		places = append(places, drivertest.Place{Path: strings.TrimPrefix(filepath.Clean(m[1]), root+"/"), Line: line, Message: m[3]})
	}
	// gcc tells of an undeclared function once in a unit, so an error in a header stands for the unit's own calls too.
	for _, m := range undeclaredInHeader.FindAllStringSubmatch(string(output), -1) {
		if above, _, calls := strings.Cut(testrig.Read(t, m[1]), m[3]+"("); calls {
			places = append(places, drivertest.Place{Path: strings.TrimPrefix(m[1], root+"/"), Line: strings.Count(above, "\n") + 1, Message: m[2]})
		}
	}
	if err != nil && len(places) == 0 {
		t.Fatalf("the build failed in a way that the judge can't read:\n%s", output)
	}
	return distinct(places)
}

var mesonError = regexp.MustCompile(`(?m)^(?:\.\./)?([^\s:]+):(\d+):\d+: (?:fatal error|error|ERROR): (.*)`)

// judgeByMeson builds a project in a folder within a copy of it. A link error stands at the build file.
func judgeByMeson(t testing.TB, root string) (places []drivertest.Place) {
	dir := t.TempDir()
	testrig.Must(t, os.CopyFS(dir, os.DirFS(root)))
	output, err := exec.Command("meson", "setup", filepath.Join(dir, "build"), dir).CombinedOutput()
	if err == nil {
		output, err = exec.Command("ninja", "-C", filepath.Join(dir, "build"), "-k", "0").CombinedOutput()
	}
	for _, m := range mesonError.FindAllStringSubmatch(string(output), -1) {
		line, _ := strconv.Atoi(m[2])
		path := m[1]
		if filepath.Base(path) == "meson.build" {
			path = "meson.build"
		}
		places = append(places, drivertest.Place{Path: filepath.Clean(path), Line: line, Message: m[3]})
	}
	if strings.Contains(string(output), "undefined reference") {
		places = append(places, drivertest.Place{Path: "meson.build", Line: 1, Message: "undefined reference"})
	}
	if err != nil && len(places) == 0 {
		t.Fatalf("the build failed in a way that the judge can't read:\n%s", output)
	}
	return distinct(places)
}

func (p release) String() string { return fmt.Sprintf("clangd, %s %s", p.name, p.version) }
