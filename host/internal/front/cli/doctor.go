package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/front/setup"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

func (a *app) doctor() *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Show the sandbox, drivers and servers, and how to fix each fault", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.withHost(func(r run, _ []string) error {
				var health host.Health
				if err := r.call(rpc.Doctor, rpc.DoctorParams{Scope: r.scope(), Live: live}, &health); err != nil {
					return err
				}
				agents := setup.Survey(a.setupOptions(r.Root, r.Catalog()))
				for _, agent := range agents {
					for _, o := range agent.Obstacles {
						health.Faults = append(health.Faults, host.Fault{Subject: agent.Agent, Severity: "warning", Problem: text.OneLine(o.Problem, 1000), Fix: o.Fix})
					}
				}
				if r.json {
					return printJSON(struct {
						host.Health
						Agents []setup.Status `json:"agents"`
					}{health, agents})
				}
				printHealth(health)
				for _, server := range health.Servers {
					if server.Live != "" {
						fmt.Println(text.OneLine(server.ID+": "+server.Live, 1000))
					}
				}
				printAgents(agents)
				fmt.Println()
				printFaults(health.Faults)
				return nil
			})(cmd, args)
			if rpc.KindOf(err) != fault.InvalidSettings {
				return err
			}
			// Nothing else can be examined without the settings.
			faults := []host.Fault{{Subject: "settings", Severity: "error", Problem: text.OneLine(err.Error(), 1000), Fix: "correct the file; docs/settings.md lists the keys"}}
			if a.json {
				_ = printJSON(map[string]any{"faults": faults})
			} else {
				printFaults(faults)
			}
			fmt.Fprintln(os.Stderr, "houston-lsp:", faults[0].Problem)
			return exitUsage
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "also show each server a planted error, in memory, and say whether it is reported")
	return cmd
}

func table(rows [][]string) {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.OneLine(row[i], 500)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
	for i, line := range strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n") {
		line = strings.TrimRight(line, " ")
		if i == 0 {
			line = bold.on(line)
		}
		fmt.Println(line)
	}
}

func printHealth(h host.Health) {
	box := cmp.Or(h.Sandbox.Backend, "none")
	if !h.Sandbox.Confines {
		box += " (does not confine)"
	} else if len(h.Sandbox.Details) > 0 {
		box += " (" + strings.Join(h.Sandbox.Details, "; ") + ")"
	}
	fmt.Printf("Project  %s\nSandbox  %s\n", text.OneLine(h.Root, 500), text.OneLine(box, 500))
	var folders []string
	for _, d := range h.Drivers {
		folders = append(folders, filepath.Dir(d.Path))
	}
	fmt.Printf("Drivers  %s\n", text.OneLine(cmp.Or(strings.Join(slices.Compact(folders), ", "), "none"), 500))

	for _, section := range []struct {
		title string
		rows  []host.ServerHealth
	}{{"SERVER", h.Servers}, {"CHECKER", h.Checkers}} {
		rows := [][]string{{section.title, "STATUS", "USED IN", "VERSION", "PATH, OR HOW TO INSTALL"}}
		for _, s := range section.rows {
			used := "-"
			if s.InUse {
				used = cmp.Or(s.Root, ".")
			}
			rows = append(rows, []string{s.ID, s.Status, used, cmp.Or(s.Version, "-"), cmp.Or(s.Path, s.Fix)})
		}
		if len(rows) > 1 {
			fmt.Println()
			table(rows)
		}
	}
	for _, s := range slices.CompactFunc(slices.Concat(h.Servers, h.Checkers), func(a, b host.ServerHealth) bool { return a.ID == b.ID }) {
		if by := s.Driver; len(s.Shadows) > 0 {
			if s.Setting {
				by = "its lspServers entry"
			}
			fmt.Printf("\n%s\n", text.OneLine(fmt.Sprintf("%s is served by %s, which shadows %s", s.ID, by, strings.Join(s.Shadows, ", ")), 1000))
		}
	}
	printChecks(h)
	printCoverage(h)
	printReadable(h)
}

