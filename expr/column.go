package expr

import (
	"bytes"
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/flowrun/flowrun/pins"
)

// A row expression is compiled twice. The plain path, which is made of steps, evaluates one row, knows the
// whole language and words every error. The fast path, which is made of column steps, applies one
// operator at a time to many rows. It decides only the common cases, and asks the plain path for the rest.

// partRows is how many rows the fast path takes at a time. Their columns stay in the CPU's cache.
const partRows = math.MaxUint8 + 1

// column is the results of one operator for the rows of a part.
type column [partRows]scalar

// columnStep fills in these rows of out, which count from the start of the program's current part.
type columnStep func(out *column, rows []uint8)

// columnCompiler turns a syntax tree into column steps. It has to see the tree before the plain
// compiler, which rewrites what it delegates.
type columnCompiler struct {
	*RowProgram
	steps map[ast.Node]step // of the plain compiler, complete by the time that a column step runs
}

func (c columnCompiler) compile(node ast.Node) columnStep {
	if !mentions(node, "Row") {
		return c.constant(node)
	}
	if from, path, ok := cellPath(node); ok && len(path) == 0 {
		return c.cells(from)
	} else if ok {
		return c.unary(node, c.cells(from), path.field)
	}
	switch n := node.(type) {
	case *ast.ConditionalNode:
		return c.choice(n, n.Cond, (*scalar).truth, c.compile(n.Exp1), c.compile(n.Exp2))
	case *ast.UnaryNode:
		if decide := unaryOperators[n.Operator]; decide != nil {
			return c.unary(n, c.compile(n.Node), decide)
		}
	case *ast.BinaryNode:
		return c.operator(n)
	case *ast.BuiltinNode:
		return c.function(n)
	}
	return c.plain(node)
}

func (c columnCompiler) operator(n *ast.BinaryNode) columnStep {
	keepLeft := func(*column, []uint8) {}
	switch n.Operator {
	case "&&", "and":
		return c.choice(n, n.Left, (*scalar).truth, c.condition(n, n.Right), keepLeft)
	case "||", "or":
		return c.choice(n, n.Left, (*scalar).truth, keepLeft, c.condition(n, n.Right))
	case "??":
		return c.choice(n, n.Left, func(a *scalar) (bool, bool) { return a.isEmpty(), true }, c.compile(n.Right), keepLeft)
	}
	if decide := binaryOperators[n.Operator]; decide != nil {
		return c.binary(n, n.Left, n.Right, decide)
	}
	return c.plain(n)
}

// condition compiles the operand of a node that gives its truth.
func (c columnCompiler) condition(node, operand ast.Node) columnStep {
	return c.unary(node, c.compile(operand), func(a *scalar, _ *texts) bool {
		_, ok := a.truth()
		return ok
	})
}

func (c columnCompiler) function(n *ast.BuiltinNode) columnStep {
	if n.Name == "round" && len(n.Arguments) == 2 {
		return c.binary(n, n.Arguments[0], n.Arguments[1], roundTo)
	}
	if len(n.Arguments) != 1 {
		return c.plain(n)
	}
	if from, path, ok := cellPath(n.Arguments[0]); ok && n.Name == "len" {
		return c.unary(n, c.cells(from), path.length)
	}
	if decide := unaryFunctions[n.Name]; decide != nil {
		return c.unary(n, c.compile(n.Arguments[0]), decide)
	}
	return c.plain(n)
}

func (c columnCompiler) cells(from Column) columnStep {
	p := c.RowProgram
	return func(out *column, rows []uint8) {
		at, data := p.positions[p.position(from)], p.block.Data()
		for _, i := range rows {
			cell := p.cellAt(p.part.first+int(i), at)
			out[i].setText(cell.Type(), cell.In(data))
			out[i].fromData = true
		}
	}
}

func (c columnCompiler) unary(node ast.Node, operand columnStep, decide unaryRule) columnStep {
	room := &c.part.texts
	return c.orPlain(node, func(out *column, rows, undecided []uint8) []uint8 {
		operand(out, rows)
		for _, i := range rows {
			if a := &out[i]; a.kind == unknown || room.isFull() || !decide(a, room) {
				undecided = append(undecided, i)
			}
		}
		return undecided
	})
}

func (c columnCompiler) binary(node, left, right ast.Node, decide binaryRule) columnStep {
	first, second, others, room := c.compile(left), c.compile(right), new(column), &c.part.texts
	return c.orPlain(node, func(out *column, rows, undecided []uint8) []uint8 {
		first(out, rows)
		second(others, rows)
		for _, i := range rows {
			if a, b := &out[i], &others[i]; a.kind == unknown || b.kind == unknown || room.isFull() || !decide(a, b, room) {
				undecided = append(undecided, i)
			}
		}
		return undecided
	})
}

