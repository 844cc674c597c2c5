package testrig

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var (
	editCount   = flag.Int("accuracy.edits", 0, "how many seeded edits the accuracy test makes, each followed by its undoing; and how many files of an upgrade")
	renameCount = flag.Int("accuracy.renames", 0, "how many seeded renames it makes, with a move for every third")
	quickOnly   = flag.Bool("accuracy.quick", false, "whether it turns the project's own checks off")
	seed        = flag.Uint64("accuracy.seed", 1, "its seed")
)

// Accuracy holds a driver to its project's own build, as far as the flags ask.
func Accuracy(t *testing.T, c Corpus) {
	if *editCount+*renameCount == 0 {
		t.Skip("run by `make accuracy`")
	}
	s := Measure(t, c, *editCount, *renameCount)
	fmt.Printf("accuracy %s: %s\n", c.Name, s)
	for _, fault := range slices.Concat(s.Faults, s.missedTargets(c)) {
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
	passing int                // how many of the project's tests pass on its own text

	original    []drivertest.Place // the judge's errors when the conversation began
	outstanding []drivertest.Place // ours, after the last edit
}

// Measure makes seeded edits and renames on one warm host, and scores the answers.
func Measure(t testing.TB, c Corpus, edits, renames int) Score {
	r := &run{Corpus: c, t: t, random: rand.New(rand.NewPCG(*seed, 0)), root: c.Lay(t)}
	cache := "XDG_CACHE_HOME=" + t.TempDir()
	r.sources, r.errors, r.project = c.Sources(r.root), c.Judge(t, r.root), c.Serve(t, r.root, cache)
	r.original = r.errors
	t.Logf("%s: %d source files, %d errors to begin with", c.Name, len(r.sources), len(r.errors))
	r.project.Check(r.project.Write(map[string]string{r.sources[0]: r.read(r.sources[0])}))
	r.project.Outstanding() // a cold start may outlast its first call

	kinds := slices.Concat(slices.Sorted(maps.Keys(c.Mutations)), slices.Sorted(maps.Keys(c.Reconfigurations)), commonKinds)
	for i := range edits {
		if i%len(kinds) == 0 {
			r.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		r.editAndUndo(kinds[i%len(kinds)], i%4 == 3)
	}
	if c.Tests != nil && renames > 0 {
		r.passing = c.Tests(t, r.root)
		if r.passing == 0 {
			t.Fatal("none of the project's tests passes")
		}
	}
	for i := range renames {
		if i%10 == 0 { // so that some are the first call
			r.project.Close()
			r.project = c.Serve(t, r.root, cache)
		}
		r.rename(i)
		if c.Movable != nil && i%3 == 0 {
			r.move()
		}
	}
	if c.Upgrade != nil {
		r.upgrade(edits)
	}
	return r.Score
}

func (r *run) read(rel string) string {
	return Read(r.t, filepath.Join(r.root, rel))
}

const deleteKind, moveKind, twoKind = "delete a file", "move a file", "edit two files"

var commonKinds = []string{deleteKind, moveKind, twoKind}

// mutation returns the new texts for an edit of some kind, or nil if it applies to no file.
func (r *run) mutation(kind string) map[string]string {
	rel := r.sources[r.random.IntN(len(r.sources))]
	switch {
	case kind == deleteKind:
		return map[string]string{rel: Deleted}
	case kind == moveKind:
		return map[string]string{rel: Deleted, movedPath(rel): r.read(rel)}
	case kind == twoKind:
		files, kinds := map[string]string{}, slices.Sorted(maps.Keys(r.Mutations))
		for range 2 {
			maps.Copy(files, r.mutation(kinds[r.random.IntN(len(kinds))]))
		}
		return files
	case r.Reconfigurations[kind] != nil:
		return r.Reconfigurations[kind](r.random, r.root)
	}
	for _, i := range r.random.Perm(len(r.sources)) {
		if files := r.Mutations[kind](r.random, r.sources[i], r.read(r.sources[i])); files != nil {
			return files
		}
	}
	return nil
}

func (r *run) write(files map[string]string) (changes []drivertest.Change) {
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		if files[rel] == Deleted {
			changes = append(changes, r.project.Delete(rel)...)
		} else {
			changes = append(changes, r.project.Write(map[string]string{rel: files[rel]})...)
		}
	}
	return changes
}

// judge returns every error after some changes, those behind a syntax error included.
func (r *run) judge(changes []drivertest.Change) []drivertest.Place {
	errors := r.Judge(r.t, r.root)
	if r.IsSyntaxError == nil {
		return errors
	}
	garbled, mended := map[string]string{}, map[string]string{}
	for _, change := range changes {
		stopsHere := func(p drivertest.Place) bool { return p.Path == change.Path && r.IsSyntaxError(p) }
		if change.Before != nil && slices.ContainsFunc(errors, stopsHere) {
			garbled[change.Path], mended[change.Path] = r.read(change.Path), *change.Before
		}
	}
	if len(garbled) == 0 {
		return errors
	}
	r.write(mended)
	behind := r.Judge(r.t, r.root)
	r.write(garbled)
	errors = slices.DeleteFunc(errors, func(p drivertest.Place) bool { return garbled[p.Path] == "" })
	return append(errors, behind...)
}

// editAndUndo scores an edit and its undoing. If beside is set, a second edit
// goes into a file that the first has left with errors.
func (r *run) editAndUndo(kind string, beside bool) {
	changes := r.write(r.mutation(kind))
	if changes == nil {
		r.t.Logf("%q applies to no file", kind)
		return
	}
	original := r.errors
	r.score(kind, changes, r.judge(changes))
	inSource := func(p drivertest.Place) bool {
		_, err := os.Stat(filepath.Join(r.root, p.Path))
		return err == nil && slices.Contains(r.sources, p.Path)
	}
	if i := slices.IndexFunc(r.errors, inSource); beside && i >= 0 {
		rel := r.errors[i].Path
		text := r.read(rel)
		r.score("edit beside an old error", r.write(map[string]string{rel: shiftedDown(text)}), r.errors)
		r.score("undo an edit beside an old error", r.write(map[string]string{rel: text}), r.errors)
	}
	old := map[string]string{}
	for _, change := range changes {
		old[change.Path] = Deleted
		if change.Before != nil {
			old[change.Path] = *change.Before
		}
	}
	r.score("undo: "+kind, r.write(old), original)
}

// shiftedDown adds a blank line at the top, but after a #! line, which must stay the first.
func shiftedDown(text string) string {
	if strings.HasPrefix(text, "#!") {
		return strings.Replace(text, "\n", "\n\n", 1)
	}
	return "\n" + text
}

// upgrade replays real changes: up to so many of the files that differ in the later release.
func (r *run) upgrade(most int) {
	later := r.t.TempDir()
	r.Upgrade(r.t, later)
	texts := map[string]string{}
	for _, rel := range r.sources {
		texts[rel] = Deleted
	}
	for _, rel := range r.Sources(later) {
		texts[rel] = Read(r.t, filepath.Join(later, rel))
		if slices.Contains(r.sources, rel) && texts[rel] == r.read(rel) {
			delete(texts, rel)
		}
	}
	differing := slices.Sorted(maps.Keys(texts))
	for _, i := range r.random.Perm(len(differing))[:min(most, len(differing))] {
		changes := r.write(map[string]string{differing[i]: texts[differing[i]]})
		r.score("upgrade", changes, r.judge(changes))
	}
}
