package golang

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

func discoverGofmt(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) sdk.Discovery {
	d := s.Find(ctx, req, sdk.Search{Places: toolPlaces("gofmt"), Fix: "reinstall Go", Probe: func(gofmt string) sdk.Command {
		return sdk.Command{Args: []string{gofmt}}
	}})
	if d.Server != nil {
		d.Server.Standalone = true
	}
	return d
}

// gofmt reports syntax errors. Layout is not a problem that an edit introduces.
func gofmt(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	var verdict sdk.Verdict
	for _, path := range req.Files {
		content, err := s.ReadFile(path)
		if err != nil {
			return verdict, err
		}
		out, err := s.Run(ctx, sdk.Command{Args: []string{s.Server.Command[0], "-e", "-l"}, Stdin: content})
		if err != nil {
			return verdict, err
		}
		found := parseGofmt(string(out.Stderr), string(content))
		if out.ExitCode != 0 && len(found) == 0 {
			return verdict, fmt.Errorf("gofmt failed: %w", out.Failure())
		}
		verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, State: sdk.Final, Diagnostics: found})
	}
	return verdict, nil
}

var gofmtError = regexp.MustCompile(`(?m)^<standard input>:(\d{1,9}):(\d{1,9}): (.*)$`)

func parseGofmt(stderr, source string) []sdk.Diagnostic {
	var found []sdk.Diagnostic
	for _, match := range gofmtError.FindAllStringSubmatch(stderr, -1) {
		line, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2])
		found = append(found, sdk.Diagnostic{Start: position(source, line, column), Severity: sdk.Error, Source: "gofmt", Message: match[3]})
	}
	return found
}

// position converts one of Go's own, which counts lines and bytes from 1.
func position(text string, line, column int) sdk.Position {
	start := reach.Offset(text, sdk.Position{Line: max(0, line-1)})
	rest, _, _ := strings.Cut(text[start:], "\n")
	return reach.Position(text, start+max(0, min(column-1, len(rest))))
}
