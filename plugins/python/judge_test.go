package python_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/trial"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A watcher is `pyright --watch` on a copy of the project, which changes only
// when a judgement is wanted, so that it never competes with the host.
type watcher struct {
	root    string
	texts   map[string]string
	round   int
	reports *json.Decoder
	stop    func()
}

var watchers = map[string]*watcher{} // by project

// The stamp is written last, with an error that tells which report is about this round.
const stamp = "pip/_internal/zz_stamp.py"

func judge(t testing.TB, root string) []drivertest.Place {
	w := watchers[root]
	if w == nil {
		w = &watcher{root: t.TempDir(), stop: func() {}}
		installPip(t, w.root)
		watchers[root] = w
		t.Cleanup(func() { w.stop() })
	}
	w.round++
	mark := fmt.Sprintf("round_%d_", w.round)
	reshaped := w.mirror(t, root)
	trial.Must(t, os.WriteFile(filepath.Join(w.root, stamp), []byte(mark+"\n"), 0o644))
	if reshaped { // the watcher hears of new and deleted files out of order
		w.restart(t)
	}
	for {
		errs := w.next(t)
		if i := slices.IndexFunc(errs, func(p drivertest.Place) bool { return strings.Contains(p.Message, mark) }); i >= 0 {
			return slices.Delete(errs, i, i+1)
		}
	}
}

// mirror copies what has changed, and reports whether files came or went.
func (w *watcher) mirror(t testing.TB, root string) (reshaped bool) {
	was := w.texts
	w.texts = map[string]string{}
	for _, rel := range (trial.Corpus{Source: isInternal}).Sources(root) {
		content, err := os.ReadFile(filepath.Join(root, rel))
		trial.Must(t, err)
		if old, known := was[rel]; !known || old != string(content) {
			trial.Must(t, os.WriteFile(filepath.Join(w.root, rel), content, 0o644))
		}
		w.texts[rel] = string(content)
	}
	for rel := range was {
		if _, kept := w.texts[rel]; !kept {
			trial.Must(t, os.Remove(filepath.Join(w.root, rel)))
		}
	}
	return !maps.EqualFunc(was, w.texts, func(string, string) bool { return true })
}

func (w *watcher) restart(t testing.TB) {
	w.stop()
	cmd := exec.Command(drivertest.Need(t, "pyright", "run `make test`"), "--watch", "--outputjson")
	cmd.Dir = w.root
	stdout, err := cmd.StdoutPipe()
	trial.Must(t, err)
	trial.Must(t, cmd.Start())
	w.reports, w.stop = json.NewDecoder(stdout), func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
}

func (w *watcher) next(t testing.TB) (errs []drivertest.Place) {
	var report struct {
		GeneralDiagnostics []struct {
			File, Severity, Message string
			Range                   struct{ Start sdk.Position }
		}
	}
	trial.Must(t, w.reports.Decode(&report))
	for _, d := range report.GeneralDiagnostics {
		if _, rel, _ := strings.Cut(filepath.ToSlash(d.File), "/pip/_internal/"); d.Severity == "error" {
			errs = append(errs, drivertest.Place{Path: "pip/_internal/" + rel, Line: d.Range.Start.Line + 1, Message: d.Message})
		}
	}
	return errs
}
