//go:build !linux

package crash

// openFiles is known only on Linux.
func openFiles() []string { return nil }
