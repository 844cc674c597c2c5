package patch

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"pgregory.net/rapid"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func newProject(t *testing.T, files []File) workspace.Root {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	root, err := workspace.NewRoot(t.TempDir())
	must(t, err)
	for i, f := range files {
		must(t, os.MkdirAll(filepath.Dir(root.Abs(f.Path)), 0o755))
		must(t, os.WriteFile(root.Abs(f.Path), []byte(f.Before), []fs.FileMode{0o644, 0o755, 0o444}[i%3]))
	}
	return root
}

// onDisk returns every file's mode and bytes.
func onDisk(t fataler, root workspace.Root) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(string(root), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			info, _ := entry.Info()
			raw, _ := root.ReadRaw(path)
			files[root.Rel(path)] = fmt.Sprint(info.Mode(), raw)
		}
		return err
	}))
	return files
}

// renamed draws files full of repeated lines, as people save them.
var renamed = rapid.Custom(func(t *rapid.T) []File {
	var files []File
	for _, path := range []string{"a.go", "sub dir/é b.go", `q"uote.go`}[:rapid.IntRange(1, 3).Draw(t, "files")] {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"old()", "old()", "new()", "x.old()", "}", "", "-- old", "😀"}), 0, 60).Draw(t, "lines")
		before, after := append(lines, "old"), make([]string, len(lines)+1)
		for i, line := range before {
			if after[i] = line; rapid.IntRange(0, 5).Draw(t, "renamed") == 0 || i == len(lines) && strings.Join(after[:i], "") == strings.Join(lines, "") {
				after[i] = strings.ReplaceAll(line, "old", rapid.SampledFrom([]string{"new", "new", "new\nline"}).Draw(t, "name"))
			}
		}
		save := strings.NewReplacer("\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		start, end := rapid.SampledFrom([]string{"", text.BOM}).Draw(t, "start"), rapid.SampledFrom([]string{"", "\n"}).Draw(t, "end")
		files = append(files, File{Path: path, Before: save.Replace(start + strings.Join(before, "\n") + end), After: save.Replace(start + strings.Join(after, "\n") + end)})
	}
	return files
})

func TestApplyRevertAndGitApplyAgree(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		files := renamed.Draw(t, "files")
		root := newProject(outer, files)
		original := onDisk(t, root)
		plan, err := Propose(root, settings.Rules{}, "test", nil, files)
		must(t, err)
		_, err = Apply(outer.Context(), root, settings.Rules{}, plan.ID)
		must(t, err)
		applied := onDisk(t, root)
		for _, f := range files {
			if want := strings.TrimSuffix(original[f.Path], f.Before) + f.After; applied[f.Path] != want {
				t.Fatalf("got %q, want %q", applied[f.Path], want)
			}
		}
		_, err = Revert(outer.Context(), root, settings.Rules{}, "")
		must(t, err)
		if got := onDisk(t, root); !maps.Equal(got, original) {
			t.Fatalf("after the revert: %q", got)
		}

		git := exec.Command("git", "apply")
		git.Dir, git.Stdin = string(root), strings.NewReader(Diff(files))
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s\n%s", err, out, Diff(files))
		}
		for _, f := range files {
			if got, _ := root.ReadRaw(root.Abs(f.Path)); got != f.After {
				t.Fatalf("git apply gave %q, want %q", got, f.After)
			}
		}
	})
}

