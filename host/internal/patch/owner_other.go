//go:build !unix

package patch

import (
	"io/fs"
	"os"
)

// CopyOwner does nothing where files have no owner to copy.
func CopyOwner(*os.File, fs.FileInfo) {}
