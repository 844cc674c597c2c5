package typescript

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// describeCoverage tells doctor how the files under a discovery's root are checked.
func describeCoverage(ctx context.Context, s *sdk.Session, d *sdk.Discovery) error {
	options, err := optionsOf(s)
	if err != nil {
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: err.Error(), Fix: "correct the setting"})
	}
	l, err := readLayout(ctx, s)
	if err != nil {
		return err
	}
	x := newIndex()
	if d.Server.Env[vueVar] == "" {
		x.vueGap = vueHint
	}
	if _, err := x.update(ctx, s, l); err != nil {
		return err
	}
	p := newPlan(x, s.Project)
	var configs, guessed, plain, deno, vue []string
	for _, path := range keep(x.graph.Files(), func(path string) bool { return isSource(path) && fspath.Within(d.Root, path) }) {
		holders := p.holders[path]
		switch {
		case x.isDeno(path):
			deno = append(deno, relative(s, path))
		case !x.reads(path):
			vue = append(vue, relative(s, path))
		case len(holders) == 0: // a bundle
		case p.isPlain(path):
			plain = append(plain, relative(s, path))
		case holders[0].guessed:
			guessed = append(guessed, relative(s, path))
		}
		for _, holder := range holders {
			if !holder.guessed && !slices.Contains(configs, relative(s, holder.config.path)) {
				configs = append(configs, relative(s, holder.config.path))
			}
		}
	}

	var depths []string
	if len(configs) > 0 {
		depths = append(depths, "types, under "+brief(configs))
	}
	if len(guessed) > 0 {
		depths = append(depths, "types, under guessed options, in "+brief(guessed))
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: "no configuration includes " + brief(guessed) + ", so the options are a guess", Fix: "add them to the include of a tsconfig.json"})
	}
	if len(plain) > 0 && options.PlainJavaScript {
		depths = append(depths, "syntax, modules, exports and names, but no types, in "+brief(plain))
	} else if len(plain) > 0 {
		depths = append(depths, "only syntax in "+brief(plain))
	}
	if len(deno) > 0 {
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: "nothing checks the Deno sources " + brief(deno), Fix: "install Deno"})
	}
	if len(vue) > 0 {
		d.Gaps = append(d.Gaps, sdk.Gap{Problem: "nothing checks the Vue components " + brief(vue), Fix: vueHint})
	}
	d.Coverage = strings.Join(depths, "; ")
	d.Gaps = append(d.Gaps, p.gaps(s, d.Root)...)
	return nil
}

// gaps lists the configurations that don't load, and the packages that are not connected to their users.
func (p *plan) gaps(s *sdk.Session, root string) (gaps []sdk.Gap) {
	for _, program := range p.programs {
		if !program.guessed && program.config.failure != "" && fspath.Within(root, program.dir) {
			gaps = append(gaps, sdk.Gap{Problem: program.config.failure, Fix: "fix that, or install the project's dependencies"})
		}
	}
	files := p.graph.Files()
	for _, dir := range sorted(p.packages) {
		if fspath.Within(root, dir) && slices.ContainsFunc(files, func(path string) bool { return p.unbridged(path, dir) != "" }) {
			gaps = append(gaps, sdk.Gap{
				Problem: "the users of " + p.packages[dir].Name + " are not checked against its sources",
				Fix:     "install the workspace, or map the package's name to its sources in the paths of their tsconfig.json",
			})
		}
	}
	if isFile(filepath.Join(root, pnpLoader)) && pnpVersion(s) == "" {
		gaps = append(gaps, sdk.Gap{Problem: "only the project's own TypeScript can read packages through Yarn Plug'n'Play", Fix: "run `yarn add --dev typescript@5`"})
	}
	return gaps
}

// brief names the first few of some files.
func brief(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
