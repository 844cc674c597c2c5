//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestGoInstall(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	bin := filepath.Join(w.dir, "bin")
	tool(t, checkout, []string{"GOBIN=" + bin}, "go", "install", "./...")
	drivers, _ := filepath.Glob(filepath.Join(checkout, "plugins/*/cmd"))
	if programs, _ := filepath.Glob(bin + "/*"); len(programs) != 1+len(drivers) {
		t.Errorf("installed %q", programs)
	}
	link := filepath.Join(w.dir, "link")
	must(t, os.Symlink(bin+"/houston-lsp", link))
	w.commit()
	w.breakGo()
	wantText(t, w.output(w.command(link, "check", "--quick"), "").stdout, "route/route.go:5")
}

const embedder = `import { HoustonLsp } from "houston-lsp-client";
const lsp = await HoustonLsp.start({ root: process.argv[2], settings: { checkTimeout: "2m", dependentsTimeout: "2m" } });
console.log((await lsp.check([{ path: "fuel.ts", before: "export const range = 1;\\n" }])).text);
await lsp.close();
`

// TestPackages installs what `make dist` builds, and uses it with no Go on PATH.
func TestPackages(t *testing.T) {
	t.Parallel()
	server, node := drivertest.Need(t, "typescript-language-server", "run `make test`"), drivertest.Need(t, "node", "install Node.js")
	drivertest.Need(t, "go-licenses", "run `make test`")
	w := newWorld(t, map[string]string{
		"tsconfig.json": "{}", "fuel.ts": "export const range = 1;\n", "route.ts": "import { range } from './fuel';\nexport const far = range;\n",
		"../app/package.json": "{}", "../app/main.mjs": embedder,
	})
	w.commit()
	w.replace("fuel.ts", "range", "reach")
	app, dist := w.path("../app"), w.path("../dist")
	tool(t, checkout, []string{"DIST=" + dist}, ".ci/dist", "9.9.9", "linux/"+runtime.GOARCH)
	// The client's one dependency comes from the checkout, so that npm needs no network.
	dependency, err := filepath.Abs(checkout + "/host/client/typescript/node_modules/vscode-jsonrpc")
	must(t, err)
	tool(t, app, nil, "sh", "-c", `npm install --offline --no-audit --install-links "$0"/*.tgz "$1" && mkdir archive && tar -xzf "$0"/*.tar.gz --strip-components=1 -C archive`, dist, dependency)
	wantText(t, tool(t, app, nil, "sh", "-c", "archive/houston-lsp --version && cat node_modules/houston-lsp-linux-*/THIRD_PARTY_NOTICES.txt"),
		"9.9.9", "==== github.com/hashicorp/go-plugin", "Mozilla Public License", "The Go Authors")

	bin := w.path("../bin")
	must(t, os.Mkdir(bin, 0o755))
	git, _ := exec.LookPath("git")
	for _, program := range []string{node, git} {
		must(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	w.env = append(w.env, "PATH="+bin+":"+filepath.Dir(server))
	for _, command := range [][]string{
		{app + "/archive/houston-lsp", "check", "--quick", "--no-daemon"},
		{app + "/node_modules/.bin/houston-lsp", "check", "--quick", "--no-daemon"},
		{node, app + "/main.mjs", w.root},
	} {
		wantText(t, w.output(w.command(command[0], command[1:]...), "").stdout, "route.ts:1")
	}
}
