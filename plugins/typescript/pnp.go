package typescript

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Under Yarn's Plug'n'Play, packages stay in archives. Only the TypeScript that Yarn
// has patched can read those, and only once the project's own loader has run.

const pnpLoader = ".pnp.cjs"

var pnpCompiler = regexp.MustCompile(`typescript@npm%3A(\d+\.\d+\.\d+)`)

// pnpVersion returns that of a project's TypeScript, or "" if it has none under Plug'n'Play.
func pnpVersion(s *sdk.Session) string {
	if !isFile(filepath.Join(s.Project, pnpLoader)) {
		return ""
	}
	lock, _ := s.ReadLargeFile(filepath.Join(s.Project, "yarn.lock"))
	if m := pnpCompiler.FindSubmatch(lock); m != nil {
		return string(m[1])
	}
	return ""
}

// pnpScript returns a program that runs a file of that TypeScript, given the loader's path as JavaScript.
func pnpScript(loader, file string) string {
	return fmt.Sprintf("require(%s).setup(); require('module').createRequire(%[1]s)('typescript/lib/%s');", loader, file)
}

// pnpArgs returns those by which node runs such a file, for the project in some folder.
func pnpArgs(dir, file string) []string {
	return []string{"--eval", pnpScript("process.argv[1]", file), "--", filepath.Join(dir, pnpLoader)}
}

// pnpStandIn returns a package for the server's home that leads to it.
func pnpStandIn(s *sdk.Session, version string) (compiler, map[string][]byte) {
	return compiler{filepath.Join(s.Home, "pnp"), "v" + version}, map[string][]byte{
		"pnp/package.json":    encode(object{"name": "typescript", "version": version}),
		"pnp/lib/tsserver.js": []byte(pnpScript(strconv.Quote(filepath.Join(s.Project, pnpLoader)), "tsserver.js")),
	}
}
