package typescript

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file drops the errors that come from how a file is checked, and not from the file.

var (
	missingModule = codes("2307 2792 2882")
	missingExport = codes("1192 2305 2306 2459 2460 2613 2614 2724")
	missingMember = codes("2339 2551")
	missingName   = codes("2304 2503 2552 2662 2663 18004")
	redeclared    = codes("2300 2393 2403 2451")
	outsideRoot   = codes("6059 6307")

	// What the language itself forbids, and types in a JavaScript file.
	notJavaScript = codes(`1009 1013 1014 1029 1030 1031 1042 1044 1048 1049 1053 1054 1089 1090 1091 1097 1100 1101 1102 1104 1105
		1106 1107 1111 1113 1114 1115 1116 1123 1155 1156 1162 1171 1172 1174 1182 1184 1186 1188 1189 1190 1191 1193 1197 1200 1210 1211
		1214 1215 1248 1255 1258 1262 1308 1312 1325 1341 1344 1358 1359 1368 1450 1451 1473 1474 2451 2462 2480 2492 2501 2528 2566 2588
		2633 2752 2753 2803 2839 2852 5076 8002 8003 8004 8005 8006 8008 8009 8010 8011 8012 8013 8016 8017 8037 17000 17001 17012 18006
		18007 18012 18013 18016 18036 18038 18041`)

	// What a test runner's or a bundler's own typings and options would cure.
	wantsOptions = codes(`1192 1202 1203 1205 1208 1259 1286 1287 1294 1295 1323 1343 1375 1378 1470 1471 1479 1484 1541 1543 2550 2580 2581 2582 2583
		2584 2585 2591 2592 2593 2686 2732 2802 2834 2835 2867 2868 2875 5097 6142 7006 7016 7026 7031 17004`)
)

// A sieve judges the errors of one file.
type sieve struct {
	*server
	source
	program *program // nil if the server has chosen
}

func (v *server) sift(ctx context.Context, path string, p *program, found problems) problems {
	if len(found.syntactic)+len(found.semantic) == 0 {
		return found
	}
	text, _ := reach.Read(v.Session, path)
	s := sieve{v, parse(path, text), p}
	plain := v.index.isUntyped(path) && !p.checksJavaScript()
	guessed := p == nil || p.guessed || nearest(v.index.deno, path) != ""
	found.semantic = keep(found.semantic, func(d sdk.Diagnostic) bool {
		switch {
		case plain:
			return s.holdsInPlainJavaScript(ctx, d)
		case guessed && !s.holdsUnderGuess(ctx, d):
			return false
		}
		return s.holds(d)
	})
	if plain && v.Server.Name == native { // it parses types in comments
		found.syntactic = slices.DeleteFunc(found.syntactic, func(d sdk.Diagnostic) bool { return !s.unbalanced && s.inComment(d) })
	}
	return found
}

// isPlain reports whether a file is JavaScript that the project holds to no types.
func (p *plan) isPlain(path string) bool {
	return p.isUntyped(path) && !slices.ContainsFunc(p.holders[path], (*program).checksJavaScript)
}

func (p *program) checksJavaScript() bool {
	return p != nil && !p.guessed && p.config.checksJavaScript()
}

func (s sieve) offset(d sdk.Diagnostic) int {
	return reach.Offset(cmp.Or(s.markup, s.source.source), d.Start)
}

func (s sieve) tokenOf(d sdk.Diagnostic) int { return indexAt(s.tokens, s.offset(d)) }

func (s sieve) inComment(d sdk.Diagnostic) bool { return indexAt(s.comments, s.offset(d)) >= 0 }

func (s sieve) specifierAt(i int) string { return strings.Trim(s.at(i).text, "\"'`") }

// holds judges an error under the project's own options.
func (s sieve) holds(d sdk.Diagnostic) bool {
	switch {
	case missingModule[d.Code]:
		specifier := s.specifierAt(s.tokenOf(d))
		isInArchive := isFile(filepath.Join(s.Project, pnpLoader)) && pnpVersion(s.Session) == "" && isDeclared(s.Session, s.path, packageName(specifier))
		return !isInArchive && (!isComponent(specifier) || !s.mayBeComponent(specifier))
	case outsideRoot[d.Code] && s.program != nil: // which the built package would not be
		return !slices.ContainsFunc(sorted(s.program.bridge.packages), func(dir string) bool {
			return !fspath.Within(dir, s.path) && strings.Contains(d.Message, "'"+filepath.ToSlash(dir)+"/")
		})
	}
	return true
}

func (s sieve) mayBeComponent(specifier string) bool {
	targets := s.index.targets(s.path, specifier)
	if len(targets) == 0 || !isRelative(specifier) && installed(filepath.Dir(s.path), packageName(specifier)) != "" {
		return true
	}
	return slices.ContainsFunc(targets, isFile)
}

// holdsUnderGuess judges an error in a file that no configuration holds.
func (s sieve) holdsUnderGuess(ctx context.Context, d sdk.Diagnostic) bool {
	i := s.tokenOf(d)
	switch {
	case s.isInside(i, "expectError"): // as tsd has it
		return false
	case missingModule[d.Code]:
		return s.lacksModule(i)
	case missingName[d.Code]:
		return s.lacksName(ctx, i)
	case missingMember[d.Code]:
		return !s.at(i - 2).is("meta")
	case redeclared[d.Code] && s.isScript(): // scripts that never run together share the program
		return s.declarationsOf(s.at(i).text) > 1
	}
	return !wantsOptions[d.Code] && !outsideRoot[d.Code]
}

