package pool

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file tells when a build has failed for want of something that the sandbox hides.

// A complaint is an error's message, and the file that it is about, if any.
type complaint struct{ path, message string }

// Past this many, more complaints seldom have another cause.
const mostComplaints = 200

func complaintsIn(verdict sdk.Verdict, failure error) (complaints []complaint) {
	if failure != nil {
		return []complaint{{message: failure.Error()}}
	}
	for _, file := range verdict.Files {
		if file.Reason != "" || file.Uncovered != "" {
			complaints = append(complaints, complaint{file.Path, file.Reason + " " + file.Uncovered})
		}
		for _, d := range file.Diagnostics {
			if d.Severity == sdk.Error {
				complaints = append(complaints, complaint{file.Path, d.Message})
			}
		}
	}
	for _, notice := range verdict.Notices {
		complaints = append(complaints, complaint{message: notice})
	}
	return complaints[:min(len(complaints), mostComplaints)]
}

var pathInMessage = regexp.MustCompile("['\"`]([^'\"`\n]*/[^'\"`\n]+)['\"`]|([^\\s'\"`:,;()<>]*/[^\\s'\"`:,;()<>]+)")

// hiddenPaths returns what a complaint names that exists outside the project and is not granted.
func (at *site) hiddenPaths(c complaint) (paths []string) {
	if !strings.Contains(c.message, "/") {
		return nil
	}
	root := string(at.project.Root)
	dirs := []string{root}
	if c.path != "" {
		dirs = append(dirs, filepath.Dir(c.path))
	}
	for _, match := range pathInMessage.FindAllStringSubmatch(c.message, -1) {
		for _, dir := range dirs {
			path := match[1] + match[2]
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			path = filepath.Clean(path)
			// A route such as /home looks like a path too.
			isShallow := filepath.Dir(filepath.Dir(path)) == filepath.Dir(path)
			if isShallow || workspace.Within(root, path) || workspace.Within(path, root) || workspace.Within(at.dir, path) {
				continue
			}
			for _, file := range at.spelledBy(path) {
				if !at.grants.Allows(file) && !slices.Contains(paths, file) {
					paths = append(paths, file)
				}
			}
		}
	}
	return paths
}

// spelledBy returns what is at a path or else, since imports leave extensions out, the sources of that stem.
func (at *site) spelledBy(path string) (files []string) {
	if _, err := os.Stat(path); err == nil {
		return []string{path}
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(path)+".") && at.language.Uses(entry.Name()) {
			files = append(files, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	return files
}

// grantMissed grants the sources that a build has named by failing to find them, and reports whether there were any.
func (at *site) grantMissed(complaints []complaint) bool {
	if at.config.Sandbox().Backend == "" {
		return false
	}
	version := at.grants.Version()
	for _, c := range complaints {
		at.grants.Name(at.hiddenPaths(c)...)
	}
	return at.grants.Version() != version
}

// explainHidden returns a notice for each hidden thing that seems to be the cause of a complaint.
func (at *site) explainHidden(complaints []complaint) (notices []string) {
	if at.config.Sandbox().Backend == "" {
		return nil
	}
	for _, c := range complaints {
		if len(at.hiddenPaths(c)) > 0 {
			notices = append(notices, "the build names a file outside the project that is no source, and the sandbox hides it; if the build needs it, add it to the setting sandboxRead")
		}
		if file := at.wantedCredential(c); file != "" {
			notices = append(notices, fmt.Sprintf("the sandbox hides %s, which may be the cause; if the build needs it, add it to the setting sandboxRead", at.project.Rel(file)))
		}
	}
	slices.Sort(notices)
	return slices.Compact(notices)
}

var (
	nameInMessage       = regexp.MustCompile(`[\w.-]+`)
	speaksOfEnvironment = regexp.MustCompile(`(?i)environment var|\.env\b`)
)

// wantedCredential returns a hidden credential file that a complaint names, or whose variable it asks for; or "".
func (at *site) wantedCredential(c complaint) string {
	p := at.project
	variables := p.CredentialVariables()
	for _, name := range nameInMessage.FindAllString(c.message, -1) {
		name = strings.TrimRight(name, ".")
		file := variables[name]
		if file != "" && !speaksOfEnvironment.MatchString(c.message) {
			// A name that the code spells is the code's own.
			if source, _ := p.Read(c.path); strings.Contains(source, name) {
				continue
			}
		}
		if file == "" && workspace.IsCredential(name) {
			files := p.Credentials()
			if i := slices.IndexFunc(files, func(file string) bool { return filepath.Base(file) == name }); i >= 0 {
				file = files[i]
			}
		}
		if file != "" && !at.grants.Shows(file) {
			return file
		}
	}
	return ""
}
