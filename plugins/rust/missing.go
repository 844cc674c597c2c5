package rust

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
)

var (
	// A read-only cache turns the attempt to download or unpack into a failure to write.
	offline      = regexp.MustCompile(`(?i)offline|failed to (download|unpack)`)
	firstMissing = regexp.MustCompile("(?:no matching package named|failed to download|failed to get|failed to select a version for the requirement|searched package name:) `([\\w-]+)")
)

// findMissing asks cargo for the packages that a build here would need.
func (st *state) findMissing(ctx context.Context, s *sdk.Session, workspace string) (sdk.Missing, error) {
	if workspace == "" {
		return sdk.Missing{}, nil
	}
	flags := st.mainFlags(s, workspace, st.members(s, workspace))
	out, err := st.cargo(ctx, s, workspace, nil, append([]string{"tree", "--quiet", "--workspace", "--depth=0"}, flags...)...)
	if err != nil || out.ExitCode == 0 {
		return sdk.Missing{}, err
	}
	return st.missing(s, workspace, string(out.Stderr)), nil
}

// missing names what is not in the Cargo home, if cargo failed for lack of it. Cargo itself names only the first.
func (l *layout) missing(s *sdk.Session, workspace, stderr string) sdk.Missing {
	first := firstMissing.FindStringSubmatch(stderr)
	if first == nil || !offline.MatchString(stderr) {
		return sdk.Missing{}
	}
	registry := filepath.Join(s.Server.Env["CARGO_HOME"], "registry", "src")
	unpacked, _ := fs.Glob(os.DirFS(registry), "*/*")
	lacks := func(prefix string) bool {
		return !slices.ContainsFunc(unpacked, func(dir string) bool { return strings.HasPrefix(filepath.Base(dir), prefix) })
	}

	var lock struct {
		Package []struct{ Name, Version, Source string }
	}
	content, _ := s.ReadFile(filepath.Join(workspace, lockName))
	_ = toml.Unmarshal(content, &lock)
	var locked, indirect []string
	for _, p := range lock.Package {
		locked = append(locked, p.Name)
		if p.Source != "" && !strings.HasPrefix(p.Source, "git+") && lacks(p.Name+"-"+p.Version) {
			indirect = append(indirect, p.Name)
		}
	}
	var direct []string
	for _, dir := range l.members(s, workspace) {
		for _, d := range l.at(s, dir).dependencies() {
			if d.path == "" && !d.inherited && (slices.Contains(indirect, d.name) || !slices.Contains(locked, d.name) && lacks(d.name+"-")) {
				direct = append(direct, d.name)
			}
		}
	}
	slices.Sort(direct)
	return sdk.Missing{Names: appendNew([]string{first[1]}, slices.Concat(direct, indirect)...), Fix: "cargo fetch"}
}
