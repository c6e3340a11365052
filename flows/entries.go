package flows

import (
	"strings"

	"github.com/tailscale/hujson"
)

// container is the text of a list or an object, cut so that each comment goes with what it is about.
type container struct {
	open, close string
	head, tail  string // on the opening bracket's line, and before the closing one
	entries     []entry
	finalComma  bool
}

// entry is an item or a member, written as lead, text, beforeComma, a comma, and remark.
type entry struct {
	lead        string // white space, and the comments above it
	text        string // a member's key and colon, to which the value is added
	value       *hujson.Value
	beforeComma string
	remark      string // the comment that ends its line
}

func takeApart(tree *hujson.Value) (c container) {
	switch v := tree.Value.(type) {
	case *hujson.Array:
		c.open, c.close, c.tail = "[", "]", string(v.AfterExtra)
		for i := range v.Elements {
			c.entries = append(c.entries, entry{lead: string(v.Elements[i].BeforeExtra), value: &v.Elements[i]})
		}
	case *hujson.Object:
		c.open, c.close, c.tail = "{", "}", string(v.AfterExtra)
		for i := range v.Members {
			m := &v.Members[i]
			key := bare(&m.Name) + string(m.Name.AfterExtra) + ":" + string(m.Value.BeforeExtra)
			c.entries = append(c.entries, entry{lead: string(m.Name.BeforeExtra), text: key, value: &m.Value})
		}
	}
	remark := &c.head
	for i := range c.entries {
		e := &c.entries[i]
		*remark, e.lead = cutRemark(e.lead)
		remark, e.beforeComma, c.finalComma = &e.remark, string(e.value.AfterExtra), e.value.AfterExtra != nil
	}
	*remark, c.tail = cutRemark(c.tail)
	return c
}

// cutRemark parts a comment that ends the line before from the space that follows it.
func cutRemark(space string) (remark, rest string) {
	end := strings.IndexAny(space, "\r\n")
	if end < 0 || strings.LastIndex(space[:end], "/*") > strings.LastIndex(space[:end], "*/") && !strings.HasPrefix(strings.TrimSpace(space), "//") {
		return "", space
	}
	return space[:end], space[end:]
}

// indentOf returns the indentation of what follows lead, on a line that has indent unless lead ends it.
func indentOf(lead, indent string) string {
	if end := strings.LastIndexByte(lead, '\n'); end >= 0 {
		line := lead[end+1:]
		return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	}
	return indent
}

// usualLead is the lead of a new entry: a line of its own, if any other has one.
func (c container) usualLead(newline, indent string) string {
	for _, e := range c.entries {
		if strings.Contains(e.lead, "\n") {
			return newline + indentOf(e.lead, indent)
		}
	}
	if len(c.entries) == 0 {
		return newline + indent + indentStep
	}
	return " "
}

func (c container) putTogether(entries []entry, newline, indent string) string {
	var text strings.Builder
	text.WriteString(c.open + c.head)
	remark := c.head
	space := func(space, fallback string) {
		if strings.Contains(remark, "//") && !strings.HasPrefix(strings.TrimPrefix(space, "\r"), "\n") {
			space = fallback + strings.TrimLeft(space, " \t") // or else the comment would swallow what follows
		}
		text.WriteString(space)
	}
	for i, e := range entries {
		if i == 0 && len(c.entries) > 0 && strings.Trim(e.lead, " ") == "" {
			if first := c.entries[0].lead; strings.TrimSpace(first) == "" {
				e.lead = first
			} else {
				e.lead = c.usualLead(newline, indent)
			}
		} else if i > 0 && e.lead == "" && len(c.entries) > 0 && e.value == c.entries[0].value {
			e.lead = " "
		}
		space(e.lead, newline+indentOf(c.usualLead(newline, indent), indent+indentStep))
		text.WriteString(e.text + e.beforeComma)
		if i < len(entries)-1 || c.finalComma {
			text.WriteByte(',')
		}
		remark = e.remark
		text.WriteString(remark)
	}
	space(c.tail, newline+indent)
	return text.String() + c.close
}
