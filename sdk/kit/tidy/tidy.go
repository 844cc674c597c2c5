// Package tidy helps a driver to be an [sdk.Formatter].
package tidy

import (
	"context"
	"encoding/json"
	"maps"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/edits"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Texts are those of some files, by path.
type Texts map[string]string

// A Tool returns some texts as it wants them, and leaves out those that it can't read.
// isPlanned says that they are the view's, and not the old ones.
type Tool func(ctx context.Context, texts Texts, isPlanned bool) Texts

// Keep gives each edited file to the tools that left its old text as it was, in order.
func Keep(ctx context.Context, s *sdk.Session, edited []sdk.Edit, tools ...Tool) (json.RawMessage, error) {
	before, planned := Texts{}, Texts{}
	for _, edit := range edited {
		before[edit.Path] = string(edit.Before)
		planned[edit.Path], _ = reach.Read(s, edit.Path)
	}
	after := maps.Clone(planned)
	for _, tool := range tools {
		wanted, old := tool(ctx, after, true), Texts{}
		for path, text := range wanted {
			if text != after[path] {
				old[path] = before[path]
			}
		}
		if len(old) == 0 {
			continue
		}
		for path, text := range tool(ctx, old, false) {
			if text == before[path] {
				after[path] = wanted[path]
			}
		}
	}
	changes := edits.Set{}
	for path, text := range planned {
		changes.Replace(path, text, 0, len(text), after[path])
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return changes.JSON()
}

// Filter returns a tool that pipes each text through a command, unless that has no Args for its file.
// An old text is never run InTree, since it belongs with the disk.
func Filter(s *sdk.Session, commandFor func(path string) sdk.Command) Tool {
	return func(ctx context.Context, texts Texts, isPlanned bool) Texts {
		var group errgroup.Group
		var mu sync.Mutex
		group.SetLimit(runtime.NumCPU())
		wanted := Texts{}
		for path, text := range texts {
			command := commandFor(path)
			if len(command.Args) == 0 {
				continue
			}
			command.Stdin, command.InTree = []byte(text), command.InTree && isPlanned
			group.Go(func() error {
				out, err := s.Run(ctx, command)
				if err == nil && out.ExitCode == 0 && (len(out.Stdout) > 0 || text == "") {
					mu.Lock()
					defer mu.Unlock()
					wanted[path] = string(out.Stdout)
				}
				return nil
			})
		}
		_ = group.Wait() // none fails
		return wanted
	}
}
