package flows

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// Format lays out a new flow file.
func Format(flow *Value) []byte {
	w := writer{newline: "\n"}
	return []byte(w.fresh(tidied(flow, nil), nil, "") + "\n")
}

// Rewrite returns the file with the edited content. Whatever is the same keeps its text, its place
// and its comments. Renamed maps the new Id of a node to its former one. What the file lacks, and an
// earlier version of it has, comes back with the comments that it had there.
func (d *Document) Rewrite(edited *Value, renamed map[string]string, earlier ...*Document) []byte {
	w := writer{newline: "\n", renamed: renamed}
	if bytes.Contains(d.data, []byte("\r\n")) {
		w.newline = "\r\n"
	}
	before, after := string(d.tree.BeforeExtra), strings.TrimSuffix(string(d.tree.AfterExtra), "\n") // the parser adds one
	originals := []original{{&d.tree, d.Root}}
	for _, doc := range earlier {
		originals = append(originals, original{&doc.tree, doc.Root})
	}
	body := w.merge(originals, tidied(edited, d.Root), nil, "")
	if body == bare(&d.tree) {
		return d.data
	}
	const byteOrderMark = "\ufeff"
	if bytes.HasPrefix(d.data, []byte(byteOrderMark)) {
		before = byteOrderMark + before
	}
	return []byte(before + body + after)
}

// tidied leaves out the optional parts of a flow that say nothing, unless the file has them already,
// and puts the rest in their usual order.
func tidied(flow, was *Value) *Value {
	had := map[string]*Value{}
	for _, node := range was.Member("Nodes").Items {
		had[node.Member("Id").Text] = node
	}
	flow = arranged(flow, was, Keys()...)
	if m := flow.Get("Nodes"); m != nil {
		nodes := &Value{Kind: List}
		for _, node := range m.Value.Items {
			nodes.Items = append(nodes.Items, arranged(node, had[node.Member("Id").Text], "Id", "Type", "Note", "Disabled", "Settings"))
		}
		m.Value = nodes
	}
	return flow
}

func arranged(object, was *Value, keys ...string) *Value {
	result := &Value{Kind: Object}
	for _, key := range keys {
		m := object.Get(key)
		if m == nil {
			continue
		}
		v := m.Value
		empty := v.Kind == Bool && v.Text == "false" || v.Kind != List && v.Text == "" && len(v.Members) == 0
		if old := was.Get(key); !empty || old != nil && equal(old.Value, v) {
			result.Members = append(result.Members, *m)
		}
	}
	return result
}

type writer struct {
	newline string
	renamed map[string]string
}

// trail is the keys that lead to a value, with "" for a place in a list.
type trail []string

func (t trail) to(key string) trail { return append(slices.Clip(t), key) }

// orderCounts reports whether an object lies within a node's setting, as routes and columns do.
func (t trail) orderCounts() bool { return len(t) > 3 && t[0] == "Nodes" }

const (
	indentStep = "  "
	lineWidth  = 110
)

// fresh lays out a value that the file does not have. Its first line is indented by indent.
func (w writer) fresh(v *Value, at trail, indent string) string {
	line, inner := v.inline(), indent+indentStep
	if len(v.Items)+len(v.Members) == 0 || len(at) > 1 && len(indent)+len(at[len(at)-1])+len(line) <= lineWidth {
		return line
	}
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, w.fresh(item, at.to(""), inner))
	}
	for _, m := range v.Members {
		parts = append(parts, quote(m.Key)+": "+w.fresh(m.Value, at.to(m.Key), inner))
	}
	return line[:1] + w.newline + inner + strings.Join(parts, ","+w.newline+inner) + w.newline + indent + line[len(line)-1:]
}

func bare(v *hujson.Value) string { return string(hujson.Value{Value: v.Value}.Pack()) }

// original is a value as a version of the file has it, with its text.
type original struct {
	tree  *hujson.Value
	value *Value
}

