package bookmark

import (
	"time"

	"github.com/flowrun/flowrun/expr"
)

// outliers keeps the two highest distinct values, to tell a placeholder such as 9999-12-31 from growth.
type outliers struct {
	highest, second expr.Position
	count           int    // of distinct values, up to 2
	text            string // of highest; empty while that is the old bookmark
}

func (o *outliers) add(at expr.Position, text []byte) {
	switch order, _ := at.Compare(o.highest); {
	case o.count == 0 || order > 0:
		o.second, o.highest, o.text = o.highest, at, string(text)
		o.count = min(o.count+1, 2)
	case order < 0:
		if beyond, _ := at.Compare(o.second); o.count == 1 || beyond > 0 {
			o.second, o.count = at, 2
		}
	}
}

// highestIsFar reports whether the highest value is new, and is a time half a year beyond both the
// present and the other values, or a number several times as high as any other.
func (o *outliers) highestIsFar(now time.Time) bool {
	if o.text == "" {
		return false
	}
	highest, isTime := o.highest.Time()
	if !isTime {
		const factor, leastGap = 4, 1000
		return o.count == 2 && o.highest.Float() > factor*o.second.Float()+leastGap
	}
	if highest.After(now.AddDate(50, 0, 0)) { // there may be several placeholders
		return true
	}
	second, _ := o.second.Time()
	return highest.After(now.AddDate(0, 6, 0)) && highest.After(second.AddDate(0, 6, 0))
}
