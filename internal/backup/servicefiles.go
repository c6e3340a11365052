package backup

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// units matches the start of the path of each file that a backup has besides the state: the markers of
// paused flows, and what package datafile keeps.
var units = regexp.MustCompile(`^\.flowrun/(paused[^/]*|service/.+)`)

// private matches what a backup leaves out: the secrets, which nobody may read, the sessions and the keys.
var private = regexp.MustCompile(`^\.flowrun/service/(secrets|sessions|keys)`)

// serviceUnit returns the file or folder that is restored as a whole with the file at this path, or ""
// if a backup leaves that out.
func serviceUnit(name string) string {
	unit := units.FindString(name)
	isTemporary := strings.HasPrefix(path.Base(name), ".")
	if !fs.ValidPath(name) || isTemporary || private.MatchString(name) {
		return ""
	}
	return unit
}

func mayHoldServiceFiles(dir string) bool {
	return dir == ".flowrun" || dir == ".flowrun/service" || serviceUnit(dir) != ""
}
