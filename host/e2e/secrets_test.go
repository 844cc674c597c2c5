//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const madeUpSecret = "FAKEtok1a2b3c4d5e"

// onEachBackend gives a test a world whose home is the folder ../home.
func onEachBackend(t *testing.T, server string, files map[string]string, test func(t *testing.T, w *world)) {
	drivertest.Need(t, server, "see docs/contributing.md")
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files)
			w.write(map[string]string{"../home/.profile": ""})
			own, err := os.UserHomeDir()
			must(t, err)
			w.env = append(w.env, "HOME="+w.dir+"/home", "RUSTUP_HOME="+own+"/.rustup")
			if backend == "landlock" {
				w.write(map[string]string{"../shims/bwrap": "#!/bin/sh\nexit 1\n"})
				must(t, os.Chmod(w.path("../shims/bwrap"), 0o755))
				w.env = append(w.env, "PATH="+w.dir+"/shims:"+os.Getenv("PATH"))
			}
			test(t, w)
		})
	}
}

func TestNoIncludeReachesASecret(t *testing.T) {
	secrets := []string{
		"../home/.bash_history", "../home/.config/tool/session.h", "../home/Documents/tax.txt", "../other/.env", "../other/token", "../lib/notes.txt",
		".envrc", "config/secrets.yml", "private/linked", "../home/linked",
	}
	files := map[string]string{
		"main.c": "\n", "compile_flags.txt": "-I../lib\n-I../home\n-I..\n", "../lib/api.h": "enum { LOW };\n", "../lone/Header": "#pragma once\nenum { HIGH };\n",
		".git/config": "[remote \"origin\"]\n\turl = https://me:" + madeUpSecret + "@example.com/a\n", ".git/HEAD": "",
	}
	for _, name := range secrets {
		files[name] = madeUpSecret + " x;\n"
	}
	onEachBackend(t, "clangd-19", files, func(t *testing.T, w *world) {
		must(t, os.Symlink("private/linked", w.path(".env.local")))
		must(t, os.Symlink("../home/linked", w.path(".env")))
		must(t, os.Symlink("../other/token", w.path("token.h")))
		p := w.serve("clangd")
		wantReport(t, edit(p, "main.c", "#include <api.h>\n#include \"../lone/Header\"\nint levels = LOW + HIGH;\n"), "clean")
		for _, name := range append(secrets, ".env", ".env.local", "token.h", ".git/config") {
			wantText(t, toJSON(edit(p, "main.c", fmt.Sprintf("#include %q\n", name))), "!"+madeUpSecret)
		}

		// One that is created, and then replaced, while the server runs.
		for _, secret := range []string{"FAKEnew1", "FAKEnew2"} {
			w.write(map[string]string{"fresh": secret + " x;\n"})
			must(t, os.Rename(w.path("fresh"), w.path("late.env")))
			wantText(t, toJSON(edit(p, "main.c", "#include \"late.env\"\n// "+secret[7:]+"\n")), "!"+secret)
		}
		wantReport(t, edit(p, "main.c", "#include \"../home/Documents/tax.txt\"\n"), "problems", "sandboxRead")
	})
}

