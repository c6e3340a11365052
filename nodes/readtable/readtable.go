// Package readtable is the ReadTable node.
//
// Rows do not become visible in the order of their watermark: a transaction can draw a low id and commit
// after one that drew a higher. So a run reads again all rows from a floor upwards, and leaves out those
// whose fingerprints it has stored (filter.go). The floor follows the highest value at a distance, once
// no row can still appear below it (settle.go).
package readtable

import (
	"errors"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Source("ReadTable", `Reads the rows of a query from SQLite, PostgreSQL, MySQL or MariaDB.
With a Watermark it gives only the rows that are new, and nothing if there are none. The watermark moves in the same commit as the outputs,
so a run that fails gives its rows again. A row whose transaction commits late, with a lower value than rows that have been read, is given by the next run.`,
	(*node).read)

// testRunRows is about how many rows a test run reads.
const testRunRows = 1000

type node struct {
	Output   engine.Output[*pins.Records] `doc:"The rows, in blocks. With a Watermark, they are in its order."`
	Continue engine.Continue
	Failed   engine.Failed

	Database       database.Address `default:"/flowrun.db" secret:"true" fixed:"true" doc:"An SQLite file in the data folder, or a URL such as postgres://user:password@host:5432/name?sslmode=verify-full. For MySQL and MariaDB, it starts with mysql://. The URL's password is kept out of logs."`
	Query          string           `required:"true" fixed:"true" doc:"One SELECT, in the database's own SQL. It cannot change the database."`
	Watermark      string           `fixed:"true" columns:"Output" doc:"The column of the result that grows: a number such as an id, or a date or a time. Without it, every run gives all the rows."`
	KeyColumns     []string         `fixed:"true" columns:"Output" doc:"The columns that tell apart rows with the same Watermark. By default a number that no two rows share is enough, and otherwise all columns count, so that a recent row which has changed is given again."`
	LateSeconds    float64          `default:"3600" min:"0" max:"31536000" doc:"For how long a row is still looked for after one with a higher Watermark has been read. Beyond that, it is looked for while a transaction that was open then is still open."`
	TimeoutSeconds float64          `default:"30" min:"0.01" fixed:"true" doc:"For a server: how long to wait on a connection that has gone silent. A query that the server is still working on is never cut."`
	BatchMode      engine.BatchMode `default:"Always"`
}

func (n *node) address() database.Address {
	at := n.Database
	at.Timeout = seconds(n.TimeoutSeconds)
	return at
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Database.Check(c)
	for _, setting := range []string{"KeyColumns", "LateSeconds"} {
		if n.Watermark == "" && c.Known("Watermark") && c.Given(setting) {
			c.Errorf(setting, "this has no effect without a Watermark; name the column that grows, or remove this setting")
		}
	}
}

// Probe implements engine.Prober.
func (n *node) Probe(c *engine.Call, _ func(...string) bool) (string, error) {
	return database.Probe(c, n.address(), n.Query)
}

// Remembers implements engine.Rememberer.
func (n *node) Remembers(engine.Reach) engine.Memory {
	return engine.Memory{Kind: string(watermarkTable), Series: "Watermark", Unused: n.Watermark == "", Exists: watermarkTable.HasKeys,
		Afresh: "drop that flow's watermarks with `flowrun state forget-bookmark`"}
}

// errEnough ends a query before its last row.
var errEnough = errors.New("no more rows are wanted")

func (n *node) read(c *engine.Call) error {
	if c.Sampling().ListOnly {
		return n.plan(c)
	}
	given := 0
	emit := func(block *pins.Records) error {
		select {
		case <-c.Stopping():
			return engine.ErrStopped
		default:
		}
		given += block.Len()
		err := n.Output.Emit(block)
		if err == nil && c.Sampling().Limit != nil && given >= testRunRows {
			return errEnough
		}
		return err
	}
	// The connection is closed before the batch ends, when a writer may need the same SQLite file.
	err := c.Batch(n.BatchMode, func() error {
		db, err := database.Open(c, n.address())
		if err != nil {
			return err
		}
		defer db.Close()
		if n.Watermark == "" {
			err = db.Read(c, c.Node(), n.Query, emit)
		} else {
			err = n.readNewRows(c, db, emit)
		}
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
	if err == nil {
		c.Status("read %d rows", given)
	}
	return err
}

func (n *node) plan(c *engine.Call) error {
	stored, err := load(c.Ledger(), c.StateID(), n.Watermark)
	if stored.Highest == "" {
		c.Plan("would read all the rows of its query from %s", n.Database.Label())
	} else {
		c.Plan("would read the new rows of its query from %s; %s has reached %s", n.Database.Label(), n.Watermark, stored.Highest)
	}
	return err
}
