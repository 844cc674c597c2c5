package workspace

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func everything(string) bool { return true }

var testRules = Rules{SkipDirs: []string{"deps"}, SkipMarkers: []string{"env.cfg"}, Tracks: everything}

func write(root Root, rel, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(root.Abs(rel)), 0o755), os.WriteFile(root.Abs(rel), []byte(content), 0o755))
}

func newIndex(t *testing.T, files map[string]string) *Index {
	parent, err := NewRoot(t.TempDir())
	must(t, err)
	root := Root(parent.Abs("project"))
	must(t, os.Mkdir(string(root), 0o755))
	for rel, content := range files {
		must(t, write(root, rel, content))
	}
	x := NewIndex(root, testRules)
	t.Cleanup(x.Close)
	return x
}

func (x *Index) listed() (rels []string) {
	for _, path := range x.Files(nil, everything) {
		rels = append(rels, x.Rel(path))
	}
	return rels
}

// Whatever happens on disk, a reader of the feed ends up with what a fresh walk finds.
func TestTheFeedMissesNothing(outer *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "d", "d/a", "d/e", "d/e/a", "f", "f/a", "f/env.cfg", "deps/a"})
	rapid.Check(outer, func(t *rapid.T) {
		x := newIndex(outer, nil)
		defer x.Close()
		if must(t, x.Refresh()); rapid.Bool().Draw(t, "without inotify") {
			x.Close()
		}
		feed, believed := x.Follow(everything), map[string]string{}
		for range rapid.IntRange(1, 8).Draw(t, "rounds") {
			for range rapid.IntRange(1, 4).Draw(t, "changes") {
				name, other := names.Draw(t, "name"), names.Draw(t, "other")
				switch rapid.IntRange(0, 5).Draw(t, "kind") { // many of these fail, harmlessly
				case 0:
					_ = os.RemoveAll(x.Abs(name))
				case 1:
					_ = os.Rename(x.Abs(name), x.Abs(other))
				case 2:
					_ = os.Symlink("/nowhere", x.Abs(name))
				default:
					_ = write(x.Root, name, rapid.SampledFrom([]string{"1", "2"}).Draw(t, "text"))
				}
			}
			must(t, x.Refresh())
			for _, change := range feed.Take() {
				if delete(believed, change.Path); change.Exists {
					believed[change.Path], _ = x.Read(change.Path)
				}
			}
			actual := map[string]string{}
			x.Walk(testRules, func(path string) bool {
				actual[path], _ = x.Root.Read(path)
				return true
			})
			if !maps.Equal(believed, actual) {
				t.Fatalf("believed %v, but there is %v", believed, actual)
			}
		}
	})
}

func TestResolve(t *testing.T) {
	x := newIndex(t, map[string]string{"src/a": "", "../outside": "", "tree/.git": "gitdir: /r/.git/worktrees/tree\n", "sub/.git": "gitdir: ../.git/modules/sub\n"})
	for link, target := range map[string]string{"in": "src", "out": "..", "dangling": "nothing", "loop": "loop", "../alias": "project"} {
		must(t, os.Symlink(target, x.Abs(link)))
	}
	for name, want := range map[string]string{
		"src/a": "src/a", "in/a": "src/a", "./in/new/b": "src/new/b", x.Abs("../alias/src/a"): "src/a", "sub/a": "sub/a",
		"../outside": "outside_project", "out/outside": "outside_project", "../project2/a": "outside_project", "tree/a": "outside_project",
		"dangling": "not_a_file", "loop/a": "not_a_file", "": "invalid_params",
	} {
		path, err := x.Resolve(name)
		got := x.Rel(path)
		if err != nil {
			got = string(fault.KindOf(err))
		}
		if got != want {
			t.Errorf("%q: got %s (%v), want %s", name, got, err, want)
		}
	}
}

