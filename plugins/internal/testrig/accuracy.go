package testrig

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var (
	editCount   = flag.Int("accuracy.edits", 0, "how many seeded edits the accuracy test makes, each followed by its undoing")
	renameCount = flag.Int("accuracy.renames", 0, "how many seeded renames it makes")
	seed        = flag.Uint64("accuracy.seed", 1, "its seed")
)

// A Corpus is a real project, and what is particular to its language.
type Corpus struct {
	Name    string
	Driver  string                        // the main package
	Install func(t testing.TB, to string) // lays a writable copy in an empty folder
	Env     []string                      // for the host

	Source func(rel string) bool // whether a file is one to edit

	// Judge runs the language's own batch checker, and returns all its errors.
	Judge func(t testing.TB, root string) []drivertest.Place

	// Mutations, by kind, are edits in the language's syntax. Deleting a file is added to them.
	Mutations map[string]Mutation

	Declaration *regexp.Regexp // its first group is a name that can be renamed
}

// A Mutation returns the files to write, given a source file, or nil if it does not apply there.
type Mutation func(random *rand.Rand, rel, content string) map[string]string

// Replace rewrites one random match of a pattern, by a template as in [regexp.Regexp.Expand].
func Replace(pattern, template string) Mutation {
	re := regexp.MustCompile(pattern)
	return func(random *rand.Rand, rel, content string) map[string]string {
		matches := re.FindAllStringSubmatchIndex(content, -1)
		if len(matches) == 0 {
			return nil
		}
		m := matches[random.IntN(len(matches))]
		return map[string]string{rel: content[:m[0]] + string(re.ExpandString(nil, template, content, m)) + content[m[1]:]}
	}
}

// MoveToEnd moves one random match of a pattern to the end of its file.
func MoveToEnd(pattern string) Mutation {
	re := regexp.MustCompile(pattern)
	return func(random *rand.Rand, rel, content string) map[string]string {
		matches := re.FindAllStringIndex(content, -1)
		if len(matches) < 2 {
			return nil
		}
		m := matches[random.IntN(len(matches)-1)]
		return map[string]string{rel: content[:m[0]] + content[m[1]:] + "\n" + content[m[0]:m[1]]}
	}
}

// Sources lists the files to edit.
func (c Corpus) Sources(root string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && c.Source(rel) {
			files = append(files, rel)
		}
		return err
	})
	return files
}

// Lay installs the project in a new folder.
func (c Corpus) Lay(t testing.TB) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	c.Install(t, root)
	return root
}

// Serve starts a host with the default timeouts.
func (c Corpus) Serve(t testing.TB, root string, env ...string) *drivertest.Project {
	return drivertest.Start(t, drivertest.Setup{
		Drivers: []string{c.Driver}, Root: root, Env: append(env, c.Env...),
		Settings: map[string]any{"checkTimeout": nil, "dependentsTimeout": nil},
	})
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}

// A Score is what an accuracy run counted.
type Score struct {
	Edits, Breaking      int
	CalledClean          int // breaking edits that were called clean and complete
	FalseAlarms          int // harmless edits that were given an error
	Doubted              int // the same, but the report said that they may be old
	Unchecked            int
	Incomplete           int // reports that were unchecked, or said that they may lack something
	Files, Named         int // files with new errors: the judge's, and those of them that we named
	SilentMisses         int // files that we did not name in a report that was complete
	Renames, Refused     int
	Flagged, BrokeUnsaid int // renames offered with errors; offered as sound, and broke the build

	Faults []string
}

