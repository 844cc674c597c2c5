// Package e2e holds the tests that run the real programs. It has no code of its own.
package e2e
