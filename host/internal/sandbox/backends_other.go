//go:build !linux

package sandbox

import "errors"

func linuxBackends(Config) []backend { return nil }

func confine([]string) error { return errors.ErrUnsupported }
