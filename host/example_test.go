package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host"
)

// After each write, append the report's text to the tool's result.
func ExampleHost_Check() {
	h, err := host.New(host.Options{Root: project, Settings: settings})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	before := "package fleet\n\nfunc Range(litres int) int { return litres * 14 }\n"
	after := "package fleet\n\nfunc Range(litres, load int) int { return litres * 14 }\n"
	path := filepath.Join(project, "fuel.go")
	_ = os.WriteFile(path, []byte(after), 0o644)
	defer os.WriteFile(path, []byte(before), 0o644) //nolint:errcheck // only tidies up

	report, err := h.Check(context.Background(), host.CheckRequest{Changes: []host.Change{{Path: path, Before: &before}}})
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Text)
	// Output:
	// [diagnostics: 1 new error after this edit]
	// route.go:3:23 error WrongArgCount: not enough arguments in call to Range have (number) want (int, int)
	//     var Longest = Range(40)
}

// A rename is planned, shown to the person, applied, and can be reverted.
func ExampleHost_CallTool() {
	h, err := host.New(host.Options{Root: project, Settings: settings})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	ctx := context.Background()

	result, err := h.CallTool(ctx, host.ToolRequest{
		Name:      "lsp_rename",
		Arguments: json.RawMessage(`{"path": "route.go", "line": 3, "symbol": "Range", "new_name": "Reach"}`),
	})
	if err != nil || result.IsError {
		panic(fmt.Sprint(err, result.Text))
	}
	fmt.Println(result.Text)
	fmt.Println(result.Plan.Files)

	applied, err := h.Apply(ctx, host.PatchRequest{ID: result.Plan.ID})
	fmt.Println(applied.Files, err)
	reverted, err := h.Revert(ctx, host.PatchRequest{ID: result.Plan.ID})
	fmt.Println(reverted.Files, err)
	// Output:
	// Rename Range to Reach: 2 edits in 2 files (fuel.go, route.go). The new text has no new errors.
	// [{fuel.go ask} {route.go ask}]
	// [fuel.go route.go] <nil>
	// [fuel.go route.go] <nil>
}
