package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Health is what `houston-lsp doctor` prints. It is for the person, not the
// agent, and is the one result that names paths outside the project.
type Health struct {
	Root string `json:"root"`

	// Enabled says whether servers may run. If not, a fault says why.
	Enabled  bool           `json:"enabled"`
	Sandbox  SandboxHealth  `json:"sandbox"`
	Drivers  []DriverHealth `json:"drivers"`
	Servers  []ServerHealth `json:"servers"`
	Checkers []ServerHealth `json:"checkers"`

	// Checks are the project's own.
	Checks []CheckHealth `json:"checks"`

	// Files has a row for each kind of source file in the project.
	Files []FilesHealth `json:"files"`

	// Faults is all that wants the user's attention, once each.
	Faults []Fault `json:"faults"`
}

// SandboxHealth is the result of probing the sandbox.
type SandboxHealth struct {
	Backend  string   `json:"backend"` // "bubblewrap", "landlock", "seatbelt", "embedder", or "" for none
	Confines bool     `json:"confines"`
	Details  []string `json:"details"` // why other backends were passed over, and what this one lets through
}

// DriverHealth describes one driver program.
type DriverHealth struct {
	Path      string   `json:"path"`
	Languages []string `json:"languages"`
	Problem   string   `json:"problem,omitempty"`
}

// ServerHealth describes the server or checker of one language, at one root.
type ServerHealth struct {
	ID      string   `json:"id"`
	Status  string   `json:"status"` // "found", "absent" or "broken"
	InUse   bool     `json:"inUse"`  // the project has files of the language
	Name    string   `json:"name,omitempty"`
	Path    string   `json:"path,omitempty"`
	Version string   `json:"version,omitempty"`
	Root    string   `json:"root,omitempty"`
	Driver  string   `json:"driver"`
	Setting bool     `json:"setting"` // it comes from lspServers
	Shadows []string `json:"shadows"` // the drivers that also claim the ID

	Coverage string `json:"coverage,omitempty"` // how deeply it checks, and with which interpreter or flags

	// Readable is what it may read, besides the system's folders and the project.
	Readable []string `json:"readable"`

	Searched []string `json:"searched"`
	Missing  []string `json:"missing"` // dependencies that are not on this machine
	Problem  string   `json:"problem,omitempty"`
	Fix      string   `json:"fix,omitempty"`

	// Live says, from [Host.DoctorLive], what became of the planted error.
	Live string `json:"live,omitempty"`

	gaps []sdk.Gap
}

// A Fault is something wrong, and its cure.
type Fault struct {
	Subject  string `json:"subject"`
	Severity string `json:"severity"` // "error" if something does not work; else "warning"
	Problem  string `json:"problem"`
	Fix      string `json:"fix"`
}

// Doctor looks for drivers, a sandbox and servers anew, and reports on them. It
// runs each server only to learn its version.
func (h *Host) Doctor(ctx context.Context, scope Scope) (Health, error) {
	if err := h.guard(ctx, func(context.Context) error {
		h.pool.Reexamine()
		return nil
	}); err != nil {
		return Health{}, err
	}
	return in(ctx, h, scope, func(ctx context.Context, c call) (Health, error) {
		if err := c.Refresh(); err != nil {
			return Health{}, err
		}
		health := Health{Root: string(c.Root), Drivers: []DriverHealth{}, Servers: []ServerHealth{}, Checkers: []ServerHealth{}, Files: []FilesHealth{}, Faults: []Fault{}}
		health.examineSetup(c.Config())
		languages := c.Config().Catalog().Languages
		rows := make([][]ServerHealth, len(languages))
		var wg sync.WaitGroup
		for i, l := range languages {
			wg.Go(func() { rows[i] = c.examineLanguage(ctx, l) })
		}
		wg.Wait()
		for i, l := range languages {
			for _, row := range rows[i] {
				health.addServer(row, l.Checker)
			}
		}
		c.examineFiles(&health, c.examineChecks(ctx, &health))
		return health, ctx.Err()
	})
}

