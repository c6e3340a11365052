//go:build !linux

package crashtest

// openFiles is known only on Linux.
func openFiles() []string { return nil }
