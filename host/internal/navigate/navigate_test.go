package navigate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestQualifiedNamesAreSplitAsPeopleWriteThem(t *testing.T) {
	for name, want := range map[string]string{
		"Cart.total":             "Cart total",
		"shop::Cart::total":      "shop Cart total",
		"(*Cart[K, V]).total":    "Cart total",
		"impl Display for Cart":  "Cart",
		"Cart.total(int, a.Tax)": "Cart total",
		"Map<K, List<V>>.get":    "Map get",
	} {
		if got := strings.Join(splitName(name), " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestMisspellingsAreOneSlipAway(t *testing.T) {
	for typed, meant := range map[string]bool{"totl": true, "totall": true, "toatl": true, "tocal": true, "total": false, "tally": false} {
		if slices.Contains(misspellings(typed), "total") != meant {
			t.Errorf("%s: want %t", typed, meant)
		}
	}
}

func TestANameIsFoundAfterTheStartOfItsDeclaration(t *testing.T) {
	lines := text.Split("// total\n@cached\ndef subtotal_of(total): ...\n")
	if got := nameAfter(lines, sdk.Position{Line: 1}, "total"); got != (sdk.Position{Line: 2, Character: 16}) {
		t.Errorf("got %v", got)
	}
}

func TestBadArgumentsNameTheirFault(t *testing.T) {
	for arguments, want := range map[string]string{
		`[]`:                "must be a JSON object",
		`{"symbol": "old"}`: "new_name is missing",
		`{"symbol": "old", "new_name": "new", "line": [1]}`: "line must be",
	} {
		if _, err := Parse("lsp_rename", json.RawMessage(arguments)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
