package crash

import (
	"fmt"
	"slices"
	"strings"
)

// vertex is a node of a random flow, with the nodes behind it.
type vertex struct {
	id, kind string // ListFiles, Open, Trip or Gather
	mode     string
	scope    *vertex
	tolerant bool
	files    []string
	failsOn  string // a file, or with Gather the end of a batch that holds it
	blame    bool   // whether that is the file's fault
	output   []*vertex
	then     *vertex // behind a source's Continue
}

// frame is a batch or a unit.
type frame struct {
	parent         *frame
	unit, group    bool
	failed         bool
	commitsWith    *frame // the frame itself, or one around it
	committed      bool
	values         []value
	continuesLater []string
}

// fact is something that holds for good once a frame around it commits, unless one in between has failed.
type fact struct {
	text string
	in   *frame
}

type value struct {
	fact
	gather *vertex
}

func (f fact) status() (alive, committed bool) {
	for in := f.in; in != nil && !committed; in = in.parent {
		if in.failed {
			return false, false
		}
		committed = in.committed
	}
	return true, committed
}

// model plays a flow by the rules of batches and commits, with no staging, spools or rollback:
// it notes every fact, and asks afterwards which of them count.
type model struct {
	outputs, marks []fact
	signals        []string
	tolerated      bool
}

type failure struct{ blame bool }

// place is where a value is: the innermost frame, and what each BatchScope means there.
type place struct {
	*frame
	scopes map[*vertex]*frame
}

func (f *frame) nearest(is func(*frame) bool) *frame {
	for f != nil && !is(f) {
		f = f.parent
	}
	return f
}

func isUnit(f *frame) bool  { return f.unit }
func isGroup(f *frame) bool { return f.group }

func (p place) batchOf(scope *vertex) *frame {
	if scope != nil {
		return p.scopes[scope]
	}
	if group := p.nearest(isGroup); group != nil {
		return group
	}
	return p.nearest(func(f *frame) bool { return f.unit || f.parent == nil })
}

// enter returns the place behind a node with a BatchMode, and whether it opened a batch.
func (p place) enter(v *vertex) (_ place, opened bool) {
	if opened = v.mode == "Always" || v.mode == "Auto" && p.nearest(isGroup) == nil; opened {
		p.frame = p.open(false)
	}
	p.scopes[v] = p.batchOf(nil)
	return p, opened
}

func (f *frame) open(unit bool) *frame {
	inner := &frame{parent: f, unit: unit, group: !unit}
	inner.commitsWith = inner
	if f.nearest(isUnit) != nil {
		inner.commitsWith = f
	}
	return inner
}

// holdUntil keeps f, and the frames around it, from committing before outer, if that is around it.
func (f *frame) holdUntil(outer *frame) {
	if f.nearest(func(g *frame) bool { return g == outer }) != nil {
		for ; f != outer; f = f.parent {
			f.commitsWith = outer
		}
	}
}

// boundTo lists the batches to which the consumers at and behind v would be bound.
func boundTo(v *vertex, p place) (batches []*frame) {
	if v.then != nil {
		batches = boundTo(v.then, p)
	}
	switch v.kind {
	case "Gather":
		p.frame = p.batchOf(v.scope)
		batches = append(batches, p.frame)
	case "Open", "ListFiles":
		p, _ = p.enter(v)
	}
	for _, next := range v.output {
		batches = append(batches, boundTo(next, p)...)
	}
	return batches
}

func (m *model) emit(to []*vertex, p place, text string) (failed *failure) {
	for _, v := range to {
		switch {
		case failed != nil:
		case v.kind == "Gather":
			target := p.batchOf(v.scope)
			p.holdUntil(target)
			target.values = append(target.values, value{fact{text, p.frame}, v})
		case v.kind == "Trip" && v.failsOn == text:
			failed = &failure{v.blame}
		case v.kind == "Trip":
			failed = m.emit(v.output, p, text)
		case v.kind == "Open":
			failed = m.batch(v, p, func(p place) *failure { return m.emit(v.output, p, text) })
		default:
			failed = m.source(v, p)
		}
	}
	return failed
}

func (m *model) batch(v *vertex, p place, work func(place) *failure) *failure {
	p, opened := p.enter(v)
	if !opened {
		return work(p)
	}
	return m.end(p, work(p))
}

func (m *model) source(v *vertex, p place) *failure {
	var tolerated bool
	failed := m.batch(v, p, func(p place) *failure {
		for _, name := range v.files {
			if slices.ContainsFunc(m.marks, func(f fact) bool { alive, _ := f.status(); return alive && f.text == name }) {
				continue
			}
			unit := place{p.open(true), p.scopes}
			for _, next := range v.output {
				for _, bound := range boundTo(next, unit) {
					unit.holdUntil(bound)
				}
			}
			m.marks = append(m.marks, fact{name, unit.frame})
			if failed := m.end(unit, m.emit(v.output, unit, name)); failed != nil && (!v.tolerant || !failed.blame) {
				return failed
			} else if failed != nil {
				tolerated, m.tolerated = true, true
			}
		}
		return nil
	})
	if failed != nil || tolerated {
		m.signal(p.frame, v.id+".Failed")
		return failed
	}
	m.signal(p.frame, v.id+".Continue")
	if v.then != nil {
		return m.source(v.then, p)
	}
	return nil
}

// end finishes a frame's consumers, upstream ones first, and commits it unless it is held.
func (m *model) end(p place, failed *failure) *failure {
	f := p.frame
	f.values = slices.DeleteFunc(f.values, func(v value) bool { alive, _ := v.status(); return !alive })
	var continues []string
	for failed == nil && len(f.values) > 0 {
		v := slices.MinFunc(f.values, func(a, b value) int { return strings.Compare(a.gather.id, b.gather.id) }).gather
		var texts []string
		f.values = slices.DeleteFunc(f.values, func(one value) bool {
			if one.gather == v {
				texts = append(texts, one.text)
			}
			return one.gather == v
		})
		if slices.Contains(texts, v.failsOn) {
			failed = &failure{true}
			break
		}
		m.outputs = append(m.outputs, fact{fmt.Sprint(v.id, texts), f})
		continues = append(continues, v.id+".Continue")
		failed = m.emit(v.output, p, strings.Join(texts, "+"))
	}
	if f.failed = failed != nil; f.failed {
		return failed
	}
	f.committed = f.commitsWith == f
	continues = append(continues, f.continuesLater...)
	if !f.committed && f.parent.nearest(isUnit) == nil {
		f.parent.continuesLater = append(f.parent.continuesLater, continues...)
		return nil
	}
	for _, pin := range continues {
		m.signal(f.parent, pin)
	}
	return nil
}

// signal notes that a pin fires. Outside a unit, all that has committed is published by then.
func (m *model) signal(in *frame, pin string) {
	if in.nearest(isUnit) == nil {
		pin = fmt.Sprintf("%s after %d outputs", pin, len(counting(m.outputs)))
	}
	m.signals = append(m.signals, pin)
}

func counting(facts []fact) (texts []string) {
	for _, f := range facts {
		if _, committed := f.status(); committed {
			texts = append(texts, f.text)
		}
	}
	return texts
}

// run plays one run, and reports whether it fails.
func (m *model) run(top []*vertex) (fails bool) {
	root := &frame{}
	root.commitsWith, m.tolerated = root, false
	p := place{root, map[*vertex]*frame{}}
	return m.end(p, m.emit(top, p, "")) != nil || m.tolerated
}