func (health *Health) fault(subject string, broken bool, problem, fix string) {
	f := Fault{subject, "warning", text.OneLine(problem, 1000), text.OneLine(fix, 1000)}
	if broken {
		f.Severity = "error"
	}
	health.Faults = append(health.Faults, f)
}

func (health *Health) examineSetup(config *pool.Config) {
	box, catalog := config.Sandbox(), config.Catalog()
	health.Sandbox = SandboxHealth{box.Backend, box.Confines, convert(box.Faults, text.Printable)}
	forbidden := config.Forbids(&drivers.Language{})
	health.Enabled = forbidden == nil
	if off := config.Off(); off != "" {
		health.fault("settings", false, off, `unset HOUSTON_LSP, and set lspEnabled to "auto"`)
	} else if details := strings.Join(box.Faults, "; "); forbidden != nil {
		health.fault("sandbox", true, "servers stay off, because no sandbox works: "+details, box.Fix+`, or set lspEnabled to "always"`)
	} else if !box.Confines {
		health.fault("sandbox", false, "servers run unconfined, because no sandbox works: "+details, box.Fix)
	}
	for _, warning := range config.Warnings {
		health.fault("settings", false, warning, "correct or remove the key")
	}

	for _, id := range config.LanguageIDs() {
		if !slices.ContainsFunc(catalog.Languages, func(l *drivers.Language) bool { return strings.EqualFold(l.ID, id) }) {
			ids := convert(catalog.Languages, func(l *drivers.Language) string { return l.ID })
			health.fault("settings", false, "languages has "+id+", which no driver serves", "use one of "+strings.Join(ids, ", "))
		}
	}
	for variable, dir := range map[string]string{"XDG_CACHE_HOME": userdir.Cache(), "XDG_STATE_HOME": userdir.State()} {
		if err := userdir.Writable(dir); err != nil {
			health.fault("folders", true, err.Error(), "make it writable, or set "+variable)
		}
	}
	if _, err := userdir.Runtime(); err != nil {
		health.fault("folders", false, "commands can't share warm servers: "+err.Error(), "remove it, or set XDG_RUNTIME_DIR")
	}
	for _, dir := range config.PluginDirs {
		if _, err := os.ReadDir(dir); err != nil {
			health.fault("settings", false, "pluginDirs: "+err.Error(), "correct or remove the folder")
		}
	}
	if len(catalog.Drivers) == 0 {
		health.fault("drivers", true, "no driver is installed in "+strings.Join(drivers.Folders(config.Settings), ", "), drivers.InstallHint)
	}
	for _, d := range catalog.Drivers {
		health.Drivers = append(health.Drivers, DriverHealth{d.Path, convert(d.Languages, func(l sdk.Language) string { return l.ID }), d.Failure})
		if d.Failure != "" {
			health.fault("drivers", true, d.Failure, "rebuild or remove "+d.Path)
		}
	}
	for _, entry := range config.Servers {
		if !slices.ContainsFunc(catalog.Languages, func(l *drivers.Language) bool { return l.FromSettings && l.ID == entry.ID }) {
			health.fault(entry.ID, true, "no driver serves this lspServers entry", drivers.InstallHint)
		}
	}
}

func (health *Health) addServer(row ServerHealth, checker bool) {
	if checker {
		health.Checkers = append(health.Checkers, row)
	} else {
		health.Servers = append(health.Servers, row)
	}
	switch {
	case row.Problem != "":
		health.fault(row.ID, row.Status == "broken" && (row.InUse || row.Setting) && !checker, row.Problem, row.Fix)
	case row.Status == "absent" && (row.InUse || row.Setting) && !checker:
		health.fault(row.ID, false, "no server is installed", row.Fix)
	}
	if row.InUse {
		for _, gap := range row.gaps {
			health.fault(row.ID, false, gap.Problem, gap.Fix)
		}
	}
}

