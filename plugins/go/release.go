package golang

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"go/version"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	leastGopls        = "v0.15.0" // has gopls.diagnose_files, and builds for several modules
	leastWithSeverity = "v0.19.0" // has gopls check -severity
)

// A release says which gopls is in use. What it does not tell is empty.
type release struct {
	version   string
	builtWith string // such as go1.22.3
}

// askRelease reads the program, or runs it if it is a shim or a distribution's build.
func askRelease(ctx context.Context, s *sdk.Session, gopls string) release {
	info, err := buildinfo.ReadFile(gopls)
	if err == nil && info.Path == "golang.org/x/tools/gopls" && semver.IsValid(info.Main.Version) {
		return release{info.Main.Version, info.GoVersion}
	}
	out, _ := s.Run(ctx, sdk.Command{Args: []string{gopls, "version", "-json"}, Env: noTelemetry})
	var told struct{ Version, GoVersion string }
	_ = json.Unmarshal(out.Stdout, &told)
	return release{told.Version, told.GoVersion}
}

func (r release) isBefore(least string) bool {
	unreleased := strings.HasPrefix(r.version, "v0.0.0-")
	return semver.IsValid(r.version) && !unreleased && semver.Compare(r.version, least) < 0
}

func (r release) tellsSeverity() bool { return !r.isBefore(leastWithSeverity) }

func (r release) tooOld() string {
	return strings.TrimSpace("gopls "+r.version) + " is too old; the least version is " + leastGopls
}

// checkAge goes by what a server offers too, since an old one may not know its version.
func (r release) checkAge(capabilities json.RawMessage) error {
	if r.isBefore(leastGopls) || !bytes.Contains(capabilities, []byte(`"gopls.diagnose_files"`)) {
		return fmt.Errorf("%s; run `%s`", r.tooOld(), installHint)
	}
	return nil
}

// lacksSweep goes by the commands that a gopls lists, for one such as Debian's, whose version is "master".
func lacksSweep(ctx context.Context, s *sdk.Session, gopls string) bool {
	out, _ := s.Run(ctx, sdk.Command{Args: []string{gopls, "api-json"}, Env: noTelemetry})
	return bytes.Contains(out.Stdout, []byte(`"Commands"`)) && !bytes.Contains(out.Stdout, []byte("diagnose_files"))
}

// gaps returns what a release gets wrong in a project.
func (r release) gaps(ms modules, otherTargets bool) (gaps []sdk.Gap) {
	builtWith, _, _ := strings.Cut(r.builtWith, " ")
	for _, m := range ms {
		if version.IsValid(builtWith) && version.Compare(version.Lang(builtWith), version.Lang(m.goVersion)) < 0 {
			problem := fmt.Sprintf("gopls was built with %s and the project needs %s, which can cause false errors", builtWith, m.goVersion)
			gaps = append(gaps, sdk.Gap{Problem: problem, Fix: "run `" + installHint + "` in the project"})
			break
		}
	}
	if otherTargets && !r.tellsSeverity() {
		problem := "gopls before " + leastWithSeverity + " can't tell errors from hints for other systems and tags, so all are shown as warnings"
		gaps = append(gaps, sdk.Gap{Problem: problem, Fix: "run `" + installHint + "`"})
	}
	return gaps
}

func (st *state) notices(otherTargets bool) (notices []string) {
	for _, gap := range st.release.gaps(st.modules, otherTargets) {
		notices = append(notices, gap.Problem+"; "+gap.Fix)
	}
	if st.missing.Fix == "go mod tidy" {
		notices = append(notices, "go.sum lacks the checksums of some modules that go.mod requires")
	}
	if st.untracked != nil {
		notices = append(notices, fmt.Sprintf("changes to the modules beside the project may go unseen: %v; run `go build ./...` after one", st.untracked))
	}
	return notices
}

// appraise adds to a discovery what doctor tells of it.
func appraise(ctx context.Context, s *sdk.Session, d sdk.Discovery) (sdk.Discovery, error) {
	r := askRelease(ctx, s, d.Server.Command[0])
	if r.version == "" {
		r.version = d.Server.Version
	}
	if r.isBefore(leastGopls) || !semver.IsValid(r.version) && lacksSweep(ctx, s, d.Server.Command[0]) {
		return sdk.Discovery{Searched: d.Searched, Broken: r.tooOld(), Fix: installHint}, nil
	}
	st, err := update(ctx, s)
	if err != nil {
		return d, err
	}
	st.main = userTarget(s, d.Server.Env)
	if err := st.survey(ctx, s); err != nil {
		return d, err
	}

	d.Coverage = "types and vet for " + st.main.port()
	if st.main.tags != "" {
		d.Coverage += " with -tags=" + st.main.tags
	}
	var others []string
	for _, t := range st.layout.others {
		others = append(others, t.beside(st.main))
	}
	if len(others) > 0 {
		d.Coverage += "; types for " + strings.Join(others, ", ")
	}
	d.Gaps = r.gaps(st.modules, len(others) > 0)

	var unbuilt []string
	for _, path := range slices.Concat(slices.Collect(maps.Values(st.layout.folders))...) {
		_, built := st.layout.homes[path]
		if !built && st.header(s, path).cgo && !ignoredByGo(s.Project, path) && !strings.Contains(st.header(s, path).constraint, "ignore") {
			unbuilt = append(unbuilt, strings.TrimPrefix(path, s.Project)[1:])
		}
	}
	if len(unbuilt) > 0 {
		problem := fmt.Sprintf("cgo is off, or lacks a C compiler for their system, so %d Go files are not checked, such as %s", len(unbuilt), slices.Min(unbuilt))
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: problem, Fix: "install a C compiler and leave CGO_ENABLED unset; build those for other systems there"})
	}
	return d, nil
}
