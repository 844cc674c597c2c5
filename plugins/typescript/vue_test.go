package typescript_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// What the app has besides Vite's template: properties, an event and a slot, three components deep.
var vueApp = map[string]string{
	"package.json": `{"private": true, "type": "module", "devDependencies": {"@vitejs/plugin-vue": "6.0.1", "@vue/tsconfig": "0.8.1",
		"typescript": "5.9.3", "vite": "7.1.6", "vue": "3.5.21", "vue-tsc": "3.4.4"}}`,
	"src/limits.json":    viteApp["src/limits.json"],
	"src/fleet/van.ts":   viteApp["src/fleet/van.ts"],
	"src/fleet/depot.ts": viteApp["src/fleet/depot.ts"],
	"src/fleet/index.ts": viteApp["src/fleet/index.ts"] + "export { default as VanRow } from './VanRow.vue'\n",
	"src/fleet/VanRow.vue": `<script setup lang="ts">
import type { Van } from './van'

defineProps<{ van: Van }>()
const emit = defineEmits<{ pick: [seats: number] }>()
</script>

<template>
  <li @click="emit('pick', van.seats)">
    {{ van.name }}
    <slot :seats="van.seats" />
  </li>
</template>
`,
	"src/Fleet.vue": `<script setup lang="ts">
import { Depot, newVan, VanRow } from './fleet'

defineProps<{ title: string }>()
const depot = new Depot()
const book = (seats: number) => depot.vans.push(newVan(seats.toFixed()))
</script>

<template>
  <h2>{{ title }}: {{ depot.count() }}</h2>
  <VanRow v-for="van in depot.vans" v-slot="{ seats }" :van="van" @pick="book">{{ seats.toFixed() }}</VanRow>
</template>
`,
	"src/Page.vue": "<script setup lang=\"ts\">\nimport Fleet from './Fleet.vue'\n</script>\n\n<template>\n  <Fleet title=\"vans\" />\n</template>\n",
}

func vueCorpus() testrig.Corpus {
	edits := map[string]testrig.Mutation{
		"require a property":  testrig.Replace(`defineProps<\{`, "$0 added: symbol;"),
		"change an event":     testrig.Replace(`(defineEmits<.*: )number`, "${1}symbol"),
		"rename a slot's use": testrig.Replace(`<slot :`, "${0}no"),
		"misspell in markup":  testrig.Replace(`\{\{ `, "${0}no"),
		"reword markup":       testrig.Replace(`(?m)^<template>\n`, "$0  <p>Welcome</p>\n"),
	}
	for _, kind := range []string{"change a signature", "remove an export", "remove a field", "edit a body", "require a member", "drop a re-export", "misspell an import"} {
		edits[kind] = mutations[kind]
	}
	isSource := func(rel string) bool { return strings.HasPrefix(rel, "src/") && inProject(".ts", ".vue")(rel) }
	return testrig.Corpus{
		Name: "vue, a Vite app", Driver: driver, Mutations: edits, Declaration: declaration, IsSyntaxError: isSyntaxError,
		Source: isSource, Movable: isSource,
		Install: func(t testing.TB, to string) {
			testrig.Must(t, os.CopyFS(to, os.DirFS(filepath.Join(release(t, "create-vite", "7.1.2"), "template-vue-ts"))))
			write(t, to, vueApp)
			npm(t, to, "install", "--ignore-scripts", "--no-audit", "--omit=optional")
		},
		Judge: func(t testing.TB, root string) []drivertest.Place {
			return judge(t, root, filepath.Join(root, "node_modules", ".bin", "vue-tsc"), "--build", "--force", "--pretty", "false")
		},
		Reconfigurations: map[string]reconfiguration{"edit imported data": rewrite("src/limits.json", "seats", "places")},
	}
}

func TestAccuracyVue(t *testing.T) { testrig.Accuracy(t, vueCorpus()) }

// BenchmarkVueCheck edits the template of a component that nothing imports, against tsserver with Vue's own plugin.
func BenchmarkVueCheck(b *testing.B) {
	const file = "src/Page.vue"
	corpus := vueCorpus()
	text := func(round int) string { return strings.Replace(vueApp[file], "vans", fmt.Sprint("vans ", round), 1) }
	host := corpus.Serve(b, corpus.Lay(b))
	plugin := object{"name": "@vue/typescript-plugin", "location": release(b, "@vue/typescript-plugin", "3.3.14"), "languages": []string{"vue"}}
	direct := testrig.Connect(b, corpus.Lay(b), testrig.Server{
		Command: []string{drivertest.Need(b, servers[0], hint), "--stdio"}, LanguageID: "vue",
		Options: object{"disableAutomaticTypingAcquisition": true, "tsserver": object{"useSyntaxServer": "never"}, "plugins": []object{plugin}},
	})
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
			if report := host.Check(host.Write(map[string]string{file: text(round)})); report.Status != "clean" || !report.Complete {
				b.Fatalf("got %s: %s", report.Status, report.Text)
			}
		}},
		drivertest.Runner{Name: "direct", Run: func(round int) {
			direct.Send(filepath.Join(direct.Root, file), text(round))
			bench{B: b, server: servers[0]}.verdicts(direct, file)
		}},
	)
}
