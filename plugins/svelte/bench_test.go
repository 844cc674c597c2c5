package svelte_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func BenchmarkCheck(b *testing.B) {
	const edited = "src/routes/sverdle/+page.svelte"
	p := demo.Serve(b, demo.Lay(b))
	d := testrig.Connect(b, demo.Lay(b), testrig.Server{
		Command: []string{need(b, "svelteserver"), "--stdio"}, LanguageID: "svelte",
		Capabilities: map[string]any{
			"textDocument": map[string]any{"diagnostic": struct{}{}},
			"workspace":    map[string]any{"didChangeWatchedFiles": map[string]any{"dynamicRegistration": true}},
		},
	})
	original, path := testrig.Read(b, filepath.Join(p.Root, edited)), filepath.Join(d.Root, edited)
	text := func(round int) string {
		return strings.Replace(original, "</script>", fmt.Sprintf("Math.abs(%d);\n</script>", round), 1)
	}
	check := func(round int) {
		if report := p.Check(p.Write(map[string]string{edited: text(round)})); len(report.Problems) > 0 || !report.Complete {
			b.Fatalf("%s: %s", report.Status, report.Text)
		}
	}
	direct := func(round int) {
		d.Send(path, text(round))
		answer := d.Call("textDocument/diagnostic", map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}})
		if !bytes.Contains(answer, []byte(`"full"`)) {
			b.Fatalf("no verdict: %s", answer)
		}
	}
	testrig.Must(b, p.Call("files/diagnostics", map[string]any{"paths": []string{edited}}, new(any)))
	direct(-1)
	drivertest.Compare(b, drivertest.Runner{Name: "houston-lsp", Run: check}, drivertest.Runner{Name: "svelte-language-server, direct", Run: direct})
}
