//go:build !linux

package local

func syncInBulk(paths []string) (rest []string, err error) { return paths, nil }
