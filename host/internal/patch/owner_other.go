//go:build !unix

package patch

import (
	"io/fs"
	"os"
)

func copyOwner(*os.File, fs.FileInfo) {}
