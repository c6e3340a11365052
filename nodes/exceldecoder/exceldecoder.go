// Package exceldecoder is the ExcelDecoder node.
package exceldecoder

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("ExcelDecoder", "Reads a workbook, told by its content, with a schema for each sheet: .xlsx, .xls (Excel 97 and later), "+
	".ods, an Excel 2003 XML spreadsheet, or the tables of a web page. A merged cell gives its value to each of its rows. "+
	"A cell gives its stored value and type, not its display text: a fraction to Excel's 15 digits, a date in ISO form, a time or a duration as "+
	"text such as 36:30:00, an error as text such as #N/A, and an empty cell null. A formula gives its last result; one that was never "+
	"calculated is refused. Empty rows are skipped. A row may have up to 16 MiB of text, and an .xlsx may expand to 64 MiB plus 200 times its size.",
	(*node).run)

type node struct {
	excel.Format
	decode.Decoder
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Format.Check(c)
	n.Decoder.Check(c)
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error { return n.Read(c, file, n.Format) }
