package golang_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A form is a kind of edit: a replacement, into which the round's number goes.
type form struct {
	name, old, new string
	breaks         bool
	stays          bool // it is not undone, since taking a name away costs far more than adding it
}

func (f form) text(original string, round int) string {
	return strings.Replace(original, f.old, strings.ReplaceAll(f.new, "#", fmt.Sprint(round)), 1)
}

// editor returns a function that makes runners for the edits of one file, all on one host. Each starts from the original.
func editor(b *testing.B, rel string) func(form) drivertest.Runner {
	project := grpc
	project.QuickOnly = true // or each round would wait for go vet, on every system
	root := project.Lay(b)
	host, original := project.Serve(b, root), testrig.Read(b, filepath.Join(root, rel))
	return func(f form) drivertest.Runner {
		restore := func(int) {
			host.Check(host.Write(map[string]string{rel: original}))
			host.Outstanding()
		}
		return drivertest.Runner{Name: f.name, Before: restore, Run: func(round int) {
			text := f.text(original, round)
			report := host.Check(host.Write(map[string]string{rel: text}))
			if f.stays {
				original = text
			}
			if round > 0 && (report.Status == "unchecked" || (report.Status == "problems") != f.breaks) {
				b.Fatalf("%s: %s: %s", f.name, report.Status, report.Text)
			}
		}}
	}
}

func pull(server *testrig.Direct, path string) string {
	return string(server.Call("textDocument/diagnostic", object{"textDocument": object{"uri": sdk.URI(path)}}))
}

var bodyEdit = form{name: "a body edit", old: core.function, new: core.function + "\t_ = #\n"}

func BenchmarkBodyEdit(b *testing.B) {
	direct := core.lay(b)
	server := direct.connect(onRequest)
	drivertest.Compare(b,
		editor(b, core.rel)(bodyEdit),
		drivertest.Runner{Name: "gopls's pull of that file", Run: func(round int) {
			server.Send(direct.path, direct.write(round))
			direct.verify(pull(server, direct.path), round)
		}},
		core.lay(b).peer(),
	)
}

func BenchmarkBesideABodyEdit(b *testing.B) {
	edit := editor(b, core.rel)
	for _, f := range []form{
		{name: "a new export", old: core.function, new: "func Spare#() {}\n\n" + core.function, stays: true},
		{name: "a breaking body edit", old: core.function, new: core.function + "\t_ = missing#\n", breaks: true},
	} {
		b.Run(f.name, func(b *testing.B) { drivertest.Compare(b, edit(f), edit(bodyEdit)) })
	}
}

func BenchmarkNewMethod(b *testing.B) {
	const method = "func (c Code) String() string {\n"
	edit := editor(b, "codes/code_string.go")
	drivertest.Compare(b,
		edit(form{name: "a new method", old: method, new: "func (Code) Spare#() {}\n\n" + method, stays: true}),
		edit(form{name: "a body edit", old: method, new: method + "\t_ = #\n"}),
	)
}

// A few of the many files that import this one use the function.
const (
	muchUsed  = "metadata/metadata.go"
	signature = "func Join(mds ...MD) MD {"
)

var (
	cleanSignature    = form{name: "a clean signature change", old: signature, new: "func Join(mds ...MD) (_# MD) {"}
	breakingSignature = form{name: "a breaking signature change", old: signature, new: "func Join(_# int, mds ...MD) MD {", breaks: true}
)

func BenchmarkSignature(b *testing.B) {
	edit := editor(b, muchUsed)
	b.Run("against every importer", func(b *testing.B) {
		direct := subject{rel: muchUsed}.lay(b)
		server := direct.connect(onRequest)
		var importers []string
		imports := regexp.MustCompile(`"google\.golang\.org/grpc/metadata"`)
		for _, rel := range (testrig.Corpus{Source: isSource}).Sources(direct.root) {
			if path := filepath.Join(direct.root, rel); imports.MatchString(testrig.Read(b, path)) {
				importers = append(importers, path)
			}
		}
		drivertest.Compare(b, edit(cleanSignature), drivertest.Runner{Name: "a pull of every importer", Run: func(round int) {
			server.Send(direct.path, cleanSignature.text(direct.original, round))
			for _, path := range importers {
				pull(server, path)
			}
		}})
	})
	b.Run("breaking", func(b *testing.B) { drivertest.Compare(b, edit(breakingSignature), edit(cleanSignature)) })
}
