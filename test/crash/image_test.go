package crash

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/state"
)

// The top folders of an image. The first two are on the machine that crashes.
const (
	dataDir   = "data"
	diskDir   = "disk"
	serverDir = "server"
)

// image is all that outlives the process, at one instant.
type image struct {
	story   string // how it came about
	files   []file
	folders map[string]bool // whether each one's name is durable
	writes  [][]state.Change
	uploads []upload
	taken   []file // by the reader of the outputs
}

// file follows one file through its renames.
type file struct {
	trail           []stop // the first is durable, and the last is where the file is now
	content, synced string
	modified        time.Time
}

type stop struct {
	path string // empty before the file's creation and after its removal
	time int64
}

func durableFile(name, content string, modified time.Time) file {
	return file{[]stop{{path: name}}, content, content, modified}
}

func (f file) path() string { return f.trail[len(f.trail)-1].path }

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func (m image) then(event string) image {
	m.story += "\n  " + event
	m.files, m.folders, m.uploads = slices.Clone(m.files), maps.Clone(m.folders), slices.Clone(m.uploads)
	m.writes, m.taken = slices.Clip(m.writes), slices.Clip(m.taken)
	return m
}

// String is the same for images that a restart cannot tell apart.
func (m image) String() string {
	var lines []string
	for _, f := range m.files {
		if f.path() != "" {
			lines = append(lines, fmt.Sprintf("  %s, %d bytes: %.60q", f.path(), len(f.content), f.content))
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%s\n  %d folders, %d writes of state", strings.Join(lines, "\n"), len(m.folders), len(m.writes))
}

// cutPower drops unsynced content, and undoes unsynced creations, renames and removals, each file's
// independently of the others'. Keep picks how many of n such changes survive. A rename is atomic.
func (m image) cutPower(keep func(n int) int) image {
	m = m.then("the power is cut")
	for _, dir := range slices.Sorted(maps.Keys(m.folders)) {
		if _, hasParent := m.folders[path.Dir(dir)]; !hasParent || !m.folders[dir] && keep(1) == 0 {
			delete(m.folders, dir)
		} else {
			m.folders[dir] = true
		}
	}
	reachable := func(s stop) bool { return s.path == "" || m.folders[path.Dir(s.path)] }
	for i, f := range m.files {
		at := keep(len(f.trail) - 1)
		for at > 0 && !reachable(f.trail[at]) {
			at--
		}
		m.files[i].trail = f.trail[at:]
	}
	for m.vacateOneName() {
	}
	var left []file
	for _, f := range m.files {
		if at := f.trail[0]; at.path != "" && reachable(at) {
			left = append(left, durableFile(at.path, f.synced, f.modified))
		}
	}
	m.files = left
	return m
}

// vacateOneName moves a file on along its trail if a later one has its name, which it must have left first.
func (m image) vacateOneName() bool {
	for i, f := range m.files {
		later := func(g file) bool { return g.trail[0].path == f.trail[0].path && g.trail[0].time > f.trail[0].time }
		if f.trail[0].path != "" && len(f.trail) > 1 && slices.ContainsFunc(m.files, later) {
			m.files[i].trail = f.trail[1:]
			return true
		}
	}
	return false
}

// distinct drops the images that look like an earlier one.
func distinct(images []image) []image {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(images), func(m image) bool {
		key := m.String()
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
