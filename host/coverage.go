package host

import (
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// FilesHealth says what checks one kind of source file in the project.
type FilesHealth struct {
	Extension string `json:"extension"`
	Count     int    `json:"count"`
	CheckedBy string `json:"checkedBy"` // the ID of a server, checker or project check, or "" if nothing checks them
}

// CheckHealth describes one of the project's own checks.
type CheckHealth struct {
	ID          string  `json:"id"`
	Command     string  `json:"command"`
	Dir         string  `json:"dir"`
	LastSeconds float64 `json:"lastSeconds"` // how long its last run took; 0 if it has had none
	Problem     string  `json:"problem,omitempty"`
}

// examineChecks adds a row for each, and returns a function that names the one for a file with no server, if any.
func (c call) examineChecks(ctx context.Context, health *Health) (checkOf func(paths []string) string) {
	health.Checks = []CheckHealth{}
	for _, check := range projectcheck.Plan(ctx, c.Project, c.Files(nil, func(string) bool { return true })) {
		took := projectcheck.LastDuration(c.Project, check).Round(time.Millisecond)
		health.Checks = append(health.Checks, CheckHealth{check.ID, check.Command, c.Rel(check.Dir), took.Seconds(), check.Unavailable})
		if check.Unavailable != "" {
			health.fault(check.ID, false, "the project's check can't run", check.Unavailable)
		}
	}
	return func(paths []string) string {
		for _, check := range projectcheck.Plan(ctx, c.Project, paths) {
			if check.Unavailable == "" {
				return check.ID
			}
		}
		return ""
	}
}

// Files with these extensions are code, templates or styles, so it is worth saying that no driver claims them.
var otherSources = strings.Fields(`.astro .bash .clj .cs .cu .dart .erl .ex .exs .fs .groovy .hs .java .jl .kt .kts .lua
	.m .ml .mm .nim .php .pl .r .rb .scala .sh .sol .svelte .swift .vue .zig
	.css .scss .sass .less .html .ejs .erb .hbs .j2 .jinja .jinja2 .jsp .liquid .njk .pug .tmpl .twig .sql`)

// examineFiles adds a row for each kind of source, and a fault for those that no driver claims.
func (c call) examineFiles(health *Health, checkOf func(paths []string) string) {
	catalog := c.Config().Catalog()
	byExtension := map[string][]string{}
	for _, path := range c.Files(nil, func(rel string) bool {
		used := slices.ContainsFunc(catalog.Languages, func(l *drivers.Language) bool { return l.IsSource(rel) || drivers.Match(l.UsedIn, rel) })
		isEntered := slices.ContainsFunc(c.Config().CheckCommands, func(entry settings.CheckCommand) bool { return entry.Fault == nil && entry.Concerns(rel) })
		return used || isEntered || slices.Contains(otherSources, strings.ToLower(filepath.Ext(rel)))
	}) {
		extension := strings.ToLower(filepath.Ext(path))
		byExtension[extension] = append(byExtension[extension], path)
	}
	var unclaimed []string
	for _, extension := range slices.Sorted(maps.Keys(byExtension)) {
		row := FilesHealth{Extension: extension, Count: len(byExtension[extension])}
		server := catalog.Source("file"+extension, false)
		checker := catalog.Source("file"+extension, true)
		switch {
		case isFound(health.Servers, server):
			row.CheckedBy = server.ID
		case isFound(health.Checkers, checker) && c.Config().UsesCheckers():
			row.CheckedBy = checker.ID
		default:
			row.CheckedBy = checkOf(byExtension[extension])
		}
		if row.CheckedBy == "" && server == nil {
			unclaimed = append(unclaimed, text.Count(row.Count, extension+" file"))
		}
		health.Files = append(health.Files, row)
	}
	if len(unclaimed) > 0 {
		health.fault("coverage", false, "nothing checks "+strings.Join(unclaimed, ", "), "add a server for them to the setting lspServers, or a command to checkCommands")
	}
	if runtime.GOOS == "linux" && !c.Watches() {
		health.fault("coverage", false, "the system does not report changes here, so each check walks the project",
			"raise fs.inotify.max_user_watches and max_user_instances with sysctl, or keep the project on a local disk")
	}
	if unreadable := convert(c.Unreadable(), c.Rel); len(unreadable) > 0 {
		health.fault("coverage", false, "nothing is checked in folders that can't be read: "+text.List(unreadable, 5), "correct their permissions")
	}
}

func isFound(rows []ServerHealth, l *drivers.Language) bool {
	return l != nil && slices.ContainsFunc(rows, func(row ServerHealth) bool { return row.ID == l.ID && row.Status == "found" })
}
