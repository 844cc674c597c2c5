//go:build !unix

package userdir

import "io/fs"

const unix = false

// The temporary folder is already the user's own here.
func private(info fs.FileInfo) bool { return info.IsDir() }

func canWrite(string) error { return nil }