// applyEnvelope is the reader that the envelope is written for, at its strictest:
// each hunk's old text must be a substring of the whole file exactly once.
func applyEnvelope(envelope string, f File) (string, error) {
	_, section, _ := strings.Cut(strings.TrimSuffix(envelope, "*** End Patch\n"), "*** Update File: "+f.Path+"\n")
	section, _, _ = strings.Cut(section, "\n*** Update File: ")
	body, marked := strings.CutPrefix(f.Before, text.BOM)
	content, done := strings.ReplaceAll(body, "\r\n", "\n"), 0
	for hunk := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(section, "@@\n"), "\n"), "\n@@\n") {
		var before, after []string
		for line := range strings.SplitSeq(hunk, "\n") {
			if line[0] != '+' {
				before = append(before, line[1:])
			}
			if line[0] != '-' {
				after = append(after, line[1:])
			}
		}
		old, replacement := strings.Join(before, "\n"), strings.Join(after, "\n")
		at := strings.Index(content, old)
		if at < done || strings.Contains(content[at+1:], old) {
			return "", fmt.Errorf("a hunk is missing, out of order or ambiguous:\n%s", hunk)
		}
		content, done = content[:at]+replacement+content[at+len(old):], at+len(replacement)
	}
	if strings.Contains(f.Before+f.After, "\r\n") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	if marked {
		content = text.BOM + content
	}
	return content, nil
}

func TestTheEnvelopeGivesTheSameFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files := renamed.Draw(t, "files")
		for _, f := range files {
			if got, err := applyEnvelope(Envelope(files), f); got != f.After {
				t.Fatalf("got %q, %v; want %q", got, err, f.After)
			}
		}
	})
}

func FuzzEnvelope(f *testing.F) {
	f.Add("old\nold\nold\nold\nold\nold\nold\nold\nold\nold\n", uint8(4))
	f.Add("a\n\n\n\nold\n\n\n\n\nxold\n\n\n\n\nold", uint8(1))
	f.Add("@@\n*** End Patch\nold", uint8(9))
	f.Fuzz(func(t *testing.T, before string, count uint8) {
		file := File{Path: "f", Before: before, After: strings.Replace(before, "old", "new", int(count))}
		if file.After == before || strings.Contains(before, "\r") || !utf8.ValidString(before) {
			return
		}
		if got, err := applyEnvelope(Envelope([]File{file}), file); got != file.After {
			t.Fatalf("got %q, %v; want %q", got, err, file.After)
		}
	})
}

var threeFiles = []File{{Path: "a", Before: "a1", After: "a2"}, {Path: "gen/b", Before: "b1", After: "b2"}, {Path: "c", Before: "c1", After: "c2", NewPath: "new/folder/c"}}

func TestRules(t *testing.T) {
	rules := settings.Rules{Deny: []string{"gen/**", "vendor", "*/third/", "one.go"}, Ask: []string{"**/*_test.go", "gen/**", "x/*"}, Allow: []string{"**/*.go"}}
	for path, want := range map[string]string{
		"gen/a.go": Deny, "GEN/a.go": Deny, "x/a_test.go": Ask, "x/y/a.go": Allow, "README": Ask,
		"vendor/a.go": Deny, "vendors/a.go": Allow, "x/third/y/a.go": Deny, "one.go": Deny,
	} {
		if got := Decide(rules, path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	for name, c := range map[string]struct {
		meddle func(root workspace.Root) error
		rules  settings.Rules
		kind   fault.Kind
	}{
		"changed": {kind: fault.Stale, meddle: func(root workspace.Root) error { return os.WriteFile(root.Abs("gen/b"), []byte("mine"), 0o644) }},
		"deleted": {kind: fault.Stale, meddle: func(root workspace.Root) error { return os.Remove(root.Abs("gen/b")) }},
		"denied":  {kind: fault.Refused, meddle: func(workspace.Root) error { return nil }, rules: settings.Rules{Deny: []string{"gen/*"}}},
		"moved outside": {kind: fault.OutsideProject, meddle: func(root workspace.Root) error {
			elsewhere := filepath.Join(t.TempDir(), "gen")
			return errors.Join(os.Rename(root.Abs("gen"), elsewhere), os.Symlink(elsewhere, root.Abs("gen")))
		}},
	} {
		for _, reverting := range []bool{false, true} {
			root, write := newProject(t, threeFiles), Apply
			plan, err := Propose(root, settings.Rules{}, "test", nil, threeFiles)
			must(t, err)
			if reverting {
				_, err = Apply(t.Context(), root, settings.Rules{}, plan.ID)
				must(t, err)
				write = Revert
			}
			must(t, c.meddle(root))
			before := onDisk(t, root)
			if _, err = write(t.Context(), root, c.rules, plan.ID); fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), "gen/b") || !maps.Equal(before, onDisk(t, root)) {
				t.Errorf("%s, reverting %t: got %v, and %q", name, reverting, err, onDisk(t, root))
			}
		}
	}
}

