package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

func (a *app) install() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "install [ID...]", Short: "Install tested versions of the servers that this project lacks",
		RunE: a.withHost(func(r run, ids []string) error {
			wanted, err := r.toInstall(ids)
			if err != nil {
				return err
			}
			if len(wanted) == 0 {
				fmt.Println("There is nothing to install.")
				return nil
			}
			for _, l := range wanted {
				fmt.Println(text.Printable(l.ID + ": " + strings.Join(installCommand(l, filepath.Join(userdir.Data(), l.ID)), " ")))
			}
			if agreed := yes || isTerminal(os.Stdin) && confirm(r.ctx, "Run these commands?"); !agreed {
				return fault.New(fault.Refused, "nothing was installed; --yes installs without asking")
			}
			for _, l := range wanted {
				if err := installServer(r.ctx, l); err != nil {
					return fault.New(fault.Unavailable, "the server for %s was not installed: %w", l.ID, err)
				}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// toInstall returns the named languages, or those that the project uses and has no server for.
func (r run) toInstall(ids []string) (wanted []*drivers.Language, err error) {
	if len(ids) == 0 {
		var health host.Health
		if err := r.call(rpc.Doctor, r.scope(), &health); err != nil {
			return nil, err
		}
		for _, server := range health.Servers {
			if server.InUse && server.Status == "absent" {
				ids = append(ids, server.ID)
			}
		}
	}
	languages := r.Catalog().Languages
	for _, id := range slices.Compact(ids) {
		i := slices.IndexFunc(languages, func(l *drivers.Language) bool { return strings.EqualFold(l.ID, id) })
		switch {
		case i < 0:
			return nil, fault.New(fault.InvalidParams, "no driver serves %q; `houston-lsp doctor` lists the ids", id)
		case len(languages[i].Install.Command) == 0 || !filepath.IsLocal(languages[i].ID):
			fmt.Println(text.Printable(id + " comes with its toolchain or your system's packages: " + languages[i].InstallHint))
		default:
			wanted = append(wanted, languages[i])
		}
	}
	return wanted, nil
}

func installCommand(l *drivers.Language, dir string) (command []string) {
	for _, argument := range l.Install.Command {
		command = append(command, strings.ReplaceAll(argument, "$DIR", dir))
	}
	return command
}

// installServer works in a hidden folder and renames it, so that a failure leaves nothing half installed.
func installServer(ctx context.Context, l *drivers.Language) error {
	if err := os.MkdirAll(userdir.Data(), 0o755); err != nil {
		return fmt.Errorf("%w; make that folder writable, or set XDG_DATA_HOME", err)
	}
	staged, err := os.MkdirTemp(userdir.Data(), ".install-")
	if err != nil {
		return fmt.Errorf("%w; make that folder writable, or set XDG_DATA_HOME", err)
	}
	defer os.RemoveAll(staged)

	command := installCommand(l, staged)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = staged, os.Environ() // away from the project, whose settings could name another registry
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	for name, value := range l.Install.Env {
		cmd.Env = append(cmd.Env, name+"="+strings.ReplaceAll(value, "$DIR", staged))
	}
	if err := cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH; install it first", command[0])
	} else if err != nil {
		return fmt.Errorf("%s failed (%w); its output above has the cause", command[0], err)
	}
	if err := os.WriteFile(filepath.Join(staged, userdir.ProgramsFile), []byte(l.Install.Programs), 0o644); err != nil {
		return err
	}
	final := filepath.Join(userdir.Data(), l.ID)
	if err := os.RemoveAll(final); err != nil {
		return err
	}
	return os.Rename(staged, final)
}
