package rust_test

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/trial"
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
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	trial.Scripts(t, "rust", driver)
}
