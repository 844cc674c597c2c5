package typescript

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

var (
	extensions = map[string]string{
		".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
		".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		".vue": "vue",
	}

	// Components hold scripts in markup. They import sources and are imported, but of them only Vue's are sources.
	componentGlobs = []string{"*.svelte", "*.astro", "*.mdx", "*.marko", "*.gts", "*.gjs", "*.riot"}

	manifests = []string{"package.json", "tsconfig*.json", "jsconfig*.json"}
	dataGlobs = []string{"*.json", "*.jsonc"}
	denoFiles = []string{"deno.json", "deno.jsonc"}
	lockFiles = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}
)

// graphGlobs returns those of the files that can import others.
func graphGlobs() []string {
	globs := slices.Clone(componentGlobs)
	for _, extension := range slices.Sorted(maps.Keys(extensions)) {
		globs = append(globs, "*"+extension)
	}
	return globs
}

func languageOf(path string) string { return extensions[strings.ToLower(filepath.Ext(path))] }

func isSource(path string) bool { return languageOf(path) != "" }

func isJavaScript(path string) bool { return strings.HasPrefix(languageOf(path), "javascript") }

func isTypeScript(path string) bool { return strings.HasPrefix(languageOf(path), "typescript") }

func mayHaveJSX(path string) bool { return languageOf(path) != "typescript" }

func isDeclarationFile(path string) bool {
	return isTypeScript(path) && strings.Contains(filepath.Base(path), ".d.")
}

func isComponent(path string) bool {
	return isVue(path) || slices.Contains(componentGlobs, "*"+filepath.Ext(path))
}

func isInstalled(path string) bool { return strings.Contains(filepath.ToSlash(path), "/node_modules/") }

// nameMatches reports whether a file's name matches any of some globs.
func nameMatches(path string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := filepath.Match(glob, filepath.Base(path))
		return matched
	})
}

// stem cuts the extension from the path of a script.
func stem(path string) string {
	if !isSource(path) || isVue(path) {
		return path
	}
	bare := strings.TrimSuffix(path[:strings.LastIndexByte(path, '.')], ".d")
	// theme.d.css.ts describes theme.css.
	if described, ok := strings.CutSuffix(strings.TrimSuffix(bare, filepath.Ext(bare)), ".d"); ok {
		return described + filepath.Ext(bare)
	}
	return bare
}

// A set holds paths or names.
type set map[string]bool

func setOf(items ...string) set {
	s := set{}
	for _, item := range items {
		s[item] = true
	}
	return s
}

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// keep returns the items that match, in a new slice.
func keep[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

func distinct(items []string) []string { return closure(items, func(string) []string { return nil }) }

// closure returns some items and then all that they lead to, nearest first.
func closure[T comparable](start []T, next func(T) []T) (all []T) {
	seen := map[T]bool{}
	add := func(items []T) {
		for _, item := range items {
			if !seen[item] {
				seen[item] = true
				all = append(all, item)
			}
		}
	}
	add(start)
	for i := 0; i < len(all); i++ {
		add(next(all[i]))
	}
	return all
}
