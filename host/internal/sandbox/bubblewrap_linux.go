package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func linuxBackends(c Config) []backend { return []backend{bubblewrap(c), landlockBackend(c)} }

func bubblewrap(c Config) backend {
	return backend{"bubblewrap", func(l *launch, p Policy) error {
		program, err := c.LookPath("bwrap")
		if err != nil {
			return err
		}
		filter, err := seccompFilter()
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
			"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		}
		for _, path := range p.Read {
			if workspace.Within("/dev/shm", path) {
				args = append(args, "--ro-bind-try", path, path)
			}
		}
		for _, path := range existing(append(p.Hide, p.Blank...)) {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				args = append(args, "--tmpfs", path)
			} else if err == nil {
				args = append(args, "--ro-bind", empty, path)
			}
		}
		for _, path := range p.Write {
			args = append(args, "--bind", path, path)
		}
		l.Args = append(append(args, "--chdir", l.Dir, "--"), l.Args...)
		return nil
	}}
}
