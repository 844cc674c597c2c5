package testrig

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A Corpus is a real project, and what is particular to its language.
type Corpus struct {
	Name    string
	Driver  string                        // the main package
	Beside  []string                      // those of other drivers that the project needs
	Install func(t testing.TB, to string) // lays a writable copy in an empty folder
	Env     []string                      // for the host

	QuickOnly bool // the project's own checks are off

	Source func(rel string) bool // whether a file is one to edit

	// Judge runs the language's own batch checker, and returns all its errors.
	Judge func(t testing.TB, root string) []drivertest.Place

	// IsSyntaxError, if set, picks out the errors at which the judge stops. It is then
	// asked again with those files as they were, so that it lists every other error too.
	IsSyntaxError func(drivertest.Place) bool

	// ErrorsBlock says that an error keeps the build from other files, for the driver as for
	// the judge. Answers that say so while one stands are counted apart.
	ErrorsBlock bool

	// LeftOut holds parts of the reasons by which the driver names code that the judge does not build
	// either, as for another system. Answers with no other gap are counted apart.
	LeftOut []string

	// Untyped says that many uses of a name can't be proven, so there is no target for flagged plans.
	Untyped bool

	// Mutations, by kind, are edits in the language's syntax. Deleting a file, moving
	// one and editing two at once are added to them.
	Mutations map[string]Mutation

	// Reconfigurations, by kind, are edits of manifests, data and dependencies.
	Reconfigurations map[string]func(random *rand.Rand, root string) map[string]string

	// Upgrade, if set, lays a later release of the project in an empty folder. Its
	// sources are then taken over one at a time.
	Upgrade func(t testing.TB, to string)

	Declaration *regexp.Regexp // its first group is a name that can be renamed

	Movable func(rel string) bool // if set, whether a source is one to try lsp_move on

	// Tests, if set, runs the project's tests, and returns how many pass. A plan must not lower that.
	Tests func(t testing.TB, root string) int
}

// A Mutation returns the files to write, given a source file, or nil if it does not apply there.
type Mutation func(random *rand.Rand, rel, content string) map[string]string

// Deleted is the new text of a file that is to be deleted.
const Deleted = "\x00deleted"

// Replace rewrites one random match of a pattern, by a template as in [regexp.Regexp.Expand].
func Replace(pattern, template string) Mutation {
	re := regexp.MustCompile(pattern)
	return func(random *rand.Rand, rel, content string) map[string]string {
		matches := re.FindAllStringSubmatchIndex(content, -1)
		if len(matches) == 0 {
			return nil
		}
		m := matches[random.IntN(len(matches))]
		return map[string]string{rel: content[:m[0]] + string(re.ExpandString(nil, template, content, m)) + content[m[1]:]}
	}
}

// MoveToEnd moves one random match of a pattern to the end of its file.
func MoveToEnd(pattern string) Mutation {
	re := regexp.MustCompile(pattern)
	return func(random *rand.Rand, rel, content string) map[string]string {
		matches := re.FindAllStringIndex(content, -1)
		if len(matches) < 2 {
			return nil
		}
		m := matches[random.IntN(len(matches)-1)]
		return map[string]string{rel: content[:m[0]] + content[m[1]:] + "\n" + content[m[0]:m[1]]}
	}
}

// Sources lists the files to edit.
func (c Corpus) Sources(root string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && c.Source(rel) {
			files = append(files, rel)
		}
		return err
	})
	return files
}

// Lay installs the project in a new folder.
func (c Corpus) Lay(t testing.TB) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	c.Install(t, root)
	return root
}

// Serve starts a host with the default timeouts.
func (c Corpus) Serve(t testing.TB, root string, env ...string) *drivertest.Project {
	return drivertest.Start(t, drivertest.Setup{
		Drivers: append([]string{c.Driver}, c.Beside...), Root: root, Env: append(env, c.Env...),
		Settings: map[string]any{"checkTimeout": nil, "dependentsTimeout": nil, "projectChecks": !c.QuickOnly && !*quickOnly},
	})
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}
