package testrig

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// rename scores the rename of a random declaration.
func (r *run) rename(n int) {
	var rel, content string
	var matches [][]int
	for len(matches) == 0 {
		rel = r.sources[r.random.IntN(len(r.sources))]
		content = r.read(rel)
		matches = r.Declaration.FindAllStringSubmatchIndex(content, -1)
	}
	m := matches[r.random.IntN(len(matches))]
	name := content[m[2]:m[3]]
	r.Renames++
	r.scorePlan(fmt.Sprintf("renaming %s in %s", name, rel), r.project.Tool("lsp_rename", map[string]any{
		"path": rel, "line": strings.Count(content[:m[2]], "\n") + 1, "symbol": name, "new_name": fmt.Sprintf("%s%d", name, 900+n),
	}))
}

// move scores giving a random file another name.
func (r *run) move() {
	movable := slices.DeleteFunc(slices.Clone(r.sources), func(rel string) bool { return !r.Movable(rel) })
	rel := movable[r.random.IntN(len(movable))]
	r.Moves++
	r.scorePlan("moving "+rel, r.project.Tool("lsp_move", map[string]any{"path": rel, "new_path": movedPath(rel)}))
}

func movedPath(rel string) string { return path.Join(path.Dir(rel), "moved"+path.Base(rel)) }

// unmoved undoes movedPath, so that a file's old errors move with it.
func unmoved(rel string) string {
	return path.Join(path.Dir(rel), strings.TrimPrefix(path.Base(rel), "moved"))
}

// scorePlan applies a plan that is offered as sound, judges the result, and reverts it.
func (r *run) scorePlan(what string, result drivertest.Result) {
	switch {
	case result.Plan == nil:
		r.Refused++
		r.t.Logf("%s: %s", what, result.Text)
		return
	case result.Plan.Check.Status != "clean" || !result.Plan.Check.Complete:
		r.Flagged++
		r.t.Logf("%s: %s", what, result.Text)
		return
	}
	id := map[string]string{"id": result.Plan.ID}
	Must(r.t, r.project.Call("patch/apply", id, nil))
	broken := slices.Sorted(maps.Keys(worse(byFile(r.errors), byFile(r.Judge(r.t, r.root)))))
	if r.Tests != nil && r.Tests(r.t, r.root) < r.passing {
		broken = append(broken, "its tests")
	}
	if len(broken) > 0 {
		r.BrokeUnsaid++
		r.Faults = append(r.Faults, fmt.Sprintf("%s was offered as sound, and broke %v", what, broken))
	}
	Must(r.t, r.project.Call("patch/revert", id, nil))
}

// byFile drops the messages, since an old error may now quote the new name.
func byFile(places []drivertest.Place) (paths []drivertest.Place) {
	for _, p := range places {
		paths = append(paths, drivertest.Place{Path: p.Path})
	}
	return paths
}
