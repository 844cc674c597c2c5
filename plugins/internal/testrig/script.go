// Package testrig is the test rig that the built-in drivers share: scripted cases,
// the accuracy run against a batch checker, and benchmarks against a server driven directly.
package testrig

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// Tools returns a path in the folder into which `make test` installs servers.
func Tools(name string) string { return filepath.Join(os.Getenv("HOUSTON_LSP_TEST_TOOLS"), name) }

// Scripts runs the cases in testdata/NAME at the top of the repository. A case
// is a testscript whose files are the project, with these commands besides:
//
//	needs PROGRAM           skip, or in CI fail, if it is not installed
//	settings JSON           add settings; before the first call
//	defaults                keep the default timeouts, which the other cases raise; before the first call
//	hostenv NAME=VALUE      add to the host's environment; before the first call
//	replace FILE OLD NEW    edit a file; \n is a new line
//	write FILE TEXT         likewise, the whole file
//	settle                  take all that is on disk as made behind the host's back
//	check FILE... => STATUS [FILE:LINE]...
//	                        report these files as edited since the last check, settle
//	                        or the start, and expect exactly these new errors
//	outstanding => STATUS [FILE:LINE]...
//	                        finish what is owed, and expect exactly these errors to be left
//	[!] tool NAME KEY=VALUE... [=> [FILE:LINE]...]
//	apply, revert           the last plan
//	[!] call METHOD [JSON]  any request
//
// Each call leaves the result on stdout: its JSON, then its text and any diff.
func Scripts(t *testing.T, name string, drivers ...string) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("..", "..", "testdata", name),
		Setup: func(env *testscript.Env) error {
			// The project gets a folder of its own, beside the script's temporary one.
			root := filepath.Join(env.WorkDir, "project")
			entries, err := os.ReadDir(env.WorkDir)
			if err == nil {
				err = os.Mkdir(root+".new", 0o755)
			}
			for _, entry := range entries {
				if err == nil && entry.Name() != ".tmp" {
					err = os.Rename(filepath.Join(env.WorkDir, entry.Name()), filepath.Join(root+".new", entry.Name()))
				}
			}
			if err == nil {
				err = os.Rename(root+".new", root)
			}
			env.Vars = append(os.Environ(), "WORK="+env.WorkDir, "ROOT="+root, "TOOLS="+Tools(""))
			env.Cd = root
			s := &script{t: env.T().(testing.TB), setup: drivertest.Setup{Drivers: drivers, Root: root, Settings: map[string]any{}}}
			s.settle(nil, false, nil)
			env.Values["script"] = s
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"needs": command((*script).needs), "settings": command((*script).settings), "hostenv": command((*script).hostenv),
			"defaults": command((*script).defaults),
			"replace":  command((*script).replace), "write": command((*script).write), "settle": command((*script).settle),
			"check": command((*script).check), "tool": command((*script).tool), "call": command((*script).call),
			"outstanding": command((*script).outstanding), "apply": command(patch("patch/apply")), "revert": command(patch("patch/revert")),
		},
	})
}

type script struct {
	t       testing.TB
	setup   drivertest.Setup
	project *drivertest.Project
	texts   map[string]string
	plan    string
}

type step func(s *script, ts *testscript.TestScript, negated bool, args []string)

func command(do step) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		do(ts.Value("script").(*script), ts, negated, args)
	}
}

func (s *script) needs(_ *testscript.TestScript, _ bool, args []string) {
	drivertest.Need(s.t, args[0], "see docs/contributing.md")
}

func (s *script) settings(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(json.Unmarshal([]byte(strings.Join(args, "")), &s.setup.Settings))
}

func (s *script) defaults(*testscript.TestScript, bool, []string) {
	s.setup.Settings["checkTimeout"], s.setup.Settings["dependentsTimeout"] = nil, nil
}

func (s *script) hostenv(_ *testscript.TestScript, _ bool, args []string) {
	s.setup.Env = append(s.setup.Env, args...)
}

func unescape(s string) string {
	return strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t").Replace(s)
}

func (s *script) replace(ts *testscript.TestScript, _ bool, args []string) {
	content, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, old, unescape(args[2]), 1)), 0o644))
}

func (s *script) write(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(unescape(args[1])), 0o644))
}

