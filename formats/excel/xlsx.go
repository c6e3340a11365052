package excel

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// The parts that are read may expand to freeBytes plus maxExpansion times the file's size.
// Real sheets expand 5 to 30 times.
const (
	freeBytes    = 64 << 20
	maxExpansion = 200
	maxListBytes = 16 << 20 // of a part that lists sheets or other parts
)

// archive is the zip of an .xlsx or an .ods.
type archive struct {
	parts  map[string]*zip.File // by partName
	budget uint64
}

type relation struct{ kind, target string }

func partName(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

func (w *workbook) openZip() error {
	files, err := zip.NewReader(w.content, w.content.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	files.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a := &archive{parts: map[string]*zip.File{}, budget: freeBytes + maxExpansion*uint64(w.content.size)}
	for _, file := range files.File {
		a.parts[partName(file.Name)] = file
	}
	if a.parts["mimetype"] != nil && a.parts["encrypted-package"] != nil {
		return errEncrypted
	}
	if a.parts["mimetype"] != nil && a.parts["content.xml"] != nil {
		return w.openOds(a)
	}
	main, err := a.mainPart()
	if err != nil {
		return err
	}
	related, err := a.relations(main)
	if err != nil {
		return err
	}
	if err := w.readSheetList(a, main, related); err != nil {
		return err
	}
	if name := targetOf(related, "styles"); name != "" {
		if err := w.readStyles(a, name); err != nil {
			return err
		}
	}
	if name := targetOf(related, "sharedStrings"); a.parts[name] != nil {
		return w.readStrings(a, name)
	}
	return nil
}

func (a *archive) mainPart() (string, error) {
	if a.parts["_rels/.rels"] == nil {
		return "", refusal("it is a zip archive, and no workbook; put Unzip first")
	}
	related, err := a.relations("")
	main := targetOf(related, "officeDocument")
	if err == nil && path.Ext(main) == ".bin" {
		err = refusal("it is a binary workbook (.xlsb)" + saveAsXlsx)
	}
	return cmp.Or(main, "xl/workbook.xml"), err
}

// reserve finds a part, and counts it against the limit. The zip reader holds it to its stated size.
func (a *archive) reserve(name string, limit uint64) (*zip.File, error) {
	file := a.parts[name]
	switch {
	case file == nil:
		return nil, fmt.Errorf("its part %q is missing", name)
	case file.Flags&1 != 0:
		return nil, errEncrypted
	case file.Method != zip.Store && file.Method != zip.Deflate:
		return nil, refusal("it is packed by another method than Deflate" + saveAsXlsx)
	case file.UncompressedSize64 > min(a.budget, limit):
		return nil, refusal(fmt.Sprintf("its part %s expands to %d MiB, beyond the limit (in all, 64 MiB plus 200 times the file's size)%s",
			file.Name, file.UncompressedSize64>>20, saveAsXlsx))
	}
	a.budget -= file.UncompressedSize64
	return file, nil
}

func openPart(file *zip.File) (*tags, error) {
	content, err := file.Open() // it holds nothing that needs closing
	return &tags{from: content}, err
}

// walk calls visit for each tag of a part, up to the end of the root element.
func (a *archive) walk(name string, limit uint64, root string, visit func(*tags) error) error {
	file, err := a.reserve(name, limit)
	if err != nil {
		return err
	}
	t, err := openPart(file)
	for err == nil && t.next() && !t.ends(root) {
		err = visit(t)
	}
	if err != nil {
		return err
	}
	return t.finish(t.ends(root))
}

// relations returns the parts that a part refers to, by their ids.
func (a *archive) relations(part string) (map[string]relation, error) {
	folder, base := path.Split(part)
	found := map[string]relation{}
	return found, a.walk(folder+"_rels/"+base+".rels", maxListBytes, "Relationships", func(t *tags) error {
		if !t.opens("Relationship") {
			return nil
		}
		target := strings.ReplaceAll(t.attribute("Target"), `\`, "/")
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		if plain, err := url.PathUnescape(target); err == nil && a.parts[partName(target)] == nil {
			target = plain
		}
		found[t.attribute("Id")] = relation{path.Base(t.attribute("Type")), partName(target)}
		return nil
	})
}

func targetOf(related map[string]relation, kind string) (target string) {
	for _, r := range related {
		if r.kind == kind {
			target = max(target, r.target)
		}
	}
	return target
}

func (w *workbook) readSheetList(a *archive, main string, related map[string]relation) error {
	first := true
	return a.walk(main, maxListBytes, "workbook", func(t *tags) error {
		switch {
		case first && !t.opens("workbook"):
			return errOtherDocument
		case t.opens("workbookPr") && t.attribute("date1904") != "":
			w.from1904, _ = strconv.ParseBool(t.attribute("date1904"))
		case t.opens("calcPr"):
			w.stale, _ = strconv.ParseBool(t.attribute("fullCalcOnLoad"))
		case t.opens("sheet"):
			part := related[t.attribute("id")]
			if part.kind != "worksheet" && (part.kind != "" || t.attribute("id") == "") { // a chart or a macro
				break
			}
			file, err := a.reserve(part.target, a.budget)
			if err != nil {
				return err
			}
			w.sheets = append(w.sheets, sheet{
				name: strings.ToValidUTF8(t.attribute("name"), "\ufffd"), hidden: strings.HasSuffix(t.attribute("state"), "idden"),
				merges: sync.OnceValues(func() ([]area, error) { return readMerges(file) }),
				open: func() (rowReader, error) {
					t, err := openPart(file)
					return &xlsxSheet{tags: t, book: w, strings: lookup{sharedStrings: &w.strings}}, err
				},
			})
		}
		first = false
		return nil
	})
}

func (w *workbook) readStyles(a *archive, name string) error {
	var formats []int
	var inFormats, inStyles bool // other lists have elements of the same names
	defined := map[int]style{}
	err := a.walk(name, a.budget, "styleSheet", func(t *tags) error {
		id, _ := strconv.Atoi(t.attribute("numFmtId"))
		switch {
		case string(t.name) == "numFmts":
			inFormats = !t.ends("numFmts")
		case string(t.name) == "cellXfs":
			inStyles = !t.ends("cellXfs")
		case inFormats && t.opens("numFmt"):
			defined[id] = styleOf(t.attribute("formatCode"))
		case inStyles && t.opens("xf"):
			formats = append(formats, id)
		}
		if len(formats)+len(defined) > maxStyles {
			return refusal("it has more than a million styles" + saveAsXlsx)
		}
		return nil
	})
	w.setStyles(formats, defined)
	return err
}

func (w *workbook) readStrings(a *archive, name string) error {
	var text []byte
	err := a.walk(name, a.budget, "sst", func(t *tags) (err error) {
		if !t.opens("si") {
			return nil
		}
		if text, err = t.richText(text, "si"); err != nil {
			return err
		}
		return w.strings.add(text)
	})
	if err != nil {
		return err
	}
	return w.strings.endPage()
}
