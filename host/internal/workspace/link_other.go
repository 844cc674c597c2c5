//go:build !windows

package workspace

import "os"

func link(base *os.Root, target, name string) error { return base.Symlink(target, name) }
