package rust

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// The first cargo with --keep-going, without which one crate's error hides those of unrelated crates.
const leastCargoMinor = 74

const cargoUpgrade = "rustup update, or install a later Rust (on Debian 12: apt install cargo-web rustc-web)"

var cargoVersion = regexp.MustCompile(`^cargo 1\.(\d+)\S*`)

// tooOld says so, given the output of cargo --version.
func tooOld(version []byte) string {
	m := cargoVersion.FindSubmatch(version)
	if m == nil {
		return ""
	}
	if minor, _ := strconv.Atoi(string(m[1])); minor >= leastCargoMinor {
		return ""
	}
	return fmt.Sprintf("%s is too old: 1.%d or later is needed", m[0], leastCargoMinor)
}

var (
	readVariable = regexp.MustCompile(`\benv!\s*\(\s*"(\w+)"`)
	otherSystems = []string{"windows", "unix", "target_os", "target_arch", "target_family", "target_env"}
)

// describe fills in what doctor says of a workspace.
func describe(ctx context.Context, s *sdk.Session, d *sdk.Discovery, o options, workspace string) error {
	if workspace == "" {
		d.Coverage = "nothing, since there is no Cargo.toml"
		d.Gaps = []sdk.Gap{{Problem: "Rust files with no Cargo.toml above them are not checked", Fix: "cargo init"}}
		return nil
	}
	l, err := readLayout(ctx, s)
	if err != nil {
		return err
	}
	d.Coverage = strings.Join(slices.Concat([]string{"types and borrows, by cargo check --workspace --all-targets"},
		(&state{layout: l, options: o}).mainFlags(s, workspace, l.members(s, workspace))), " ")
	if slices.ContainsFunc(l.members(s, workspace), func(dir string) bool { return len(l.at(s, dir).features()) > 0 }) {
		d.Coverage += ", and with other features too"
	}
	d.Coverage += "; not doctests"
	if unknown := o.unknownFeatures(s, l); len(unknown) > 0 {
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: "no package has the feature " + strings.Join(unknown, ", "), Fix: "correct the setting languages.rust"})
	}

	found, err := s.Search(ctx, append([]string{"env"}, otherSystems...))
	var conditional int
	var variables []string
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if l.workspaceOf(s, path) != workspace {
			continue
		}
		text, _ := reach.Read(s, path)
		parts := outlineOf(path, text)
		if slices.ContainsFunc(parts.regions, region.dependsOnSystem) {
			conditional++
		}
		script, _ := reach.Read(s, l.buildScript(s, l.packageOf(s, path)))
		for _, m := range readVariable.FindAllStringSubmatchIndex(text, -1) {
			name := text[m[2]:m[3]]
			if _, given := d.Server.Env[name]; !given && !anyHolds(parts.prose, m[0]) && !setByCargo.MatchString(name) && !strings.Contains(script, name) {
				variables = appendNew(variables, name)
			}
		}
	}
	if conditional > 0 {
		d.Gaps = append(d.Gaps, sdk.Gap{
			Problem: fmt.Sprintf("Rust code for other systems is not built (files with such a cfg: %d); reports name it when an edit concerns it", conditional),
			Fix:     "run cargo check --target for those systems, or set CARGO_BUILD_TARGET in languages.rust.env",
		})
	}
	if len(variables) > 0 {
		d.Gaps = append(d.Gaps, sdk.Gap{
			Problem: "env! reads " + strings.Join(variables, ", ") + ", which the sandbox does not pass on",
			Fix:     "unless the build sets it, give its value in the setting languages.rust.env",
		})
	}
	return err
}

func (r region) dependsOnSystem() bool {
	return !r.attributeOnly && slices.ContainsFunc(slices.Collect(reach.Words(r.when.String())), func(word string) bool { return slices.Contains(otherSystems, word) })
}
