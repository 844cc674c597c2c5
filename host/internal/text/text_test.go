package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk"
)

func edit(line, from, to int, newText string) Edit {
	return Edit{Range{sdk.Position{Line: line, Character: from}, sdk.Position{Line: line, Character: to}}, newText}
}

func TestRename(t *testing.T) {
	for name, c := range map[string]struct {
		raw   string
		edits []Edit
		want  string // or the start of the refusal, after a "!"
	}{
		"an emoji is two units":          {"😀 old\n", []Edit{edit(0, 3, 6, "new")}, "😀 new\n"},
		"CRLF and no final newline":      {"a\r\nold", []Edit{edit(1, 0, 3, "new")}, "a\r\nnew"},
		"a server that skips the BOM":    {BOM + "a old", []Edit{edit(0, 2, 5, "new")}, BOM + "a new"},
		"a server that counts the BOM":   {BOM + "a old", []Edit{edit(0, 3, 6, "new")}, BOM + "a new"},
		"a shorthand is spelled out":     {"{ old }", []Edit{edit(0, 2, 2, "new: ")}, "{ new: old }"},
		"only the differing letters":     {"old", []Edit{edit(0, 0, 1, "c")}, "cld"},
		"the same edit twice":            {"old", []Edit{edit(0, 0, 3, "new"), edit(0, 0, 3, "new")}, "new"},
		"the whole text, with LF":        {"old\r\nb\r\n", []Edit{{Range{End: sdk.Position{Line: 2}}, "new\nb\n"}}, "new\r\nb\r\n"},
		"overlapping edits":              {"old", []Edit{edit(0, 0, 3, "a"), edit(0, 1, 3, "b")}, "!overlap"},
		"past the end of the line":       {"old\nb", []Edit{edit(0, 0, 9, "new")}, "new\nb"},
		"past the end of the text":       {"old", []Edit{edit(5, 0, 3, "new")}, "!out of range"},
		"inside a character":             {"😀old", []Edit{edit(0, 1, 5, "new")}, "!out of range"},
		"a stale place":                  {"one old", []Edit{edit(0, 0, 3, "new")}, "!is not on"},
		"Latin-1 can't be written back":  {"caf\xe9 old", []Edit{edit(0, 5, 8, "new")}, "!not UTF-8"},
		"UTF-16 can't be written either": {"\xff\xfeo\x00l\x00d\x00", []Edit{edit(0, 0, 3, "new")}, "!not UTF-8"},
	} {
		got, err := Apply(c.raw, "old", c.edits)
		if refusal, refused := strings.CutPrefix(c.want, "!"); refused && (err == nil || !strings.Contains(err.Error(), refusal)) || !refused && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestFindPrefersWholeWords(t *testing.T) {
	lines := Split("sum = subsum + 😀.sum\nsubsums")
	if found, whole := lines.Find(0, "sum"); !whole || len(found) != 2 || found[1].Character != 18 {
		t.Errorf("got %v, want the two words", found)
	}
	if found, whole := lines.Find(1, "sum"); whole || len(found) != 1 || found[0].Character != 3 {
		t.Errorf("got %v, want the substring", found)
	}
}

// FuzzPositions holds Find, Offset and Rename to each other.
func FuzzPositions(f *testing.F) {
	for _, seed := range []string{"x old y", "😀 old\r\nold", "a\rold\n\n", BOM + "old old", "é\u2028old", "oldold"} {
		f.Add(seed, "old")
	}
	f.Fuzz(func(t *testing.T, raw, name string) {
		if !utf8.ValidString(raw) || !utf8.ValidString(name) || Binary(raw) {
			return
		}
		source := Decode(raw)
		lines := Split(source)
		for n := range lines.Len() {
			found, _ := lines.Find(n, name)
			for _, p := range found {
				offset, ok := lines.Offset(p)
				if !ok || !strings.HasPrefix(source[offset:], name) {
					t.Fatalf("%v is offset %d, %t", p, offset, ok)
				}
				end := p
				end.Character += len(utf16.Encode([]rune(name)))
				got, err := Apply(raw, name, []Edit{{Range{p, end}, "NEW"}})
				if want := raw[:len(raw)-len(source)] + source[:offset] + "NEW" + source[offset+len(name):]; got != want {
					t.Fatalf("got %q, %v; want %q", got, err, want)
				}
			}
		}
	})
}

// FuzzEdits gives Rename any range. It may refuse, but what it returns is whole text.
func FuzzEdits(f *testing.F) {
	f.Add("a old\nb", 0, 2, 0, 5)
	f.Add(BOM+"old", 0, 1, 0, 0)
	f.Add("😀old", -1, -1, 1, 0)
	f.Fuzz(func(t *testing.T, raw string, line, character, endLine, endCharacter int) {
		r := Range{sdk.Position{Line: line, Character: character}, sdk.Position{Line: endLine, Character: endCharacter}}
		if got, err := Apply(raw, "old", []Edit{{r, "new"}}); err == nil && (!utf8.ValidString(got) || strings.HasPrefix(got, BOM) != strings.HasPrefix(raw, BOM)) {
			t.Fatalf("got %q", got)
		}
		if excerpt, _ := Split(Decode(raw)).Excerpt(line, character); strings.ContainsFunc(excerpt, unicode.IsControl) {
			t.Fatalf("the excerpt %q has control codes", excerpt)
		}
	})
}

func FuzzLineMap(f *testing.F) {
	f.Add("a\nb\nc", "b\r\nx\nc\n")
	f.Add("", "\n\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		m, last := Compare(before, after), -1
		for line := range m.Old.Len() {
			if now, kept := m.Kept(line); kept && (now <= last || m.Old.Line(line) != m.New.Line(now) || m.NewHunk(now) != 0) {
				t.Fatalf("line %d maps to %d", line, now)
			} else if kept {
				last = now
			}
		}
	})
}

func TestOneLineCannotDriveATerminal(t *testing.T) {
	if got, want := OneLine("a\x1b[2J\r\n\u202eb\u009b cdef", 12), "a�[2J �b� c…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
