package golang

import (
	"bytes"
	"cmp"
	"go/build"
	"io"
	"path/filepath"
	"strings"
	"sync"
)

// userBuild is the system and the tags that the user builds for.
var userBuild = sync.OnceValue(func() build.Context {
	user, target := readGoEnv(), build.Default
	target.GOOS, target.GOARCH = cmp.Or(user.get("GOOS"), target.GOOS), cmp.Or(user.get("GOARCH"), target.GOARCH)
	for flag := range strings.FieldsSeq(user.get("GOFLAGS")) {
		if tags, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); ok {
			target.BuildTags = strings.Split(tags, ",")
		}
	}
	return target
})

func matches(target build.Context, path string, content []byte) bool {
	target.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	match, err := target.MatchFile(filepath.Split(path))
	return match || err != nil
}

// plainName reports whether a file's name lets it into the user's build.
func plainName(path string) bool { return matches(userBuild(), path, []byte("package p")) }

func systemSuffix(path string) bool { return !matches(build.Context{}, path, []byte("package p")) }

func constrained(content []byte) bool {
	return bytes.Contains(content, []byte("//go:build")) || bytes.Contains(content, []byte("// +build"))
}
