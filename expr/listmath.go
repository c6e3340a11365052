package expr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// numbers returns the results that are not empty as numbers, and the type of their sum.
func (l *listCall) numbers() (all []number, kind pins.Type, err error) {
	kind = pins.Integer
	err = l.each(func(_ int, result *value) error {
		switch {
		case result.isEmpty():
		case !result.readNumber():
			return result.notANumber()
		default:
			all, kind = append(all, result.number), calculatedKind(kind, result.kind)
		}
		return nil
	})
	return all, kind, err
}

func total(numbers []number) (sum number) {
	for _, n := range numbers {
		sum = sum.plus(n)
	}
	return sum
}

// average is null for no numbers.
func average(numbers []number) *value {
	if len(numbers) == 0 {
		return new(value)
	}
	return new(value).setNumber(pins.Decimal, total(numbers).dividedBy(number{small: int64(len(numbers))}))
}

func (l *listCall) sum() (any, error) {
	numbers, kind, err := l.numbers()
	return new(value).setNumber(kind, total(numbers)), err
}

func (l *listCall) mean() (any, error) {
	numbers, _, err := l.numbers()
	return average(numbers), err
}

func (l *listCall) median() (any, error) {
	numbers, _, err := l.numbers()
	slices.SortFunc(numbers, number.compare)
	if len(numbers) > 2 {
		numbers = numbers[(len(numbers)-1)/2 : len(numbers)/2+1]
	}
	return average(numbers), err
}

func (l *listCall) extreme(highest bool) (any, error) {
	best, pick := new(value), extreme(highest)
	err := l.each(func(_ int, result *value) error {
		picked, err := pick(nil, best, result)
		if picked == result {
			best = result.clone()
		}
		return err
	})
	return best, err
}

// sort keeps the order of equal items. Text is ordered as text, and what is empty is lowest.
func (l *listCall) sort() (any, error) {
	direction, err := l.direction()
	if err != nil {
		return nil, err
	}
	type keyed struct {
		item any
		key  *value
	}
	all := make([]keyed, len(l.items))
	err = l.each(func(i int, result *value) error {
		all[i] = keyed{l.items[i], result.clone()}
		all[i].key.fromData = false
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b keyed) int {
		if a.key.isEmpty() || b.key.isEmpty() {
			return direction * cmp.Compare(a.key.filled(), b.key.filled())
		}
		found, mismatch := order(a.key, b.key)
		err = cmp.Or(err, mismatch)
		return direction * found
	})
	sorted := make([]any, len(all))
	for i, each := range all {
		sorted[i] = each.item
	}
	return sorted, err
}

func (v *value) filled() int {
	if v.isEmpty() {
		return 0
	}
	return 1
}

// direction is 1 for an ascending sort, and -1 for a descending one.
func (l *listCall) direction() (int, error) {
	if l.extra.eval == nil {
		return 1, nil
	}
	given, err := l.extra.eval()
	if err != nil {
		return 0, err
	}
	if direction, ok := map[string]int{"asc": 1, "desc": -1}[string(given.bytes())]; ok {
		return direction, nil
	}
	return 0, fmt.Errorf("%s is no order; give 'asc' or 'desc'", given)
}
