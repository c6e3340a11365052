// Package web holds the editor's built page. Its source is in src, and scripts/web rebuilds dist.
package web

import (
	"embed"
	"io/fs"
)

//go:embed dist
var files embed.FS

// Assets is the page, with index.html at its root.
var Assets, _ = fs.Sub(files, "dist") // fails only for a name that is no valid path
