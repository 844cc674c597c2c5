package sandbox

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func linuxBackends(c Config) []backend { return []backend{bubblewrap(c), landlockBackend(c)} }

func bubblewrap(c Config) backend {
	return backend{"bubblewrap", func(l *launch, p Policy) error {
		program, err := c.LookPath("bwrap")
		if err != nil {
			return err
		}
		filter, err := seccompFilter(l.loopback)
		if err != nil {
			return err
		}
		if l.Filter, err = binary.Append(nil, binary.NativeEndian, filter); err != nil {
			return err
		}
		// A real file, because one covered with /dev/null can't be opened.
		empty := filepath.Join(c.State, "empty")
		if err := errors.Join(os.MkdirAll(c.State, 0o700), os.WriteFile(empty, nil, 0o600)); err != nil {
			return err
		}

		args := []string{
			program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--seccomp", "3",
			"--dev", "/dev", "--proc", "/proc", "--dir", "/tmp",
		}
		for _, path := range p.Read {
			args = append(args, "--ro-bind-try", path, path)
		}
		for _, link := range slices.Sorted(maps.Keys(l.links)) {
			if !withinAny([]string{"/dev", "/proc"}, link) {
				args = append(args, "--symlink", l.links[link], link)
			}
		}
		for _, path := range existing(append(p.Hide, p.Blank...)) {
			info, err := os.Stat(path)
			switch {
			case err != nil || !overlapsAny(p.Read, path):
			case info.IsDir():
				args = append(args, "--tmpfs", path)
			default:
				args = append(args, "--ro-bind", empty, path)
			}
		}
		for _, path := range p.Write {
			args = append(args, "--bind", path, path)
		}
		l.Args = append(append(args, "--remount-ro", "/", "--chdir", l.Dir, "--"), l.Args...)
		return nil
	}}
}

// overlapsAny reports whether a path lies in one of some others, or holds one.
func overlapsAny(others []string, path string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return workspace.Within(other, path) || workspace.Within(path, other) })
}
