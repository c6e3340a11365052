package flows

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// Document is a flow file's JSON as it stands, for a program that edits it.
type Document struct {
	// Root is the content. Respelling its keys and texts in place changes nothing in the file.
	Root *Value

	data []byte
	tree hujson.Value // parallel to Root
}

// ParseDocument reads JSON with comments. The document is nil if there are problems.
func ParseDocument(file string, data []byte) (*Document, Problems) {
	p := &parser{file: file, pos: Pos{Line: 1, Column: 1}}
	root := p.document(data)
	if root == nil || !p.is(root, Object, "a flow") || len(p.problems) > 0 {
		return nil, p.problems
	}
	tree, _ := hujson.Parse(p.text) // it has parsed once
	return &Document{Root: root, data: data, tree: tree}, nil
}

// Member returns the value of an object's key, in any letter case, or else null. v may be nil.
func (v *Value) Member(key string) *Value {
	if m := v.Get(key); m != nil {
		return m.Value
	}
	return &Value{}
}

// Delete removes an object's key, in any letter case.
func (v *Value) Delete(key string) {
	v.Members = slices.DeleteFunc(v.Members, func(m Member) bool { return strings.EqualFold(m.Key, key) })
}

// MarshalJSON writes the value on one line, with its keys in their order.
func (v *Value) MarshalJSON() ([]byte, error) { return []byte(v.inline()), nil }

func (v *Value) inline() string {
	var parts []string
	switch v.Kind {
	case Null:
		return "null"
	case String:
		return quote(v.Text)
	case List:
		for _, item := range v.Items {
			parts = append(parts, item.inline())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Object:
		for _, m := range v.Members {
			parts = append(parts, quote(m.Key)+": "+m.Value.inline())
		}
		if len(parts) == 0 {
			return "{}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return v.Text
}

func quote(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

// equal takes numbers for the same if only their spelling differs, as in 1.50 and 15e-1.
func equal(a, b *Value) bool {
	if a.Kind == Number && b.Kind == Number {
		return a.Text == b.Text || normalNumber(a.Text) == normalNumber(b.Text)
	}
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, equal) &&
		slices.EqualFunc(a.Members, b.Members, func(x, y Member) bool { return x.Key == y.Key && equal(x.Value, y.Value) })
}

// normalNumber spells a JSON number as its significant digits and a power of ten.
func normalNumber(text string) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "-0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	power, _ := strconv.Atoi(exponent) // 0 if there is none
	if power += len(digits) - len(significant) - len(fraction); text[0] == '-' {
		significant = "-" + significant
	}
	return significant + "e" + strconv.Itoa(power)
}
