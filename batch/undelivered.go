package batch

import "fmt"

// Delivery is a Step on a source file that also puts the file somewhere.
type Delivery interface {
	// IsDelivered reports whether nothing is left to put anywhere.
	IsDelivered() bool
}

// Undelivered returns an error if a [Delivery] is left for a later run. That fails this run, but unlike an
// output that cannot be published, it stops no other file. It is called after [Ledger.Flush].
func (l *Ledger) Undelivered() error {
	var first *entry
	count := 0
	for _, e := range l.left.steps {
		if step, ok := e.step.(Delivery); ok && !step.IsDelivered() {
			count++
			if first == nil || first.err == nil && e.err != nil {
				first = e
			}
		}
	}
	if first == nil {
		return nil
	}
	cause, others := first.LastError, ""
	if cause == "" {
		cause = "an earlier step found the server down"
	}
	if count > 1 {
		others = fmt.Sprintf(" (and %d more)", count-1)
	}
	return fmt.Errorf("could not %s%s: %s; the file stays at its source, and later runs try again", first.step, others, cause)
}
