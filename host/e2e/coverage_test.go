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

func TestOurOwnFailureIsNeverSilence(t *testing.T) {
	t.Parallel()
	t.Run("no drivers", func(t *testing.T) {
		t.Parallel()
		w := linkedWorld(t)
		w.writing("a.s1", "none\n")()
		copyProgram(t, program(t), w.dir+"/alone/houston-lsp")
		got := w.output(w.command(w.dir+"/alone/houston-lsp", "check", "--no-daemon"), "")
		wantText(t, fmt.Sprint(got), "a.s1 not checked: no driver is installed", "3}")
	})
	for variable, want := range map[string]string{"XDG_STATE_HOME": "b.s1:1", "XDG_CACHE_HOME": "not checked"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			w := linkedWorld(t)
			w.write(map[string]string{"../file": ""})
			w.env = append(w.env, variable+"="+w.dir+"/file")
			wantText(t, w.around(aCommand, w.writing("a.s1", "none\n")), want, "!"+w.dir)
			wantText(t, w.run("", "doctor").stdout, w.dir+"/file", "set "+variable)
		})
	}
}

func TestASubmoduleIsComparedWithWhatIsRecordedOfIt(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"lib/a.s1": "fine\n"}, "alone")
	for _, args := range []string{"init", "add .", "commit -m one"} {
		w.git(append([]string{"-C", "lib"}, strings.Fields(args)...)...)
	}
	w.commit()
	w.writing("lib/a.s1", "ERR\n")()
	w.git("-C", "lib", "commit", "-am", "two")
	w.expect(1, "lib/a.s1:1", "check")
}

func TestCallersThatCannotBeSeenAreNamed(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.commit()
	w.git("sparse-checkout", "set", "fuel")
	w.breakGo()
	w.expect(3, "route/route.go may be affected, and can't be checked here: the sparse checkout", "check")
	if os.Getuid() != 0 { // root reads any folder
		must(t, os.Mkdir(w.path("locked"), 0))
		w.expect(3, "locked may be affected", "check")
	}
}

func TestAFolderAboveTheProjectIsReplaced(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"outer/inner/a.s1": "fine\n"}, "alone")
	root := []string{"--root", w.path("outer/inner"), "diagnostics", "a.s1"}
	w.expect(0, "", root...)
	must(t, os.Rename(w.path("outer"), w.path("old")))
	w.writing("outer/inner/a.s1", "ERR\n")()
	w.expect(1, "a.s1:1", root...)
}

func TestAServerStartsAmongThousandsOfKeys(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a.s1": "ERR\n"}
	for n := range 3100 {
		files[fmt.Sprintf("fixtures/%d.pem", n)] = "PRIVATE KEY"
	}
	scriptedWorld(t, files, "alone").expect(1, "a.s1:1", "diagnostics", "a.s1")
}

func TestAServerStartsBehindAShim(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"a.s1": "ERR\n", "../home/.asdf/shims/server": "#!/bin/sh\nexec \"$HOME/.asdf/installs/server\" \"$@\"\n"})
	entry := w.entry("scripted", ".s1", "alone")
	shim := filepath.Join(w.dir, "home/.asdf/shims/server")
	must(t, os.Chmod(shim, 0o755))
	copyProgram(t, entry["command"].(string), filepath.Join(w.dir, "home/.asdf/installs/server"))
	program(t) // built with the real home
	w.settings["lspServers"], w.env = []object{with(entry, "command", shim)}, append(w.env, "HOME="+w.dir+"/home")
	w.expect(1, "a.s1:1", "diagnostics", "a.s1")
}

func TestAFrozenSupervisorDiesWithItsHost(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"})
	p := w.serve()
	p.Tool("lsp_hover", atName)
	for _, pid := range children(p.Host.Pid) {
		if commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(commandLine), "__supervise") {
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
		}
	}
	must(t, p.Host.Kill())
	w.eventually("the server is gone", func() bool { return len(w.processes("server")) == 0 })
}

func TestIgnoredCodesAndDoctorsCoverage(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n", "b.rb": "", "c.rb": ""}, "alone")
	w.settings["projects"] = object{"**/my*": object{"languages": object{"scripted": object{"ignore": []int{7}}}}}
	wantReport(t, edit(w.serve(), "a.s1", "ERR\n"), "clean")
	wantText(t, strings.Join(strings.Fields(w.expect(0, "nothing checks 2 .rb files", "doctor").stdout), " "), ".s1 1 scripted", "!No faults")
}

func TestAnEncodingThatTheCompilerRejects(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{"a.go": "package a\n", "b.go": "package a // é\n"})
	w.commit()
	w.write(map[string]string{"a.go": "\xff\xfep\x00a\x00c\x00k\x00a\x00g\x00e\x00 \x00a\x00\n\x00", "b.go": "package a // \xe9\n"})
	wantText(t, w.run("", "check").stdout, "a.go, b.go not checked: it is not saved as UTF-8")
}

func TestAnAbsurdPathIsRefused(t *testing.T) {
	t.Parallel()
	err := scriptedWorld(t, nil).serve().Call("edits/check", object{"changes": []drivertest.Change{{Path: strings.Repeat("a/", 100_000)}}}, nil)
	wantText(t, fmt.Sprint(err), "too_large", "4096")
}
