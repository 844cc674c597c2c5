//go:build unix

package userdir

import (
	"io/fs"
	"os"
	"syscall"
)

const unix = true

func private(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && info.Mode().Perm()&0o077 == 0 && int(stat.Uid) == os.Getuid()
}

func canWrite(dir string) error {
	const write = 2
	if err := syscall.Access(dir, write); err != nil {
		return &fs.PathError{Op: "write", Path: dir, Err: err}
	}
	return nil
}
