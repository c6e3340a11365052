package memory

import (
	"encoding/json"
	"strings"

	"github.com/flowrun/flowrun/state"
)

// readOtherRoots returns the RemotePath of each of the flow's other sources, by its key.
func (r *Receipts) readOtherRoots() (map[string]folder, error) {
	roots := map[string]folder{}
	err := r.ledger.Scan(profileTable, "", func(source string, value []byte) bool {
		var other profile
		if source != r.source && json.Unmarshal(value, &other) == nil && len(other.Folders) > 0 {
			roots[source] = other.Folders[len(other.Folders)-1]
		}
		return true
	})
	return roots, err
}

// removedByAnother reports whether another source of the flow, such as one that only tidies up, has
// removed a file since this one took it.
func (r *Receipts) removedByAnother(file *File) (bool, error) {
	roots, err := r.otherRoots()
	if err != nil {
		return false, err
	}
	for source, root := range roots {
		below := strings.TrimPrefix(r.call.Redact(r.at.FullPath(file.Name)), strings.TrimSuffix(root.Path, "/")+"/")
		place := state.Place{Source: source, Folder: root.Digest, Path: below}
		mark, err := state.GetMark(r.ledger, place.Key(state.Taken))
		var other *state.Receipt
		if mark != nil && err == nil {
			other, err = state.GetReceipt(r.ledger, mark.Receipt)
		}
		if err != nil {
			return false, err
		}
		if own := file.Earlier; other != nil && other.Removal == state.Removed && other.URL == own.URL && other.Account == own.Account && other.Time.After(own.Time) {
			return true, nil
		}
	}
	return false, nil
}
