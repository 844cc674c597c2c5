package typescript

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	biomeID   = "biome"
	biomeHint = "npm install -D @biomejs/biome"
)

var biomeConfigs = []string{"biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"}

// discoverBiome finds nothing for a file with no configuration.
func discoverBiome(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) sdk.Discovery {
	root := s.Nearest(req.Path, biomeConfigs...)
	if root == "" {
		return sdk.Discovery{Searched: []string{filepath.Join(s.Project, biomeConfigs[0])}}
	}
	return findLinter(ctx, s, req, root)
}

// biomeLine is a problem in the one form of report that all versions share.
var biomeLine = regexp.MustCompile(`(?m)^::(error|warning) title=([^,]*),file=.*?,line=(\d+),endLine=\d+,col=(\d+),endColumn=\d+::(.*)$`)

func biome(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	var verdict sdk.Verdict
	for _, path := range req.Files {
		rel, _ := filepath.Rel(s.Root, path)
		// It reports nothing about its standard input, so an unsaved text needs the private copy.
		out, err := s.Run(ctx, sdk.Command{InTree: s.Overridden(path), Args: []string{
			s.Server.Command[0], "lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off", "./" + rel,
		}})
		if err != nil {
			return verdict, err
		}
		file := parseBiome(path, string(out.Stdout))
		if out.ExitCode != 0 && len(file.Diagnostics) == 0 {
			return verdict, fmt.Errorf("biome failed: %w; make `biome lint %s` work", out.Failure(), relative(s, path))
		}
		verdict.Files = append(verdict.Files, file)
	}
	return verdict, nil
}

func parseBiome(path, stdout string) sdk.FileVerdict {
	file := sdk.FileVerdict{Path: path, State: sdk.Final}
	for _, m := range biomeLine.FindAllStringSubmatch(stdout, -1) {
		line, _ := strconv.Atoi(m[3])
		column, _ := strconv.Atoi(m[4])
		d := sdk.Diagnostic{Start: position(line, column), Severity: severities[m[1]], Code: m[2], Source: biomeID, Message: m[5]}
		if message, err := url.PathUnescape(d.Message); err == nil {
			d.Message = message
		}
		if d.Code == "parse" {
			file.State = sdk.Masked
		}
		file.Diagnostics = append(file.Diagnostics, d)
	}
	return file
}
