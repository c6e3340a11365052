// Package writetable is the WriteTable node.
//
// A sink stages its rows in a file (stage.go). When its batch ends, the rows are loaded on trial, in a
// transaction that stays open (session.go), so the database itself refuses a bad file before anything
// is committed. The journalled step (load.go) then commits that transaction or, if it is gone, repeats
// the load from the staged file (apply.go).
package writetable

import (
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("WriteTable", "Loads records into a table of SQLite, PostgreSQL, MySQL or MariaDB. "+
	"A load is invisible until its file commits, happens exactly once, and is recorded in the table "+loadsTable+". "+
	"A row that the table refuses, or that it would store with fewer digits, fails its file. No rows leave the table's columns as they are.",
	(*node).begin).WithSteps(func() batch.Step { return &load{} })

// Mode says what a load does with the rows that the table has.
type Mode int

// The modes.
const (
	Append Mode = iota + 1
	Replace
	Upsert
)

// Choices implements engine.Dropdown.
func (Mode) Choices() []string { return []string{"Append", "Replace", "Upsert"} }

func (m Mode) String() string { return m.Choices()[m-1] }

// SchemaUpdate says how a load may change a table that exists.
type SchemaUpdate int

// The ways to treat a table's columns.
const (
	AddColumns SchemaUpdate = iota + 1
	Recreate
	Preserve
)

// Choices implements engine.Dropdown.
func (SchemaUpdate) Choices() []string { return []string{"AddColumns", "Recreate", "Preserve"} }

type node struct {
	Continue engine.Continue

	Database       database.Address  `default:"/flowrun.db" secret:"true" fixed:"true" main:"true" doc:"An SQLite file in the data folder, or a URL such as postgres://user:password@host:5432/name?sslmode=verify-full. For MySQL and MariaDB, it starts with mysql://. The URL's password is kept out of logs."`
	Schema         string            `fixed:"true" doc:"For PostgreSQL: the schema that has the table and the record of loads. It must exist. By default, the user's search path decides."`
	Table          expr.Template     `default:"%SCHEMA%" main:"true" doc:"The table, which is created if it is missing. By default, each schema goes to a table of its own name. Tables and columns are matched in any letter case, and Order ID fills a column order_id."`
	Mode           Mode              `default:"Append" fixed:"true" main:"true" doc:"Append adds the rows. Replace first empties the table, once in a run; a file that is blank or holds an error message fails, and leaves the table. Upsert updates the rows that have the same KeyColumns and adds the others; of rows with one key, the last wins."`
	KeyColumns     []string          `main:"true" when:"Mode=Upsert" columns:"Input" doc:"For Upsert: the columns that identify a row. A row with an empty key fails its file."`
	SchemaUpdate   SchemaUpdate      `default:"AddColumns" doc:"For a table that exists. AddColumns adds the columns that it lacks, but fails a file whose header has a new column in place of one that earlier loads filled. Recreate, with Replace, drops it and creates it anew. Preserve fails a file with a column that it lacks."`
	TimeoutSeconds float64           `default:"30" min:"0.01" fixed:"true" doc:"For a server: how long to wait on a connection that has gone silent. A statement that the server is still working on is never cut."`
	BatchScope     engine.BatchScope `doc:"The id of the node whose batch makes one load. By default that is the innermost batch, so one file; with Replace it is the source's whole run. The loads of a Replace commit together, whatever this says."`
}

// address returns the Database setting, completed with the others that concern the connection.
func (n *node) address() *database.Address {
	d := n.Database
	d.Schema, d.Timeout = n.Schema, time.Duration(n.TimeoutSeconds*float64(time.Second))
	return &d
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	if n.Mode == Replace || n.SchemaUpdate == Recreate {
		c.Claim(engine.Claim{Settings: []string{"Table", "Database", "Schema"}, Clash: "wipe out each other's rows; give each a table of its own, as in ='orders_' + Params.Shop"})
	}
	if n.Table.UsesFile() && !c.HasFile() {
		c.Errorf("Table", "no file leads to this node, so its name tokens stand for nothing; give a fixed name or %%SCHEMA%%")
	}
	if n.Database.Dialect == database.PostgreSQL && strings.Contains(n.Table.String(), ".") {
		c.Warnf("Table", "the dot is part of the table's name; to pick a PostgreSQL schema, set Schema")
	}
	if n.Schema != "" && n.Database.File != "" && c.Known("Database") {
		c.Errorf("Schema", "SQLite has no schemas; remove this, or give Database the URL of a PostgreSQL database")
	}
	if n.Schema != "" && n.Database.Dialect == database.MySQL {
		c.Errorf("Schema", "in MySQL a schema is a database; remove this, and name it at the end of the URL in Database")
	}
	if n.Schema != "" && n.Database.Option("search_path") != "" {
		c.Errorf("Schema", "the URL in Database has a search_path too; remove one of them")
	}
	n.Database.Check(c)
	if !c.Known("Mode") {
		return
	}
	switch keys := n.KeyColumns; {
	case n.Mode == Upsert && len(keys) == 0:
		c.Errorf("KeyColumns", "Upsert needs the columns that identify a row; name them here")
	case n.Mode != Upsert && len(keys) > 0:
		c.Errorf("KeyColumns", "only Upsert uses keys; set Mode to Upsert, or remove this setting")
	}
	for i, key := range n.KeyColumns {
		if key == "" || slices.ContainsFunc(n.KeyColumns[:i], func(other string) bool { return strings.EqualFold(other, key) }) {
			c.Errorf("KeyColumns", "%q is empty or given twice; name each column once", key)
		}
	}
	if n.SchemaUpdate == Recreate && n.Mode != Replace {
		c.Errorf("SchemaUpdate", "Recreate drops the table with all its rows; set Mode to Replace, or use AddColumns")
	}
}

// Probe implements engine.Prober. An SQLite file is left alone, since opening would create it.
func (n *node) Probe(c *engine.Call, _ func(...string) bool) (string, error) {
	if n.Database.Dialect == database.SQLite {
		return "", nil
	}
	conn, err := connect(c, n.address(), batch.Place{})
	if err == nil {
		defer conn.Close()
		err = conn.Begin(c) // it finds the schema
	}
	if err != nil {
		return "", connectError(&n.Database, err)
	}
	return "reached " + n.Database.Label(), nil
}

// SpansRun implements engine.RunWide.
func (n *node) SpansRun() bool { return n.Mode == Replace }

// NeedsWholeDelivery tells the source that a part of its files must never be committed without the
// rest, because each run's rows take the place of the table's.
func (n *node) NeedsWholeDelivery() bool { return n.Mode == Replace }

// DropsRepeatedRows tells the source that a row which arrives again is not stored twice, so a file
// that has grown can be read from its start.
func (n *node) DropsRepeatedRows() bool { return n.Mode == Upsert || n.Mode == Replace }

// Service implements engine.Client.
func (n *node) Service() (ref string, open func(data batch.Place) batch.Service) {
	return n.address().Ref(), func(data batch.Place) batch.Service { return &session{address: n.address(), data: data} }
}

// Vet implements engine.Vetter. It refuses what can be told from one block alone.
func (n *node) Vet(c *engine.Call, _ engine.Sink[*pins.Records]) func(*pins.Records) error {
	return func(block *pins.Records) error { return n.vet(c, block) }
}

// stageAlone encodes a block as a load of its own, which needs no database.
func (n *node) stageAlone(c *engine.Call, block *pins.Records) (staged *stage, rows []byte, err error) {
	if n.Mode == Replace {
		if err := refuseFailedExport(c, block); err != nil {
			return nil, nil, err
		}
	}
	if staged, err = n.newStage(c); err != nil {
		return nil, nil, err
	}
	rows, err = staged.encode(nil, block, "", "")
	return staged, rows, err
}

func (n *node) vet(c *engine.Call, block *pins.Records) error {
	staged, rows, err := n.stageAlone(c, block)
	if err != nil || block.Len() == 0 && n.Mode != Replace {
		return err
	}
	return c.Service().(*session).vet(c, staged.finish(), rows)
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) {
	return &sink{node: n, call: c}, nil
}
