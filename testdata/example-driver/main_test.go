package main

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestDriver(t *testing.T) {
	drivertest.Need(t, "yaml-language-server", install)
	drivertest.Run(t, drivertest.Suite{
		Setup:    drivertest.Setup{Drivers: []string{"."}, Files: map[string]string{"a.yaml": "name: a\nsize: 1\n"}},
		Language: "yaml", File: "a.yaml", Old: "size", New: "name",
	})
}
