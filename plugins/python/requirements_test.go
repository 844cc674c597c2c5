package python

import (
	"fmt"
	"testing"
)

func TestRequirements(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"requirements.txt": {
			"# ours\r\nA_b[x] == 1.0 \\\r\n  --hash=sha256:0\r\n-e .\r\ngit+https://example.com/c\r\nd; os_name == 'nt'\r\ne  # why\r\n",
			"[{a-b ==1.0 false} {d  true} {e  false}]",
		},
		"pyproject.toml": {
			"[project]\ndependencies = ['a (>=2)']\n[dependency-groups]\ndev = ['b', {include-group = 'x'}]\n[tool.poetry.dependencies]\npython = '^3'\nc = '^1'\n",
			"[{a >=2 false} {c ^1 false} {b  true}]",
		},
		"Pipfile":      {"[packages]\na = '*'\n[dev-packages]\nb = {version = '==2'}\n", "[{a * false} {b ==2 true}]"},
		"Pipfile.lock": {`{"default": {"a": {"version": "==1"}}}`, "[{a ==1 true}]"},
		"uv.lock":      {"[[package]]\nname = 'a'\nversion = '1.2'\n", "[{a 1.2 true}]"},
		"setup.cfg":    {"[options]\ninstall_requires =\n    a\n    b>1\nzip_safe = no\n", "[{a  false} {b >1 false}]"},
		"setup.py":     {"setup(name='x', install_requires=['a[b]', \"c<2\"], packages=['d'])", "[{a  false} {c <2 false}]"},
	} {
		if got := fmt.Sprint(requirementsIn(name, c.text)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
