package rust

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// options are the setting languages.rust.
type options struct {
	// Features are turned on in the main build. Each is NAME or PACKAGE/NAME.
	Features          []string `json:"features"`
	NoDefaultFeatures bool     `json:"noDefaultFeatures"`

	// FeatureSets, if set, are built at the end of a turn in place of no features and all of them.
	FeatureSets [][]string `json:"featureSets"`

	Env map[string]string `json:"env"`
}

// own returns those of some features that the package declares.
func (m *manifest) own(names []string) (own []string) {
	features := m.features()
	for _, name := range names {
		name = strings.TrimPrefix(name, m.Package.Name+"/")
		if _, declared := features[name]; declared {
			own = append(own, name)
		}
	}
	slices.Sort(own)
	return own
}

// setOf returns what the main build asks of a package.
func (o options) setOf(m *manifest, dir string) featureSet {
	return featureSet{dir: dir, noDefault: o.NoDefaultFeatures, features: strings.Join(m.own(o.Features), ",")}
}

// featuresIn returns the chosen features of some packages, as cargo takes them in the folder of their workspace.
func (o options) featuresIn(s *sdk.Session, known manifests, workspace string, packages []string) (names []string) {
	for _, dir := range packages {
		m, prefix := known.at(s, dir), ""
		if dir != workspace {
			prefix = m.Package.Name + "/"
		}
		for _, name := range m.own(o.Features) {
			names = append(names, prefix+name)
		}
	}
	return names
}

// mainFlags returns the flags that give some packages of a workspace the features of the main build.
func (st *state) mainFlags(s *sdk.Session, workspace string, packages []string) []string {
	features := st.options.featuresIn(s, st.manifests, workspace, packages)
	return featureSet{noDefault: st.options.NoDefaultFeatures, features: strings.Join(features, ",")}.flags()
}

// unknownFeatures returns the chosen ones that no package of the project declares.
func (o options) unknownFeatures(s *sdk.Session, l *layout) []string {
	return slices.DeleteFunc(slices.Concat(o.Features, slices.Concat(o.FeatureSets...)), func(name string) bool {
		return slices.ContainsFunc(l.packages, func(dir string) bool { return len(l.at(s, dir).own([]string{name})) > 0 })
	})
}

// standIn is the value of a variable that the user has and the sandbox lacks. The real one may be a secret.
const standIn = "0"

var (
	unsetVariable = regexp.MustCompile("^environment variable `(\\w+)` not defined")
	setByCargo    = regexp.MustCompile(`^(CARGO_|OUT_DIR$)`)
)

// noteVariables takes in those that env! did not find. It reports whether any has got a stand-in, so that a second build will get further.
func (st *state) noteVariables(b *build) (retry bool) {
	for _, c := range b.crates {
		for _, m := range c.messages {
			found := unsetVariable.FindStringSubmatch(m.Message)
			if found == nil || setByCargo.MatchString(found[1]) {
				continue
			}
			name := found[1]
			_, userHasIt := os.LookupEnv(name)
			if userHasIt && st.standIns[name] == "" {
				st.standIns[name], retry = standIn, true
			}
			b.unset = appendNew(b.unset, name)
		}
	}
	return retry
}

func variableNotice(name string, hasStandIn bool) string {
	problem := "is not set there"
	if hasStandIn {
		problem = fmt.Sprintf("stands as %q there", standIn)
	}
	return fmt.Sprintf("the Rust build runs in a sandbox, and the variable %s, which env! reads, %s; give its value in the setting languages.rust.env", name, problem)
}

const scriptVariableNotice = "a build script failed for lack of an environment variable, and the sandbox passes on only a few; give it in the setting languages.rust.env"
