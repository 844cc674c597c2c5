package java

import (
	"context"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
)

// Checks implements [sdk.CheckLister], with Maven's or Gradle's compilation of all sources and tests.
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return nil, err
	}
	jdks := findJDKs(s.ReadFile, "")
	if len(jdks) == 0 {
		return nil, nil
	}
	topOf := func(path string) string {
		if reactor := reactorOf(s, path); reactor != nil {
			return reactor[0].dir
		}
		return gradleTop(s, path)
	}
	for _, dir := range checks.Folders(edited, topOf) {
		// The server has the Eclipse compiler, and the build has javac.
		c := sdk.Check{
			Role: sdk.Decides, Dir: dir, Inputs: []string{"*"}, Rebuilds: append([]string{pomName}, gradleFiles...),
			Covers: []string{"**/src/{main,test}/java/**/*.java"}, Hides: ".", ErrorsOnly: true,
		}
		if reactorOf(s, filepath.Join(dir, pomName)) != nil {
			m := maven{session: s, java: jdks[0], repository: localRepository(s, chosen)}
			err = m.describe(ctx, &c)
		} else {
			err = newGradle(s, dir, jdks[0]).describe(ctx, &c)
		}
		if err != nil {
			c.Unavailable = err.Error()
		}
		list = append(list, c)
	}
	return list, s.Trust(ctx, jdks[0].home)
}

func (m maven) describe(ctx context.Context, c *sdk.Check) error {
	c.ID, c.Command, c.File, c.Writes = "maven", "mvn test-compile", filepath.Join(c.Dir, pomName), []string{"target"}
	c.Patterns = []string{`^\[ERROR\] (?P<file>\S.*?\.\w+):\[(?P<line>\d+)(?:,(?P<column>\d+))?\] (?P<message>.*)`}
	command, err := m.command("--quiet", "test-compile")
	if err != nil {
		return err
	}
	c.Steps, c.Env = []sdk.Step{{Args: command.Args}}, command.Env
	return m.session.Trust(ctx, m.repository)
}

func (g gradle) describe(ctx context.Context, c *sdk.Check) error {
	c.ID, c.Command, c.File, c.Writes = "gradle", "gradle compileTestJava", g.buildFile(), []string{"build", ".gradle"}
	c.Patterns = []string{
		`^e: (?:file://)?(?P<file>.+?):(?P<line>\d+):(?P<column>\d+):? (?P<message>.*)`, // Kotlin
		`^(?:Build|Settings) file '(?P<file>.+)' line: (?P<line>\d+)\n\n\* What went wrong:\n(?P<message>.*(?:\n> .*)?)`,
	}
	command, err := g.command(ctx, "--continue", "compileTestJava")
	if err != nil {
		return err
	}
	c.Steps, c.Env, c.Loopback = []sdk.Step{{Args: command.Args}}, command.Env, command.Loopback
	return nil
}
