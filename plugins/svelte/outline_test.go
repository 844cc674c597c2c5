package svelte

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

func TestDependents(t *testing.T) {
	l := &layout{packages: map[string]string{"/ui": "@fleet/ui"}}
	language := reach.Language{Imports: importsOf, Declarations: declarationsOf, Keys: l.keysOf, Resolve: l.resolve}
	texts := map[string]string{
		"/ui/main.ts":         "export { default as Row } from './Row.svelte';",
		"/ui/Row.svelte":      "<script>export let size = 1;</script><p>row</p>",
		"/app/Slotted.svelte": "<p><slot size={1} /></p>",
		"/app/state.ts":       "export const count = writable(1);",
		"/app/List.svelte":    "<script>import {\r\n  Row,\r\n} from '@fleet/ui';</script><Row />",
		"/app/Total.svelte":   "<script>import { count /* it's a store */ } from './state.js'; export let total = $count;</script>",
		"/app/Page.svelte":    "<script>import List from './List.svelte'; import Total from '$app/Total.svelte';</script><List /><Total />",
		"/app/Lazy.svelte":    "{#await import('./Slotted.svelte')}{/await}",
	}
	for _, c := range []struct{ name, path, old, new, want string }{
		{"markup", "/ui/Row.svelte", "row", "line", ""},
		{"a property, through a package and no further", "/ui/Row.svelte", "1", "''", "/app/List.svelte /ui/main.ts"},
		{"a slot", "/app/Slotted.svelte", "1", "''", "/app/Lazy.svelte"},
		{"a store that types a property", "/app/state.ts", "1", "''", "/app/Page.svelte /app/Total.svelte"},
	} {
		change := language.Compare(c.path, strings.Replace(texts[c.path], c.old, c.new, 1), texts[c.path])
		got := language.DependentsAmong(texts, change)
		slices.Sort(got)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}
