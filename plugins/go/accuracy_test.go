package golang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, grpc) }

func TestAccuracyAcrossSystems(t *testing.T) { testrig.Accuracy(t, fsnotify) }

func TestAccuracyThroughAnUpgrade(t *testing.T) { testrig.Accuracy(t, xmod) }

func TestTheAccuracyRunCatchesADriverThatIgnoresDependents(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "gopls", "run `make test`")
	small := grpc
	small.Install = func(t testing.TB, to string) {
		testrig.Must(t, os.CopyFS(to, os.DirFS("../../testdata/demo")))
		testrig.Must(t, os.Remove(filepath.Join(to, "run"))) // it names the file that the run deletes
		// The compiler would hide the demo's old error behind a new one.
		order := filepath.Join(to, "order", "order.go")
		testrig.Must(t, os.WriteFile(order, []byte(strings.Replace(testrig.Read(t, order), `"ten"`, "10", 1)), 0o644))
	}
	small.Reconfigurations = nil
	small.Source = func(rel string) bool { return rel == "stock/stock.go" }
	small.Mutations = map[string]testrig.Mutation{"change a signature": grpc.Mutations["change a signature"]}
	if score := testrig.Measure(t, small, 1, 0); score.Breaking != 1 || len(score.Faults) > 0 {
		t.Errorf("the real driver scored %+v", score)
	}
	small.Driver = "./testdata/houston-lsp-driver-shortsighted"
	if score := testrig.Measure(t, small, 1, 0); score.Late != 1 || len(score.Faults) > 0 {
		t.Errorf("with the project's check, the faulty driver scored %+v", score)
	}
	small.QuickOnly = true
	if score := testrig.Measure(t, small, 1, 0); score.Silent != 1 || score.SilentMisses != 1 || len(score.Faults) == 0 {
		t.Errorf("the faulty driver scored %+v", score)
	}
}

func TestOnGRPCTheBrokenCallersAreTheCompilers(t *testing.T) {
	t.Parallel()
	const rel = "internal/idle/idle.go"
	root := grpc.Lay(t)
	p := drivertest.Start(t, drivertest.Setup{Drivers: []string{driver}, Root: root})
	original := testrig.Read(t, filepath.Join(root, rel))
	if report := p.Check(p.Write(map[string]string{rel: "// A remark.\n\n" + original})); report.Status != "clean" || report.Text != "" {
		t.Errorf("a comment: got %s: %s", report.Status, report.Text)
	}

	report := p.Check(p.Write(map[string]string{rel: strings.Replace(original, "func NewManager(", "func NewManager(_ int, ", 1)}))
	lines := func(places []drivertest.Place) (found []string) {
		for _, place := range places {
			found = append(found, fmt.Sprint(place.Path, ":", place.Line))
		}
		slices.Sort(found)
		return found
	}
	got, want := lines(report.Problems), lines(compileSome(t, root, nil, ".", "./internal/idle"))
	if !slices.Equal(got, want) || !strings.HasPrefix(strings.Join(got, " "), "clientconn.go:") {
		t.Errorf("got %q, and the compiler %q", got, want)
	}
}
