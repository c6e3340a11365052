package lookup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/detect"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/formats/flat"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/formats/xml"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
)

// source is the settings that say where the reference comes from.
type source struct {
	File       string            `main:"true" doc:"The reference, such as /ref/products.csv: in the data folder, or under the RemotePath of Connection. It is read as by AutoDecoder, unless one of Csv, Excel, Json, Xml and Flat is given."`
	Connection engine.Connection `doc:"The name of a group under the flow's Connections, to read File there instead of the data folder."`
	Encoding   string            `default:"UTF-8" doc:"How to read the bytes of File, if it is text: any IANA name, such as windows-1252."`
	Types      []formats.Column  `fixed:"true" doc:"The types of the columns of File, as in a decoder's Columns."`

	CSV   *csv.Format   `name:"Csv" fixed:"true" doc:"Reads File with these settings of CsvDecoder."`
	Excel *excel.Format `fixed:"true" doc:"Reads File with these settings of ExcelDecoder."`
	JSON  *json.Format  `name:"Json" fixed:"true" doc:"Reads File with these settings of JsonDecoder."`
	XML   *xml.Format   `name:"Xml" fixed:"true" doc:"Reads File with these settings of XmlDecoder."`
	Flat  *flat.Format  `fixed:"true" doc:"Reads File with these settings of FlatDecoder."`

	Database database.Address `secret:"true" fixed:"true" main:"true" doc:"Where to run Query, given as for WriteTable."`
	Query    string           `fixed:"true" main:"true" doc:"A SELECT statement whose result is the reference, in place of File."`
}

// checkedFormat is a format with settings of its own.
type checkedFormat interface {
	formats.Format
	Check(formats.Checker)
}

// givenFormats returns the formats that the flow gives, by their settings' names.
func (s *source) givenFormats() map[string]checkedFormat {
	given := map[string]checkedFormat{}
	if s.CSV != nil {
		given["Csv"] = s.CSV
	}
	if s.Excel != nil {
		given["Excel"] = s.Excel
	}
	if s.JSON != nil {
		given["Json"] = s.JSON
	}
	if s.XML != nil {
		given["Xml"] = s.XML
	}
	if s.Flat != nil {
		given["Flat"] = s.Flat
	}
	return given
}

func (s *source) check(c *engine.Checker) {
	switch {
	case c.Given("File") == c.Given("Query"):
		c.Errorf("File", "the reference is a file or a query; give either File, or Database and Query")
	case c.Given("Query") != c.Given("Database"):
		c.Errorf("Query", "Query and Database belong together; give both, or only File")
	case c.Given("Query"):
		s.Database.Check(c)
	default:
		s.checkFile(c)
	}
}

func (s *source) checkFile(c *engine.Checker) {
	if name, err := paths.Clean(s.File); err != nil || name == "" {
		c.Errorf("File", "this is no file inside the folder; give one such as /ref/products.csv")
	}
	if encoding, _ := ianaindex.IANA.Encoding(s.Encoding); encoding == nil {
		c.Errorf("Encoding", "%q is not a supported IANA name; give one such as UTF-8 or windows-1252", s.Encoding)
	}
	formats.CheckColumns(c, "Types", s.Types)
	if s.Flat != nil && len(s.Types) > 0 {
		c.Errorf("Types", "a fixed-width file has its types in Flat's Columns; move them there")
	}
	given := s.givenFormats()
	if len(given) > 1 {
		c.Errorf("File", "a file has one format; give only one of Csv, Excel, Json, Xml and Flat")
	}
	for name, format := range given {
		format.Check(nestedChecker{c, name})
	}
}

// nestedChecker reports the problems of the settings inside an object.
type nestedChecker struct {
	checker *engine.Checker
	object  string
}

func (n nestedChecker) Errorf(setting, format string, args ...any) {
	n.checker.Errorf(n.object+"."+setting, format, args...)
}

func (n nestedChecker) Known(...string) bool { return n.checker.Known(n.object) }

// Probe implements engine.Prober.
func (s *source) Probe(c *engine.Call, _ func(...string) bool) (string, error) {
	return database.Probe(c, s.Database, s.Query)
}

func (s *source) name() string {
	if s.Query != "" {
		return "the result of Query"
	}
	return s.File
}

// read visits the reference's rows.
func (s *source) read(c *engine.Call, visit func(*pins.Records) error) error {
	if s.Query == "" {
		return s.readFile(c, visit)
	}
	db, err := database.Open(c, s.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Read(c, c.Node(), s.Query, visit)
}

func (s *source) readFile(c *engine.Call, visit func(*pins.Records) error) error {
	file, err := s.findFile(c)
	if err != nil {
		return err
	}
	content, err := scratch.ReaderAt(c, file) // a decoder may read it several times
	if err != nil {
		return err
	}
	defer content.Close()
	file = content.Stream(file, file.Name)

	var format formats.Format
	for _, given := range s.givenFormats() {
		format = given
	}
	if format == nil {
		choice, err := detect.Pick(c, file)
		if err != nil {
			return err
		}
		format = choice.Format
	}
	settings := formats.Settings{Columns: s.Types}
	if s.Flat != nil {
		settings = s.Flat.Shared()
	}
	open, release, err := decode.Load(c, file, format)
	if err != nil {
		return err
	}
	defer release()
	return settings.Decode(c, formats.Job{Node: c.Node(), File: file.Name, Open: open, Now: c.Now(), Log: c.Log(), Output: visit, Rejected: refuse})
}

// refuse gives the error for the first of a decoder's rejected rows.
func refuse(rejected *pins.Records) error {
	_, line := rejected.Value(0, rejected.Schema.Index("line"))
	_, reason := rejected.Value(0, rejected.Schema.Index("reason"))
	return fmt.Errorf("line %s: %s", line, reason)
}

// findFile finds File on a server, in the data folder or, in a flow test, among the case's references.
func (s *source) findFile(c *engine.Call) (*pins.FileStream, error) {
	name, err := paths.Clean(s.File)
	if err != nil {
		return nil, err
	}
	file := &pins.FileStream{Name: path.Base(name), Size: -1, Encoding: s.Encoding}
	at := c.Ledger().Data
	switch trial := c.Sampling(); {
	case trial.References != "":
		return file, findLocal(file, filepath.Join(trial.References, file.Name), "put a sample of it there")
	case s.Connection.Location != nil:
		if at, err = c.Open(s.Connection.Location); err != nil {
			return nil, err
		}
	case trial.DataDir != "":
		return file, findLocal(file, filepath.Join(trial.DataDir, filepath.FromSlash(name)), "put it there, or correct File")
	}
	entry, err := at.Stat(c, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; put it there, or correct File", at.URL(name))
	}
	file.Size, file.Open = entry.Size, func(ctx context.Context) (io.ReadCloser, error) { return at.Open(ctx, name, entry) }
	return file, err
}

func findLocal(file *pins.FileStream, name, remedy string) error {
	file.Open = func(context.Context) (io.ReadCloser, error) { return os.Open(name) }
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s; %s", name, remedy)
	}
	return nil
}
