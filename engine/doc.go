// Package engine is the node author's API. It also validates and runs flows, for package runner; a
// program that runs flows starts there.
//
// A node is a struct. Its exported fields are its outlets and its settings, and one method does its
// work. Validation, the reference and the JSON Schema all follow from that declaration.
//
//   - Declare a [NodeType] with [Processor], [Consumer], [Source] or [Trigger], and add it to a [Registry].
//   - Outlets are fields of the types [Output], [Continue], [Failed] and [Routes].
//   - The method gets a [Call]: the log, the current file, the stores and the ledger of effects.
//   - A method Check(*[Checker]) reports settings that do not fit together.
//   - Optional interfaces ask for more: [Prober], [Rehearser], [Client], [Vetter], [RunWide], [Scheduled], [Receiver],
//     [Partitioned] and [Rememberer].
//
// A host uses only [Registry.Load], and [Setting] to describe the nodes.
//
// # Settings
//
// A setting is a string, bool, number, time.Duration, expr.Template, encoding.TextUnmarshaler,
// [Dropdown], [Connection], or a struct, slice, pointer or string-keyed map of these. The fields of an
// embedded struct count as the node's own. These tags describe a setting:
//
//	doc:"..."        what it means, for the reference
//	name:"..."       its name in flow files, if that is not the field's
//	default:"..."    its value when a flow gives none
//	required:"true"  a flow must give it
//	min:"1" max:"9"  the bounds of a number, or of a text's length
//	secret:"true"    its value is kept out of logs and errors; only some parts, if it has Secrets() []string
//	fixed:"true"     it cannot depend on the run
//	condition:"true" a [RowExpression] or an [Aggregate] has to give true or false
//	numbered:"true"  a template may have %SEQUENCE%, since the node gives it a number
//	for:"FTP,FTPS"   the protocols to which it applies
//
// These tags only shape the node's form in the editor:
//
//	group:"Memory"      on an embedded struct: the heading under which its settings are shown
//	main:"true"         it is in sight from the start; without any such tag, the first four settings are
//	when:"Mode=Upsert"  it is offered only while another setting has one of these values
//	columns:"Input"     its values name columns, of the rows at this pin or under this name of [Call.Show]
//	keycolumns:"Input"  the same for the keys of a map
//	overrides:"true"    in an object: without it, the setting of the same name around the object applies
//	unset:"Automatic"   on a *bool: leaving it out is a third choice, of this name; see also [Checker.Imply]
//
// Any setting may be an expression. The engine fills the fields in before each call, so a node just
// reads them. Rules between settings go into a method Check(*Checker).
//
// The exceptions are [RowExpression], [RowExpressions] and [Routes], which the node evaluates row by row,
// and [Aggregate] and [Aggregates], which it evaluates over many rows.
//
// # Calls
//
// A flow has one run at a time, and emitting is a call that returns when everything downstream has.
// So a node needs no locks, and must emit from the goroutine that called it.
package engine