// holdsInPlainJavaScript keeps what would fail when the file runs.
func (s sieve) holdsInPlainJavaScript(ctx context.Context, d sdk.Diagnostic) bool {
	switch {
	case s.inComment(d):
		return false
	case missingExport[d.Code] || missingMember[d.Code]:
		return s.lacksExport(s.tokenOf(d), missingMember[d.Code])
	}
	return (missingModule[d.Code] || missingName[d.Code] || notJavaScript[d.Code]) && s.holdsUnderGuess(ctx, d)
}

func (s sieve) declarationsOf(name string) (count int) {
	for i, t := range s.tokens {
		if t.is(name) && (s.at(i-1).is(binders...) || s.at(i-1).is(declarers...)) {
			count++
		}
	}
	return count
}

var npmName = regexp.MustCompile(`^(@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*$`)

// lacksModule reports whether nothing could load the specifier at i, whether Node.js or a bundler.
func (s sieve) lacksModule(i int) bool {
	if s.at(i).kind != literal || s.isInside(i, "try") {
		return false
	}
	specifier, _, _ := strings.Cut(s.specifierAt(i), "?")
	targets, dir := s.index.targets(s.path, specifier), filepath.Dir(s.path)
	for _, target := range targets {
		if isFile(target) || onDisk(target) != "" || slices.ContainsFunc(looseEndings, func(ending string) bool { return isFile(target + ending) }) {
			return false
		}
	}
	if isRelative(specifier) || slices.ContainsFunc(s.index.configsNear(s.path), func(c *config) bool { return c.claims(specifier) }) {
		return true
	}
	name := packageName(specifier)
	if !npmName.MatchString(name) || nodeModules[name] || installed(dir, name) != "" || installed(dir, ".") == "" {
		return false
	}
	// It may be yet to be installed, or an alias for a folder.
	return !slices.ContainsFunc(s.Parents(s.path), func(dir string) bool {
		manifest, _ := s.ReadFile(filepath.Join(dir, "package.json"))
		alias := strings.TrimPrefix(strings.Split(name, "/")[0], "@")
		return strings.Contains(string(manifest), `"`+name+`"`) || fspath.Exists(filepath.Join(dir, alias)) || fspath.Exists(filepath.Join(dir, "src", alias))
	})
}

// The endings that Node.js or a bundler adds, and the compiler does not.
var looseEndings = strings.Fields(".json .node .mjs .cjs .vue .svelte .coffee /index.json /index.mjs /index.cjs /index.vue .web.js .native.js .ios.js .android.js")

// isInside reports whether the token at i is within brackets that follow a word.
func (l *lexer) isInside(i int, word string) bool {
	for open := i - 1; open > 0; open-- {
		if l.tokens[open].partner > i && l.at(open-1).is(word) {
			return true
		}
	}
	return false
}

// lacksName reports whether the word at i is no global that the compiler has not been told of.
func (s sieve) lacksName(ctx context.Context, i int) bool {
	name := s.at(i).text
	if environmentNames[name] || len(name) > 4 && strings.HasPrefix(name, "__") && (strings.HasSuffix(name, "__") || strings.ToUpper(name) == name) {
		return false
	}
	quoted := regexp.QuoteMeta(name)
	if regexp.MustCompile(`typeof\s+` + quoted + `\b|/[*/]\s*globals?\b[^*]*\b` + quoted + `\b`).MatchString(s.source.source) {
		return false
	}
	assigned := regexp.MustCompile(`\b(global|globalThis|window|self)\.` + quoted + `\s*=[^=]`)
	declared := regexp.MustCompile(`\b` + quoted + `["']?\s*:\s*["']?(true|false|readonly|writable|JSON\.stringify)`)
	mentions, _ := s.Search(ctx, []string{name}, append(graphGlobs(), legacyConfig, "package.json")...)
	for path := range mentions {
		text, _ := reach.Read(s.Session, path)
		if assigned.MatchString(text) || (!isSource(path) || strings.Contains(filepath.Base(path), ".config.")) && declared.MatchString(text) {
			return false
		}
	}
	return true
}

// lacksExport reports whether the token at i names something that a module certainly does not export.
func (s sieve) lacksExport(i int, asMember bool) bool {
	b, ok := s.bindingAt(i)
	if !ok || s.isAssigned(i) && s.isMember(i) || s.at(i+1).is("?", "&", "|") && s.isMember(i) {
		return false
	}
	targets := s.index.imported(s.path, b.module)
	if len(targets) == 0 { // a package, whose declarations may lag behind its code
		return !asMember && !b.call && b.name != "default"
	}
	passedOn := func(path string) (next []string) {
		for _, i := range s.index.graph.Imports(path) {
			if i.PassesOn && i.Name == reach.All {
				next = append(next, s.index.imported(path, i.Module)...)
			}
		}
		return next
	}
	return !slices.ContainsFunc(closure(targets, passedOn), func(path string) bool {
		text, _ := reach.Read(s.Session, path)
		module := parse(path, text)
		return isComponent(path) || module.hidesExport(s.at(i).text) || asMember && b.name == "default" && module.isESModule()
	})
}

var (
	nodeModules = setOf(strings.Fields(`assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel
		dns domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
		string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib bun electron vscode k6`)...)

	// The globals of runtimes, test runners and scripts that a page loads.
	environmentNames = setOf(strings.Fields(`__dirname __filename global process Buffer require module exports setImmediate clearImmediate gc
		NodeJS JSX Deno Bun define importScripts clients skipWaiting chrome browser GM unsafeWindow $ jQuery _ angular React ReactDOM Vue d3 google
		describe context suite it test specify bench expect assert should before after beforeEach afterEach beforeAll afterAll setup teardown
		suiteSetup suiteTeardown xdescribe xcontext xit xtest fdescribe fit fail pending spyOn expectTypeOf assertType
		jest vi vitest jasmine mocha chai sinon QUnit cy Cypress page`)...)
)
