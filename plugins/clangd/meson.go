package clangd

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const mesonName = "meson.build"

var mesonError = regexp.MustCompile(`(?m)^(.+?):(\d+):\d+: ERROR: (.*)`)

// mesonSetup returns the arguments that configure a build folder, whether or not it is new. There is no network.
func mesonSetup(folder string) []string {
	return []string{"setup", "--wrap-mode=nodownload", folder}
}

func (b *build) askMeson(ctx context.Context, s *sdk.Session) error {
	// Meson ties a build folder to the place of its sources, so that place is needed first.
	out, err := b.run(ctx, s, "meson", "--version")
	if err != nil {
		return err
	}
	tree := out.Tree
	folder := filepath.Join(s.Home, fmt.Sprintf("meson-%.6x", sha256.Sum256(fmt.Append(nil, tree, b.marker, environment()))))
	args := mesonSetup(folder)
	if textOf(s, filepath.Join(folder, databaseName)) != "" {
		args = append(args, "--reconfigure")
	}
	out, err = b.run(ctx, s, "meson", args...)
	if err != nil {
		return err
	}
	// Its paths are relative to the build folder.
	relativeTree, _ := filepath.Rel(folder, tree)
	toProject := strings.NewReplacer(relativeTree, s.Project, tree, s.Project)
	commands, _ := readCommands(s, filepath.Join(folder, databaseName))
	for _, c := range commands {
		b.commands = append(b.commands, c.rewritten(toProject.Replace))
	}
	if out.ExitCode == 0 {
		return nil
	}
	if match := mesonError.FindStringSubmatch(string(out.Stdout)); match != nil {
		return b.blame(s, "meson", match[1], match[2], match[3])
	}
	return out.Failure()
}
