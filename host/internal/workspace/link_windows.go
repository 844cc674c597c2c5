package workspace

import (
	"os"
	"path/filepath"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// link does without the right to make symbolic ones, which few users have: a file is copied, and a folder gets a junction.
func link(base *os.Root, target, name string) error {
	if base.Symlink(target, name) == nil {
		return nil
	}
	info, err := os.Stat(target)
	switch {
	case err == nil && !info.Mode().IsRegular() && !info.IsDir(), err == nil && info.Size() > MaxFileSize:
		return nil // no build reads it as a source
	case err == nil && !info.IsDir():
		content, _ := os.ReadFile(target) // a neighbour of the project may be locked
		return base.WriteFile(name, content, 0o600)
	}
	if err := base.Mkdir(name, 0o700); err != nil {
		return err
	}
	folder, err := winio.OpenForBackup(filepath.Join(base.Name(), name), windows.GENERIC_WRITE, 0, windows.OPEN_EXISTING)
	if err != nil {
		return err
	}
	defer folder.Close()
	junction := winio.EncodeReparsePoint(&winio.ReparsePoint{Target: target, IsMountPoint: true})
	return windows.DeviceIoControl(windows.Handle(folder.Fd()), windows.FSCTL_SET_REPARSE_POINT, &junction[0], uint32(len(junction)), nil, 0, new(uint32), nil)
}
