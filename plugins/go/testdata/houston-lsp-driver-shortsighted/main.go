// Command houston-lsp-driver-shortsighted is the Go driver with a fault that the
// accuracy run must catch: it ignores the dependents of an edit.
package main

import (
	"context"
	"slices"

	golang "github.com/houstonlsp/houston-lsp/plugins/go"
	"github.com/houstonlsp/houston-lsp/sdk"
)

type driver struct{ golang.Driver }

func (d driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	verdict, err := d.Driver.Diagnose(ctx, s, req)
	verdict.Files = slices.DeleteFunc(verdict.Files, func(file sdk.FileVerdict) bool { return !slices.Contains(req.Files, file.Path) })
	return verdict, err
}

func main() { sdk.Serve(driver{}) }
