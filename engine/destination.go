package engine

import (
	"cmp"
	"errors"
	"strings"

	"github.com/flowrun/flowrun/expr"
)

var errNotNumbered = errors.New("%SEQUENCE% counts the files of a writer; put it in the Path of WriteFile or WriteRecords")

// Destination is a setting that holds a [Location] whose RemotePath may have name tokens. Once it is
// decoded, RemotePath is only the folder above the first token.
type Destination struct {
	Location
	below expr.Template
}

// Below returns the rest of RemotePath as the flow gives it.
func (d *Destination) Below() expr.Template { return d.below }

func (d *Destination) split() (err error) {
	isURL := strings.Contains(d.RemotePath, "://") // where %C3%A4 is no mistyped token
	start := 0
	for folder := range strings.SplitAfterSeq(d.RemotePath, "/") {
		template, err := expr.ParseTemplate(folder + "/")
		if err != nil && !isURL {
			return err
		}
		if err == nil && template.Folder() == "" {
			break
		}
		start += len(folder)
	}
	if start < len(d.RemotePath) {
		d.below, err = expr.ParseTemplate(d.RemotePath[start:])
		d.RemotePath = cmp.Or(d.RemotePath[:start], ".")
	}
	if d.below.IsNumbered() {
		return errNotNumbered
	}
	return err
}
