//go:build !darwin

package sandbox

// On Linux, both backends keep a program from inspecting any outside.
func canReadEnvironment(int) bool { return false }
