package main

import (
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestDriver(t *testing.T) {
	drivertest.Need(t, server, "conda install -c conda-forge lua-language-server")
	const fuel = "local M = {}\nfunction M.range(litres) return litres end\nSEATS = 2\nreturn M\n"
	p := drivertest.Start(t, drivertest.Setup{Drivers: []string{"."}, Files: map[string]string{
		".luarc.json": `{"diagnostics.severity": {"redundant-parameter": "Error!", "undefined-global": "Error!"}}`,
		"fuel.lua":    fuel,
		"route.lua":   "return require('fuel').range(40)\n",
		"van.lua":     "return SEATS\n",
	}})
	if report := p.Check(p.Write(map[string]string{"fuel.lua": strings.Replace(fuel, "(litres) return litres", "() return 1", 1)})); !strings.Contains(report.Text, "route.lua:1") {
		t.Errorf("the importer was not told of: %s", report.Text)
	}
	p.Check(p.Write(map[string]string{"fuel.lua": strings.Replace(fuel, "SEATS", "DOORS", 1)}))
	if left := p.Outstanding(); len(left.Checks) != 1 || left.Checks[0].State != "failed" || !strings.Contains(left.Text, "van.lua:1") {
		t.Errorf("the project's check did not find the global: %+v", left)
	}
}