// choice evaluates an operand, and then for each row either yes or no, which find the operand's value in out.
func (c columnCompiler) choice(node, operand ast.Node, test func(*scalar) (truth, ok bool), yes, no columnStep) columnStep {
	first := c.compile(operand)
	var met, unmet []uint8
	return c.orPlain(node, func(out *column, rows, undecided []uint8) []uint8 {
		first(out, rows)
		met, unmet = met[:0], unmet[:0]
		for _, i := range rows {
			switch truth, ok := test(&out[i]); {
			case !ok || out[i].kind == unknown:
				undecided = append(undecided, i)
			case truth:
				met = append(met, i)
			default:
				unmet = append(unmet, i)
			}
		}
		yes(out, met)
		no(out, unmet)
		return undecided
	})
}

// orPlain hands the plain path the rows that try leaves undecided. That evaluates the operands again,
// so once it gets most rows of a part, it gets the rest of the block at once.
func (c columnCompiler) orPlain(node ast.Node, try func(out *column, rows, undecided []uint8) []uint8) columnStep {
	p, plain, givenUpIn := c.RowProgram, c.plain(node), 0
	var undecided []uint8
	return func(out *column, rows []uint8) {
		if givenUpIn == p.blocks {
			plain(out, rows)
			return
		}
		undecided = try(out, rows, undecided[:0])
		plain(out, undecided)
		if len(undecided) > partRows/2 {
			givenUpIn = p.blocks
		}
	}
}

// constant evaluates a node that is the same for all rows of a block.
func (c columnCompiler) constant(node ast.Node) columnStep {
	c.plainNodes++
	return func(out *column, rows []uint8) {
		if len(rows) == 0 {
			return
		}
		result := c.ask(c.steps[node], rows[0])
		for _, i := range rows {
			out[i] = result
		}
	}
}

// plain evaluates a node row by row.
func (c columnCompiler) plain(node ast.Node) columnStep {
	c.plainNodes++
	if from, ok := soleColumn(node); ok {
		return c.oncePerValue(node, from)
	}
	return func(out *column, rows []uint8) {
		plain := c.steps[node]
		for _, i := range rows {
			out[i] = c.ask(plain, i)
		}
	}
}

// ask returns the plain path's result for a row of the current part. After a failure it tries no more
// rows of that part, since the first error may well end the file.
func (p *RowProgram) ask(plain step, row uint8) scalar {
	if p.part.failed {
		return scalar{kind: unknown}
	}
	v, err := p.evalRow(plain, p.part.first+int(row))
	// The limit on items holds for the whole expression, of which this node may use its share.
	p.part.failed = err != nil || p.items > maxItems/p.plainNodes || len(p.part.texts)+len(v.bytes()) > maxTextBytes
	if p.part.failed || v.isDuration() {
		return scalar{kind: unknown}
	}
	return scalar{kind: v.kind, fromData: v.fromData, hasNumber: v.hasNumber, number: v.number, text: p.part.texts.join(v.text, nil)}
}

// The bounds of what oncePerValue remembers: the days of ten years fit.
const (
	maxRemembered      = 4096
	maxRememberedBytes = 128 // of a cell and its result
	staleAfterBlocks   = 256
)

// oncePerValue is plain for a node that depends on one cell alone. Dates and codes repeat, so each is
// parsed, matched or formatted only once.
func (c columnCompiler) oncePerValue(node ast.Node, from Column) columnStep {
	type answer struct {
		cell   pins.Type
		result scalar
	}
	p, answers, lastAddedIn := c.RowProgram, map[string]*answer{}, 0
	return func(out *column, rows []uint8) {
		if len(answers) == maxRemembered && p.blocks-lastAddedIn > staleAfterBlocks {
			clear(answers)
		}
		plain, at := c.steps[node], p.positions[p.position(from)]
		for _, i := range rows {
			cell := p.cellAt(p.part.first+int(i), at)
			text := cell.In(p.block.Data())
			if known := answers[string(text)]; known != nil && known.cell == cell.Type() {
				out[i] = known.result
				continue
			}
			out[i] = p.ask(plain, i)
			if result := out[i]; result.kind != unknown && len(answers) < maxRemembered && len(text)+len(result.text) <= maxRememberedBytes {
				result.text = bytes.Clone(result.text)
				answers[string(text)], lastAddedIn = &answer{cell.Type(), result}, p.blocks
			}
		}
	}
}

// soleColumn returns the column of a node that depends on nothing else that can change.
func soleColumn(node ast.Node) (sole Column, ok bool) {
	columns, bareRows, varies := map[Column]bool{}, 0, false
	ast.Walk(&node, visitor(func(place *ast.Node) {
		switch n := (*place).(type) {
		case *ast.IdentifierNode:
			if n.Value == "Row" {
				bareRows++
			}
			varies = varies || n.Value != "Row" && n.Value != "Params"
		case *ast.BuiltinNode:
			varies = varies || n.Name == "now"
		case *ast.MemberNode:
			if variable, name := field(n); variable == "Row" && name != nil {
				sole = Column{name.Value, n.Optional}
				columns[sole] = true
				bareRows--
			}
		}
	}))
	return sole, len(columns) == 1 && bareRows == 0 && !varies
}
