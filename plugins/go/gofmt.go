package golang

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/houstonlsp/houston-lsp/sdk"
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
	lines := strings.Split(source, "\n")
	for _, match := range gofmtError.FindAllStringSubmatch(stderr, -1) {
		line, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2])
		found = append(found, sdk.Diagnostic{Start: position(lines, line, column), Severity: sdk.Error, Source: "gofmt", Message: match[3]})
	}
	return found
}

// position converts one of Go's own, which counts lines and bytes from 1.
func position(lines []string, line, column int) sdk.Position {
	line = max(0, min(line, len(lines))-1)
	before := lines[line][:max(0, min(column-1, len(lines[line])))]
	return sdk.Position{Line: line, Character: len(utf16.Encode([]rune(before)))}
}
