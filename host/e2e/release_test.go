//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// releases are the commits that count as released.
var releases = []string{"3fdd96e", "4cdf0e0"}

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

var (
	codeSpan = regexp.MustCompile("`[^`\n]+`")
	goName   = regexp.MustCompile(`\b[A-Z][a-z]\w*`)
)

// exportedNames returns the words in the reference of a checkout's Go API.
func exportedNames(t *testing.T, dir string) (names []string) {
	for _, api := range []string{"./host", "./sdk", "./sdk/drivertest"} {
		names = append(names, goName.FindAllString(tool(t, dir, nil, "go", "doc", "-all", api), -1)...)
	}
	return names
}

func TestTheGoNamesInAReleasedManualRemain(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		source := sourceOf(t, commit)
		released, today, changelog := exportedNames(t, source), exportedNames(t, checkout), contentOf(t, "CHANGELOG.md")
		shown := 0
		for _, page := range []string{"writing-a-driver.md", "embedding.md", "security.md"} {
			manual, err := os.ReadFile(filepath.Join(source, "docs", page))
			must(t, err)
			for _, name := range goName.FindAllString(strings.Join(codeSpan.FindAllString(string(manual), -1), " "), -1) {
				if !slices.Contains(released, name) {
					continue
				}
				shown++
				if !slices.Contains(today, name) && !strings.Contains(changelog, name) {
					t.Errorf("%s showed %s, which is gone with no upgrade step", page, name)
				}
			}
		}
		if shown < 20 {
			t.Errorf("only %d names were found, so the manual was misread", shown)
		}
	})
}

// The manual's driver must work as its author built it then, and must still build.
func TestTheDriverInAReleasedManualWorks(t *testing.T) {
	eachRelease(t, func(t *testing.T, commit string) {
		drivertest.Need(t, "yaml-language-server", "run `make test`")
		source := sourceOf(t, commit)
		for _, sdk := range []string{source, checkout} {
			w := newWorld(t, map[string]string{"a.yaml": "name: a\nsize: 1\n"})
			tool(t, sdk, nil, "go", "build", "-o", w.dir+"/drivers/houston-lsp-driver-yaml", source+"/testdata/example-driver/main.go")
			w.settings["pluginDirs"] = []string{w.dir + "/drivers"}
			wantReport(t, edit(w.serve("generic"), "a.yaml", "name: a\nname: 1\n"), "problems", "a.yaml:2")
		}
	})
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
		left := map[string][]string{"3fdd96e": {"2 errors left"}, "4cdf0e0": {"3 errors left", "tank/tank.go:3"}}[commit]
		wantText(t, w.hook("Stop", object{}), append(left, "fuel/fuel.go:4:46", "depot/depot.go:3")...)

		planned := w.read("route/route.go")
		w.replace("route/route.go", "(40)", "()")
		call := object{"tool_name": "Edit", "tool_use_id": "3", "tool_input": object{"file_path": "route/route.go"}}
		wantText(t, w.hook("PostToolUse", call), "1 new error", "route/route.go:5", "!may be old")

		w.write(map[string]string{"route/route.go": planned})
		w.expect(0, "route/route.go", "revert")
		wantText(t, w.read("route/route.go"), "var Longest")
	})
}
