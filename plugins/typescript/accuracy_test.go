package typescript_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

var measured = flag.String("typescript.servers", "typescript-language-server,tsc", "the servers to measure; vtsls is the third")

// mutations are edits of TypeScript. Many break only files that never spell what they change.
var mutations = map[string]testrig.Mutation{
	"change a signature":   testrig.Replace(`(?m)^(export function \w+(?:<[^(\n]*>)?\()(\w)`, "${1}extra: symbol, $2"),
	"remove an export":     testrig.Replace(`(?m)^export (class|const|interface|type|function) `, "$1 "),
	"remove a field":       testrig.Replace(`(?m)^  (?:public |protected |readonly )*\w+\??: [^;,({\n]+;?\n`, ""),
	"change a return type": testrig.Replace(`(?m)^(export function .*\)): [^{\n]+ \{$`, "$1: symbol {"),
	"infer a return type":  testrig.Replace(`(?m)^(export function .*\)): [^{\n]+ \{$`, "$1 {\n  if (Date.now()) return Symbol();"),
	"edit a body":          testrig.Replace(`(?m)^((?:export function|  \w+\().*\)(?:: [^{\n]+)? \{)$`, "$1\n    if (Date.now()) return Symbol();"),
	"add a syntax error":   testrig.Replace(`(?m)^( +return .*\w\));?$`, "$1);"),
	"move a block":         testrig.MoveToEnd(`(?m)^(?:export )?(?:interface|class) .*\{\n(?:(?: .*)?\n)+?\}\n`),
	"change a comment":     testrig.Replace(`(?m)^ \* [A-Z].*\n`, "$0 * Reworded.\n"),
	"add an export":        testrig.Replace(`\z`, "\nexport const added = 1;\n"),
	"add a method":         testrig.Replace(`(?m)^export class .*\{$`, "$0\n  added(): void {}"),
	"require a member":     testrig.Replace(`(?m)^export interface .*\{$`, "$0\n  added: symbol;"),
	"drop a re-export":     testrig.Replace(`(?m)^export (?:\*|\{.*\}) from .*\n`, ""),
	"misspell an import":   testrig.Replace(`(?m)^(import .* from '\.[\w./]*/)`, "${1}no"),
	"add a file": func(random *rand.Rand, rel, _ string) map[string]string {
		texts := []string{"export const added = 1;\n", "interface Function { length: string }\n", "interface SymbolConstructor { observable: 1 }\n"}
		return map[string]string{path.Join(path.Dir(rel), "added.ts"): texts[random.IntN(len(texts))]}
	},
}

var declaration = regexp.MustCompile(`(?m)^(?:export )?(?:function|class|interface|type|const) ([A-Za-z]\w{3,})\b`)

// A reconfiguration returns the files to write.
type reconfiguration = func(*rand.Rand, string) map[string]string

// rewrite replaces a piece of a file.
func rewrite(rel, old, text string) reconfiguration {
	return func(_ *rand.Rand, root string) map[string]string {
		content, _ := os.ReadFile(filepath.Join(root, rel))
		return map[string]string{rel: strings.Replace(string(content), old, text, 1)}
	}
}

var rxjs = testrig.Corpus{
	Driver: driver, Install: installRxJS, Mutations: mutations, Declaration: declaration, IsSyntaxError: isSyntaxError,
	Source: func(rel string) bool { return strings.HasSuffix(rel, ".ts") },
	Judge:  func(t testing.TB, root string) []drivertest.Place { return compile(t, root, "--skipDefaultLibCheck") },
	Reconfigurations: map[string]reconfiguration{
		"tighten an option": rewrite("tsconfig.json", `"strict": true`, `"strict": true, "noImplicitOverride": true`),
	},
}

// The package's own configuration has options that TypeScript 7 has dropped.
const rxjsConfig = `{"compilerOptions": {
	"strict": true, "noImplicitReturns": true, "noEmit": true, "types": [],
	"target": "es2022", "module": "preserve", "lib": ["esnext", "dom"]
}, "include": ["src"]}`

func installRxJS(t testing.TB, to string) {
	sources := filepath.Join(release(t, "rxjs", "7.8.2"), "src")
	testrig.Must(t, os.CopyFS(filepath.Join(to, "src"), os.DirFS(sources)))
	unwanted, _ := filepath.Glob(filepath.Join(to, "src", "*.js*"))
	for _, file := range unwanted {
		testrig.Must(t, os.Remove(file))
	}
	testrig.Must(t, os.WriteFile(filepath.Join(to, "tsconfig.json"), []byte(rxjsConfig), 0o644))

	// One call no longer compiles with today's DOM types. A syntax error anywhere would hide that from the judge.
	socket := filepath.Join(to, "src", "internal", "observable", "dom", "WebSocketSubject.ts")
	testrig.Must(t, os.WriteFile(socket, []byte(strings.Replace(testrig.Read(t, socket), "serializer!(x!)", "serializer!(x!) as string", 1)), 0o644))
}

// npm runs it in a folder.
func npm(t testing.TB, dir string, args ...string) {
	command := exec.Command(drivertest.Need(t, "npm", "install Node.js"), args...)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// release returns the folder of a package from npm, which it installs once.
func release(t testing.TB, name, version string) string {
	prefix := testrig.Tools("corpus/" + path.Base(name) + "-" + version)
	dir := filepath.Join(prefix, "node_modules", name)
	if _, err := os.Stat(dir); err != nil {
		npm(t, ".", "install", "--ignore-scripts", "--no-audit", "--prefix", prefix, name+"@"+version)
	}
	return dir
}

func write(t testing.TB, root string, files map[string]string) {
	for rel, text := range files {
		testrig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, rel)), 0o755))
		testrig.Must(t, os.WriteFile(filepath.Join(root, rel), []byte(text), 0o644))
	}
}

var judged = regexp.MustCompile(`(?m)^(\S+)\((\d+),\d+\): error (.*)`)

// judge runs a program that prints errors as tsc does.
func judge(t testing.TB, root, program string, args ...string) (found []drivertest.Place) {
	command := exec.Command(drivertest.Need(t, program, hint), args...)
	command.Dir = root
	out, err := command.CombinedOutput()
	for _, m := range judged.FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(m[2])
		found = append(found, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
	}
	if err != nil && len(found) == 0 {
		t.Fatalf("%v: %s", err, out)
	}
	return found
}

// compile runs TypeScript 7, whichever server is measured: it is a port of the same checker, and far faster.
func compile(t testing.TB, root string, args ...string) []drivertest.Place {
	return judge(t, root, testrig.Tools("ts7/node_modules/.bin/tsc"), append(args, "--pretty", "false")...)
}

func isSyntaxError(p drivertest.Place) bool { return syntaxError.MatchString(p.Message) }

var syntaxError = regexp.MustCompile(`^TS(1005|1109|1128|1434):`)

func measure(t *testing.T, name string, corpus testrig.Corpus) {
	for server := range strings.SplitSeq(*measured, ",") {
		t.Run(server, func(t *testing.T) {
			only(t, server)
			corpus.Name, corpus.Movable = "typescript, "+name+", "+server, corpus.Source
			testrig.Accuracy(t, corpus)
		})
	}
}

func TestAccuracy(t *testing.T) { measure(t, "rxjs", rxjs) }
