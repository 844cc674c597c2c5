package hook

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const patchEvent = `{"cwd":"/p","tool_name":"apply_patch","tool_input":{"command":` +
	`"*** Begin Patch\r\n*** Update File: a b.go\r\n*** Move to: /p/c.go\n@@\n+*** Add File: no\n*** Delete File: d.go\n*** End Patch"}}`

func TestAnEnvelopeNamesEveryFile(t *testing.T) {
	e, err := readEvent(strings.NewReader(patchEvent))
	if want := []string{"/p/a b.go", "/p/c.go", "/p/d.go"}; err != nil || !slices.Equal(e.paths(), want) {
		t.Errorf("got %v, %v; want %v", e, err, want)
	}
}

func FuzzEvent(f *testing.F) {
	for _, seed := range []string{patchEvent, `{"tool_name":"Edit","tool_input":{"file_path":"../a"},"tool_use_id":"../../x"}`, `{"tool_name":"Write","tool_input":[1]}`, "null", "\uFEFF{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		e, err := readEvent(strings.NewReader(input))
		if err != nil {
			return
		}
		e.Dir = "/p"
		if !filepath.IsLocal(e.call()) || slices.ContainsFunc(e.paths(), func(path string) bool { return !filepath.IsAbs(path) }) {
			t.Fatalf("call %q, paths %q", e.call(), e.paths())
		}
	})
}