// Each state that a killed writer can leave is laid out by hand here. The end-to-end tests kill a real one.
func TestTheNextRunFinishesTheRollback(t *testing.T) {
	for renamedSoFar := range len(threeFiles) + 2 {
		root := newProject(t, threeFiles)
		original := onDisk(t, root)
		plan, err := Propose(root, settings.Rules{}, "test", nil, threeFiles)
		must(t, err)
		project, err := os.OpenRoot(string(root))
		must(t, err)
		must(t, userdir.Save(journal{root}.intentFile(), intent{firstVersion, plan.ID, planned}))
		for i, w := range plan.writes(applied) {
			must(t, w.stage(project))
			if i < renamedSoFar {
				must(t, w.commit(project))
			}
		}
		must(t, project.Close())
		Recover(t.Context(), root, hclog.NewNullLogger())
		if got := onDisk(t, root); !maps.Equal(got, original) {
			t.Errorf("after %d renames: %q", renamedSoFar, got)
		}
		_, err = Apply(t.Context(), root, settings.Rules{}, plan.ID)
		must(t, err)
	}
}

func TestAMoveKeepsItsModeAndLeavesNoFolderBehind(t *testing.T) {
	root := newProject(t, threeFiles)
	original := onDisk(t, root)
	plan, err := Propose(root, settings.Rules{}, "test", nil, threeFiles)
	must(t, err)
	git := exec.Command("git", "apply", "--check")
	git.Dir, git.Stdin = string(root), strings.NewReader(Diff(threeFiles))
	if out, err := git.CombinedOutput(); err != nil {
		t.Errorf("git refuses the diff: %s", out)
	}
	_, err = Apply(t.Context(), root, settings.Rules{}, plan.ID)
	if got := onDisk(t, root); err != nil || got["c"] != "" || got["new/folder/c"] != strings.Replace(original["c"], "c1", "c2", 1) {
		t.Fatalf("got %q, %v", got, err)
	}
	_, err = Revert(t.Context(), root, settings.Rules{}, plan.ID)
	if err != nil || !maps.Equal(onDisk(t, root), original) || workspace.Stamp(root.Abs("new")) != "" {
		t.Errorf("got %q, %v", onDisk(t, root), err)
	}
}

// This text is what version 1 stores. It must open for ever.
func TestJournalVersion1(t *testing.T) {
	root := newProject(t, []File{{Path: "a.go", Before: "\uFEFFnew\r\n"}})
	entry := `{"version":%d,"id":"abcdef234567","root":"/p","title":"Rename old to new","state":"applied","time":"2026-12-25T10:00:00Z",` +
		`"files":[{"path":"a.go","before":"\ufeffold\r\n","after":"\ufeffnew\r\n"}]}`
	store := func(version int) {
		must(t, errors.Join(os.MkdirAll(journal{root}.dir(), 0o700), os.WriteFile(journal{root}.file("abcdef234567"), fmt.Appendf(nil, entry, version), 0o600)))
	}
	store(creationsVersion + 1)
	if _, err := Revert(t.Context(), root, settings.Rules{}, "abcdef234567"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later version: got %v", err)
	}
	store(1)
	_, err := Revert(t.Context(), root, settings.Rules{}, "")
	if got, _ := root.ReadRaw(root.Abs("a.go")); err != nil || got != "\uFEFFold\r\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