func TestABuildScriptReadsOnlyWhatIsGranted(t *testing.T) {
	const script = `fn main() {
    for path in ["HOME/Documents/tax.txt", "HOME/../other/notes.txt", "HOME/../dep/.env", ".env", "ROOT/.env"] {
        if std::fs::read_to_string(path).is_ok_and(|text| !text.is_empty()) { panic!("read a secret") }
    }
}
`
	const manifest = "[package]\nname = \"%s\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
	files := map[string]string{
		"Cargo.toml": fmt.Sprintf(manifest, "app") + "[dependencies]\ndep = { path = \"../dep\" }\n", "src/lib.rs": "pub use dep::NOTES;\n", ".env": "SCHEMA=shop\n",
		"../dep/Cargo.toml": fmt.Sprintf(manifest, "dep"), "../dep/src/lib.rs": "pub const NOTES: &str = include_str!(\"../README\");\n", "../dep/README": "text",
		"../dep/.env": madeUpSecret, "../other/notes.txt": madeUpSecret, "../home/Documents/tax.txt": madeUpSecret, "../lone/extra.rs": "pub fn extra() {}\n",
	}
	onEachBackend(t, "cargo", files, func(t *testing.T, w *world) {
		w.write(map[string]string{"build.rs": strings.NewReplacer("HOME", w.dir+"/home", "ROOT", w.root).Replace(script)})
		p := w.serve("rust")
		wantReport(t, edit(p, "src/lib.rs", "pub use dep::NOTES;\ninclude!(\"../../lone/extra.rs\");\n"), "clean")

		const needsSchema = "fn main() { assert!(std::fs::read_to_string(\".env\").unwrap().len() > 0, concat!(\"set SCH\", \"EMA\")) }\n"
		wantText(t, edit(p, "build.rs", needsSchema).Text, "the sandbox hides .env", "sandboxRead")
		w.settings["sandboxRead"] = []string{".env"}
		wantReport(t, edit(w.serve("rust"), "build.rs", needsSchema+"\n"), "clean")
	})
}

func TestADriverReadsWithinThePolicyAndTheLimits(t *testing.T) {
	files := map[string]string{
		"tsconfig.json": `{"extends": "../base/tsconfig.json"}`, "../base/tsconfig.json": `{"compilerOptions": {"strict": true}}`,
		"a.ts": "export const a = 1;\n", "../common/b.ts": "export const b = 1;\n", "../home/.token.json": madeUpSecret, "../base/token.json": madeUpSecret,
		"deep/package.json": strings.Repeat("[", 1_000_000), "huge/package.json": "",
	}
	onEachBackend(t, "typescript-language-server", files, func(t *testing.T, w *world) {
		must(t, os.Truncate(w.path("huge/package.json"), 1<<30))
		must(t, syscall.Mkfifo(w.path("pipe.json"), 0o600))
		p := w.serve("typescript")
		report := edit(p, "a.ts", "import { b } from \"../common/b\";\nexport const a = (c) => b + c;\n")
		wantReport(t, report, "problems", "1 new error", "TS7006", "deep/package.json is nested more than", "huge/package.json is over the limit")
		for i, base := range []string{"../home/.token.json", "../base/token.json", "./pipe.json"} {
			w.write(map[string]string{"tsconfig.json": fmt.Sprintf(`{"extends": %q}`, base)})
			report := edit(p, "a.ts", fmt.Sprint("export const a = ", i))
			wantReport(t, report, "unchecked", "does not load", "!"+madeUpSecret[:4])
		}
	})
}

func TestDoctorListsWhatAServerMayRead(t *testing.T) {
	w := goWorld(t)
	w.write(map[string]string{"../sdk/a": "", "../lib/go.mod": "module example.com/lib\n", "../other/go.mod": "module example.com/other\n"})
	w.replace("go.mod", "go 1.22\n", "go 1.22\n\nreplace example.com/lib => ../lib\n")
	w.settings["projects"] = object{w.root: object{"sandboxRead": []string{"../sdk"}}, "elsewhere": object{"sandboxRead": []string{"../other"}}}
	wantText(t, w.expect(0, "READABLE", "doctor").stdout, filepath.Join(w.dir, "sdk"), filepath.Join(w.dir, "lib"), "!"+filepath.Join(w.dir, "other"))
}

func TestAProjectThatHoldsAHiddenFolderStaysReadable(t *testing.T) {
	files := map[string]string{"tsconfig.json": "{}", "a.ts": "export const a = 1;\n", "b.ts": "export {};\n"}
	onEachBackend(t, "typescript-language-server", files, func(t *testing.T, w *world) {
		w.env = append(w.env, "XDG_STATE_HOME="+w.path(".state"))
		p := w.serve("typescript")
		wantReport(t, edit(p, "a.ts", "export const a = 2;\n"), "clean")
		w.write(map[string]string{"fresh": "export { a } from \"./a\";\n"})
		must(t, os.Rename(w.path("fresh"), w.path("b.ts")))
		wantReport(t, edit(p, "a.ts", "export const c = 2;\n"), "problems", "b.ts:1")
	})
}
