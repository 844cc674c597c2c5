package report

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryFileIsNamedWithinAHooksLimit(t *testing.T) {
	for name, message := range map[string]func(int) string{
		"one cause":   func(int) string { return "rate is missing" },
		"many causes": func(n int) string { return fmt.Sprint(strings.Repeat("wordy ", 60), n) },
	} {
		var problems []Problem
		for n := range 120 {
			problems = append(problems, Problem{
				Path: fmt.Sprintf("src/use%d.ts", n/2), Line: 2 + n%2, Column: 1, Severity: "error", Message: message(n), Excerpt: strings.Repeat("x", 160),
			})
		}
		said := strings.Join(byCauses(problems, len(problems), 0), "\n")
		for _, p := range problems {
			if !strings.Contains(said, p.Path+":") {
				t.Fatalf("%s: %s is not in:\n%s", name, p.Path, said)
			}
		}
		if len(said) > 7000 || strings.Count(said, "rate is missing") > 1 {
			t.Errorf("%s: %d characters:\n%s", name, len(said), said)
		}
	}
}

func TestALongMessageKeepsItsCause(t *testing.T) {
	long := "'{ " + strings.Repeat("id: string; ", 30) + "}'"
	outer := "Argument of type " + long + " is not assignable to parameter of type " + long + "."
	message := "No overload matches this call.\n  " + outer + "\n    " + outer + "\n      Property 'kind' is missing in type " + long + "."
	if got := gist(message); !strings.Contains(got, "Property 'kind' is missing") || len(got) > maxLine {
		t.Errorf("got %q", got)
	}
}
