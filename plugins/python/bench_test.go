package python_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A subject is a place in the corpus where a line can go, in the body of a function.
type subject struct{ rel, anchor string }

var (
	// Nearly every module imports this one.
	annotated = subject{"pip/_internal/utils/misc.py", "    path = os.path.normcase(os.path.abspath(path))\n"}

	// Here the body decides the type of an attribute, so the class's users must be asked about.
	constructor = subject{"pip/_internal/index/sources.py", "        self._link = link\n"}
)

// edit writes a round's own text, and returns the path, the text and the change.
func (s subject) edit(b *testing.B, root string, round int) (string, string, []drivertest.Change) {
	path := filepath.Join(root, s.rel)
	content, err := os.ReadFile(path)
	testrig.Must(b, err)
	if !bytes.Contains(content, []byte(s.anchor)) {
		b.Fatalf("%s lacks %q", s.rel, s.anchor)
	}
	indent := strings.TrimSuffix(s.anchor, strings.TrimLeft(s.anchor, " "))
	text := strings.Replace(string(content), s.anchor, fmt.Sprintf("%sprint(%d)\n%s", indent, round, s.anchor), 1)
	testrig.Must(b, os.WriteFile(path, []byte(text), 0o644))
	return path, text, []drivertest.Change{{Path: s.rel, Before: new(string(content))}}
}

func (s subject) check(b *testing.B, p *drivertest.Project, round int) {
	_, _, changes := s.edit(b, p.Root, round)
	report := p.Check(changes)
	if report.Status == "clean" && !report.Complete { // the time is that of the whole verdict
		report = p.Outstanding()
	}
	if report.Status != "clean" || !report.Complete {
		b.Fatalf("got %s, want clean and complete: %s", report.Status, report.Text)
	}
}

func (s subject) host(b *testing.B) drivertest.Runner {
	p := startOnPip(b)
	return drivertest.Runner{Name: "houston-lsp", Run: func(round int) { s.check(b, p, round) }}
}

// connect starts a bare pyright. One that is offered pulls does not push.
func connect(b *testing.B, root string, pulls bool) *testrig.Direct {
	server := testrig.Server{Command: []string{"pyright-langserver", "--stdio"}, LanguageID: "python"}
	if pulls {
		server.Settings = map[string]any{"python": map[string]any{"analysis": map[string]any{"diagnosticMode": "workspace"}}}
		server.Capabilities = map[string]any{
			"workspace":    map[string]any{"configuration": true},
			"textDocument": map[string]any{"diagnostic": map[string]any{"dynamicRegistration": true}},
		}
	}
	d := testrig.Connect(b, root, server)
	if !d.Await(time.Minute, func(m testrig.Message) bool { return bytes.Contains(m.Params, []byte(" source files")) }) {
		b.Fatal("pyright did not list the project")
	}
	return d
}

func pull(d *testrig.Direct, path string) {
	d.Call("textDocument/diagnostic", map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}})
}

func (s subject) send(b *testing.B, d *testrig.Direct, round int) string {
	path, text, _ := s.edit(b, d.Root, round)
	d.Send(path, text)
	return path
}

func BenchmarkCheck(b *testing.B) {
	direct, pushing, batch := connect(b, pip.Lay(b), true), connect(b, pip.Lay(b), false), pip.Lay(b)
	drivertest.Compare(b, annotated.host(b),
		drivertest.Runner{Name: "direct", Run: func(round int) { pull(direct, annotated.send(b, direct, round)) }},
		drivertest.Runner{Name: "push, then quiet", Run: func(round int) {
			path, text, _ := annotated.edit(b, pushing.Root, round)
			pushing.PushThenQuiet(path, text)
		}},
		drivertest.Runner{Name: "pyright", Run: func(round int) {
			annotated.edit(b, batch, round)
			judge(b, batch)
		}},
	)
}

func BenchmarkBodyEdit(b *testing.B) {
	for name, s := range map[string]subject{"annotated": annotated, "constructor": constructor} {
		b.Run(name, func(b *testing.B) {
			direct := connect(b, pip.Lay(b), true)
			sources := pip.Sources(direct.Root)
			drivertest.Compare(b, s.host(b), drivertest.Runner{Name: "direct, every file", Run: func(round int) {
				s.send(b, direct, round)
				for _, rel := range sources {
					pull(direct, filepath.Join(direct.Root, rel))
				}
			}})
		})
	}
}

func BenchmarkQuery(b *testing.B) {
	const symbol = "display_path"
	p, direct := pip.Serve(b, pip.Lay(b)), connect(b, pip.Lay(b), true)
	path := filepath.Join(direct.Root, annotated.rel)
	content, err := os.ReadFile(path)
	testrig.Must(b, err)
	above, _, _ := strings.Cut(string(content), "def "+symbol)
	position := sdk.Position{Line: strings.Count(above, "\n"), Character: len("def ")}
	direct.Send(path, string(content))
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(int) {
			result := p.Tool("lsp_references", map[string]any{"path": annotated.rel, "line": position.Line + 1, "symbol": symbol})
			if !result.Complete || len(result.Locations) < 10 {
				b.Fatal(result.Text)
			}
		}},
		drivertest.Runner{Name: "direct", Run: func(int) {
			direct.Call("textDocument/references", map[string]any{
				"textDocument": map[string]string{"uri": sdk.URI(path)}, "position": position, "context": map[string]bool{"includeDeclaration": true},
			})
		}},
	)
}

