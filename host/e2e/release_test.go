//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// releases are the commits whose users must never be broken. Each has a fixture in testdata/released.
var releases = []string{"3fdd96e"}

func eachRelease(t *testing.T, test func(t *testing.T, commit string)) {
	t.Parallel()
	for _, commit := range releases {
		t.Run(commit, func(t *testing.T) { test(t, commit) })
	}
}

// sourceOf returns a folder with the source of a commit.
func sourceOf(t *testing.T, commit string) string {
	if err := exec.Command("git", "cat-file", "-e", commit).Run(); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this checkout lacks %s; run `git fetch --unshallow`", commit)
	}
	dir := t.TempDir()
	tool(t, checkout, nil, "git", "archive", "--output", dir+"/source.tar", commit)
	tool(t, dir, nil, "tar", "-xf", "source.tar")
	return dir
}

func TestTheGoAPIOnlyGrows(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		apidiff, source := drivertest.Need(t, "apidiff", "run `make test`"), sourceOf(t, commit)
		for _, api := range []string{"host", "sdk", "sdk/drivertest"} {
			released := filepath.Join(t.TempDir(), "api")
			tool(t, source, nil, apidiff, "-w", released, module+"/"+api)
			if breaks := tool(t, checkout, nil, apidiff, "-incompatible", released, module+"/"+api); breaks != "" {
				t.Errorf("package %s breaks its users:\n%s", api, breaks)
			}
		}
	})
}

// declarations returns each line of a .proto file, after the lines that open the blocks around it.
func declarations(proto string) (found []string) {
	var blocks []string
	for line := range strings.Lines(proto) {
		line, _, _ = strings.Cut(line, "//")
		switch line = strings.TrimSpace(line); {
		case line == "}":
			blocks = blocks[:len(blocks)-1]
		case strings.HasSuffix(line, "{"):
			blocks = append(blocks, line)
		case line != "":
			found = append(found, strings.Join(blocks, " ")+" "+line)
		}
	}
	return found
}

func TestTheDriverProtocolOnlyGrows(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		const file = "sdk/driverpb/driver.proto"
		proto, err := os.ReadFile(filepath.Join(sourceOf(t, commit), file))
		must(t, err)
		released, today := declarations(string(proto)), declarations(contentOf(t, file))
		if !slices.Contains(released, "message Verdict { State rest = 2;") {
			t.Fatalf("the protocol was misread: %q", released)
		}
		for _, declaration := range released {
			if !slices.Contains(today, declaration) {
				t.Errorf("changed or removed: %s", declaration)
			}
		}
	})
}

func TestReleasedDriversWork(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		drivers := t.TempDir()
		tool(t, sourceOf(t, commit), nil, "go", "build", "-o", drivers+"/", "./plugins/...")
		for _, l := range slices.Concat(soakLanguages, compiledLanguages) {
			t.Run(l.id, func(t *testing.T) {
				drivertest.Need(t, l.server, "see docs/contributing.md")
				w := newWorld(t, soakManifests)
				w.write(compiledManifests)
				w.write(l.files(0))
				w.settings["pluginDirs"] = []string{drivers}
				p, library, user := w.serve(l.id), own(l.lib, 0), own(l.user, 0)
				wantReport(t, edit(p, library, strings.Replace(l.libText, l.whole, l.broken, 1)), "problems", user+":3")
				wantReport(t, edit(p, library, l.libText), "clean")
				wantText(t, p.Tool("lsp_references", object{"path": user, "line": 3, "symbol": "size"}).Text, library+":3")
			})
		}
		t.Run("generic", func(t *testing.T) {
			w := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n"})
			w.settings["pluginDirs"] = []string{drivers}
			wantReport(t, edit(w.serve(), "a.s1", "nothing\n"), "problems", "b.s1:1")
		})
	})
}

var compiledLanguages = []soakLanguage{
	{id: "rust", server: "cargo", lib: "rN/lib.rs", user: "rN/user.rs", bystander: "rN/notes.txt", whole: "a: i32)", broken: "a: i32, _b: i32)",
		libText: "pub mod user;\n\npub fn size(a: i32) -> i32 { a }\n", userText: "\n\npub fn used() -> i32 { crate::size(1) }\n"},
	{id: "clangd", server: "clangd-19", lib: "cN/lib.h", user: "cN/user.c", bystander: "cN/notes.txt", whole: "int a)", broken: "int a, int b)",
		libText: "\n\nint size(int a);\n", userText: "#include \"lib.h\"\n\nint used(void) { return size(1); }\n"},
}

var compiledManifests = map[string]string{
	"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\npath = \"r0/lib.rs\"\n",
}

func TestWhatAReleaseStoredOpens(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		w := goWorld(t)
		key := func(name string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))) }
		names := strings.NewReplacer("project/", filepath.Base(w.root)+"/", "PROJECT", key(w.root), "SESSION", key(w.root+"\x00hook one"))
		for _, file := range txtar.Parse([]byte(contentOf(t, "testdata/released/"+commit+".txtar"))).Files {
			w.write(map[string]string{"../" + names.Replace(file.Name): strings.ReplaceAll(string(file.Data), "ROOT", w.root)})
		}
		w.settings = nil // keep the file

		wantText(t, w.expect(0, "mine", "doctor").stdout, "!unknown key")
		wantText(t, w.hook("Stop", object{}), "2 errors left", "fuel/fuel.go:4:46", "depot/depot.go:3")

		planned := w.read("route/route.go")
		w.replace("route/route.go", "(40)", "()")
		call := object{"tool_name": "Edit", "tool_use_id": "3", "tool_input": object{"file_path": "route/route.go"}}
		wantText(t, w.hook("PostToolUse", call), "1 new error", "route/route.go:5", "!may be old")

		w.write(map[string]string{"route/route.go": planned})
		w.expect(0, "route/route.go", "revert")
		wantText(t, w.read("route/route.go"), "var Longest")
	})
}