// Accuracy holds a driver to its language's batch checker, as far as the flags ask.
func Accuracy(t *testing.T, c Corpus) {
	if *editCount+*renameCount == 0 {
		t.Skip("run by `make accuracy`")
	}
	s := Measure(t, c, *editCount, *renameCount)
	fmt.Printf("accuracy %s: %d edits, %d breaking; called clean %d; false alarms %d (and %d said to be maybe old); unchecked %d; incomplete %d; "+
		"files named %d of %d, silent misses %d; %d renames, %d refused, %d flagged, %d broke unsaid\n",
		c.Name, s.Edits, s.Breaking, s.CalledClean, s.FalseAlarms, s.Doubted, s.Unchecked, s.Incomplete,
		s.Named, s.Files, s.SilentMisses, s.Renames, s.Refused, s.Flagged, s.BrokeUnsaid)
	for _, fault := range s.Faults {
		t.Error(fault)
	}
}

type run struct {
	Corpus
	Score
	t       testing.TB
	random  *rand.Rand
	root    string
	sources []string
	project *drivertest.Project
	errors  []drivertest.Place // the judge's, on the text as it stands
}

// Measure makes seeded edits and renames on one warm host, and scores the answers.
func Measure(t testing.TB, c Corpus, edits, renames int) Score {
	r := &run{Corpus: c, t: t, random: rand.New(rand.NewPCG(*seed, 0)), root: c.Lay(t)}
	cache := "XDG_CACHE_HOME=" + t.TempDir()
	r.sources, r.errors, r.project = c.Sources(r.root), c.Judge(t, r.root), c.Serve(t, r.root, cache)
	t.Logf("%s: %d source files, %d errors to begin with", c.Name, len(r.sources), len(r.errors))
	for range 3 { // a cold start may outlast its first call
		if r.project.Check(r.project.Write(map[string]string{r.sources[0]: r.read(r.sources[0])})).Status == "clean" {
			break
		}
	}
	kinds := append(slices.Sorted(maps.Keys(c.Mutations)), "delete a file")
	for i := range edits {
		r.editAndUndo(kinds[i%len(kinds)], i%4 == 3)
	}
	for i := range renames {
		if i%10 == 0 { // so that some are the first call
			r.project.Close()
			r.project = c.Serve(t, r.root, cache)
		}
		r.rename(i)
	}
	return r.Score
}

func (r *run) read(rel string) string {
	return Read(r.t, filepath.Join(r.root, rel))
}

func (r *run) mutate(kind string, among []string) []drivertest.Change {
	for _, i := range r.random.Perm(len(among)) {
		if r.Mutations[kind] == nil {
			return r.project.Delete(among[i])
		}
		if files := r.Mutations[kind](r.random, among[i], r.read(among[i])); files != nil {
			return r.project.Write(files)
		}
	}
	return nil
}

// editAndUndo scores an edit and its undoing, which is harmless by construction.
// If beside is set, a second edit goes into a file that the first has left with errors.
func (r *run) editAndUndo(kind string, beside bool) {
	changes := r.mutate(kind, r.sources)
	if changes == nil {
		r.t.Fatalf("%q applies to no file", kind)
	}
	original := r.errors
	r.score(kind, changes, r.Judge(r.t, r.root))
	if i := slices.IndexFunc(r.errors, func(p drivertest.Place) bool { return slices.Contains(r.sources, p.Path) }); beside && i >= 0 {
		rel, shifted := r.errors[i].Path, slices.Clone(r.errors)
		r.score("edit beside an old error", r.project.Write(map[string]string{rel: "\n" + r.read(rel)}), shifted)
		r.score("undo an edit beside an old error", r.project.Write(map[string]string{rel: r.read(rel)[1:]}), shifted)
	}
	var undone []drivertest.Change
	for _, change := range changes {
		if change.Before == nil {
			undone = append(undone, r.project.Delete(change.Path)...)
		} else {
			undone = append(undone, r.project.Write(map[string]string{change.Path: *change.Before})...)
		}
	}
	r.score("undo: "+kind, undone, original)
}

var placeInMessage = regexp.MustCompile(`:\d+(:\d+)?`)

