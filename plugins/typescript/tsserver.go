package typescript

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// tsserver sends a command through the front end, and decodes the body of the
// answer. Without a body to fill, it only puts the command in tsserver's queue,
// since not every version answers those that have no result.
func (v *server) tsserver(ctx context.Context, command string, arguments object, body any) error {
	answer, err := v.forward(ctx, command, arguments, body != nil)
	if body == nil && refused(err) {
		return nil // typescript-language-server queues it, and then trips over having no answer to wait for
	} else if err != nil || body == nil {
		return err
	}
	if json.Unmarshal(answer, body) != nil {
		return cmp.Or[error](v.ping(ctx), &sdk.ResponseError{Message: "tsserver gave no answer to " + command + "; try again"})
	}
	return nil
}

// ping ends a front end that has outlived its tsserver, as it does when that runs out of memory.
// It would answer everything with nothing, whereas a server that has ended is reported and restarted.
func (v *server) ping(ctx context.Context) error {
	if v.Server.Name == native {
		return nil
	}
	body, err := v.forward(ctx, "status", object{}, true)
	if body != nil || err != nil && !refused(err) {
		return err
	}
	if err := v.Notify(ctx, "exit", nil); err != nil {
		return err
	}
	_, err = v.Await(ctx, 0, "exit") // no server sends this, so the wait ends with the connection
	return err
}

func (v *server) forward(ctx context.Context, command string, arguments object, expectsResult bool) (json.RawMessage, error) {
	var answer struct{ Body json.RawMessage }
	err := v.Call(ctx, "workspace/executeCommand", object{
		"command": "typescript.tsserverRequest", "arguments": []any{command, arguments, object{"expectsResult": expectsResult}},
	}, &answer)
	return answer.Body, err
}

func (v *server) tsserverProject(ctx context.Context, path string) (projectInfo, error) {
	if err := v.keepOpen(ctx, path); err != nil {
		return projectInfo{}, err
	}
	var body struct {
		ConfigFileName          string
		LanguageServiceDisabled bool
		FileNames               []string
	}
	err := v.tsserver(ctx, "projectInfo", object{"file": path, "needFileNameList": true}, &body)
	if filepath.Ext(body.ConfigFileName) != ".json" {
		return projectInfo{}, err
	}
	return projectInfo{filepath.FromSlash(body.ConfigFileName), body.LanguageServiceDisabled, body.FileNames}, err
}

func (v *server) tsserverVerdict(ctx context.Context, path string, p *project) (sdk.FileVerdict, error) {
	var syntactic, semantic []struct {
		Start          struct{ Line, Offset int }
		Text, Category string
		Code           int
	}
	arguments := object{"file": path}
	if !v.open[path] {
		arguments["projectFileName"] = filepath.ToSlash(p.config)
	}
	var both errgroup.Group
	if !v.parses[path] {
		both.Go(func() error { return v.tsserver(ctx, "syntacticDiagnosticsSync", arguments, &syntactic) })
	}
	both.Go(func() error { return v.tsserver(ctx, "semanticDiagnosticsSync", arguments, &semantic) })
	if err := both.Wait(); err != nil {
		return sdk.FileVerdict{}, err
	}
	file := sdk.FileVerdict{Path: path, State: sdk.Final}
	if len(syntactic) > 0 {
		file.State = sdk.Masked
	}
	for _, d := range slices.Concat(syntactic, semantic) {
		if severity, reported := severities[d.Category]; reported {
			file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{
				Start: position(d.Start.Line, d.Start.Offset), Severity: severity, Code: fmt.Sprint("TS", d.Code), Source: "ts", Message: d.Text,
			})
		}
	}
	return file, nil
}

var severities = map[string]sdk.Severity{"error": sdk.Error, "warning": sdk.Warning}

// catchUp makes tsserver see the changes on disk now, rather than when its own watcher does.
func (v *server) catchUp(ctx context.Context, reconfigured bool) error {
	if len(v.Changes) == 0 {
		return nil
	}
	var options struct {
		TSServer struct{ UseClientFileWatcher bool }
	}
	_ = json.Unmarshal(v.Server.InitializationOptions, &options)
	told, reload := options.TSServer.UseClientFileWatcher, reconfigured
	var errs []error
	for _, change := range v.Changes {
		if !told && !v.open[change.Path] {
			errs = append(errs, v.tsserver(ctx, "reload", object{"file": change.Path}, nil))
		}
		switch {
		case reload || change.Kind == sdk.Changed:
		case !told:
			reload = true
		case change.Kind == sdk.Created:
			// tsserver does not always watch the place where it has failed to find an import.
			g, err := v.graph(ctx)
			if err != nil {
				return err
			}
			reload = len(g.importersOf(g.keysOf(change.Path))) > 0
		}
	}
	if reload {
		errs = append(errs, v.tsserver(ctx, "reloadProjects", object{}, nil))
	}
	return errors.Join(errs...)
}
