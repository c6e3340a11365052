package flows

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// SharedFile is the name of the optional file that holds what the flows of a folder share. It has a
// flow's syntax, and an ending that no flow in a served folder has.
const SharedFile = "flowrun.conf"

// Shared is the content of a [SharedFile]. Its positions name that file.
type Shared struct {
	File        string
	Connections *Value // an object, never nil
	Alerts      *Value // an object, or nil
}

// ReadShared reads a folder's [SharedFile]. What is missing or unusable is left empty.
func ReadShared(dir string) (Shared, Problems) {
	path := filepath.Join(dir, SharedFile)
	shared := Shared{File: path, Connections: &Value{Kind: Object}}
	data, err := readLimited(path)
	if errors.Is(err, fs.ErrNotExist) {
		return shared, nil
	} else if err != nil {
		return shared, Problems{{File: path, Message: fmt.Sprintf("cannot read what the folder's flows share: %v", err)}}
	}
	p := &parser{file: path, pos: Pos{Line: 1, Column: 1, File: path}}
	if root := p.document(data); root != nil && p.is(root, Object, "this file") {
		p.onlyKeys(root, "", "Connections", "Alerts", "$schema")
		shared.Connections, shared.Alerts = p.optional(root, "Connections", Object), p.section(root, "Alerts")
	}
	p.problems.Sort()
	return shared, p.problems
}

// section returns an object that may be left out, or else nil.
func (p *parser) section(root *Value, key string) *Value {
	if v := root.Member(key); v.Kind != Null && p.is(v, Object, key) {
		return v
	}
	return nil
}

// AddSharedConnections adds the connections of the folders' shared files. The flow's own win, and
// then those of the earlier folder.
func (f *Flow) AddSharedConnections(dirs ...string) {
	merged := *f.Connections
	merged.Members = slices.Clone(merged.Members)
	for _, dir := range dirs {
		shared, problems := ReadShared(dir)
		f.SharedProblems = slices.Concat(f.SharedProblems, problems)
		for _, group := range shared.Connections.Members {
			if merged.Get(group.Key) == nil {
				merged.Members = append(merged.Members, group)
			}
		}
	}
	f.Connections = &merged
}
