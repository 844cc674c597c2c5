//go:build linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// editLibrary makes a harmless edit of the round's own, and wants it called clean.
func editLibrary(b *testing.B, p *drivertest.Project, l soakLanguage, round int) {
	wantReport(b, edit(p, own(l.lib, 0), strings.TrimSuffix(l.libText, "\n")+fmt.Sprintln(round)), "clean")
}

// polyglot is a small project in the soak's languages, among other files.
func polyglot(b *testing.B, others int) *world {
	w := newWorld(b, soakManifests)
	for _, l := range soakLanguages {
		drivertest.Need(b, l.server, "run `make test`")
		w.write(l.files(0))
	}
	for n := range others {
		w.write(map[string]string{fmt.Sprintf("assets/%d/%d.txt", n/50, n): ""})
	}
	return w
}

var allDrivers = strings.Fields("go python typescript rust clangd java svelte generic")

func BenchmarkTreeSize(b *testing.B) {
	large, small := polyglot(b, 50_000).serve(allDrivers...), polyglot(b, 5_000).serve(allDrivers...)
	for _, l := range soakLanguages {
		b.Run(l.id, func(b *testing.B) {
			drivertest.Compare(b,
				drivertest.Runner{Name: "50,000 files", Run: func(round int) { editLibrary(b, large, l, round) }},
				drivertest.Runner{Name: "5,000 files", Run: func(round int) { editLibrary(b, small, l, round) }},
			)
		})
	}
}

func BenchmarkListTools(b *testing.B) {
	w := polyglot(b, 50_000)
	var p *drivertest.Project
	start := func(int) {
		if p != nil {
			p.Close()
		}
		p = w.serve(allDrivers...)
		must(b, p.Call("servers/list", nil, nil))
	}
	var tools struct{ Tools []object }
	drivertest.Compare(b,
		drivertest.Runner{Name: "first tools/list", Before: start, Run: func(int) { must(b, p.Call("tools/list", nil, &tools)) }},
		drivertest.Runner{Name: "first check", Before: start, Run: func(round int) { editLibrary(b, p, soakLanguages[0], round) }},
	)
	fmt.Printf("  %d tools in %d bytes\n", len(tools.Tools), len(toJSON(tools)))
}

func BenchmarkHook(b *testing.B) {
	w, l := polyglot(b, 0), soakLanguages[0]
	other := polyglot(b, 0).serve()
	call := func(rel string) object {
		return object{"tool_name": "Edit", "tool_use_id": "1", "tool_input": object{"file_path": rel}}
	}
	b.Run("covered", func(b *testing.B) {
		drivertest.Compare(b,
			drivertest.Runner{
				Name: "hook after an edit", Run: func(int) { w.silentHook("PostToolUse", call(own(l.lib, 0))) },
				Before: func(round int) {
					w.silentHook("PreToolUse", call(own(l.lib, 0)))
					w.write(map[string]string{own(l.lib, 0): l.libText + fmt.Sprintln("//", round)})
				},
			},
			drivertest.Runner{Name: "serve", Run: func(round int) { editLibrary(b, other, l, round) }},
		)
	})
	b.Run("uncovered", func(b *testing.B) {
		drivertest.Compare(b,
			drivertest.Runner{Name: "hook after an edit", Run: func(int) { w.silentHook("PostToolUse", call("notes.txt")) }},
			drivertest.Runner{Name: "--version", Run: func(int) { w.expect(0, "houston-lsp", "--version") }},
		)
	})
}

// BenchmarkFirstEditAfterARead lets the server start on the model's read. Compare waits until it has.
func BenchmarkFirstEditAfterARead(b *testing.B) {
	for _, l := range soakLanguages {
		b.Run(l.id, func(b *testing.B) {
			rel := own(l.lib, 0)
			var w *world
			read := func(int) {
				w = polyglot(b, 0)
				w.settings["projectChecks"] = false
				w.silentHook("PostToolUse", object{"tool_name": "Read", "tool_use_id": "1", "tool_input": object{"file_path": rel}})
			}
			edit := func(suffix string) func(int) {
				return func(int) { w.around(editOf(rel), w.writing(rel, strings.TrimSuffix(l.libText, "\n")+suffix)) }
			}
			drivertest.Compare(b,
				drivertest.Runner{Name: "the first edit", Before: read, Run: edit("1\n")},
				drivertest.Runner{Name: "the second", Run: edit("2\n")},
			)
		})
	}
}