func TestCredential(t *testing.T) {
	for want, names := range map[bool]string{
		true: ".env a/.ENV.local id_rsa x/.ssh/deploy tls/a.PEM a.key .npmrc credentials.json my-service-account.json .aws/credentials " +
			"x/.kube/config .docker/config.json .config/gcloud/a/application_default_credentials.json " +
			".envrc .envrc.local prod.env .env-staging .dev.vars terraform.tfstate config/secrets.yml client_secret_1.apps.json serviceAccountKey.json .htpasswd",
		false: "example.env .envrc.example secrets.go locales/auth.json main.tfvars .env.example .env.local.sample .environment id_rsa.pub .ssh/config .ssh/a.pub key.go credentials.go config gcloud/a.json a.aws/credentials",
	} {
		for name := range strings.FieldsSeq(names) {
			if Root("/p").Credential("/p/"+name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func TestScrub(t *testing.T) {
	x := newIndex(t, map[string]string{
		".env":             "TOKEN=opensesame\nKEY=\"staging\"\nDB_USER=postgres\nURL=db://u:Fake999@h/db\nPHRASE=two words\nPIN=4711\nAPI_KEY=sk-live-Q9z8\nPASSWORD=not here\n",
		".envrc":           "# use the staging database\nFake7777token x;\n",
		"credentials.json": `{"client_id": ["Fake-1"], "b": "Fake-2"}`, "../other/lib.h": "",
	})
	must(t, x.Refresh())
	outside := x.Abs("../other/lib.h")
	for words, want := range map[string]string{
		"see " + x.Abs("src/a.go") + ":3":      "see src/a.go:3",
		"from " + outside + ":3.":              "from <outside the project>:3.",
		"[lib](file://" + outside + "#L3)":     "[lib](<outside the project>#L3)",
		"in '../other/lib.h'":                  "in '<outside the project>'",
		"unknown name 'opensesame'":            "unknown name '<credential>'",
		"postgres.Conn has no client_id":       "postgres.Conn has no client_id",
		"Fake999, two words, Fake-1, Fake-2":   "<credential>, <credential>, <credential>, <credential>",
		"unknown type name 'Fake7777token'":    "unknown type name '<credential>'",
		"4711, Q9z8, `live`, undefined: here":  "<credential>, <credential>, `<credential>`, undefined: <credential>",
		"it is not the 'database'":             "it is not the 'database'",
		"at TOKEN=opensesame":                  "at <credential>",
		`type "staging" of "/usr/share"`:       `type "staging" of "/usr/share"`,
		`"/api/users", a/b, // x, ../missing`:  `"/api/users", a/b, // x, ../missing`,
		"https://example.com/usr/lib and </p>": "https://example.com/usr/lib and </p>",
	} {
		if got := x.Scrub(words, `mode("staging", "/usr/share")`); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func git(t *testing.T, root Root, args ...string) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = string(root)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func TestGitRunsNoProgramOfTheRepository(t *testing.T) {
	x := newIndex(t, map[string]string{"kept": "1", "edited": "1", ".gitignore": "out/\n", "out/a": "", ".gitattributes": "* filter=mine\n"})
	git(t, x.Root, "init")
	git(t, x.Root, "add", ".")
	git(t, x.Root, "commit", "-m", "first")
	program := x.Abs("../program")
	must(t, errors.Join(write(x.Root, "../program", "#!/bin/sh\ntouch \"$0.ran\"\ncat\n"), write(x.Root, "edited", "2"), write(x.Root, "new", "")))
	git(t, x.Root, "worktree", "add", "trees/x")
	for _, key := range []string{"core.fsmonitor", "filter.mine.clean", "filter.mine.smudge"} {
		git(t, x.Root, "config", key, program)
	}
	git(t, x.Root, "config", "filter.mine.required", "true")

	commit, err := x.Commit(t.Context(), "HEAD")
	must(t, err)
	differing, err := x.Differing(t.Context(), &Base{Commit: commit})
	must(t, err)
	if !slices.Contains(differing, x.Abs("edited")) || !slices.Contains(differing, x.Abs("new")) || slices.Contains(differing, x.Abs("out/a")) {
		t.Errorf("differing: %v", differing)
	}
	if old := x.At(t.Context(), &Base{Commit: commit}, []string{x.Abs("edited"), x.Abs("new")}, func(string) int64 { return 100 }); len(old) != 1 || old.Has(x.Abs("new"), true) { // only its filter could give the other's old text
		t.Errorf("old texts: %v", old)
	}
	if got, want := x.listed(), []string{".gitattributes", ".gitignore", "edited", "kept", "new"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if Stamp(program+".ran") != "" {
		t.Error("git ran the repository's program")
	}
}

func TestTreeLinksALargeFolderOnce(t *testing.T) {
	files := map[string]string{}
	for n := range manyLinks {
		files[fmt.Sprint("images/small/", n)] = "pixels"
	}
	x := newIndex(t, files)
	base, err := os.OpenRoot(t.TempDir())
	must(t, errors.Join(err, x.Refresh()))
	defer base.Close()
	tree := x.NewTree(base, func(string) bool { return false }, func(string) bool { return false })
	first := x.Abs("images/small/0")

	for _, view := range []View{nil, {first: nil}, nil} {
		must(t, tree.Show(view))
		_, notLink := os.Readlink(tree.In(x.Abs("images")))
		_, missing := os.Stat(tree.In(first))
		if deleted := view != nil; (notLink != nil) != deleted || (missing != nil) != deleted {
			t.Errorf("with %v: the link gives %v, and the file %v", view, notLink, missing)
		}
	}
	if entries, _ := os.ReadDir(x.Abs("images/small")); len(entries) != manyLinks {
		t.Errorf("the project has %d images left", len(entries))
	}
}

func TestTree(t *testing.T) {
	x := newIndex(t, map[string]string{"a.src": "a", "b.src": "b", "pkg/c.src": "c", "data": "d", ".env": "secret", "deps/lib/x": "x", "../neighbour/n": "n"})
	must(t, os.Symlink("../pkg", x.Abs("deps/own")))
	base, err := os.OpenRoot(t.TempDir())
	must(t, errors.Join(err, x.Refresh()))
	defer base.Close()
	copies := func(rel string) bool { return strings.HasSuffix(rel, ".src") }
	tree := x.NewTree(base, copies, func(string) bool { return false })
	expect := func(view View, want map[string]string) {
		t.Helper()
		must(t, tree.Show(view))
		for rel, content := range want {
			if got, _ := os.ReadFile(tree.Path + "/" + rel); string(got) != content {
				t.Errorf("%s: got %q, want %q", rel, got, content)
			}
		}
	}
	expect(View{x.Abs("b.src"): nil, x.Abs("pkg/c.src"): new("old"), x.Abs("gone/e.src"): new("e")}, map[string]string{
		"a.src": "a", "b.src": "", "gone/e.src": "e", "data": "d", ".env": "", "deps/lib/x": "x", "deps/own/c.src": "old", "../neighbour/n": "n",
	})
	untouched := Stamp(tree.In(x.Abs("a.src")))

	// Sandboxed code plants a link where the host will write next.
	planted := tree.In(x.Abs("pkg/c.src"))
	must(t, errors.Join(os.Remove(planted), os.Symlink(x.Abs("data"), planted)))
	expect(nil, map[string]string{"b.src": "b", "gone/e.src": "", "pkg/c.src": "c", "data": "d"})

	tree = x.NewTree(base, copies, func(string) bool { return false })
	if expect(nil, map[string]string{"a.src": "a"}); Stamp(tree.In(x.Abs("a.src"))) != untouched {
		t.Error("an unchanged file got a new time stamp")
	}
}
