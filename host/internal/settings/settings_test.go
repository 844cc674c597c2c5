package settings

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
)

func parse(t *testing.T, source string) *Settings {
	t.Helper()
	s, err := Parse([]byte(source), "/config")
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	s.Source = nil
	return s
}

func TestFormsThatMeanTheSame(t *testing.T) {
	const clean = `{"lspEnabled":"always","lspServers":[{"id":"rb","command":"rb-ls","extensions":[".rb"]}]}`
	for _, source := range []string{
		"\uFEFF" + clean,
		"// mine\r\n" + strings.ReplaceAll(clean, "]}", "],\r\n}") + " // end",
		strings.NewReplacer(`"always"`, "true", ".rb", "RB").Replace(clean),
		strings.NewReplacer("lspEnabled", "LSPENABLED", "always", " Always ").Replace(clean),
		"\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		if got, want := parse(t, source), parse(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", source, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	want := &Settings{
		Enabled: Auto, Diagnostics: Server, OnStop: Continue, MaxServers: 6, CheckTimeout: 15 * time.Second, StartTimeout: time.Minute,
		DependentsTimeout: 3 * time.Second, IdleTimeout: 10 * time.Minute,
	}
	for _, source := range []string{"", "// nothing yet\n", "// nor here", "{}", `{"lspEnabled":null}`} {
		if got := parse(t, source); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", source, got)
		}
	}
	s := parse(t, `{"lspEnabled":false,"diagnosticsOnSave":true,"checkTimeout":"2s","pluginDirs":["mine"],"colour":1}`)
	if s.Enabled != Never || s.Diagnostics != ServerOrChecker || s.StartTimeout != 2*time.Second || s.PluginDirs[0] != "/config/mine" ||
		len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "colour") {
		t.Errorf("got %+v", s)
	}
}

func TestErrorsNameTheKey(t *testing.T) {
	server := func(members string) string { return `{"lspServers":[{"id":"rb",` + members + `}]}` }
	for source, want := range map[string]string{
		`{"lspEnabled":"sometimes"}`:                           `lspEnabled must be "auto", "always" or "never"`,
		`{"checkTimeout":15}`:                                  "checkTimeout must be a time",
		`{"idleTimeout":"-1s"}`:                                "idleTimeout must be",
		`{"maxServers":0}`:                                     "maxServers must be",
		`{"maxServers":1,"maxservers":2}`:                      "maxservers is set twice",
		`{"applyPatch":{"deny":["src/["]}}`:                    "applyPatch.deny[0]",
		`{"lspServers":[{"command":"x"}]}`:                     "lspServers[0].id is missing",
		server(`"extensions":["rb"]`):                          `lspServers[0] ("rb").command is missing`,
		server(`"command":"x","extensions":"rb"`):              `("rb").extensions must be a list`,
		server(`"command":"x","extensions":["*.rb"]`):          `("rb").extensions has "*.rb"`,
		server(`"command":["x"],"extensions":["rb"]`):          "arguments go in args",
		"{\n\"maxServers\" 1}":                                 "line 2",
		"[]":                                                   "must be a JSON object",
		strings.Repeat("[", 5000):                              "nested more than",
		`{"a":"` + strings.Repeat("x", maxSize) + `"}`:         "larger than",
		"{\"a\":1, /* \" */ \"b\":" + strings.Repeat("[", 200): "not valid JSON",
	} {
		_, err := Parse([]byte(source), "")
		if fault.KindOf(err) != fault.InvalidSettings || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", source, err, want)
		}
	}
}

func TestAProjectsLanguagesAddToTheGeneralOnes(t *testing.T) {
	s, err := Parse([]byte(`{
		"projects": {"/work/*": {"Languages": {"Toy": {"IGNORE": [7], "tags": ["b"]}}}, "shop": {"languages": {"toy": {"mode": 2}}}},
		"languages": {"toy": {"ignore": ["unused"], "tags": ["a"], "mode": 1,}},
	}`), "")
	if err != nil {
		t.Fatal(err)
	}
	for root, want := range map[string]string{
		"/work/app":  `unused 7 {"mode":1,"tags":["b"]}`,
		"/home/shop": `unused {"mode":2,"tags":["a"]}`,
		"/home/app":  `unused {"mode":1,"tags":["a"]}`,
	} {
		l := s.Language(root, "toy")
		if got := strings.Join(append(l.Ignore, string(l.Options)), " "); got != want {
			t.Errorf("%s: got %s, want %s", root, got, want)
		}
	}
}
