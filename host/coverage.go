package host

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// FilesHealth says what checks one kind of source file in the project.
type FilesHealth struct {
	Extension string `json:"extension"`
	Count     int    `json:"count"`
	CheckedBy string `json:"checkedBy"` // the ID of a server or checker, or "" if nothing checks them
}

// Files with these extensions are code, so it is worth saying that no driver claims them.
var otherSources = strings.Fields(`.astro .bash .clj .cs .cu .dart .erl .ex .exs .fs .groovy .hs .java .jl .kt .kts .lua
	.m .ml .mm .nim .php .pl .r .rb .scala .sh .sol .svelte .swift .vue .zig`)

// examineFiles adds a row for each kind of source, and a fault for those that no driver claims.
func (c call) examineFiles(health *Health) {
	catalog := c.Config().Catalog()
	counts := map[string]int{}
	for _, path := range c.Files(nil, func(rel string) bool {
		used := slices.ContainsFunc(catalog.Languages, func(l *drivers.Language) bool { return l.IsSource(rel) || drivers.Match(l.UsedIn, rel) })
		return used || slices.Contains(otherSources, strings.ToLower(filepath.Ext(rel)))
	}) {
		counts[strings.ToLower(filepath.Ext(path))]++
	}
	var unclaimed []string
	for _, extension := range slices.Sorted(maps.Keys(counts)) {
		row := FilesHealth{Extension: extension, Count: counts[extension]}
		server := catalog.Source("file"+extension, false)
		checker := catalog.Source("file"+extension, true)
		switch {
		case isFound(health.Servers, server):
			row.CheckedBy = server.ID
		case isFound(health.Checkers, checker) && c.Config().UsesCheckers():
			row.CheckedBy = checker.ID
		case server == nil:
			unclaimed = append(unclaimed, text.Count(row.Count, extension+" file"))
		}
		health.Files = append(health.Files, row)
	}
	if len(unclaimed) > 0 {
		health.fault("coverage", false, "nothing checks "+strings.Join(unclaimed, ", "), "add a server for them to the setting lspServers")
	}
	if unreadable := convert(c.Unreadable(), c.Rel); len(unreadable) > 0 {
		health.fault("coverage", false, "nothing is checked in folders that can't be read: "+text.List(unreadable, 5), "correct their permissions")
	}
}

func isFound(rows []ServerHealth, l *drivers.Language) bool {
	return l != nil && slices.ContainsFunc(rows, func(row ServerHealth) bool { return row.ID == l.ID && row.Status == "found" })
}
