package typescript

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file is about TypeScript 7's own server.

// The errors with which the parser skips or misreads text. The server does not set them apart.
var syntaxCodes = codes(`1002 1003 1005 1010 1011 1012 1068 1109 1110 1126 1127 1128 1129 1130 1131 1132 1134 1135 1136 1137 1138
	1139 1140 1144 1146 1160 1161 1180 1181 1185 1381 1382 1389 1390 1434 1435 1436 1440 1441 1442 1472 17002 17008 17014 17015`)

func codes(numbers string) set {
	s := set{}
	for number := range strings.FieldsSeq(numbers) {
		s["TS"+number] = true
	}
	return s
}

func (v *server) pull(ctx context.Context, path string) (found problems, err error) {
	file, err := v.Pull(ctx, path)
	if err == nil && file.State == sdk.Unreached {
		err = &sdk.ResponseError{Message: file.Reason}
	}
	for _, d := range file.Diagnostics {
		d.Code = "TS" + d.Code
		switch {
		case d.Severity > sdk.Warning: // a suggestion
		case syntaxCodes[d.Code]:
			found.syntactic = append(found.syntactic, d)
		default:
			found.semantic = append(found.semantic, d)
		}
	}
	return found, err
}

// refresh brings the program of an anchor up to date. The server does that only for
// the program that a file's own folder leads to, and answers from any other as it was.
func (v *server) refresh(ctx context.Context, anchor string) error {
	if v.Server.Name != native || v.refreshed[anchor] {
		return nil
	}
	v.refreshed[anchor] = true
	_, err := v.Pull(ctx, anchor)
	return err
}

// notBuilt says that a referenced project has no output yet.
const notBuilt = "TS6305"

// build returns a file's problems under a second configuration. The server answers
// for one only, so the compiler is run, and its output kept for the other files.
func (v *server) build(ctx context.Context, c *config, path string) ([]sdk.Diagnostic, error) {
	if byFile, known := v.builds[c.path]; known {
		return byFile[path], nil
	}
	inTree := slices.ContainsFunc(sorted(v.unsaved), v.Overridden)
	memory := filepath.Join(v.Home, fmt.Sprintf("%x.tsbuildinfo", sha256.Sum256(fmt.Append(nil, c.path, inTree))))
	out, err := v.Run(ctx, sdk.Command{Dir: c.dir(), InTree: inTree, Args: []string{
		v.Server.Command[0], "--project", filepath.Base(c.path), "--noEmit", "--pretty", "false", "--incremental", "--tsBuildInfoFile", memory,
	}})
	if err != nil {
		return nil, err
	}
	if out.ExitCode != 0 && !tscError.Match(out.Stdout) {
		return nil, &sdk.ResponseError{Message: fmt.Sprintf("tsc failed on %s: %v", relative(v.Session, c.path), out.Failure())}
	}
	byFile := map[string][]sdk.Diagnostic{}
	for name, found := range parseErrors(string(out.Stdout)) {
		byFile[resolved(fspath.Resolve(c.dir(), name))] = slices.DeleteFunc(found, func(d sdk.Diagnostic) bool { return d.Code == notBuilt })
	}
	if v.builds == nil {
		v.builds = map[string]map[string][]sdk.Diagnostic{}
	}
	v.builds[c.path] = byFile
	return byFile[path], nil
}
