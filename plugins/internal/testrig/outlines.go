package testrig

import (
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const placesPerFile = 8

// HoldToParser tests an outliner against the language's own parser. The parser prints, for each file, the byte ranges
// of names and types that other files can see. A change to any of those must change the outline.
func HoldToParser(t *testing.T, outliner reach.Language, parser *exec.Cmd) {
	t.Helper()
	printed, err := parser.Output()
	Must(t, err)
	var visible map[string][][2]int
	Must(t, json.Unmarshal(printed, &visible))

	tried, doubted := 0, 0
	for path, places := range visible {
		text := Read(t, path)
		if _, certain := outliner.Declarations(path, text); !certain {
			doubted++
			continue
		}
		order := rand.New(rand.NewPCG(1, 1)).Perm(len(places))
		for _, i := range order[:min(len(order), placesPerFile)] {
			start, end := places[i][0], places[i][1]
			tried++
			if outliner.Compare(path, text, text[:start]+"Changed"+text[end:]).Empty() {
				t.Errorf("%s: a change to %q at byte %d is not seen", path, text[start:end], start)
			}
		}
	}
	t.Logf("%d places in %d files, of which %d could not be outlined", tried, len(visible), doubted)
	if tried < 1000 || doubted*20 > len(visible) {
		t.Error("too little was tried")
	}
}
