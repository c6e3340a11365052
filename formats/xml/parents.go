package xml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// NodeFormat is [Format] with the setting that needs a reading of its own, and so works only through Load.
type NodeFormat struct {
	Format

	ParentFields map[string]string `doc:"Each column to add to the records, with the path to its value in an element around them, such as Acct/Id/IBAN, @id or Bal[2]/Amt. The value may stand before or after the records. ../Id starts one element further out and /Document/Id at the root. A file that never has the value fails, unless the path ends in ?."`
}

// Check applies the rules between the settings.
func (f NodeFormat) Check(c formats.Checker) {
	f.Format.Check(c)
	if _, err := f.parentFields(); err != nil && c.Known("RecordPath") {
		c.Errorf("ParentFields", "%v", err)
	}
}

// Load implements [formats.Loader].
func (f NodeFormat) Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (formats.Opener, func(), error) {
	fields, err := f.parentFields()
	if err != nil {
		return nil, nil, fmt.Errorf("ParentFields: %w", err)
	}
	return formats.ParentLoader{Fields: fields, Fits: stepFits, Open: f.open}.Load(ctx, file, temp)
}

func (f NodeFormat) parentFields() ([]formats.ParentField, error) {
	if len(f.ParentFields) > 0 && strings.TrimSpace(f.RecordPath) == "" {
		return nil, errors.New("it needs a RecordPath, such as Stmt/Ntry")
	}
	return formats.ParseParentFields(f.ParentFields, parseSteps)
}

func parseSteps(text string) (steps []formats.PathStep, rooted bool, err error) {
	syntax := regexp.MustCompile(`^(@?)([^\[\]@()<>$=*?. ][^\[\]@()<>$=*? ]*)(?:\[([1-9][0-9]{0,8})\])?$`)
	rest, rooted := strings.CutPrefix(text, "/")
	parts := strings.Split(rest, "/")
	for i, part := range parts {
		match := syntax.FindStringSubmatch(part)
		if match == nil || match[1] == "@" && i < len(parts)-1 || rooted && len(parts) == 1 {
			return nil, false, fmt.Errorf("%q is no path to one value; write names separated by /, as in Acct/Id/IBAN, Amt/@Ccy or Bal[2]/Amt", text)
		}
		position, _ := strconv.Atoi(match[3]) // none gives 0
		steps = append(steps, formats.PathStep{Name: match[1] + localName(match[2]), Position: position})
	}
	return steps, rooted, nil
}

// stepFits lets a name without @ pick an attribute too, as a record's columns do.
func stepFits(step string, name []byte) bool {
	if step[0] != '@' {
		name = bytes.TrimPrefix(name, []byte("@"))
	}
	return strings.EqualFold(step, string(name))
}

const hasChildren = "has children and no value of its own; name one of them"

// enterAncestor tells the Ancestors of the current start tag, which is not a record's.
func (r *reader) enterAncestor(name string) error {
	r.Ancestors.Refuse(hasChildren)
	local := localName(name)
	r.Ancestors.Enter([]byte(local), local)
	r.parentText, r.parentIsNil = r.parentText[:0], false
	for _, a := range r.Attributes {
		key, value := a.Name.In(r.Text), a.Value.In(r.Text)
		if bytes.HasSuffix(key, []byte(":nil")) {
			r.parentIsNil = string(value) == "true" || string(value) == "1"
		}
		if declaresNamespace(key) {
			continue
		}
		r.Ancestors.Enter(append([]byte("@"), xmlscan.Local(key)...), "")
		if r.Ancestors.Wanted() {
			text, err := xmlscan.Unescape(nil, value, xmlscan.StartTag)
			if err != nil {
				return err
			}
			r.Ancestors.SetValue(pins.Text, text)
		}
		r.Ancestors.Leave()
	}
	return nil
}

// addParentText keeps the current token's characters, if a field wants them.
func (r *reader) addParentText() (err error) {
	if r.Ancestors == nil || !r.Ancestors.Wanted() {
		return nil
	}
	r.parentText, err = xmlscan.Unescape(r.parentText, r.Body.In(r.Text), r.Kind)
	if len(r.parentText) > formats.MaxRecordBytes {
		return fmt.Errorf("a value of ParentFields is longer than the limit of %d MiB", formats.MaxRecordBytes>>20)
	}
	return err
}

func (r *reader) leaveAncestor() {
	if len(r.parentText) > 0 || !r.parentIsNil {
		r.Ancestors.SetValue(pins.Text, r.parentText)
	}
	r.Ancestors.Leave()
}
