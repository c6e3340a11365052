package xml

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
)

// shape is what a file shows of the elements, or the attributes, at one path inside its records.
// The first reading of a file passes its shapes on to the second.
type shape struct {
	identity
	key    []byte // its name in JSON, with @ before an attribute's
	parent *shape
	list   bool
	single bool // it has been written as one value

	children      map[identity]*shape
	byKey         map[string]*shape
	first, follow *shape // the child and the sibling that came next last time, which saves a lookup

	column       int  // from 1; 0 until it has one
	declared     bool // Columns names it
	visit, group int  // its place among the groups that this visit gathered
}

// identity tells the children of an element apart.
type identity struct {
	namespace string // empty if it is the parent's
	local     string
	attribute bool
}

// shapes is the tree of a file's shapes.
type shapes struct {
	record shape
	bytes  int
	visits int
}

const (
	maxShapeBytes = 64 << 20
	shapeBytes    = 320 // with its entries in two maps, but without its name
	maxBindings   = 1000
)

var (
	errManyShapes   = errors.New("the records have too many different names in them; the limit is about 200,000, at all depths together")
	errManyBindings = fmt.Errorf("more than %d namespaces are declared at once, which is the limit", maxBindings)
)

// binding is an xmlns attribute that is in force.
type binding struct{ prefix, namespace string }

// noNamespace differs from the empty namespace of an identity, and from any that a file can declare.
const noNamespace = "<none>"

// bind puts the current tag's namespace declarations in force.
func (r *reader) bind() error {
	for _, a := range r.Attributes {
		if name := a.Name.In(r.Text); declaresNamespace(name) {
			prefix := bytes.TrimPrefix(name[len("xmlns"):], []byte(":"))
			r.bindings = append(r.bindings, binding{string(prefix), string(a.Value.In(r.Text))})
		}
	}
	if len(r.bindings) > maxBindings {
		return errManyBindings
	}
	return nil
}

func declaresNamespace(name []byte) bool {
	return string(name) == "xmlns" || bytes.HasPrefix(name, []byte("xmlns:"))
}

func splitName(name []byte) (prefix, local []byte) {
	local = xmlscan.Local(name)
	return name[:max(len(name)-len(local)-1, 0)], local
}

// namespaceOf resolves a prefix. One that was never declared stands for itself.
func (r *reader) namespaceOf(prefix []byte) string {
	for _, b := range slices.Backward(r.bindings) {
		if b.prefix != string(prefix) {
			continue
		}
		if b.namespace != "" {
			return b.namespace
		}
		break
	}
	if len(prefix) == 0 {
		return noNamespace
	}
	return string(prefix)
}

// scope is an element whose attributes and children are being read.
type scope struct {
	shape     *shape
	namespace string
	next      **shape // the guess at the next child
}

// child returns the shape and the namespace of an element or an attribute in a scope.
func (r *reader) child(in *scope, name []byte, attribute bool) (_ *shape, namespace string, err error) {
	prefix, local := splitName(name)
	namespace = in.namespace
	if !attribute || len(prefix) > 0 {
		namespace = r.namespaceOf(prefix)
	}
	foreign := namespace
	if namespace == in.namespace {
		foreign = ""
	}
	s := *in.next
	if s == nil || s.local != string(local) || s.namespace != foreign || s.attribute != attribute {
		s = in.shape.children[identity{foreign, string(local), attribute}]
	}
	if s == nil {
		s, err = r.addShape(in.shape, identity{foreign, string(local), attribute}, string(prefix))
		if err != nil {
			return nil, "", err
		}
	}
	*in.next, in.next = s, &s.follow
	return s, namespace, nil
}

// addShape names a new child. The name depends on nothing but the child and its parent.
func (r *reader) addShape(parent *shape, id identity, prefix string) (*shape, error) {
	chosen, isChosen := r.prefixes[id.namespace]
	if isChosen || id.namespace == "" {
		prefix = chosen
	}
	key := id.local
	if prefix != "" {
		key = prefix + ":" + key
	}
	if id.attribute {
		key = "@" + key
	}
	r.shapes.bytes += shapeBytes + 3*len(key) + len(id.namespace)
	if r.shapes.bytes > maxShapeBytes {
		return nil, errManyShapes
	}
	if other := parent.byKey[key]; other != nil {
		namespaces := slices.DeleteFunc([]string{other.namespace, id.namespace}, func(n string) bool { return n == "" || n == noNamespace })
		return nil, fmt.Errorf("two namespaces have a %.80q here; give one of them a prefix of its own in XmlDecoder's Namespaces %.200q", key, namespaces)
	}
	s := &shape{identity: id, key: []byte(key), parent: parent}
	s.list = !id.attribute && r.isNamedList(s)
	if parent == &r.shapes.record {
		s.declared = r.settings.Declared(&formats.Header{Names: []string{key}})[0] != nil
	}
	if parent.children == nil {
		parent.children, parent.byKey = map[identity]*shape{}, map[string]*shape{}
	}
	parent.children[id], parent.byKey[key] = s, s
	return s, nil
}

// isNamedList reports whether the setting Lists names an element of the current record.
func (r *reader) isNamedList(s *shape) bool {
	if len(r.lists) == 0 {
		return false
	}
	var inside []string
	for p := s.parent; p.parent != nil; p = p.parent {
		inside = append(inside, p.local)
	}
	inside = append(inside, string(r.nodes[0].name.In(r.Text)))
	slices.Reverse(inside)
	return r.listsName(slices.Concat(r.open, inside), s.local)
}

func (r *reader) listsName(open []string, name string) bool {
	return slices.ContainsFunc(r.lists, func(p path) bool { return p.matches(open, []byte(name)) })
}
