package python

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file compares the packages that are declared with those that are installed.

// A distribution is an installed package.
type distribution struct{ version, metadata string }

var metadataName = regexp.MustCompile(`^([^-]+)(?:-([^-]+))?.*\.(?:dist-info|egg-info|egg-link)$`)

// distributions returns them by normalised name.
func (e environment) distributions() map[string]distribution {
	found := map[string]distribution{}
	for _, site := range slices.Backward(e.sites) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			if match := metadataName.FindStringSubmatch(entry.Name()); match != nil {
				found[normalName(match[1])] = distribution{match[2], filepath.Join(site, entry.Name())}
			}
		}
	}
	return found
}

// Packages implements [sdk.PackageLister]. It returns the folders of metadata, whose names have the versions.
func (Driver) Packages(ctx context.Context, s *sdk.Session) (paths []string, err error) {
	env, err := findEnvironment(ctx, s, s.Root, configOf(s, s.Server.Name, s.Root))
	for _, d := range env.distributions() {
		paths = append(paths, d.metadata)
	}
	return paths, err
}

// Importers implements [sdk.PackageLister].
func (Driver) Importers(ctx context.Context, s *sdk.Session, gone []string) ([]string, error) {
	var changes []reach.Change
	for _, metadata := range gone {
		name := normalName(metadataName.FindStringSubmatch(filepath.Base(metadata))[1])
		env := environment{sites: []string{filepath.Dir(metadata)}}
		changes = append(changes, env.changesOf(s, name)...)
	}
	graph := reach.NewGraph(language(links{}, func(_ string, i reach.Import, path string) bool { return mayBe(i.Module, path) }))
	return graph.Dependents(ctx, s, changes)
}

// changesOf returns a change for each module of a distribution that has been replaced or removed.
func (e environment) changesOf(s *sdk.Session, name string) (changes []reach.Change) {
	modules := slices.DeleteFunc(likelyModules(name), e.has)
	if d, installed := e.distributions()[name]; installed {
		modules = d.modules(s)
		modules = choose(len(modules) > 0, modules, likelyModules(name))
	}
	for _, module := range modules {
		changes = append(changes, reach.Change{Path: filepath.Join(separator, "site-packages", module+".py"), Changed: []string{reach.All}})
	}
	return changes
}

// modules returns the top-level modules of a distribution that has a record of its files.
func (d distribution) modules(s *sdk.Session) []string {
	record, _ := s.ReadFile(filepath.Join(d.metadata, "RECORD"))
	modules := set{}
	for line := range strings.Lines(string(record)) {
		if file, _, _ := strings.Cut(line, ","); isSource(file) && filepath.IsLocal(file) {
			top, _, _ := strings.Cut(file, "/")
			modules.add(strings.TrimSuffix(moduleOf(top), "-stubs"))
		}
	}
	return modules.sorted()
}

// Well-known distributions whose modules can't be guessed.
var moduleNames = map[string]string{
	"attrs": "attr", "beautifulsoup4": "bs4", "djangorestframework": "rest_framework", "grpcio": "grpc", "mysqlclient": "MySQLdb",
	"opencv-python": "cv2", "opencv-python-headless": "cv2", "pillow": "PIL", "protobuf": "google", "pycryptodome": "Crypto",
	"pyopenssl": "OpenSSL", "scikit-image": "skimage", "scikit-learn": "sklearn",
}

// likelyModules guesses at the top-level modules of a distribution that is not installed.
func likelyModules(name string) []string {
	whole := strings.ReplaceAll(name, "-", "_")
	head, rest, _ := strings.Cut(whole, "_")
	modules := []string{whole, head, rest, strings.TrimPrefix(whole, "py"), moduleNames[name]}
	return slices.DeleteFunc(modules, func(module string) bool { return module == "" })
}

// absent returns the requirements of a root and its subprojects that are not installed, and the command that installs them.
func absent(ctx context.Context, s *sdk.Session, env environment) (list []requirement, fix string, err error) {
	manifests, err := s.Files(ctx, append([]string{"setup.py"}, requirementFiles...)...)
	installed := env.distributions()
	for _, path := range manifests {
		if slices.Contains(lockFiles, filepath.Base(path)) || !fspath.Within(s.Root, path) || rootOf(s, path) != s.Root {
			continue
		}
		text, _ := reach.Read(s, path)
		for _, r := range requirementsIn(path, text) {
			r.optional = r.optional || filepath.Dir(path) != s.Root
			list = append(list, r)
		}
		if filepath.Base(path) == pyproject { // the project's own packages need no installing
			installed[normalName(lookUpText(readTOML(s, path), "project.name"))] = distribution{}
		}
	}
	list = slices.DeleteFunc(list, func(r requirement) bool {
		_, ok := installed[r.name]
		module := likelyModules(r.name)[0]
		return ok || env.has(module) || env.has(module+".py")
	})
	return list, installCommand(s), err
}

func installCommand(s *sdk.Session) string {
	has := func(name string) bool { return fspath.Exists(filepath.Join(s.Root, name)) }
	manifest := readTOML(s, filepath.Join(s.Root, pyproject))
	switch {
	case has("uv.lock"):
		return "uv sync"
	case has("poetry.lock") || lookUp(manifest, "tool.poetry") != nil:
		return "poetry install"
	case has("Pipfile"):
		return "pipenv install --dev"
	case has("pdm.lock"):
		return "pdm install"
	case has("hatch.toml") || lookUp(manifest, "tool.hatch.envs") != nil:
		return "hatch env create"
	case has("requirements.txt"):
		return "pip install -r requirements.txt"
	}
	return "pip install -e ."
}

