//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/test/realserver"
	"github.com/flowrun/flowrun/test/tablesuite"
)

func TestPostgreSQLThroughPgBouncer(t *testing.T) {
	server, err := realserver.StartPostgres("fsync=off")
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	c := &cluster{Postgres: server}
	for _, mode := range []string{"session", "transaction"} {
		t.Run(mode, func(t *testing.T) {
			bouncer, err := server.StartPgBouncer(mode)
			must(t, err)
			t.Cleanup(func() { must(t, bouncer.Stop()) })
			open := func(t *testing.T, dataDir string) tablesuite.Database {
				database := c.open(t, dataDir)
				database.Setting = c.through(database.Setting, bouncer.Location.Port)
				return database
			}
			tablesuite.Run(t, open)
			t.Run("schemas", func(t *testing.T) { c.schemas(tablesuite.NewTrial(t, open)) })
			t.Run("a long statement", func(t *testing.T) { c.longStatement(tablesuite.NewTrial(t, open)) })
		})
	}
}

func (c *cluster) through(url string, port int) string {
	return strings.Replace(url, fmt.Sprint(":", c.Port, "/"), fmt.Sprint(":", port, "/"), 1)
}

func (c *cluster) schemas(x *tablesuite.Trial) {
	x.Exec(`CREATE SCHEMA "Sales EU"; CREATE SCHEMA stock`)
	x.Loads("id\npublic\n")
	x.Writer["Schema"] = "sales eu"
	x.Put("a.csv", "id\nsales\n")
	x.LeaveALoad()
	x.Writer["Schema"] = "stock"
	x.MustFail("put its settings back")
	x.Writer["Schema"] = "sales eu"
	x.MustRun()

	x.Writer["Schema"] = "none"
	x.Put("a.csv", "id\nstock\n")
	x.MustFail(`no schema "none"`)
	delete(x.Writer, "Schema")
	x.Writer["Database"] = x.Setting + "&search_path=stock"
	x.MustRun()
	x.Writer["Database"] = x.Setting // a pooled connection must not have kept the path
	x.Loads("id\npublic again\n")
	x.Gives(`SELECT * FROM t, "Sales EU".t s, stock.t k ORDER BY 1`, "public|sales|stock", "public again|sales|stock")
}

func (c *cluster) longStatement(x *tablesuite.Trial) {
	x.Exec("CREATE TABLE t (id text, slow text DEFAULT pg_sleep(5)::text)")
	x.Writer["TimeoutSeconds"] = 2
	x.Loads("id\n1\n")
	x.Gives("SELECT id FROM t", "1")
}

// silentRelay passes connections on to a port. The first that sends the text goes silent at that
// point, and stays open; with all set, so does every later connection.
func silentRelay(t *testing.T, port int, text string, all bool) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	var fired atomic.Bool
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for buffer := make([]byte, 64<<10); ; {
			n, err := client.Read(buffer)
			if all && fired.Load() || bytes.Contains(buffer[:n], []byte(text)) && !fired.Swap(true) {
				<-t.Context().Done()
				return
			}
			if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func (c *cluster) silence(x *tablesuite.Trial) {
	x.Writer["TimeoutSeconds"] = 2
	silentAt := func(text string, all bool) {
		x.Writer["Database"] = c.through(x.Setting, silentRelay(x.T, c.Port, text, all))
	}
	// The abandoned transaction has locks, on the new table for one, that the next run needs.
	for _, text := range []string{"COPY", "second"} {
		silentAt(text, false)
		x.Put("a.csv", "id\nsecond\n"+strings.Repeat(strings.Repeat("x", 1000)+"\n", 30_000))
		x.MustFail("gone silent", "TimeoutSeconds")
	}
	silentAt("COMMIT\x00", false)
	x.Loads("id\n1\n")
	silentAt("flowrun_loads", true)
	x.Put("a.csv", "id\n2\n")
	x.MustFail("gone silent")
	x.Gives("SELECT id FROM t", "1")
}
