package clangd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// only returns a project with fewer units, which is quicker to index.
func (p *project) only(units string) *project {
	keep := regexp.MustCompile(`^(include|src)/.*\.h$|^src/(` + units + `)\.cc?$`)
	return &project{release: p.release, keep: keep, drop: p.drop, compiler: p.compiler}
}

// editing is a runner that times an edit until nothing is owed, or else only its report.
func editing(b *testing.B, host *drivertest.Project, name, file, status string, finish bool, text func(round int) string) drivertest.Runner {
	original := testrig.Read(b, filepath.Join(host.Root, file))
	return drivertest.Runner{
		Name: name,
		Before: func(int) {
			host.Check(host.Write(map[string]string{file: original}))
			host.Outstanding()
		},
		Run: func(round int) {
			report := host.Check(host.Write(map[string]string{file: text(round)}))
			if finish && report.Unreached > 0 {
				report = host.Outstanding()
			}
			if report.Status != status {
				b.Fatalf("%s: %s: %s", name, report.Status, report.Text)
			}
		},
	}
}

// BenchmarkBodyEdit is a warm C++ edit that can instantiate a template, against clangd and against a breaking one.
func BenchmarkBodyEdit(b *testing.B) {
	s := subject{ninja.only("edit_distance"), "src/edit_distance.cc", "EditDistance"}
	ours, direct := s.lay(b), s.lay(b)
	host, server := ours.serveIndexed(), direct.indexed()
	adding := func(statement string) func(int) string {
		return func(round int) string {
			return strings.Replace(ours.text, "  return row[n];", fmt.Sprintf("  "+statement+"\n  return row[n];", round), 1)
		}
	}
	clean, breaking := adding("row.push_back(%d);"), adding("row.push_back(missing%d);")
	drivertest.Compare(b,
		editing(b, host, "houston-lsp", s.file, "clean", false, clean),
		direct.changing(server, clean),
		editing(b, host, "a breaking edit", s.file, "problems", false, breaking),
	)
}

// BenchmarkHeaderEdit edits the header that nearly all of libuv includes.
func BenchmarkHeaderEdit(b *testing.B) {
	const header, prototype = "src/uv-common.h", "int uv__next_timeout(const uv_loop_t* loop"
	c := subject{libuv.only(".*"), "src/timer.c", "uv_timer_start"}.lay(b)
	host := c.serveIndexed()
	text := testrig.Read(b, filepath.Join(c.root, header))
	text = strings.Replace(text, prototype, "static inline int uv__spare(void) { return 0; }\n"+prototype, 1)
	host.Write(map[string]string{header: text})
	replacing := func(old, format string) func(int) string {
		return func(round int) string { return strings.Replace(text, old, fmt.Sprintf(format, round+1), 1) }
	}
	b.Run("prototype", func(b *testing.B) {
		host.Write(map[string]string{header: text})
		drivertest.Compare(b,
			editing(b, host, "a new prototype", header, "clean", true, replacing(prototype, "int uv__added%d(void);\n"+prototype)),
			editing(b, host, "a body edit", header, "clean", true, replacing("{ return 0; }", "{ return %d; }")),
		)
	})
	b.Run("signature", func(b *testing.B) {
		host.Write(map[string]string{header: text})
		drivertest.Compare(b,
			editing(b, host, "a breaking signature", header, "problems", true, replacing(prototype, prototype+", int extra%d")),
			editing(b, host, "every includer", header, "clean", true, replacing(prototype, "#if %d\n#endif\n"+prototype)),
			editing(b, host, "a harmless signature", header, "clean", true, replacing(prototype, prototype+"%d")),
		)
	})
}

// BenchmarkDeletedHeader deletes the header of libuv's tests. With the default settings
// and a cold server, both front ends must end with every broken file named.
func BenchmarkDeletedHeader(b *testing.B) {
	const header = "test/task.h"
	root := libuv.corpus().Lay(b)
	run(b, root, "git", "init", "--quiet")
	run(b, root, "git", "add", ".")
	run(b, root, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=libuv")
	text := testrig.Read(b, filepath.Join(root, header))
	testrig.Must(b, os.Remove(filepath.Join(root, header)))
	broken := map[string]bool{}
	for _, unit := range slices.DeleteFunc(unitsIn(root), func(unit string) bool { return !strings.HasPrefix(unit, "test/") }) {
		for _, place := range libuv.compile(root, unit).errors {
			broken[place.Path] = true
		}
	}
	measure := func(name string, check func(b *testing.B) drivertest.Report) {
		b.Run(name, func(b *testing.B) {
			began, named := time.Now(), map[string]bool{}
			report := check(b)
			for _, p := range report.Problems {
				if p.Severity == "error" && broken[p.Path] {
					named[p.Path] = true
				}
			}
			fmt.Printf("%s: %d of %d broken files named, in %.1f s\n", name, len(named), len(broken), time.Since(began).Seconds())
			if len(named) < len(broken) || report.Unreached > 0 {
				b.Errorf("%d files were not reached: %s", report.Unreached, report.Text)
			}
			b.SkipNow() // once is enough, however many rounds the others have
		})
	}
	host := drivertest.Build(b, "../../host/cmd/houston-lsp")
	settings, err := json.Marshal(map[string]any{"pluginDirs": []string{filepath.Dir(drivertest.Build(b, driver))}})
	testrig.Must(b, err)

	measure("check", func(b *testing.B) (report drivertest.Report) {
		scratch := b.TempDir()
		testrig.Must(b, os.WriteFile(filepath.Join(scratch, "settings.json"), settings, 0o600))
		cmd := exec.Command(host, "check", "--json", "--no-daemon", "--config", filepath.Join(scratch, "settings.json"))
		cmd.Dir, cmd.Env = root, append(os.Environ(), "XDG_CACHE_HOME="+scratch, "XDG_STATE_HOME="+filepath.Join(scratch, "state"))
		output, _ := cmd.Output() // it exits with 1, for the errors
		testrig.Must(b, json.Unmarshal(output, &report))
		return report
	})
	measure("serve", func(b *testing.B) drivertest.Report {
		served := libuv.corpus().Serve(b, root)
		served.Check([]drivertest.Change{{Path: header, Before: &text}})
		return served.Outstanding()
	})
}