// merge returns the text of now, which takes the place of the first of its originals.
func (w writer) merge(originals []original, now *Value, at trail, indent string) string {
	tree, was := originals[0].tree, originals[0].value
	if equal(was, now) {
		return bare(tree)
	}
	if was.Kind != now.Kind || now.Kind != List && now.Kind != Object {
		return w.fresh(now, at, indent)
	}
	old := takeApart(tree)
	known, inherited := w.counterparts(originals, now, at)
	if len(old.entries) == 0 && len(known) == 0 && strings.TrimSpace(old.head+old.tail) == "" {
		return w.fresh(now, at, indent)
	}
	var entries []entry
	for _, p := range w.pair(was, now, at) {
		e, isKnown := known[p.now]
		if !isKnown {
			e = entry{lead: old.usualLead(w.newline, indent)}
		}
		inner := indentOf(e.lead, indent)
		if isKnown {
			e.text += w.merge(inherited[p.now], p.now, at.to(p.key), inner)
		} else if e.text = w.fresh(p.now, at.to(p.key), inner); now.Kind == Object {
			e.text = quote(p.key) + ": " + e.text
		}
		entries = append(entries, e)
	}
	return old.putTogether(entries, w.newline, indent)
}

// counterparts finds, for each item or member of now, its originals and the entry of the first.
func (w writer) counterparts(originals []original, now *Value, at trail) (map[*Value]entry, map[*Value][]original) {
	entries, found := map[*Value]entry{}, map[*Value][]original{}
	for _, o := range originals {
		if o.value.Kind != now.Kind {
			continue
		}
		old := takeApart(o.tree).entries
		for _, p := range w.pair(o.value, now, at) {
			if p.was < 0 {
				continue
			}
			if len(found[p.now]) == 0 {
				entries[p.now] = old[p.was]
			}
			found[p.now] = append(found[p.now], original{old[p.was].value, child(o.value, p.was)})
		}
	}
	return entries, found
}

func child(v *Value, i int) *Value {
	if v.Kind == List {
		return v.Items[i]
	}
	return v.Members[i].Value
}

// pairing is a member or an item of the new content, with its place in the old, or -1.
type pairing struct {
	key string
	now *Value
	was int
}

// pair finds the old counterparts of a list's items or an object's members, in the order to write.
func (w writer) pair(was, now *Value, at trail) (pairs []pairing) {
	if now.Kind == List {
		return w.pairItems(was.Items, now.Items, at)
	}
	places := map[string]int{}
	for i, m := range was.Members {
		places[m.Key] = i + 1
	}
	for _, m := range now.Members {
		pairs = append(pairs, pairing{m.Key, m.Value, places[m.Key] - 1})
	}
	// A browser moves keys that are numbers to the front, so their order says nothing.
	if at.orderCounts() && !slices.ContainsFunc(pairs, func(p pairing) bool { _, err := strconv.Atoi(p.key); return err == nil }) {
		return pairs
	}
	rank := func(p pairing) int {
		switch {
		case p.was >= 0:
			return 2 * p.was
		case len(at) == 0 && p.key != "Layout" && places["Nodes"] > 0:
			if p.key == "Wires" {
				return 2*places["Nodes"] - 1
			}
			return 2*places["Nodes"] - 3
		}
		return 2 * len(was.Members)
	}
	slices.SortStableFunc(pairs, func(a, b pairing) int { return rank(a) - rank(b) })
	return pairs
}

// pairItems knows nodes by their Ids, wires by their ends, and other items by their content or else their place.
func (w writer) pairItems(was, now []*Value, at trail) (pairs []pairing) {
	identity := func(v *Value, renamed map[string]string) string {
		end := func(key string) string {
			id, pin, _ := strings.Cut(v.Member(key).Text, ".")
			return fold(cmp.Or(renamed[id], id) + "." + pin)
		}
		switch {
		case len(at) == 1 && at[0] == "Nodes":
			return end("Id")
		case len(at) == 1 && at[0] == "Wires":
			return end("From") + " " + end("To")
		}
		return v.inline()
	}
	free, taken := map[string][]int{}, map[int]bool{}
	for i, item := range was {
		id := identity(item, nil)
		free[id] = append(free[id], i)
	}
	for _, item := range now {
		p, id := pairing{now: item, was: -1}, identity(item, w.renamed)
		if places := free[id]; len(places) > 0 {
			p.was, free[id], taken[places[0]] = places[0], places[1:], true
		}
		pairs = append(pairs, p)
	}
	for i := range min(len(pairs), len(was)) {
		if len(at) > 1 && pairs[i].was < 0 && !taken[i] {
			pairs[i].was = i
		}
	}
	return pairs
}
