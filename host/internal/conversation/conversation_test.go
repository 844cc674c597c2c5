package conversation

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// process returns the one conversation of a folder, as a new process sees it.
func process(dir string) *conversation { return newStore(dir).get("one") }

func (c *conversation) with(do func(book)) { c.update(func(*record) { do(c.book("/project")) }) }

func (c *conversation) edit(paths ...string) (w *work) {
	var edits []check.Edit
	for _, path := range paths {
		edits = append(edits, check.Edit{Path: path, Before: new("old " + path)})
	}
	c.with(func(b book) { w = &work{id: b.add(change{Edits: b.store(edits), Waits: nextReport}).ID} })
	return w
}

func (c *conversation) oldTexts() (texts []string) {
	c.with(func(b book) {
		for _, pending := range b.Pending {
			for _, edit := range b.editsOf(pending) {
				texts = append(texts, *edit.Before)
			}
		}
	})
	return texts
}

func TestAChangeOutlivesItsProcessAndLeavesOnlyWithAResult(t *testing.T) {
	dir := t.TempDir()
	w := process(dir).edit("a")
	process(dir).with(func(b book) { b.settle(w, false) })
	if got := process(dir).oldTexts(); !slices.Equal(got, []string{"old a"}) {
		t.Fatalf("pending: %q", got)
	}
	last := process(dir)
	last.with(func(b book) { b.settle(w, true) })
	kept, _ := os.ReadDir(last.texts.dir)
	if got := process(dir).oldTexts(); len(got)+len(kept) > 0 {
		t.Errorf("pending: %q; kept: %v", got, kept)
	}
}

func TestOneProcessDoesNotSettleAnothersChangeOfTheSameFile(t *testing.T) {
	dir := t.TempDir()
	first, second := process(dir), process(dir)
	w := first.edit("a")
	second.edit("a")
	first.with(func(b book) { b.settle(w, true) })
	if got := second.oldTexts(); len(got) != 1 {
		t.Errorf("pending: %q", got)
	}
}

func TestWhatGotNoVerdictStaysPending(t *testing.T) {
	for kind, want := range map[check.GapKind][]string{check.Unchecked: {"a"}, check.Unreached: {"a", "b"}, check.Hidden: {"a", "b"}, check.Uncovered: nil} {
		c := process("")
		w := c.edit("a", "b")
		w.gaps = []check.Gap{{Kind: kind, Path: "a"}}
		c.with(func(b book) {
			b.settle(w, true)
			var got []string
			for _, pending := range b.Pending {
				got = slices.Sorted(maps.Keys(pending.Edits))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", kind, got, want)
			}
		})
	}
}

func TestAMergedChangeKeepsTheFirstOldText(t *testing.T) {
	c := process("")
	c.edit("a")
	c.with(func(b book) {
		b.add(change{Edits: b.store([]check.Edit{{Path: "a", Before: new("newer")}})})
		b.merge(func(*change) bool { return true })
	})
	if got := c.oldTexts(); !slices.Equal(got, []string{"old a"}) {
		t.Errorf("pending: %q", got)
	}
}

func TestALateProblemIsToldOnceWhereverItsLineHasMoved(t *testing.T) {
	at := func(line int) check.Problems {
		problem := sdk.Diagnostic{Start: sdk.Position{Line: line}, Severity: sdk.Error, Message: "wrong"}
		return check.Problems{check.Servers: match.Files{"a": {Text: strings.Repeat("\n", line) + "wrong\n", Diagnostics: []sdk.Diagnostic{problem}}}}
	}
	dir := t.TempDir()
	process(dir).with(func(b book) { b.keepUntold(at(0), false) })
	for _, want := range []int{1, 0} {
		process(dir).with(func(b book) {
			if got := b.takeUntold(at(3), untold)[check.Servers].Errors(); got != want {
				t.Errorf("told %d, want %d", got, want)
			}
			b.keepUntold(at(3), false)
		})
	}
}

func TestAFailureOfTheStoreIsTold(t *testing.T) {
	for want, spoil := range map[string]func(*conversation) error{
		"damaged": func(c *conversation) error { return os.WriteFile(c.indexFile(), []byte("{"), 0o600) },
		"can't be stored": func(c *conversation) error {
			_ = os.RemoveAll(c.dir)
			return os.WriteFile(c.dir, nil, 0o600)
		},
	} {
		dir := filepath.Join(t.TempDir(), "state")
		process(dir).edit("a")
		c := process(dir)
		if err := spoil(c); err != nil {
			t.Fatal(err)
		}
		c.edit("b")
		c.with(func(book) {
			if got := strings.Join(c.takeFailures(), "\n"); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
