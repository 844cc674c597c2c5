package rust_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const (
	driver      = "./cmd/houston-lsp-driver-rust"
	installHint = "rustup component add rust-analyzer rust-src"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "rust-analyzer", installHint)
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Files: map[string]string{
			"Cargo.toml":   "[package]\nname = \"fleet\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/lib.rs":   "pub mod fuel;\npub mod route;\n",
			"src/fuel.rs":  "pub fn range(litres: u32) -> u32 {\n    litres * 14\n}\n",
			"src/route.rs": "pub fn longest() -> String {\n    format!(\"{} km\", crate::fuel::range(40))\n}\n",
		}},
		Language: "rust", File: "src/route.rs", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
		Dependent: drivertest.Breakage{File: "src/fuel.rs", Old: "litres: u32", New: "litres: u32, _load: u32", Broken: "src/route.rs"},
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testrig.Scripts(t, "rust", driver)
}

const (
	manifest = "[package]\nname = \"fleet\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
	sound    = "pub const TANK: u32 = 60;\n"
	unsound  = "pub const TANK: u32 = true;\n"
)

// The first host's baseline is newer than the second host's copy of the broken text.
func TestTwoHostsShareACache(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "rust-analyzer", installHint)
	setup := drivertest.Setup{Drivers: []string{driver}, Env: []string{"XDG_CACHE_HOME=" + t.TempDir()}}
	first := drivertest.Start(t, setup)
	setup.Root = first.Root
	second := drivertest.Start(t, setup)
	first.Write(map[string]string{"Cargo.toml": manifest, "src/lib.rs": sound})
	changes := first.Write(map[string]string{"src/lib.rs": unsound})

	var report drivertest.Report
	for range 2 {
		err := second.Call("files/diagnostics", map[string]any{"paths": []string{"src/lib.rs"}}, &report)
		if err != nil || len(report.Problems) != 1 {
			t.Fatalf("got %s, want one error: %s %v", report.Status, report.Text, err)
		}
		first.Check(changes)
	}
}

func TestProjectInsideAWorkspace(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "rust-analyzer", installHint)
	outer := t.TempDir()
	err := os.CopyFS(outer, fstest.MapFS{
		"Cargo.toml":       {Data: []byte("[workspace]\nmembers = [\"fleet\"]\nresolver = \"2\"\n")},
		"fleet/Cargo.toml": {Data: []byte(manifest)},
		"fleet/src/lib.rs": {Data: []byte(sound)},
	})
	if err != nil {
		t.Fatal(err)
	}
	p := drivertest.Start(t, drivertest.Setup{Drivers: []string{driver}, Root: filepath.Join(outer, "fleet")})
	if report := p.Check(p.Write(map[string]string{"src/lib.rs": unsound})); len(report.Problems) != 1 || report.Problems[0].Path != "src/lib.rs" {
		t.Fatalf("got %s, want one error: %s", report.Status, report.Text)
	}
}
