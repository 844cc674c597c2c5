package reach

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A hop is how a walk first came to a file.
type hop struct {
	from  string   // the file that it takes them from
	names []string // what may have changed there
}

// Explain says of each dependent that the walks since Update have found by what way they came to it, if the request asks.
func (g *Graph) Explain(s *sdk.Session, req sdk.DiagnoseRequest, files []sdk.FileVerdict) {
	if !req.Explain {
		return
	}
	for i, file := range files {
		files[i].Why = g.why(s.Project, file.Path)
	}
}

// why follows the hops back to an edited file.
func (g *Graph) why(root, path string) string {
	var steps []string
	seen := set{}
	for !seen[path] {
		seen[path] = true
		h, reached := g.hops[path]
		if !reached {
			break
		}
		from, _ := filepath.Rel(root, h.from)
		steps = append(steps, fmt.Sprintf("uses %s of %s", describe(h.names), filepath.ToSlash(from)))
		path = h.from
	}
	if len(steps) == 0 {
		return ""
	}
	return "it " + strings.Join(steps, ", which ")
}

func describe(names []string) string {
	const most = 3
	switch {
	case slices.Contains(names, All):
		return "any name"
	case len(names) > most:
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
