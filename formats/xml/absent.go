package xml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/xmlscan"
	"github.com/flowrun/flowrun/pins"
)

// absence gathers what tells a file that has no records from a RecordPath that is mistyped.
type absence struct {
	parentDepth int      // of the open element that should hold the records, or 0
	parent      bool     // the file has such an element
	emptyParent bool     // and one is empty
	lookalike   []string // an element in it that the path may have meant
	otherList   []string // an element that repeats in it, or is named as records are
	errorName   string   // of an element in it that reports a failure
}

// noteOutside takes in the innermost open element, which is no record.
func (r *reader) noteOutside() {
	a, depth := &r.absence, len(r.open)
	name, wanted := strings.ToLower(localName(r.open[depth-1])), strings.ToLower(r.path.names[len(r.path.names)-1])
	isChild := depth > 1 && r.path.couldLieIn(r.open[:depth-1])
	if a.lookalike == nil && (isChild && isTypo(wanted, name) || a.parentDepth > 0 && name == wanted) {
		a.lookalike = append(a.lookalike, r.open...)
	}
	// Every ISO 20022 statement repeats Bal, for its opening and closing balances.
	repeats := a.parentDepth > 0 && r.previous == r.open[depth-1] && depth <= a.parentDepth+1 && name != "bal"
	isRecord := isChild && isRecordName(name, strings.ToLower(localName(r.open[depth-2])))
	if isChild && (name == "error" || name == "fault") && r.Kind != xmlscan.EmptyTag && !r.listsName(r.open[:depth-1], name) {
		a.errorName = r.open[depth-1]
	}
	if (repeats || isRecord) && a.otherList == nil && !r.listsName(r.open[:depth-1], name) {
		a.otherList = append(a.otherList, r.open...)
	}
	if len(r.path.names) > 1 && r.path.couldLieIn(r.open) {
		a.parent, a.parentDepth = true, depth
	}
}

// isRecordName reports whether an element is likely to be a record even where it stands alone: it has
// a usual name for one, or its parent is named after it, as orders and OrderList are. Both are in lower case.
func isRecordName(name, parent string) bool {
	return slices.Contains([]string{"ntry", "stmttrn", "entry", "transaction", "record", "row", "item", "line"}, name) ||
		slices.Contains([]string{name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies", name + "list"}, parent)
}

// isTypo reports whether two names differ by about a letter, or by two that are swapped.
func isTypo(a, b string) bool {
	allowed := 1 + len(a)/6
	if len(a) < 3 || max(len(a)-len(b), len(b)-len(a)) > allowed {
		return false
	}
	for i := range len(a) - 1 {
		if a[:i]+a[i+1:i+2]+a[i:i+1]+a[i+2:] == b {
			return true
		}
	}
	return levenshtein.ComputeDistance(a, b) <= allowed
}

// checkAbsence judges a file in which the path has matched nothing.
func (r *reader) checkAbsence(h *formats.Header) error {
	a, suggestion, orElse := r.absence, r.outline.suggestion(), ""
	switch {
	case a.lookalike != nil:
		suggestion = rootedPath(a.lookalike)
	case a.errorName != "":
		return pins.BadFile(fmt.Errorf("%s has <%s> in place of %s; have it sent again, or if the file just has no records, add that element to Lists", r.file, a.errorName, r.path))
	case a.otherList != nil:
		suggestion = rootedPath(a.otherList)
		orElse = "; if the file just has no records, add that element to Lists"
	case r.guessed:
		return nil
	case a.parent, a.emptyParent && r.outline.list == nil:
		h.Notes = []string{fmt.Sprintf("the file has no rows, since it has no element %s", r.path)}
		return nil
	case len(r.path.names) == 1 && r.outline.list == nil:
		orElse = "; to let a file have no records, name their parent too, as in Stmt/Ntry"
	}
	return pins.BadFile(fmt.Errorf("%s has no element %s, which RecordPath names; correct it, perhaps to %s%s", r.file, r.path, suggestion, orElse))
}
