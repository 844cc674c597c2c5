package typescript

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// forwarding is the command by which a front end passes on a request.
const forwarding = "typescript.tsserverRequest"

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
		"command": forwarding, "arguments": []any{command, arguments, object{"expectsResult": expectsResult}},
	}, &answer)
	return answer.Body, err
}

const pluginName = "houston-lsp"

//go:embed plugin.js
var plugin []byte

// loadPlugin opens an empty project. That starts the plugin before any configuration is read.
func (v *server) loadPlugin(ctx context.Context) error {
	var capabilities struct{ ExecuteCommandProvider struct{ Commands []string } }
	_ = json.Unmarshal(v.Capabilities, &capabilities)
	if v.Server.Name == tls && !slices.Contains(capabilities.ExecuteCommandProvider.Commands, forwarding) {
		return fmt.Errorf("%s is older than %s, the least version that works; run `%s`", tls, leastTLS, installHint)
	}
	return v.tsserver(ctx, "openExternalProject", object{
		"projectFileName": filepath.Join(v.Home, pluginName), "rootFiles": []any{},
		"options": object{"noLib": true, "types": []any{}}, "typeAcquisition": object{"enable": false},
	}, new(any))
}

func (v *server) configurePlugin(ctx context.Context, texts map[string]string) error {
	files := object{}
	for path, text := range texts {
		files[filepath.ToSlash(path)] = text
		if text == absent {
			files[filepath.ToSlash(path)] = nil
		}
	}
	return v.tsserver(ctx, "configurePlugin", object{"pluginName": pluginName, "configuration": object{"files": files}}, nil)
}

func (v *server) tsserverProject(ctx context.Context, config, anchor string) (*project, error) {
	var body struct {
		ConfigFileName          string
		LanguageServiceDisabled bool
	}
	err := v.tsserver(ctx, "projectInfo", object{"file": anchor, "projectFileName": filepath.ToSlash(config)}, &body)
	if filepath.FromSlash(body.ConfigFileName) != config {
		return &project{anchor: anchor}, err
	}
	return &project{config, anchor, body.LanguageServiceDisabled}, err
}

func (v *server) tsserverDiagnostics(ctx context.Context, command, path, config string) (found []sdk.Diagnostic, err error) {
	var body []struct {
		Start          struct{ Line, Offset int }
		Text, Category string
		Code           int
	}
	arguments := object{"file": path}
	if config != "" {
		arguments["projectFileName"] = filepath.ToSlash(config)
	}
	err = v.tsserver(ctx, command, arguments, &body)
	for _, d := range body {
		if severity, reported := severities[d.Category]; reported {
			problem := sdk.Diagnostic{Start: position(d.Start.Line, d.Start.Offset), Severity: severity, Source: "vue", Message: d.Text}
			if d.Code != 0 { // an error in markup has none
				problem.Source, problem.Code = "ts", fmt.Sprint("TS", d.Code)
			}
			found = append(found, problem)
		}
	}
	return found, err
}

var severities = map[string]sdk.Severity{"error": sdk.Error, "warning": sdk.Warning}

func (v *server) tsserverCatchUp(ctx context.Context, changes []sdk.Change, reload bool) error {
	var options struct {
		TSServer struct{ UseClientFileWatcher bool }
	}
	_ = json.Unmarshal(v.Server.InitializationOptions, &options)
	var errs []error
	for _, change := range changes {
		if isAsset(change.Path) || isComponent(change.Path) && !v.index.reads(change.Path) {
			continue
		}
		// The front end passes on only the events that tsserver has asked for.
		told := options.TSServer.UseClientFileWatcher && !isInstalled(change.Path) && v.index.keyOf(change.Path) == stem(change.Path)
		if _, imaginary := v.imaginary[change.Path]; !told && !imaginary && !v.open[change.Path] && v.ghosts[change.Path] == "" {
			errs = append(errs, v.tsserver(ctx, "reload", object{"file": change.Path}, nil))
		}
		switch {
		case reload || change.Kind == sdk.Changed && !isInstalled(change.Path):
		case !told || isVue(change.Path): // the plugin lists components only when a project is read
			reload = true
		case change.Kind == sdk.Created:
			// tsserver does not always watch the place where it has failed to find an import.
			reload = len(v.index.graph.Importers(change.Path)) > 0
		}
	}
	if reload {
		errs = append(errs, v.tsserver(ctx, "reloadProjects", object{}, nil))
	}
	return errors.Join(errs...)
}
