package typescript

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
)

// This file writes the configurations that a server is shown. None of them is ever on disk.

// amendments returns the project's own configurations, where they need more than they say.
func (v *server) amendments() map[string]string {
	texts := map[string]string{}
	for _, p := range v.plan.programs {
		if p.guessed || p.config.failure != "" {
			continue
		}
		var file object
		options := v.addedOptions(p)
		if len(options) == 0 || readJSON(v.Session, p.config.path, &file) != nil || file == nil {
			continue
		}
		written, _ := file["compilerOptions"].(object)
		all := object{}
		maps.Copy(all, written)
		maps.Copy(all, options)
		file["compilerOptions"] = all
		addReferences(file, p)
		texts[p.config.path] = string(encode(file))
	}
	return texts
}

// plainOptions make the compiler tell of all that plain JavaScript lacks. Without
// noImplicitAny, it lets an object literal such as module.exports have any member.
var plainOptions = object{"checkJs": true, "noImplicitAny": true, "noUncheckedSideEffectImports": true}

// addedOptions returns what a program of the project's own lacks.
func (v *server) addedOptions(p *program) object {
	options := object{}
	if len(p.bridge.paths) > 0 {
		options["paths"] = p.paths()
	}
	if v.options.PlainJavaScript && !p.guessed && !p.checksJavaScript() && slices.ContainsFunc(p.roots, isJavaScript) {
		options["checkJs"] = true
		if !slices.ContainsFunc(p.roots, func(path string) bool { return !v.index.isUntyped(path) && !isDeclarationFile(path) }) {
			maps.Copy(options, plainOptions)
		}
	}
	return options
}

func (p *program) paths() map[string][]string {
	paths := map[string][]string{}
	if p.config != nil {
		paths = p.config.absolutePaths()
	}
	maps.Copy(paths, p.bridge.paths)
	return paths
}

func addReferences(file object, p *program) {
	var references []object
	for _, path := range p.references() {
		references = append(references, object{"path": path})
	}
	if references != nil {
		file["references"] = references
	}
}

// A standIn is an imaginary folder, for a program that no open file would make a
// server load. One that is out of date gives way to another, so that no other program is read again.
type standIn struct {
	config string // a tsconfig.json
	anchor string // an empty source to keep open
	text   string // of the configuration
}

func (v *server) newStandIn(p *program) standIn {
	v.version++
	dir := filepath.Join(p.dir, fmt.Sprint(".houston-lsp-", v.version))
	return standIn{filepath.Join(dir, "tsconfig.json"), filepath.Join(dir, anchorName), v.standInText(p)}
}

const anchorName = "anchor.d.ts"

// standInText returns the configuration of a stand-in.
func (v *server) standInText(p *program) string {
	options := object{"paths": p.paths(), "rootDir": filepath.VolumeName(p.dir) + "/", "disableSizeLimit": true}
	file := object{"compilerOptions": options, "files": []string{anchorName}}
	if c := p.config; c != nil && !p.javaScript {
		maps.Copy(options, v.addedOptions(p))
		options["composite"] = false // or each imported file would have to be listed
		file["extends"] = c.path
		for name, value := range c.options { // the stand-in has another folder
			if written := string(encode(object{name: value})); name != "paths" && strings.Contains(written, "${configDir}") {
				dir := strings.Trim(strconv.Quote(filepath.ToSlash(c.dir())), `"`)
				_ = json.Unmarshal([]byte(strings.ReplaceAll(written, "${configDir}", dir)), &options)
			}
		}
		file["include"], file["exclude"] = append([]string{}, c.include...), append([]string{}, c.exclude...)
		file["files"] = append([]string{anchorName}, c.files...)
		if slices.ContainsFunc(c.types, isRelative) {
			options["types"] = append(keep(c.types, func(name string) bool { return !isRelative(name) }), c.joinAll(c.dir(), keep(c.types, isRelative))...)
		}
	} else {
		maps.Copy(options, v.defaultOptions(p))
	}
	if p.guessed {
		file["files"] = append(file["files"].([]string), p.roots...)
		maps.Copy(options, object{"noEmit": true, "declaration": false, "isolatedDeclarations": false, "noUnusedLocals": false, "noUnusedParameters": false})
	}
	addReferences(file, p)
	return string(encode(file))
}

// defaultOptions are for sources that no configuration speaks for. They take any style of module.
func (v *server) defaultOptions(p *program) object {
	options := object{
		"target": "esnext", "module": "preserve", "moduleResolution": "bundler", "jsx": "preserve", "allowJs": true, "skipLibCheck": true,
		"resolveJsonModule": true, "esModuleInterop": true, "allowImportingTsExtensions": true, "maxNodeModuleJsDepth": 0,
		"strict": false, "strictNullChecks": !p.javaScript, "strictFunctionTypes": !p.javaScript,
	}
	if p.untyped && v.options.PlainJavaScript {
		maps.Copy(options, plainOptions)
	}
	if p.config != nil && p.config.baseURL != "" {
		paths := p.paths()
		paths["*"] = append(paths["*"], filepath.Join(p.config.baseURL, "*"))
		options["paths"] = paths
	}
	switch version := compilerAt(v.Session, v.Server.Env[compilerVar]).version; {
	case v.Server.Name == native || semver.Compare(semver.Major(version), "v6") >= 0:
		options["types"] = []string{"*"}
	case version != "" && semver.Compare(version, "v5.4.0") < 0:
		options["module"], options["moduleResolution"] = "esnext", "node"
	}
	return options
}
