//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestAnInstallThatEditsNothingIsChecked(t *testing.T) {
	t.Parallel()
	const site = ".venv/lib/python3.12/site-packages/"
	for server, project := range map[string]struct {
		files, harmless, upgrade map[string]string
		driver, obsolete, broken string
	}{
		"pyright-langserver": {
			files: map[string]string{
				".gitignore": ".venv\n", ".venv/pyvenv.cfg": "", "old.py": "count: int = 'old'\n", "cart.py": "import shop\n\nprint(shop.users)\n",
				site + "shop/__init__.py": "users = 1\n", site + "client-1.0.dist-info/RECORD": "shop/__init__.py,,\n",
			},
			harmless: map[string]string{site + "other-1.0.dist-info/RECORD": ""},
			upgrade:  map[string]string{site + "shop/__init__.py": "people = 1\n", site + "client-2.0.dist-info/RECORD": "shop/__init__.py,,\n"},
			driver:   "python", obsolete: site + "client-1.0.dist-info", broken: "cart.py:3",
		},
		"typescript-language-server": {
			files: map[string]string{
				".gitignore": "node_modules\n", "tsconfig.json": "{}", "package.json": `{"dependencies": {"client": "*"}}`,
				"old.ts": "export const count: number = 'old';\n", "cart.ts": "import { users } from 'client';\nexport const count = users;\n",
				"node_modules/client/package.json": `{"version": "1.0.0"}`, "node_modules/client/index.d.ts": "export const users: number;\n",
			},
			harmless: map[string]string{"node_modules/.package-lock.json": "{}"},
			upgrade:  map[string]string{"node_modules/client/package.json": `{"version": "2.0.0"}`, "node_modules/client/index.d.ts": "export const people: number;\n"},
			driver:   "typescript", obsolete: "node_modules/.package-lock.json", broken: "cart.ts:1",
		},
	} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			drivertest.Need(t, server, "run `make test`")
			w := newWorld(t, project.files)
			w.settings["pluginDirs"] = []string{filepath.Dir(drivertest.Build(t, driverPackage(project.driver)))}
			w.commit()
			wantText(t, w.around(aCommand, func() { w.write(project.harmless) }), "!diagnostics")
			said := w.around(aCommand, func() {
				must(t, os.RemoveAll(w.path(project.obsolete)))
				w.write(project.upgrade)
			})
			wantText(t, said, "1 new error", project.broken, "was replaced", "!old.")
			wantText(t, w.around(aCommand, func() {}), "!diagnostics")
			wantText(t, w.hook("Stop", object{}), "sent back", project.broken)
		})
	}
}
