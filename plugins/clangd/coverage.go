package clangd

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A discovery has a deadline, which a first configuring can outlast.
const doctorsPatience = 40 * time.Second

// coverage tells doctor where the flags come from, and what they miss.
func coverage(ctx context.Context, s *sdk.Session, db *database) (phrase string, gaps []sdk.Gap) {
	limited, cancel := context.WithTimeout(ctx, doctorsPatience)
	defer cancel()
	if db.configure(limited, s, nil) != nil {
		return "compiler errors and warnings, with flags from the build, which is slow to configure", nil
	}
	var origins []string
	for _, path := range db.used {
		origins = append(origins, relative(s, path))
	}
	for _, b := range db.builds {
		if b.commands != nil {
			origins = append(origins, relative(s, b.marker))
		}
	}
	flags, _ := s.Files(ctx, flagsName)
	for _, path := range flags {
		origins = append(origins, relative(s, path))
	}
	if len(db.options.Flags) > 0 {
		origins = append(origins, "the settings")
	}
	phrase = "compiler errors and warnings, with flags from " + strings.Join(origins, ", ")
	if len(origins) == 0 {
		phrase = "compiler errors and warnings, with the project's header folders as the only flags"
	}

	files, _ := s.Files(ctx)
	var leftOut []string
	for _, path := range slices.DeleteFunc(files, func(path string) bool { return !isSource(path) }) {
		problem, fix, doubted := cutLast(db.doubt(s, path), "; ")
		gap := sdk.Gap{Problem: "the flags are guessed, so errors are shown as warnings: " + problem, Fix: fix}
		if doubted && !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
		if db.isLeftOut(path) {
			leftOut = append(leftOut, relative(s, path))
		}
	}
	if len(leftOut) > 0 {
		gaps = append(gaps, sdk.Gap{
			Problem: fmt.Sprintf("the build leaves out %d of the sources, such as %s; they are checked with a neighbour's flags", len(leftOut), leftOut[0]),
			Fix:     "if they belong to it, list them in " + databaseName + ", or set languages.clangd.cmakeArgs or makeArgs",
		})
	}
	return phrase, gaps
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(separator):], true
}

var suppressesAll = regexp.MustCompile(`(?m)^[^#\n]*Suppress:[\s\[-]*['"]\*['"]`)

// markSuppressed names the files of which clangd has been told to say nothing. No later configuration can undo that.
func markSuppressed(s *sdk.Session, files []sdk.FileVerdict) {
	for i, file := range files {
		for _, dir := range s.Parents(file.Path) {
			config := filepath.Join(dir, configName)
			if text := textOf(s, config); suppressesAll.MatchString(text) && !strings.Contains(text, "If:") {
				files[i].Uncovered = relative(s, config) + " suppresses all of clangd's errors; remove its Suppress"
			}
		}
	}
}