func BenchmarkRestart(b *testing.B) {
	hosted, bare, cache := pip.Lay(b), pip.Lay(b), "XDG_CACHE_HOME="+b.TempDir()
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
			p := pip.Serve(b, hosted, cache)
			defer p.Close()
			annotated.check(b, p, round)
		}},
		drivertest.Runner{Name: "direct", Run: func(round int) {
			direct := connect(b, bare, true)
			defer direct.Close()
			pull(direct, annotated.send(b, direct, round))
		}},
	)
}

// swap makes an edit in each round, having undone the last one outside the time.
func swap(b *testing.B, p *drivertest.Project, name, rel, old, replacement, status string) drivertest.Runner {
	original := testrig.Read(b, filepath.Join(p.Root, rel))
	if !strings.Contains(original, old) {
		b.Fatalf("%s lacks %q", rel, old)
	}
	return drivertest.Runner{
		Name: name,
		Before: func(int) {
			p.Check(p.Write(map[string]string{rel: original}))
			p.Outstanding()
		},
		Run: func(round int) {
			text := strings.Replace(original, old, strings.ReplaceAll(replacement, "ROUND", fmt.Sprint(round)), 1)
			if report := p.Check(p.Write(map[string]string{rel: text})); report.Status != status || !report.Complete {
				b.Fatalf("got %s, want %s and complete: %s", report.Status, status, report.Text)
			}
		},
	}
}

func startOnPip(b *testing.B) *drivertest.Project {
	return drivertest.Start(b, drivertest.Setup{Drivers: []string{driver}, Root: pip.Lay(b)})
}

func BenchmarkNewName(b *testing.B) {
	const link, body = "pip/_internal/models/link.py", "        return bool(self._hashes)\n"
	b.Run("export", func(b *testing.B) {
		p := startOnPip(b)
		drivertest.Compare(b,
			swap(b, p, "a new export", annotated.rel, "def get_prog(", "def spareROUND() -> None: ...\n\n\ndef get_prog(", "clean"),
			swap(b, p, "a body edit", annotated.rel, annotated.anchor, "    print(ROUND)\n"+annotated.anchor, "clean"))
	})
	b.Run("method", func(b *testing.B) {
		p := startOnPip(b)
		drivertest.Compare(b,
			swap(b, p, "a new method", link, body, body+"\n    def spareROUND(self) -> None: ...\n", "clean"),
			swap(b, p, "a body edit", link, body, "        print(ROUND)\n"+body, "clean"))
	})
}

func BenchmarkBreakingEdit(b *testing.B) {
	p := startOnPip(b)
	drivertest.Compare(b,
		swap(b, p, "a breaking edit", annotated.rel, annotated.anchor, "    print(absentROUND)\n"+annotated.anchor, "problems"),
		swap(b, p, "a clean edit", annotated.rel, annotated.anchor, "    print(ROUND)\n"+annotated.anchor, "clean"))
}

// About a tenth of the module's importers use this function.
func BenchmarkSignature(b *testing.B) {
	const old, wider = "def hide_url(url: str", "def hide_url(url: str, extraROUND: int = 0"
	direct := connect(b, pip.Lay(b), true)
	path := filepath.Join(direct.Root, annotated.rel)
	original := testrig.Read(b, path)
	importers := slices.DeleteFunc(pip.Sources(direct.Root), func(rel string) bool {
		return !strings.Contains(testrig.Read(b, filepath.Join(direct.Root, rel)), "pip._internal.utils.misc")
	})
	drivertest.Compare(b, swap(b, startOnPip(b), "houston-lsp", annotated.rel, old, wider, "clean"),
		drivertest.Runner{Name: "direct, every importer", Run: func(round int) {
			direct.Send(path, strings.Replace(original, old, strings.ReplaceAll(wider, "ROUND", fmt.Sprint(round)), 1))
			pull(direct, path)
			for _, rel := range importers {
				pull(direct, filepath.Join(direct.Root, rel))
			}
		}})
}

func BenchmarkTy(b *testing.B) {
	c := withTy(b, pip, "[src]\nexclude = [\"pip/_vendor\"]\n")
	p := c.Serve(b, c.Lay(b))
	direct := testrig.Connect(b, c.Lay(b), testrig.Server{
		Command: []string{installTy(b), "server"}, LanguageID: "python",
		Settings: map[string]any{"ty": map[string]any{"diagnosticMode": "workspace"}},
	})
	gone := map[string]string{"uri": sdk.URI(filepath.Join(direct.Root, "gone.py")), "value": "0"}
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) { annotated.check(b, p, round) }},
		drivertest.Runner{Name: "direct", Run: func(round int) {
			annotated.send(b, direct, round)
			direct.Call("workspace/diagnostic", map[string]any{"previousResultIds": []any{gone}})
		}})
}