// worse returns the files in which some message is more frequent after than
// before. It counts, and so shares nothing with the host's matching of lines.
func worse(before, after []drivertest.Place) map[string]string {
	counts, files := map[[2]string]int{}, map[string]string{}
	for _, p := range before {
		counts[[2]string{p.Path, placeInMessage.ReplaceAllString(p.Message, "")}]--
	}
	for _, p := range after {
		key := [2]string{p.Path, placeInMessage.ReplaceAllString(p.Message, "")}
		if counts[key]++; counts[key] > 0 {
			files[p.Path] = p.Message
		}
	}
	return files
}

func (r *run) score(kind string, changes []drivertest.Change, now []drivertest.Place) {
	report, broken := r.project.Check(changes), worse(r.errors, now)
	r.errors = now
	fault := func(format string, args ...any) {
		r.Faults = append(r.Faults, fmt.Sprintf("edit %d, %s in %s: %s\n%s", r.Edits, kind, changes[0].Path, fmt.Sprintf(format, args...), report.Text))
	}
	named := map[string]bool{}
	for _, p := range report.Problems {
		if p.Severity == "error" {
			named[p.Path] = true
		}
	}
	r.Edits++
	if report.Status == "unchecked" {
		r.Unchecked++
	}
	if !report.Complete {
		r.Incomplete++
		r.t.Logf("edit %d, %s in %s, broke %d files and %d were named: %s",
			r.Edits, kind, changes[0].Path, len(broken), len(named), report.Text[strings.LastIndexByte(report.Text, '\n')+1:])
	}
	switch {
	case len(broken) == 0 && len(named) > 0 && strings.Contains(report.Text, "may be old"):
		r.Doubted++
	case len(broken) == 0 && len(named) > 0:
		r.FalseAlarms++
		fault("harmless, but given an error")
	case len(broken) > 0:
		if r.Breaking++; len(named) == 0 && report.Complete {
			r.CalledClean++
		}
	}
	for _, path := range slices.Sorted(maps.Keys(broken)) {
		switch r.Files++; {
		case named[path]:
			r.Named++
		case report.Complete && len(report.Problems) < 1000:
			r.SilentMisses++
			fault("missed %s: %s", path, broken[path])
		}
	}
}

func (r *run) rename(n int) {
	var rel, content string
	var matches [][]int
	for len(matches) == 0 {
		rel = r.sources[r.random.IntN(len(r.sources))]
		content = r.read(rel)
		matches = r.Declaration.FindAllStringSubmatchIndex(content, -1)
	}
	m := matches[r.random.IntN(len(matches))]
	name := content[m[2]:m[3]]
	result := r.project.Tool("lsp_rename", map[string]any{
		"path": rel, "line": strings.Count(content[:m[2]], "\n") + 1, "symbol": name, "new_name": fmt.Sprintf("%s%d", name, 900+n),
	})
	r.Renames++
	switch {
	case result.Plan == nil:
		r.Refused++
	case result.Plan.Check.Status != "clean" || !result.Plan.Check.Complete:
		r.Flagged++
	default:
		Must(r.t, r.project.Call("patch/apply", map[string]string{"id": result.Plan.ID}, nil))
		// An old error may now quote the new name, so count by file.
		bare := func(places []drivertest.Place) (paths []drivertest.Place) {
			for _, p := range places {
				paths = append(paths, drivertest.Place{Path: p.Path})
			}
			return paths
		}
		if broken := worse(bare(r.errors), bare(r.Judge(r.t, r.root))); len(broken) > 0 {
			r.BrokeUnsaid++
			r.Faults = append(r.Faults, fmt.Sprintf("renaming %s in %s was offered as sound, and broke %v", name, rel, slices.Sorted(maps.Keys(broken))))
		}
		Must(r.t, r.project.Call("patch/revert", map[string]string{"id": result.Plan.ID}, nil))
		return
	}
	r.t.Logf("rename %s in %s: %s", name, rel, result.Text)
}
