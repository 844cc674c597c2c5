package java

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// loadFolder makes one module of the sources that have no pom.xml above them.
func loadFolder(ctx context.Context, s *sdk.Session, java jdk, chosen options) ([]module, error) {
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	m := module{name: "project", level: java.version}
	for _, dir := range rootsOf(s, files) {
		if s.Nearest(filepath.Join(dir, pomName), pomName) == "" {
			m.roots = append(m.roots, root{dir: dir})
		}
	}
	if chosen.Classpath == nil {
		chosen.Classpath = []string{"lib/**/*.jar"}
		m.watched = []string{filepath.Join(s.Origin, "lib")}
	}
	for _, pattern := range chosen.Classpath {
		base, rest := s.Origin, pattern
		if filepath.IsAbs(pattern) {
			base, rest = doublestar.SplitPattern(filepath.ToSlash(pattern))
		}
		for _, jar := range glob(base, rest) {
			m.classpath = append(m.classpath, entry{jar: jar})
		}
	}
	return []module{m}, nil
}

// rootsOf returns the folders in which the packages of some files begin. One file speaks for its folder.
func rootsOf(s *sdk.Session, files []string) (roots []string) {
	done := map[string]bool{}
	for _, file := range files {
		dir := filepath.Dir(file)
		if done[dir] || filepath.Base(file) == moduleInfo {
			continue
		}
		text, _ := reach.Read(s, file)
		above, matches := strings.CutSuffix(dir, filepath.FromSlash(strings.ReplaceAll(packageOf(text), ".", "/")))
		above = filepath.Clean(above)
		// A file with no package is often a new one that lacks the line yet.
		done[dir] = matches && above != dir
		if !matches || !fspath.Within(s.Project, above) || !fspath.Within(above, dir) {
			above = dir
		}
		roots = append(roots, above)
	}
	// A folder of a package is no root for the files that name none.
	roots = slices.DeleteFunc(roots, func(dir string) bool { return done[dir] })
	slices.Sort(roots)
	return slices.Compact(roots)
}
