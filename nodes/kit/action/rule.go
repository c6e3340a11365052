package action

import (
	"slices"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/pins"
)

// Verb is what a rule does to a file.
type Verb int

// The verbs.
const (
	Copy Verb = iota + 1
	Move
	Delete
)

// Choices implements engine.Dropdown.
func (Verb) Choices() []string { return []string{"Copy", "Move", "Delete"} }

// When is the moment at which a rule applies.
type When int

// The moments.
const (
	OnSuccess When = iota + 1
	OnFailure
	First
)

// Choices implements engine.Dropdown.
func (When) Choices() []string { return []string{"OnSuccess", "OnFailure", "First"} }

// Rule is the settings of a FileAction. The source to whose Files pin the node is wired carries it out.
type Rule struct {
	Action           Verb                `required:"true" fixed:"true" doc:"What to do to each file. Copies are made before any file is moved or deleted."`
	When             When                `default:"OnSuccess" main:"true" fixed:"true" doc:"OnSuccess acts on the files that committed, after their outputs. OnFailure acts on a file that failed for its own content or permissions. First acts after all downloads and before any Output, and is not rolled back: files that it moves are not taken again if the run then fails."`
	Destination      *engine.Destination `main:"true" when:"Action=Copy,Move" doc:"For Copy and Move: the Location settings of the folder to put the files in. Its RemotePath may hold tokens, as in /archive/%DATE%. Subfolders are kept."`
	FileName         expr.Template       `default:"%FILENAME%" main:"true" when:"Action=Copy,Move" doc:"The file's name in Destination."`
	IfExists         placement.IfExists  `default:"Fail" when:"Action=Copy,Move" doc:"What to do when the name is taken. Fail stops the run before it touches any file; with OnFailure, the step waits for a later run instead. KeepBoth adds a timestamp, and ReplaceIfNewer replaces if a time is unknown. A file that Skip or ReplaceIfNewer passes over stays where it is. No file replaces an output or a copy of the same run."`
	Direct           bool                `when:"Action=Copy,Move" doc:"Write straight to the final name, for accounts that may do nothing but upload. A reader may then see half a file, and after a crash may see it twice."`
	MaxFilesToDelete *int                `min:"0" main:"true" when:"Action=Move,Delete" doc:"If the source finds more files than this, the run fails before it touches any. Delete needs it, and Move heeds it."`
}

// Actor is a node that embeds a Rule.
type Actor interface{ rule() *Rule }

func (r *Rule) rule() *Rule { return r }

func (r *Rule) isDirectTo(at batch.Place) bool {
	return r.Direct && r.Destination != nil && placement.IsAt(&r.Destination.Location, at)
}

// Removes reports whether the rule takes files away from their source.
func (r *Rule) Removes() bool { return r.Action == Move || r.Action == Delete }

// Files is a source's Files pin.
type Files = engine.Output[*pins.FileList]

// RulesOn returns the rules that are wired to a pin.
func RulesOn(files Files) (rules []*Rule) {
	for _, actor := range engine.Targets[Actor](files) {
		rules = append(rules, actor.rule())
	}
	return rules
}

// Origin is what validation has to know of a source that carries out rules.
type Origin struct {
	Rules []*Rule
	// Removers names, for OnSuccess and OnFailure, the source's own setting that removes those files.
	Removers map[When]string
	// InPlace means that nothing is downloaded, and Read that Output is wired.
	InPlace, Read bool
	// ReadOnly means that no file can be removed.
	ReadOnly bool
}

// RemovesTaken reports whether a file that commits is gone from the source afterwards.
func (r Origin) RemovesTaken() bool {
	return r.Removers[OnSuccess] != "" || slices.ContainsFunc(r.Rules, func(r *Rule) bool { return r.Removes() && r.When != OnFailure })
}

// Source is a node that carries out the rules on its Files pin, by way of [OpenRules].
type Source interface{ Origin() Origin }
