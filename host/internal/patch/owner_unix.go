//go:build unix

package patch

import (
	"io/fs"
	"os"
	"syscall"
)

// CopyOwner matters when root edits another user's files, as in a container. Others may not, and need not.
func CopyOwner(file *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