func printChecks(h host.Health) {
	rows := [][]string{{"PROJECT CHECK", "IN", "LAST TOOK", "COMMAND"}}
	for _, c := range h.Checks {
		took := "-"
		if c.LastSeconds > 0 {
			took = fmt.Sprintf("%.1fs", c.LastSeconds)
		}
		rows = append(rows, []string{c.ID, c.Dir, took, c.Command})
	}
	if len(rows) > 1 {
		fmt.Println()
		table(rows)
	}
}

// printReadable gives each path once, with the servers in use that may read it.
func printReadable(h host.Health) {
	servers := slices.DeleteFunc(slices.Concat(h.Servers, h.Checkers), func(s host.ServerHealth) bool { return !s.InUse || s.Status != "found" })
	readers := map[string][]string{}
	for _, s := range servers {
		for _, path := range s.Readable {
			readers[path] = append(readers[path], s.ID)
		}
	}
	rows := [][]string{{"READABLE, BESIDES THE SYSTEM AND THE PROJECT", "BY"}}
	for _, path := range slices.Sorted(maps.Keys(readers)) {
		by := strings.Join(slices.Compact(readers[path]), ", ")
		if len(readers[path]) == len(servers) && len(servers) > 1 {
			by = "all"
		}
		rows = append(rows, []string{path, by})
	}
	if len(rows) > 1 {
		fmt.Println()
		table(rows)
	}
}

func printAgents(agents []setup.Status) {
	fmt.Println()
	if len(agents) == 0 {
		fmt.Println("No agent is set up here; see `houston-lsp init --help`.")
		return
	}
	word := map[bool]string{true: "yes", false: "no"}
	rows := [][]string{{"AGENT", "SET UP FOR", "HOOKS", "MCP"}}
	for _, a := range agents {
		rows = append(rows, []string{a.Agent, a.Scope, word[a.Hooks], word[a.MCP]})
	}
	table(rows)
}

func printCoverage(h host.Health) {
	rows := [][]string{{"FILES", "COUNT", "CHECKED BY", "HOW"}}
	for _, kind := range h.Files {
		var how []string
		for _, s := range slices.Concat(h.Servers, h.Checkers) {
			if s.ID == kind.CheckedBy && s.Coverage != "" && !slices.Contains(how, s.Coverage) {
				how = append(how, s.Coverage)
			}
		}
		rows = append(rows, []string{kind.Extension, fmt.Sprint(kind.Count), cmp.Or(kind.CheckedBy, "nothing"), strings.Join(how, "; ")})
	}
	if len(rows) > 1 {
		fmt.Println()
		table(rows)
	}
}

func printFaults(faults []host.Fault) {
	for _, f := range faults {
		fmt.Printf("%s %s: %s\n  fix: %s\n", severityColour(f.Severity).on(f.Severity), text.OneLine(f.Subject, 100), f.Problem, f.Fix)
	}
	if len(faults) == 0 {
		fmt.Println(green.on("No faults."))
	}
}

func (a *app) status() *cobra.Command {
	return a.daemons("status", "Show the daemon and its servers", false, func(d daemon.Status) {
		fmt.Printf("Daemon %d is running, with %s.\n", d.PID, text.Count(len(d.Servers), "server"))
		rows := [][]string{{"ID", "SERVER", "STATE", "ROOT"}}
		for _, s := range d.Servers {
			if s.State == "idle" {
				s.State = fmt.Sprintf("idle for %ds", s.IdleSeconds)
			}
			rows = append(rows, []string{s.ID, s.Name, s.State, filepath.Join(s.Project, s.Root)})
		}
		if len(rows) > 1 {
			table(rows)
		}
	})
}

func (a *app) stop() *cobra.Command {
	return a.daemons("stop", "Stop the daemon and its servers", true, func(d daemon.Status) {
		fmt.Printf("Stopped daemon %d and %s.\n", d.PID, text.Count(len(d.Servers), "server"))
	})
}

func (a *app) daemons(use, short string, stop bool, show func(daemon.Status)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		running, err := daemon.Running(cmd.Context(), stop)
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(map[string]any{"daemons": running})
		case len(running) == 0:
			fmt.Println("No daemon is running.")
		}
		for _, d := range running {
			show(d)
		}
		return nil
	}}
}
