package python

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A release is the oldest one of a server that is known to answer a pull.
type release struct{ name, version string }

func releaseOf(program string) release {
	switch name := filepath.Base(program); {
	case name == tyName:
		return release{tyName, "0.0.20"}
	case strings.HasPrefix(name, "basedpyright"):
		return release{"basedpyright", "1.28.5"}
	}
	return release{"pyright", "1.1.398"}
}

func (r release) tooOld(version string) string {
	return fmt.Sprintf("%s is too old: the least version is %s", strings.TrimSpace(r.name+" "+version), r.version)
}

func (r release) upgrade() string {
	if r.name == tyName {
		return "pip install --upgrade ty"
	}
	return fmt.Sprintf("npm install -g %s@latest, or pip install --upgrade %[1]s", r.name)
}

// serverPlaces returns where a root's server may be, the preferred first.
func serverPlaces(s *sdk.Session, root string, c config, env environment) ([]string, error) {
	var o options
	if err := s.Options(&o); err != nil {
		return nil, err
	}
	names := []string{"pyright-langserver", "basedpyright-langserver"}
	if c.based {
		slices.Reverse(names)
	}
	pyrights, tys := placesOf(s, root, env, names...), append(env.programs(tyName), sdk.OnPath(tyName)...)
	switch {
	case o.Server == tyName:
		return tys, nil
	case slices.Contains(names, o.Server+"-langserver"):
		return placesOf(s, root, env, o.Server+"-langserver"), nil
	case o.Server != "":
		return nil, fmt.Errorf("the setting languages.python.server must be pyright, basedpyright or ty, not %q", o.Server)
	case len(readTyConfig(s, root).files) > 0:
		return append(tys, pyrights...), nil
	}
	return append(pyrights, tys...), nil
}

func placesOf(s *sdk.Session, root string, env environment, names ...string) []string {
	var places []string
	for _, dir := range s.Parents(filepath.Join(root, pyproject)) {
		for _, name := range names {
			places = append(places, filepath.Join(dir, "node_modules", ".bin", name))
		}
	}
	return slices.Concat(env.programs(names...), places, sdk.OnPath(names...))
}

// findServer is [sdk.Session.Find] for servers that may be too old, and that no command makes exit with 0.
func findServer(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, places []string) sdk.Discovery {
	d := sdk.Discovery{Searched: places}
	for _, place := range places {
		one := s.Find(ctx, req, sdk.Search{Places: []string{place}, Fix: repairHint(place)})
		if one.Server != nil {
			one = examine(ctx, s, one.Server, req.Verify)
		}
		d.Server, d.Broken, d.Fix = one.Server, cmp.Or(d.Broken, one.Broken), cmp.Or(d.Fix, one.Fix)
		if d.Server != nil {
			break
		}
	}
	return d
}

func repairHint(program string) string {
	if filepath.Base(program) == tyName {
		return "pip install --force-reinstall ty"
	}
	return "check that node runs (pip's pyright fetches it when you first run `pyright --version`), or reinstall the server: " + installHint
}

func examine(ctx context.Context, s *sdk.Session, server *sdk.Server, verify bool) sdk.Discovery {
	program := server.Command[0]
	version := installedVersion(s, program)
	if verify {
		var err error
		server.Version, err = probe(ctx, s, program)
		if err != nil {
			return sdk.Discovery{Broken: fmt.Sprintf("%s does not run: %v", program, err), Fix: repairHint(program)}
		}
		version = cmp.Or(server.Version, version)
	}
	if least := releaseOf(program); version != "" && compareVersions(version, least.version) < 0 {
		return sdk.Discovery{Broken: fmt.Sprintf("%s: %s", program, least.tooOld(version)), Fix: least.upgrade()}
	}
	return sdk.Discovery{Server: server}
}

// installedVersion reads the version from what npm or pip laid beside a program, or returns "".
func installedVersion(s *sdk.Session, program string) string {
	name := releaseOf(program).name
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	var manifest struct{ Name, Version string }
	content, _ := s.ReadFile(filepath.Join(filepath.Dir(program), "package.json"))
	if json.Unmarshal(content, &manifest) == nil && manifest.Name == name {
		return manifest.Version
	}
	wrapped := virtual(filepath.Dir(filepath.Dir(program)), "").distributions()[name].version
	return choose(name == "pyright", cmp.Or(pythonEnv()["PYRIGHT_PYTHON_FORCE_VERSION"], wrapped), wrapped)
}

// probe starts pyright with no transport, of which it complains once it has
// loaded. The batch checker beside it knows the version.
func probe(ctx context.Context, s *sdk.Session, program string) (version string, err error) {
	checker := filepath.Join(filepath.Dir(program), strings.Replace(filepath.Base(program), "-langserver", "", 1))
	if checker != program {
		out, err := s.Run(ctx, sdk.Command{Args: []string{program}, Env: pythonEnv()})
		if err != nil || !bytes.Contains(out.Stderr, []byte("Connection input stream is not set")) {
			return "", cmp.Or(err, out.Failure())
		}
	}
	out, err := s.Run(ctx, sdk.Command{Args: []string{checker, "--version"}, Env: pythonEnv()})
	if checker == program && (err != nil || out.ExitCode != 0) {
		return "", cmp.Or(err, out.Failure())
	}
	return at(strings.Fields(string(out.Stdout)), 1), ctx.Err()
}

var number = regexp.MustCompile(`\d+`)

// compareVersions goes by their numbers alone, so 2.0 is 2.0.0.
func compareVersions(a, b string) int {
	numbers := func(version string) (list []int) {
		for _, digits := range number.FindAllString(version, -1) {
			n, _ := strconv.Atoi(digits)
			list = append(list, n)
		}
		for len(list) > 1 && list[len(list)-1] == 0 {
			list = list[:len(list)-1]
		}
		return list
	}
	return slices.Compare(numbers(a), numbers(b))
}
