package golang_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

type object = map[string]any

// A subject is a function to edit. The line goes at the start of its body, with the round's number.
type subject struct{ rel, function, line string }

var (
	leaf     = subject{"health/server.go", "func NewServer() *Server {\n", "\t_ = %d\n"}
	core     = subject{"status/status.go", "func New(c codes.Code, msg string) *Status {\n", "\t_ = %d\n"}
	breaking = subject{leaf.rel, leaf.function, "\t_ = missing%d\n"}
)

// A workCopy is one runner's own copy of the corpus.
type workCopy struct {
	subject
	b                    *testing.B
	root, path, original string
}

func (s subject) lay(b *testing.B) workCopy {
	root := grpc.Lay(b)
	path := filepath.Join(root, s.rel)
	return workCopy{s, b, root, path, testrig.Read(b, path)}
}

func (c workCopy) text(round int) string {
	return strings.Replace(c.original, c.function, c.function+fmt.Sprintf(c.line, round), 1)
}

func (c workCopy) write(round int) string {
	testrig.Must(c.b, os.WriteFile(c.path, []byte(c.text(round)), 0o644))
	return c.text(round)
}

// verify wants this round's error in an answer if, and only if, the subject makes one.
func (c workCopy) verify(answer string, round int) {
	if strings.Contains(answer, fmt.Sprint("missing", round)) != (c.subject == breaking) {
		c.b.Fatalf("round %d: %s", round, answer)
	}
}

func (c workCopy) check(host *drivertest.Project, round int) {
	report := host.Check(host.Write(map[string]string{c.rel: c.text(round)}))
	if c.verify(report.Text, round); !report.Complete {
		c.b.Fatal(report.Text)
	}
}

func (c workCopy) connect(options object, env ...string) *testrig.Direct {
	return testrig.Connect(c.b, c.root, testrig.Server{Command: []string{"gopls"}, Env: env, LanguageID: "go", Options: options})
}

var onRequest = object{"diagnosticsDelay": "1h", "diagnosticsTrigger": "Save"}

func (c workCopy) diagnose(d *testrig.Direct, round int) {
	d.Send(c.path, c.write(round))
	d.Call("workspace/executeCommand", object{"command": "gopls.diagnose_files", "arguments": []any{object{"Files": []string{sdk.URI(c.path)}}}})
}

func (c workCopy) peer() drivertest.Runner {
	cmd := exec.Command("gopls", "mcp")
	cmd.Dir = c.root
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(c.b.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	testrig.Must(c.b, err)
	c.b.Cleanup(func() { _ = session.Close() })
	return drivertest.Runner{Name: "gopls mcp", Run: func(round int) {
		c.write(round)
		result, err := session.CallTool(c.b.Context(), &mcp.CallToolParams{Name: "go_diagnostics", Arguments: object{"files": []string{c.path}}})
		testrig.Must(c.b, err)
		c.verify(result.Content[0].(*mcp.TextContent).Text, round)
	}}
}

func BenchmarkCheck(b *testing.B) {
	for name, s := range map[string]subject{"leaf": leaf, "core": core, "breaking": breaking} {
		b.Run(name, func(b *testing.B) {
			ours, direct, quiet, batch := s.lay(b), s.lay(b), s.lay(b), s.lay(b)
			host, server, pushing := grpc.Serve(b, ours.root), direct.connect(onRequest), quiet.connect(nil)
			// Servers that work on by themselves go before the batch checker, whose time matters least.
			drivertest.Compare(b,
				drivertest.Runner{Name: "houston-lsp", Run: func(round int) { ours.check(host, round) }},
				drivertest.Runner{Name: "direct", Run: func(round int) { direct.diagnose(server, round) }},
				s.lay(b).peer(),
				drivertest.Runner{Name: "push, then quiet", Run: func(round int) { pushing.PushThenQuiet(quiet.path, quiet.write(round)) }},
				drivertest.Runner{Name: "the compiler", Run: func(round int) {
					batch.write(round)
					batch.verify(fmt.Sprint(compile(b, batch.root)), round)
				}},
			)
		})
	}
}

func BenchmarkQuery(b *testing.B) {
	ours, direct := core.lay(b), core.lay(b)
	host, server := grpc.Serve(b, ours.root), direct.connect(onRequest)
	above, _, _ := strings.Cut(direct.original, core.function)
	at := sdk.Position{Line: strings.Count(above, "\n"), Character: len("func ")}
	server.Send(direct.path, direct.original)
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(int) {
			if result := host.Tool("lsp_references", object{"path": core.rel, "line": at.Line + 1, "symbol": "New"}); len(result.Locations) < 10 {
				b.Fatal(result.Text)
			}
		}},
		drivertest.Runner{Name: "direct", Run: func(int) {
			server.Call("textDocument/references", object{
				"textDocument": object{"uri": sdk.URI(direct.path)}, "position": at, "context": object{"includeDeclaration": true},
			})
		}},
	)
}

func BenchmarkRestart(b *testing.B) {
	ours, direct, cache := leaf.lay(b), leaf.lay(b), b.TempDir()
	drivertest.Compare(b,
		drivertest.Runner{Name: "houston-lsp", Run: func(round int) {
			host := grpc.Serve(b, ours.root, "XDG_CACHE_HOME="+cache)
			defer host.Close()
			ours.check(host, round)
		}},
		drivertest.Runner{Name: "direct", Run: func(round int) {
			server := direct.connect(onRequest, "GOPLSCACHE="+filepath.Join(cache, "direct"))
			defer server.Close()
			direct.diagnose(server, round)
		}},
	)
}