// examineLanguage returns a row for each server that the project's files of a language would get.
func (c call) examineLanguage(ctx context.Context, l *drivers.Language) []ServerHealth {
	samples := c.Samples(l)
	inUse := len(samples) > 0
	if !inUse {
		for extension := range l.Extensions {
			samples = []string{filepath.Join(string(c.Root), "file"+extension)}
		}
	}
	var rows []ServerHealth
	var seen []sdk.Discovery
	for _, path := range samples {
		d, err := c.Discover(ctx, l, path, false)
		if slices.ContainsFunc(seen, func(other sdk.Discovery) bool { return other.Root == d.Root }) {
			continue
		}
		seen = append(seen, d)
		allowed := c.Config().Forbids(l) == nil
		if err == nil && allowed && d.Server != nil {
			d, err = c.Discover(ctx, l, path, true)
		}
		row := ServerHealth{
			ID: l.ID, Status: "absent", InUse: inUse, Driver: l.Driver.Path, Setting: l.FromSettings,
			Shadows: append([]string{}, l.Shadows...), Searched: append([]string{}, d.Searched...), Missing: []string{}, Readable: []string{},
			Coverage: text.OneLine(d.Coverage, 1000), gaps: d.Gaps, Problem: d.Broken, Fix: cmp.Or(d.Fix, l.InstallHint),
		}
		target, unusable := c.Target(l, path, d)
		switch {
		case err != nil:
			row.Status, row.Problem = "broken", err.Error()
		case d.Server == nil && d.Broken == "":
		case unusable != nil:
			row.Status, row.Problem = "broken", cmp.Or(d.Broken, unusable.Error())
		default:
			row.Status, row.Name, row.Path, row.Version = "found", target.Server.Name, target.Server.Command[0], target.Server.Version
			row.Root = c.Rel(target.Root)
			if d.Broken == "" {
				row.Fix = ""
			}
			if inUse && allowed && !l.Checker {
				c.examineDependencies(ctx, target, &row)
			}
			row.Readable = append(row.Readable, c.Readable(target)...)
		}
		rows = append(rows, row)
	}
	return rows
}

func (c call) examineDependencies(ctx context.Context, target *pool.Target, row *ServerHealth) {
	if found, err := c.Dependencies(ctx, target); err != nil {
		row.Problem, row.Fix = err.Error(), "make the project build, then run doctor again"
	} else if missing := found.Missing; len(missing.Names) > 0 {
		row.Missing, row.Problem, row.Fix = missing.Names, "missing dependencies: "+text.List(missing.Names, 10), missing.Fix
		if row.Root != "." {
			row.Fix += " (in " + row.Root + ")"
		}
	}
}

// A Server is a language server or a project check that is running.
type Server struct {
	Project     string `json:"project"` // an absolute path
	ID          string `json:"id"`
	Name        string `json:"name"`
	Root        string `json:"root"`
	State       string `json:"state"` // "loading", "busy" or "idle"; for a project check, "checking"
	IdleSeconds int    `json:"idleSeconds"`
	Owed        int    `json:"owed"` // the files that wait for its verdict
}

// Servers lists the running servers of every project.
func (h *Host) Servers(ctx context.Context) (servers []Server, err error) {
	err = h.guard(ctx, func(context.Context) error {
		servers = convert(h.pool.Running(), func(r pool.Running) Server {
			s := Server{string(r.Project), r.Language, r.Name, r.Project.Rel(r.Root), "idle", int(r.Idle.Seconds()), r.Owed}
			if r.Loading {
				s.State = "loading"
			} else if r.Busy {
				s.State = "busy"
			}
			return s
		})
		for _, r := range h.checks.Running() {
			servers = append(servers, Server{Project: string(r.Project), ID: r.ID, Name: r.ID, Root: ".", State: "checking"})
		}
		return nil
	})
	return servers, err
}
