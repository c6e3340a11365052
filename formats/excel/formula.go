package excel

import (
	"context"
	"errors"
	"io"
)

const (
	unsavedFormula   = "a formula has no stored value; open the workbook in a spreadsheet program and save it"
	errNotCalculated = refusal("the workbook's formulas were never calculated, and hold 0 or nothing in place of their results; " +
		"open it in a spreadsheet program, recalculate it (Ctrl+Shift+F9 in LibreOffice) and save it")
)

// noteResult records that the row has a formula. A placeholder is a stored result that the
// workbook's writer may have made up.
func (r *row) noteResult(placeholder bool) {
	r.placeholder, r.calculated = r.placeholder || placeholder, r.calculated || !placeholder
}

// checkCalculated refuses a workbook in which every formula has a placeholder. It reads the sheets
// only once, and only as far as the first real result.
func (w *workbook) checkCalculated(ctx context.Context) error {
	w.calculation.Do(func() { w.calculationErr = w.findResult(ctx) })
	return w.calculationErr
}

func (w *workbook) findResult(ctx context.Context) error {
	var r row
	for _, s := range w.sheets {
		rows, err := s.open()
		for err == nil {
			r.reset()
			if err = rows.next(&r); r.calculated {
				return nil
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return errNotCalculated
}
