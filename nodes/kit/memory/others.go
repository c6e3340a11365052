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

// otherKeys returns the keys under which the flow's other sources would have marked a file.
func (r *Receipts) otherKeys(name string) (keys []string, err error) {
	roots, err := r.otherRoots()
	for source, root := range roots {
		below := strings.TrimPrefix(r.call.Redact(r.at.FullPath(name)), strings.TrimSuffix(root.Path, "/")+"/")
		keys = append(keys, state.Place{Source: source, Folder: root.Digest, Path: below}.Key(state.Taken))
	}
	return keys, err
}

// removedByAnother reports whether another source of the flow, such as one that only tidies up, has
// removed a file since this one took it, with the receipt taken.
func (r *Receipts) removedByAnother(name string, taken state.ReceiptRef) (bool, error) {
	keys, err := r.otherKeys(name)
	if err != nil {
		return false, err
	}
	for _, key := range keys {
		mark, err := state.GetMark(r.ledger, key)
		var other, own *state.Receipt
		if mark != nil && mark.Acted && err == nil {
			other, err = state.GetReceipt(r.ledger, mark.Receipt)
		}
		if other != nil && other.Removal == state.Removed && err == nil {
			own, err = state.GetReceipt(r.ledger, taken)
		}
		if err != nil {
			return false, err
		}
		if own != nil && other.URL == own.URL && other.Account == own.Account && other.Time.After(own.Time) {
			return true, nil
		}
	}
	return false, nil
}
