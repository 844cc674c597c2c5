package match

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(m.Run())
}

// diagnosed gives an error to each line with a "!", whose message is what follows it.
func diagnosed(lines ...string) Known {
	known := Known{Text: strings.Join(lines, "\n") + "\n"}
	for n, line := range lines {
		if before, message, ok := strings.Cut(line, "!"); ok {
			known.Diagnostics = append(known.Diagnostics, sdk.Diagnostic{
				Start: sdk.Position{Line: n, Character: len(before)}, Severity: sdk.Error, Message: strings.TrimSpace(message),
			})
		}
	}
	return known
}

func newLines(before, after []string) []int {
	var lines []int
	for _, d := range Subtract(Files{"f": diagnosed(after...)}, Files{"f": diagnosed(before...)})["f"].Diagnostics {
		lines = append(lines, d.Start.Line)
	}
	return lines
}

// Few distinct lines and messages, so that both repeat.
var (
	cleanLine = rapid.SampledFrom([]string{"", "}", "\treturn x", "a()", "b()"})
	anyLine   = rapid.OneOf(cleanLine, rapid.SampledFrom([]string{"a() !undefined", "b() !undefined", "} !missing return"}))
)

func shuffleCleanly(t *rapid.T, lines []string) []string {
	lines = slices.Clone(lines)
	for range rapid.IntRange(0, 5).Draw(t, "edits") {
		block := rapid.SliceOfN(cleanLine, 1, 6).Draw(t, "inserted")
		if len(lines) > 0 && rapid.Bool().Draw(t, "move") {
			from := rapid.IntRange(0, len(lines)-1).Draw(t, "from")
			to := rapid.IntRange(from+1, len(lines)).Draw(t, "to")
			block = slices.Clone(lines[from:to])
			lines = slices.Delete(lines, from, to)
		}
		lines = slices.Insert(lines, rapid.IntRange(0, len(lines)).Draw(t, "at"), block...)
	}
	return lines
}

func TestInsertingOrMovingLinesMakesNothingNew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SliceOfN(anyLine, 0, 200).Draw(t, "before")
		if got := newLines(before, shuffleCleanly(t, before)); len(got) > 0 {
			t.Fatalf("lines %v look new", got)
		}
	})
}

func TestAnAddedProblemIsReportedAtItsOwnLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SliceOfN(anyLine, 0, 200).Draw(t, "before")
		after := shuffleCleanly(t, before)
		at := rapid.IntRange(0, len(after)).Draw(t, "line")
		after = slices.Insert(after, at, "c() !"+rapid.SampledFrom([]string{"undefined", "other"}).Draw(t, "message"))
		if got := newLines(before, after); !slices.Equal(got, []int{at}) {
			t.Fatalf("got lines %v, want %d", got, at)
		}
	})
}

func TestMatching(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []int
	}{
		"an identical line is added above":    {"a|x !e|b", "x !e|a|x !e|b", []int{0}},
		"an identical line is added below":    {"a|x !e|b", "a|x !e|b|x !e", []int{3}},
		"the line is rewritten":               {"a|x(1) !e|b", "a|x(2) !e|b", nil},
		"rewritten, with a twin added above":  {"a|call(1) !e|b", "a|other !e|call(2) !e|b", []int{1}},
		"the line is indented and moved":      {"x !e|a|b|c", "a|b|c|\t\tx !e", nil},
		"the message quotes a shifted place":  {"a|x !see f.go:1:2", "|a|x !see f.go:2:2", nil},
		"the message quotes a shifted line":   {"a|x !set on line 1", "|a|x !set on line 2", nil},
		"another number in the message":       {"x !want 2 arguments", "x !want 3 arguments", []int{0}},
		"an old one is fixed, another is new": {"x !e|a", "x|a|y !f", []int{2}},
		"moved and rewritten":                 {"total = sum(1) !e|a|b|c", "a|b|c|total = sum(2) !e", nil},
		"one is fixed, and its like is made":  {"f(1) !e|a|b|g(2)", "f()|a|b|g(other) !e", []int{3}},
		"line ends change":                    {"a|x !e|b", "a\r|x !e\r|b\r", nil},
	} {
		if got := newLines(strings.Split(c.before, "|"), strings.Split(c.after, "|")); !slices.Equal(got, c.want) {
			t.Errorf("%s: got lines %v, want %v", name, got, c.want)
		}
	}
}

func TestAProblemThatAppearsOnAnotherUntouchedLineIsNew(t *testing.T) {
	at := func(line int) Files {
		return Files{"f": {"use(a)\nuse(b)\n", []sdk.Diagnostic{{Start: sdk.Position{Line: line}, Severity: sdk.Error, Message: "wrong type"}}}}
	}
	if got := Subtract(at(1), at(0)); len(got) != 1 {
		t.Errorf("got %v, want the problem on the second line", got)
	}
}

func TestAProblemThatMovesToAnotherFileIsOld(t *testing.T) {
	old := Files{"from": diagnosed("a", "x !e")}
	if got := Subtract(Files{"from": {}, "to": diagnosed("a", "x !e", "y !e")}, old); len(got["to"].Diagnostics) != 1 || got["to"].Diagnostics[0].Start.Line != 2 {
		t.Errorf("got %v, want only the second problem", got)
	}
}

func BenchmarkSubtract(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(size, " problems"), func(b *testing.B) {
			var before, after []string
			for n := range size {
				before, after = append(before, fmt.Sprint(n, " !e")), append(after, fmt.Sprint(n, "x !e"))
			}
			old, now := Files{"f": diagnosed(before...)}, Files{"f": diagnosed(after...)}
			b.ReportAllocs()
			for b.Loop() {
				Subtract(now, old)
			}
		})
	}
}