// dependencies returns the packages that the project needs to run and lacks.
func dependencies(ctx context.Context, s *sdk.Session) (sdk.Readiness, error) {
	env, err := findEnvironment(ctx, s, s.Root, configOf(s, s.Server.Name, s.Root))
	if err != nil {
		return sdk.Readiness{}, err
	}
	list, fix, err := absent(ctx, s, env)
	names := set{}
	for _, r := range list {
		if !r.optional {
			names.add(r.name)
		}
	}
	return sdk.Readiness{Missing: sdk.Missing{Names: names.sorted(), Fix: fix}}, err
}

var unresolvedImport = regexp.MustCompile(`^(?:Import "|Cannot resolve imported module .)(\w+)[\w.]*.(?: could not be resolved|$)`)

// excuseMissing makes a warning of the import of a package that is declared but not installed, and names what is missing.
func (v server) excuseMissing(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	unresolved, inEdited := map[*sdk.Diagnostic]string{}, set{}
	for _, file := range verdict.Files {
		for i, d := range file.Diagnostics {
			if match := unresolvedImport.FindStringSubmatch(d.Message); match != nil {
				unresolved[&file.Diagnostics[i]] = match[1]
				if req.Purpose != sdk.ForDependents && slices.Contains(req.Files, file.Path) {
					inEdited.add(match[1])
				}
			}
		}
	}
	if len(unresolved) == 0 {
		return nil
	}
	list, fix, err := absent(ctx, v.Session, v.env)
	if err != nil || len(list) == 0 {
		return err
	}
	if err := v.graph.Load(ctx, v.Session); err != nil {
		return err
	}
	names, optional := set{}, set{}
	for d, module := range unresolved {
		if v.provides(v.Root, module) || v.env.has(module) {
			continue // only a part of it is not there
		}
		for _, r := range list {
			matches := slices.ContainsFunc(likelyModules(r.name), func(likely string) bool { return strings.EqualFold(likely, module) })
			if matches {
				d.Severity = sdk.Warning
			}
			if !r.optional {
				names.add(r.name)
			} else if matches && inEdited[module] { // an extra that only a dependent lacks has no bearing on the edit
				optional.add(r.name)
			}
		}
	}
	verdict.Missing = sdk.Missing{Names: names.sorted(), Fix: fix}
	for _, name := range slices.DeleteFunc(optional.sorted(), names.has) {
		verdict.Notices = append(verdict.Notices, fmt.Sprintf("%s is declared but not installed, so its uses are not checked; install it", name))
	}
	return nil
}

// differingRequirements returns those of a manifest's old text that the new one does not repeat, and the new one's by name.
func differingRequirements(path, before, after string) (gone []requirement, now map[string]requirement) {
	list := requirementsIn(path, after)
	now = map[string]requirement{}
	for _, r := range list {
		now[r.name] = r
	}
	return slices.DeleteFunc(requirementsIn(path, before), func(old requirement) bool {
		return slices.ContainsFunc(list, func(r requirement) bool { return r.name == old.name && r.versions == old.versions })
	}), now
}

func sameVersion(a, b string) bool { return compareVersions(a, b) == 0 }

// replacedPackages returns a change for each module of the packages that were upgraded or removed along with an edit of a manifest.
func (v server) replacedPackages(path, before, after string) (changes []reach.Change) {
	gone, now := differingRequirements(path, before, after)
	if len(gone) == 0 {
		return nil
	}
	installed := v.env.distributions()
	for _, old := range gone {
		d, isInstalled := installed[old.name]
		r, isDeclared := now[old.name]
		removed := !isInstalled && !isDeclared
		upgraded := isInstalled && isDeclared && !sameVersion(old.pin(), d.version) && (r.pin() == "" || sameVersion(r.pin(), d.version))
		if removed || upgraded {
			changes = append(changes, v.env.changesOf(v.Session, old.name)...)
		}
	}
	return changes
}

// stalePins tells of the versions that edits ask for, and that the check could not use.
func (v server) stalePins(edits []sdk.Edit) (notices []string) {
	for _, edit := range edits {
		if !listsRequirements(edit.Path) {
			continue
		}
		gone, now := differingRequirements(edit.Path, string(edit.Before), v.read(edit.Path))
		installed := v.env.distributions()
		for _, old := range gone {
			if want, have := now[old.name].pin(), installed[old.name].version; want != "" && have != "" && !sameVersion(want, have) {
				notices = append(notices, fmt.Sprintf("the code was checked against %s %s, not %s; run `%s`, then `houston-lsp check`",
					old.name, have, want, installCommand(v.Session)))
			}
		}
	}
	return notices
}

// maskReplaced keeps a baseline from excusing what an upgrade broke. A private
// copy has the old manifests, but the old packages are gone.
func (v server) maskReplaced(ctx context.Context, verdict *sdk.Verdict) error {
	if v.Project == v.Origin {
		return nil
	}
	manifests, err := v.Files(ctx, requirementFiles...)
	if err != nil {
		return err
	}
	var changes []reach.Change
	for _, path := range manifests {
		if before, after := v.read(path), v.read(inOrigin(v.Session, path)); before != after {
			changes = append(changes, v.replacedPackages(path, before, after)...)
		}
	}
	users, err := v.graph.Dependents(ctx, v.Session, changes)
	for i, file := range verdict.Files {
		if slices.Contains(users, file.Path) {
			verdict.Files[i] = sdk.FileVerdict{Path: file.Path, State: sdk.Masked, Reason: "the old version of a package is gone"}
		}
	}
	return err
}
