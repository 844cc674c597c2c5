package typescript

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file is about Deno's own server, which needs none of the driver's programs.

const (
	denoGap     = "it is part of a Deno project, whose globals and imports the TypeScript server does not know; install Deno, or run `deno check`"
	denoUserGap = "it imports a source of a Deno project, whose edits only Deno's server checks; run `tsc`"
)

// discoverDeno returns Deno's server, if it is installed and the file is Deno's.
func discoverDeno(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, l *layout) sdk.Discovery {
	if !l.isDeno(req.Path) {
		return sdk.Discovery{}
	}
	root := nearest(l.deno, req.Path)
	for l.isDeno(root) { // a member of a workspace
		root = nearest(l.deno, root)
	}
	home, _ := os.UserHomeDir()
	places := slices.Concat(inModules(moduleDirs(s, root), ".bin/deno"), sdk.OnPath(deno), []string{filepath.Join(home, ".deno", "bin", deno)})
	d := s.Find(ctx, req, sdk.Search{Places: places, Fix: "reinstall Deno", Probe: versionProbe})
	if d.Server == nil {
		return d
	}
	caches, _ := os.UserCacheDir()
	modules := cmp.Or(os.Getenv("DENO_DIR"), filepath.Join(caches, deno))
	options := object{"enable": true, "lint": false, "cacheOnSave": false, "suggest": object{"imports": object{"autoDiscover": false}}}
	d.Root, d.Coverage = root, "types, by Deno"
	d.Server.Command = append(d.Server.Command, "lsp")
	d.Server.InitializationOptions, d.Server.Settings = encode(options), encode(object{deno: options})
	d.Server.Env = map[string]string{"DENO_NO_UPDATE_CHECK": "1"}
	d.Server.Watch = []string{filepath.Join(root, "deno.lock"), filepath.Join(modules, "remote"), filepath.Join(modules, "npm")}
	if fspath.Exists(modules) {
		d.Server.Env["DENO_DIR"] = modules
	}
	return d
}

func diagnoseDeno(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	x := newIndex()
	var err error
	if x.layout, err = readLayout(ctx, s); err != nil {
		return sdk.Verdict{}, err
	}
	foreign := func(path string) bool { return !x.isDeno(path) || isVue(path) }
	unread := keep(req.Files, foreign)
	req.Files = slices.DeleteFunc(req.Files, foreign)
	verdict, err := sdk.Diagnose(ctx, s, req)
	if err != nil {
		return verdict, err
	}
	verdict.Files = slices.DeleteFunc(verdict.Files, func(file sdk.FileVerdict) bool { return foreign(file.Path) })
	verdict.Later.Files = slices.DeleteFunc(verdict.Later.Files, foreign)
	for _, path := range unread {
		if x.isDeno(path) {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: "Deno can't read Vue components; run vue-tsc"})
		} else { // another server's
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, State: sdk.Final})
		}
	}
	for _, edit := range req.Edits {
		importers, err := x.searchImporters(ctx, s, edit.Path)
		if err != nil {
			return verdict, err
		}
		for _, path := range keep(importers, foreign) {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: denoUserGap})
		}
	}
	return verdict, nil
}
