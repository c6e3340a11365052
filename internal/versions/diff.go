package versions

import (
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/flowrun/flowrun/flows"
)

// Opener returns a file's flow without its passwords, or nil if it is not well formed.
type Opener func(name string, content []byte) *flows.Value

// Diff returns what differs between two versions, in the unified format. Version 0 is the empty file.
func (f Folder) Diff(open Opener, name string, from, to int) (string, error) {
	var labels, texts [2]string
	for i, number := range []int{from, to} {
		if labels[i] = fmt.Sprint("version ", number); number == 0 {
			continue
		}
		_, content, err := f.Read(name, number)
		if err != nil {
			return "", err
		}
		flow := open(name, content)
		if flow == nil {
			return "", fmt.Errorf("version %d is not a well-formed flow, so its passwords cannot be hidden", number)
		}
		texts[i] = string(flows.Format(flow))
	}
	return udiff.Unified(labels[0], labels[1], texts[0], texts[1]), nil
}
