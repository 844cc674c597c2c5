package typescript

import (
	"context"
	_ "embed"
	"path/filepath"
	"regexp"
	"strings"
)

// This file is about Vue's components, which tsserver reads with the libraries of the project's vue-tsc.

const (
	vuePluginName = "houston-lsp-vue"
	vueHint       = "run `npm install -D vue-tsc typescript@5`"

	// vueVar, in the server's environment, names the folder of a package that depends on those libraries.
	vueVar = "HOUSTON_LSP_VUE"
)

//go:embed vue.js
var vuePlugin []byte

func isVue(path string) bool { return languageOf(path) == "vue" }

// vueTools returns the value for vueVar, or "".
func vueTools(dirs []string) string {
	for _, dir := range inModules(dirs, "vue-tsc", "@vue/typescript-plugin") {
		if isFile(filepath.Join(dir, "package.json")) {
			return resolved(dir)
		}
	}
	return ""
}

// vueGap says why the server can't read components, or returns "". It would take them for TypeScript.
func (v *server) vueGap(ctx context.Context) (string, error) {
	switch {
	case v.Server.Name == native:
		return "TypeScript 7's server can't read Vue components; " + vueHint + ", and `" + installHint + "`", nil
	case v.Server.Env[vueVar] == "":
		return "Vue components are checked only with the project's vue-tsc; " + vueHint, nil
	}
	var status struct{ Failure string }
	err := v.tsserver(ctx, "_"+vuePluginName, object{}, &status)
	if refused(err) {
		status.Failure, err = "tsserver did not start the plugin", nil
	}
	if status.Failure == "" {
		return "", err
	}
	return "the project's vue-tsc does not load (" + status.Failure + "); " + vueHint, err
}

// reads reports whether the server can read a file.
func (x *index) reads(path string) bool { return isSource(path) && (x.vueGap == "" || !isVue(path)) }

var (
	vueScript = regexp.MustCompile(`(?s)<!--.*?-->|<script\b((?:"[^"]*"|'[^']*'|[^"'>])*?)(?:/>|>(.*?)</script\s*>)`)
	vueStyle  = regexp.MustCompile(`(?ms)^<style(?: scoped| lang="\w+")*>.*?</style>`) // a module's classes have types
	vueTyped  = regexp.MustCompile(`\blang=["']?ts`)
	vueSource = regexp.MustCompile(`\bsrc=("[^"]+"|'[^']+')`)
)

// parseVue reads a component's scripts, each at its own offset.
func parseVue(path, text string) source {
	src := source{path: path, markup: text}
	var scripts, imports strings.Builder
	for _, m := range vueScript.FindAllStringSubmatchIndex(text, -1) {
		if m[2] < 0 { // a comment
			continue
		}
		attributes := text[m[2]:m[3]]
		src.javaScript = !vueTyped.MatchString(attributes)
		if file := vueSource.FindStringSubmatch(attributes); file != nil {
			imports.WriteString("\nexport * from " + file[1] + "\nexport { default } from " + file[1])
		}
		if m[4] >= 0 {
			scripts.WriteString(strings.Repeat(" ", m[4]-scripts.Len()-1) + ";" + text[m[4]:m[5]])
		}
	}
	src.lexer = lex(scripts.String() + imports.String())
	return src
}

// typedPart returns all of a component that its type may be made from.
func (src source) typedPart() string { return vueStyle.ReplaceAllString(src.markup, "") }
