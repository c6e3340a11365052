package crash

import (
	"os"
	"path/filepath"
)

// openFiles lists the paths that this process has open.
func openFiles() (paths []string) {
	links, _ := filepath.Glob("/proc/self/fd/*") // the pattern is valid
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			paths = append(paths, target)
		}
	}
	return paths
}