func BenchmarkCommandThatChangesNothing(b *testing.B) {
	w := polyglot(b, 50_000)
	w.commit()
	call := object{"tool_name": "Bash", "tool_use_id": "1", "tool_input": object{"command": "ls"}}
	drivertest.Compare(b,
		drivertest.Runner{Name: "both hooks", Run: func(int) {
			w.silentHook("PreToolUse", call)
			w.silentHook("PostToolUse", call)
		}},
		drivertest.Runner{Name: "--version", Run: func(int) { w.expect(0, "houston-lsp", "--version") }},
	)
}

func BenchmarkTurnOfTenEdits(b *testing.B) {
	hooked, served, l := polyglot(b, 0), polyglot(b, 0), soakLanguages[0]
	edits := func(round int) map[string]string {
		files := map[string]string{}
		for client := range 10 {
			files[own(l.lib, client)] = l.libText + fmt.Sprintf("\nconst round%d = 1\n\nvar _ = round%[1]d\n", round)
		}
		return files
	}
	for client := range 10 {
		hooked.write(l.files(client))
		served.write(l.files(client))
	}
	p := served.serve()
	drivertest.Compare(b,
		drivertest.Runner{Name: "21 hooks", Run: func(round int) {
			for rel, content := range edits(round) {
				hooked.silentHook("PreToolUse", editOf(rel))
				hooked.write(map[string]string{rel: content})
				hooked.silentHook("PostToolUse", editOf(rel), "--batch")
			}
			hooked.silentHook("PostToolBatch", object{})
		}},
		drivertest.Runner{Name: "one check of all ten", Run: func(round int) { wantReport(b, p.Check(p.Write(edits(round))), "clean") }},
	)
}

func BenchmarkReferencesWithPossibleUses(b *testing.B) {
	w, l := polyglot(b, 0), soakLanguages[0]
	for n := range 5000 {
		w.write(map[string]string{fmt.Sprintf("notes/%d/%d.md", n/50, n): strings.Repeat(fmt.Sprintf("A line of note%d.\n", n), 50)})
	}
	w.write(map[string]string{"page.html": "{{ size }}\n"})
	p, at := w.serve(), object{"path": own(l.user, 0), "line": 3, "symbol": "size"}
	drivertest.Compare(b,
		drivertest.Runner{Name: "references", Run: func(int) { wantText(b, p.Tool("lsp_references", at).Text, "page.html:1") }},
		drivertest.Runner{Name: "hover, one request", Run: func(int) { p.Tool("lsp_hover", at) }},
	)
}

