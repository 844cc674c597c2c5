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

var rxjs = testrig.Corpus{
	Driver: driver, Install: installRxJS, Judge: compile,
	Source: func(rel string) bool { return strings.HasSuffix(rel, ".ts") },
	Mutations: map[string]testrig.Mutation{
		"change a signature":   testrig.Replace(`(?m)^(export function \w+(?:<[^(\n]*>)?\()(\w)`, "${1}extra: symbol, $2"),
		"remove an export":     testrig.Replace(`(?m)^export (class|const|interface|type) `, "$1 "),
		"remove a field":       testrig.Replace(`(?m)^  (?:public |protected |readonly )*\w+\??: [^;\n]+;\n`, ""),
		"change a return type": testrig.Replace(`(?m)^(export function .*\)): [^{\n]+ \{$`, "$1: symbol {"),
		"infer a return type":  testrig.Replace(`(?m)^(export function .*\)): [^{\n]+ \{$`, "$1 {\n  if (Date.now()) return Symbol();"),
		"edit a body":          testrig.Replace(`(?m)^((?:export function|  \w+\().*\)(?:: [^{\n]+)? \{)$`, "$1\n    if (Date.now()) return Symbol();"),
		"add a syntax error":   testrig.Replace(`(?m)^( +return .*\w\));$`, "$1);"),
		"move a block":         testrig.MoveToEnd(`(?m)^(?:export )?(?:interface|class) .*\{\n(?:(?: .*)?\n)+?\}\n`),
		"change a comment":     testrig.Replace(`(?m)^ \* [A-Z].*\n`, "$0 * Reworded.\n"),
		"add a file": func(random *rand.Rand, rel, _ string) map[string]string {
			texts := []string{"export const added = 1;\n", "interface Function { length: string }\n", "interface SymbolConstructor { observable: 1 }\n"}
			return map[string]string{path.Join(path.Dir(rel), "added.ts"): texts[random.IntN(len(texts))]}
		},
	},
	Declaration: regexp.MustCompile(`(?m)^(?:export )?(?:function|class|interface|type|const) ([A-Za-z]\w{3,})\b`),
}

// The package's own configuration has options that TypeScript 7 has dropped.
const rxjsConfig = `{"compilerOptions": {
	"strict": true, "noImplicitReturns": true, "noEmit": true, "types": [],
	"target": "es2022", "module": "preserve", "lib": ["esnext", "dom"]
}, "include": ["src"]}`

func installRxJS(t testing.TB, to string) {
	prefix := testrig.Tools("corpus/rxjs-7.8.2")
	sources := filepath.Join(prefix, "node_modules", "rxjs", "src")
	if _, err := os.Stat(sources); err != nil {
		npm := exec.Command(drivertest.Need(t, "npm", "install Node.js"), "install", "--ignore-scripts", "--no-audit", "--prefix", prefix, "rxjs@7.8.2")
		if out, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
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

// compile runs TypeScript 7, whichever server is measured: it is a port of the same checker, and far faster.
func compile(t testing.TB, root string) []drivertest.Place {
	tsc := exec.Command(drivertest.Need(t, testrig.Tools("ts7/node_modules/.bin/tsc"), hint), "--pretty", "false", "--skipDefaultLibCheck")
	tsc.Dir = root
	out, err := tsc.CombinedOutput()
	var found []drivertest.Place
	for _, m := range regexp.MustCompile(`(?m)^(src/\S+)\((\d+),\d+\): error (.*)`).FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(m[2])
		found = append(found, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
	}
	if err != nil && len(found) == 0 {
		t.Fatalf("%v: %s", err, out)
	}
	return found
}

func TestAccuracy(t *testing.T) {
	for server := range strings.SplitSeq(*measured, ",") {
		t.Run(server, func(t *testing.T) {
			only(t, server)
			corpus := rxjs
			corpus.Name = "typescript, rxjs, " + server
			testrig.Accuracy(t, corpus)
		})
	}
}
