package rust

import (
	"cmp"
	"context"
	"maps"
	"math/bits"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A condition that mentions more features is solved for the first of them alone.
const mostFeaturesSolved = 8

// A featureSet is a build besides the main one.
type featureSet struct {
	dir      string // of a package
	features string // with commas between them

	noDefault, all bool
}

// flags returns what a user would add to cargo check.
func (set featureSet) flags() (flags []string) {
	if set.all {
		flags = append(flags, "--all-features")
	}
	if set.noDefault {
		flags = append(flags, "--no-default-features")
	}
	if set.features != "" {
		flags = append(flags, "--features="+set.features)
	}
	return flags
}

func (set featureSet) String() string { return strings.Join(set.flags(), " ") }

// features returns those of a package, each with what it turns on.
func (m *manifest) features() map[string][]string {
	features := map[string][]string{}
	for _, d := range m.dependencies() {
		if d.optional {
			features[d.key] = nil
		}
	}
	for _, needs := range m.Features {
		for _, need := range needs {
			if key, hidden := strings.CutPrefix(need, "dep:"); hidden {
				delete(features, key)
			}
		}
	}
	maps.Copy(features, m.Features)
	return features
}

// enabled returns the features that are on once some are asked for.
func (m *manifest) enabled(asked ...string) (on []string) {
	features := m.features()
	for queue := slices.Clone(asked); len(queue) > 0; queue = queue[1:] {
		name, _, _ := strings.Cut(queue[0], "/")
		if needs, declared := features[name]; declared && !slices.Contains(on, name) {
			on, queue = append(on, name), append(queue, needs...)
		}
	}
	return on
}

// enabledBy returns the features of a package that a set of its own turns on.
func (m *manifest) enabledBy(set featureSet) []string {
	asked := strings.Split(set.features, ",")
	if !set.noDefault {
		asked = append(asked, "default")
	}
	return m.enabled(asked...)
}

// A platform is the cfg atoms that are set, other than features.
type platform []string

// satisfies reports whether a build with some features compiles the code under a condition, for its tests or not.
func (p platform) satisfies(when predicate, features []string) bool {
	for _, testing := range []bool{false, true} {
		isSet := func(atom string) bool {
			if quoted, ok := strings.CutPrefix(atom, featurePrefix); ok {
				return slices.Contains(features, unquote(quoted))
			}
			return atom == "test" && testing || slices.Contains(p, atom)
		}
		if when.holds(isSet) {
			return true
		}
	}
	return false
}

// solve adds to a package's set the fewest features that satisfy a condition.
func (p platform) solve(when predicate, m *manifest, base featureSet) (set featureSet, found bool) {
	declared := m.features()
	mentioned := slices.DeleteFunc(when.features(), func(name string) bool { _, ok := declared[name]; return !ok })
	mentioned = mentioned[:min(len(mentioned), mostFeaturesSolved)]
	fewest := len(mentioned) + 1
	for choice := range uint(1) << len(mentioned) {
		names := appendNew(nil, strings.Split(base.features, ",")...)
		for i, name := range mentioned {
			if choice>>i&1 == 1 {
				names = appendNew(names, name)
			}
		}
		candidate := base
		candidate.features = strings.Join(slices.Sorted(slices.Values(names)), ",")
		if bits.OnesCount(choice) < fewest && p.satisfies(when, m.enabledBy(candidate)) {
			set, found, fewest = candidate, true, bits.OnesCount(choice)
		}
	}
	return set, found
}

var cfgFlag = regexp.MustCompile(`--cfg[=\s"',\x1f]+(\w+(?:="[^"]*")?)`)

// readPlatform asks rustc, for the target and the --cfg flags that cargo would give it.
func (st *state) readPlatform(ctx context.Context, s *sdk.Session) error {
	if st.platform != nil {
		return nil
	}
	env := s.Server.Env
	target := env["CARGO_BUILD_TARGET"]
	flags := env["RUSTFLAGS"] + " " + env["CARGO_ENCODED_RUSTFLAGS"] + " " + env["CARGO_BUILD_RUSTFLAGS"]
	for dir := range upwards(s.Root) {
		for _, name := range []string{"config.toml", "config"} {
			var config struct{ Build struct{ Target string } }
			content, _ := s.ReadFile(filepath.Join(dir, ".cargo", name))
			_ = toml.Unmarshal(content, &config)
			target, flags = cmp.Or(target, config.Build.Target), flags+" "+string(content)
		}
	}
	args := []string{fspath.FirstProgram(append([]string{filepath.Join(filepath.Dir(env["CARGO"]), "rustc")}, sdk.OnPath("rustc")...)...), "--print=cfg"}
	if target != "" {
		args = append(args, "--target="+target)
	}
	out, err := s.Run(ctx, sdk.Command{Args: args})
	if err != nil {
		return err
	}
	if out.ExitCode != 0 {
		return out.Failure()
	}
	st.platform = strings.Fields(string(out.Stdout))
	for _, m := range cfgFlag.FindAllStringSubmatch(flags, -1) {
		st.platform = append(st.platform, m[1])
	}
	return nil
}