// status returns a field of a process's status, in MB.
func status(t testing.TB, pid int, file, field string) float64 {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	must(t, err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^` + field + `:\s*(\d+)`).FindSubmatch(content)[1]))
	must(t, err)
	return float64(kilobytes) * 1024 / 1e6
}

func children(parent int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		content, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.Contains(string(content), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func memoryOf(b *testing.B, p *drivertest.Project) string {
	ours := append(children(p.Host.Pid), p.Host.Pid)
	var resident, proportional float64
	for _, pid := range ours {
		resident, proportional = resident+status(b, pid, "smaps_rollup", "Rss"), proportional+status(b, pid, "smaps_rollup", "Pss")
	}
	return fmt.Sprintf("%d processes: %.0f MB resident, or %.0f MB with shared pages counted once", len(ours), resident, proportional)
}

func BenchmarkMemory(b *testing.B) {
	w := polyglot(b, 5_000)
	p := w.serve(allDrivers...)
	fmt.Printf("\n%s, of the host, the drivers and the supervisors\n", b.Name())
	for i, l := range soakLanguages {
		for round := range 20 {
			editLibrary(b, p, l, round)
		}
		fmt.Printf("  %d languages, %s\n", i+1, memoryOf(b, p))
	}
	for _, l := range soakLanguages {
		users := map[string]string{}
		for n := range 1000 {
			users[strings.Replace(own(l.user, 0), "user", fmt.Sprint("user", n), 1)] = strings.Replace(l.userText, "Used", fmt.Sprint("Used", n), 1)
		}
		w.write(users)
	}
	w.settings["dependentsTimeout"] = "1ms"
	p.Close()
	p = w.serve(allDrivers...)
	owed := 0
	for _, l := range soakLanguages {
		editLibrary(b, p, l, 0)
	}
	for _, l := range soakLanguages {
		owed += edit(p, own(l.lib, 0), strings.Replace(l.libText, l.whole, l.broken, 1)).Unreached
	}
	fmt.Printf("  with %d files owed, %s\n", owed, memoryOf(b, p))
	p.Outstanding()
	fmt.Printf("  with all of them reported, %s\n", memoryOf(b, p))
	for round := 20; b.Loop(); round++ {
		editLibrary(b, p, soakLanguages[0], round)
	}
}

// BenchmarkScale times a job against a tenth of it, on a new host each, and compares their peak memory.
func BenchmarkScale(b *testing.B) {
	lines := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for name, job := range map[string]func(times, round int) map[string]string{
		"file size": func(times, round int) map[string]string {
			return map[string]string{"a.s1": fmt.Sprintln("ERR", round) + lines(5_000*times, "a line of the usual length, number %d\n") + fmt.Sprintln(round)}
		},
		"rewritten lines": func(times, round int) map[string]string {
			return map[string]string{"a.s1": "ERR\n" + lines(5_000*times, fmt.Sprintf("line %%d of round %d\n", round))}
		},
		"problems": func(times, round int) map[string]string {
			return map[string]string{"a.s1": lines(round+1, "ERR new %d\n") + lines(1_000*times, "ERR %d\n")}
		},
		"files": func(times, round int) map[string]string {
			files := map[string]string{}
			for n := range 50 * times {
				files[fmt.Sprint(n, ".s1")] = fmt.Sprintln("ERR", round)
			}
			return files
		},
	} {
		b.Run(name, func(b *testing.B) {
			var runners []drivertest.Runner
			var hosts []*drivertest.Project
			for _, times := range []int{10, 1} {
				p := scriptedWorld(b, nil, "alone").serve()
				var changes []drivertest.Change
				hosts, runners = append(hosts, p), append(runners, drivertest.Runner{
					Name:   fmt.Sprint(times, " times the usual"),
					Before: func(round int) { changes = p.Write(job(times, round)) },
					Run: func(int) {
						if report := p.Check(changes); !report.Complete {
							b.Fatal(report.Text)
						}
					},
				})
			}
			drivertest.Compare(b, runners...)
			fmt.Printf("  peak memory %.0f MB against %.0f MB\n", status(b, hosts[0].Host.Pid, "status", "VmHWM"), status(b, hosts[1].Host.Pid, "status", "VmHWM"))
		})
	}
}

// BenchmarkStopWithManyBrokenFiles compares a stop with the check that found its errors.
func BenchmarkStopWithManyBrokenFiles(b *testing.B) {
	w, l := polyglot(b, 0), soakLanguages[0]
	for n := range 3000 {
		w.write(map[string]string{fmt.Sprintf("g0/user%d.go", n): strings.Replace(l.userText, "Used", fmt.Sprint("Used", n), 1)})
	}
	p := w.serve()
	drivertest.Compare(b,
		drivertest.Runner{
			Name: "the check", Before: func(round int) { editLibrary(b, p, l, round) },
			Run: func(int) {
				wantReport(b, edit(p, own(l.lib, 0), strings.Replace(l.libText, l.whole, l.broken, 1)), "problems", "3001 new errors")
			},
		},
		drivertest.Runner{
			Name: "the stop", Before: func(int) { edit(p, own(l.lib, 0), strings.Replace(l.libText, l.whole, l.broken, 1)) },
			Run: func(int) { wantReport(b, p.Outstanding(), "problems", "3001 errors") },
		},
	)
}

// BenchmarkRecord prints what a command costs that deletes a large file, and breaks 150 others whose errors come late.
func BenchmarkRecord(b *testing.B) {
	for b.Loop() {
		w := scriptedWorld(b, map[string]string{"a.s1": "gives x\n", "film.txt": strings.Repeat("frame\n", 32<<20)})
		for n := range 150 {
			w.write(map[string]string{fmt.Sprint(n, ".s1"): fmt.Sprintln("needs x\n", n) + strings.Repeat("a line of the usual length\n", 400)})
		}
		w.settings["dependentsTimeout"] = "1ms"
		w.commit()
		w.around(aCommand, func() {
			must(b, os.Remove(w.path("film.txt")))
			w.writing("a.s1", "none\n")()
		})
		wantText(b, w.hook("Stop", object{}), "150 errors")
		peak, written := 0.0, 0.0
		for _, pid := range w.processes("houston-lsp") {
			peak = max(peak, status(b, pid, "status", "VmHWM"))
			written = max(written, status(b, pid, "io", "wchar")/1024)
		}
		fmt.Printf("  peak memory %.0f MB for a file of 201 MB; %.1f MB written, messages included, for 1.6 MB of broken files\n", peak, written)
	}
}
