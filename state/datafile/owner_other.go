//go:build !unix

package datafile

// InheritOwner does nothing here, as a new file inherits its folder's permissions.
func InheritOwner(string) error { return nil }
