// Package pins defines the kinds of pin that nodes have and the values that travel between them.
package pins

// Kind says what a pin is for.
type Kind string

// The kinds of pin. Start and Input are inlets; Output and Continue are outlets.
const (
	Start    Kind = "start"    // any value sets the node off
	Input    Kind = "input"    // typed data
	Output   Kind = "output"   // typed data, any number of times
	Continue Kind = "continue" // NoInputData, once, when the node's work is done
)

// Value is anything that travels on a wire. Values are read-only, because a pin may feed several
// nodes, and valid only until the call that delivers them returns.
type Value interface {
	// TypeName is the name by which flow authors know the value's type.
	TypeName() string
}

// All returns a zero value of every type that can travel on a wire.
func All() []Value {
	return []Value{NoInputData{}, &FileInfo{}, &FileList{}, &FileStream{}, &Records{}, &Error{}}
}

// NoInputData is a signal that carries nothing.
type NoInputData struct{}

// TypeName implements Value.
func (NoInputData) TypeName() string { return "NoInputData" }