func (s *script) settle(*testscript.TestScript, bool, []string) {
	s.texts = map[string]string{}
	project := os.DirFS(s.setup.Root)
	_ = fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "node_modules" && entry.IsDir() {
			return fs.SkipDir
		}
		if content, err := fs.ReadFile(project, name); err == nil {
			s.texts[name] = string(content)
		}
		return nil
	})
}

func (s *script) send(ts *testscript.TestScript, method string, params, result any) error {
	if s.project == nil {
		s.project = drivertest.Start(s.t, s.setup)
	}
	var raw json.RawMessage
	if err := s.project.Call(method, params, &raw); err != nil {
		fmt.Fprintln(ts.Stdout(), err)
		return err
	}
	var shown struct {
		Text string
		Plan struct{ Diff string }
	}
	_ = json.Unmarshal(raw, &shown)
	fmt.Fprintf(ts.Stdout(), "%s\n%s\n%s", raw, shown.Text, shown.Plan.Diff)
	return json.Unmarshal(raw, result)
}

func splitExpected(args []string) (given, expected []string, checked bool) {
	if i := slices.Index(args, "=>"); i >= 0 {
		return args[:i], args[i+1:], true
	}
	return args, nil, false
}

func expectPlaces(ts *testscript.TestScript, places []drivertest.Place, want []string) {
	var got []string
	for i, p := range places {
		if slices.Contains(places[:i], p) {
			ts.Fatalf("told twice: %v", p)
		}
		if p.Severity != "warning" {
			got = append(got, fmt.Sprintf("%s:%d", p.Path, p.Line))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	got = slices.Compact(got) // a case names a line once, however many different errors it has
	if !slices.Equal(got, want) {
		ts.Fatalf("got %v, want %v", got, want)
	}
}

func (s *script) check(ts *testscript.TestScript, _ bool, args []string) {
	files, expected, _ := splitExpected(args)
	var changes []drivertest.Change
	for _, name := range files {
		change := drivertest.Change{Path: name}
		if before, existed := s.texts[name]; existed {
			change.Before = &before
		}
		changes = append(changes, change)
	}
	var report drivertest.Report
	ts.Check(s.send(ts, "edits/check", map[string]any{"changes": changes}, &report))
	s.settle(ts, false, nil)
	expectReport(ts, report, expected)
}

func (s *script) outstanding(ts *testscript.TestScript, _ bool, args []string) {
	_, expected, _ := splitExpected(args)
	var report drivertest.Report
	ts.Check(s.send(ts, "edits/outstanding", struct{}{}, &report))
	expectReport(ts, report, expected)
}

func expectReport(ts *testscript.TestScript, report drivertest.Report, expected []string) {
	if len(expected) == 0 || report.Status != expected[0] {
		ts.Fatalf("got %s, want %v", report.Status, expected)
	}
	expectPlaces(ts, report.Problems, expected[1:])
}

func (s *script) tool(ts *testscript.TestScript, negated bool, args []string) {
	given, expected, checked := splitExpected(args[1:])
	arguments := map[string]any{}
	for _, pair := range given {
		key, value, _ := strings.Cut(pair, "=")
		arguments[key] = value
		if key == "line" {
			arguments[key], _ = strconv.Atoi(value)
		}
	}
	var result drivertest.Result
	ts.Check(s.send(ts, "tools/call", map[string]any{"name": args[0], "arguments": arguments}, &result))
	if result.IsError != negated {
		ts.Fatalf("isError is %t", result.IsError)
	}
	if result.Plan != nil {
		s.plan = result.Plan.ID
	}
	if checked {
		expectPlaces(ts, result.Locations, expected)
	}
}

func (s *script) call(ts *testscript.TestScript, negated bool, args []string) {
	params := json.RawMessage("{}")
	if len(args) > 1 {
		params = json.RawMessage(strings.Join(args[1:], ""))
	}
	if err := s.send(ts, args[0], params, new(any)); (err != nil) != negated {
		ts.Fatalf("the call's error is %v", err)
	}
}

func patch(method string) step {
	return func(s *script, ts *testscript.TestScript, negated bool, _ []string) {
		s.call(ts, negated, []string{method, fmt.Sprintf(`{"id":%q}`, s.plan)})
		s.settle(ts, false, nil)
	}
}
