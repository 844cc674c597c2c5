//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPastALimitComesAQuickRefusal(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n", "huge.s1": ""})
	must(t, os.Truncate(w.path("huge.s1"), 1<<40))
	// The race detector's own memory would not fit under the cap.
	tool(t, checkout, nil, "go", "build", "-o", w.dir+"/bin/", "./host/cmd/houston-lsp", driverPackage("generic"))
	s := w.wire(t, "sh", "-c", `ulimit -d 400000 && ulimit -t 20 && exec "$0" serve`, w.dir+"/bin/houston-lsp")

	request := func(method string, params object) string {
		return toJSON(object{"id": 1, "method": method, "params": params})
	}
	check := func(changes ...object) string { return request("edits/check", object{"changes": changes}) }
	for _, c := range [][2]string{
		{check(object{"path": "huge.s1"}), "huge.s1 is over the limit of 16 MiB"},
		{check(object{"path": "a.s1", "before": strings.Repeat("x", 16<<20+1)}), "old text of a.s1 is over the limit of 16 MiB"},
		{check(make([]object, 5001)...), "5001 changes are over the limit of 5000"},
		{`{"id":1,"method":"doctor","params":` + strings.Repeat("[", 10<<20), "500"},
		{`{"id":1,"params":"` + strings.Repeat("x", 450<<20), "64 MiB"},
	} {
		s.send(c[0])
		wantText(t, s.receive(), `"id":1`, "too_large", c[1])
	}
	s.send(request("settings/update", object{"settings": object{"x": strings.Repeat("x", 1<<20)}}))
	wantText(t, s.receive(), "invalid_settings", "1 MiB")
	s.send(request("tools/list", nil))
	wantText(t, s.receive(), "lsp_rename")
}

func TestMoreDependentsThanMayBeOpen(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for n := range 5003 {
		files[fmt.Sprint(n, ".s1")] = "fine\n"
	}
	files["5002.s1"], files["0.s1"] = "needs x\n", "gives x\n"
	p := scriptedWorld(t, files).serve()
	wantReport(t, edit(p, "0.s1", "ERR\n"), "problems", "0.s1:1", "5002.s1:1", "!other file")
	wantText(t, p.Tool("lsp_hover", object{"path": "999.s1", "line": 1, "symbol": "fine"}).Text, "a scripted hover")
}

func TestTheCacheCanBeDeletedUnderAServer(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	p := w.serve()
	wantReport(t, edit(p, "a.go", "package a\n"), "clean")
	w.eventually("the cache is gone", func() bool { return os.RemoveAll(w.dir+"/cache/houston-lsp") == nil })
	wantReport(t, edit(p, "b/b.go", "package b\n\nimport \"errors\"\n"), "problems", "b/b.go:3")
}

func TestPrivateCachesArePruned(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n"})
	cache := filepath.Join(w.dir, "cache/houston-lsp")
	for name, project := range map[string]string{"recent": w.dir, "unused": w.dir, "orphan": w.dir + "/gone"} {
		w.write(map[string]string{"../cache/houston-lsp/" + name + "/project": project, "../cache/houston-lsp/" + name + "/a/cache/file": ""})
	}
	old := time.Now().AddDate(0, 0, -31)
	must(t, os.Chtimes(cache+"/unused/project", old, old))
	must(t, os.Chmod(cache+"/unused/a/cache", 0o500))
	w.expect(0, "", "diagnostics", "a.s1", "--no-daemon")
	if !exists(cache+"/recent") || exists(cache+"/unused") || exists(cache+"/orphan") {
		t.Errorf("left: %s", tool(t, cache, nil, "ls"))
	}
}
