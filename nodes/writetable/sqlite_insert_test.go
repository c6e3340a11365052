package writetable_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/test/tablesuite"
)

// manyRows is enough to be inserted in groups. Rows count from 1, and some can be replaced.
func manyRows(replaced map[int]string) string {
	var text strings.Builder
	text.WriteString("id,n,note\n")
	for row := 1; row <= 1500; row++ {
		line, isReplaced := replaced[row]
		if !isReplaced {
			line = fmt.Sprintf(`%d,1,a\tb`, row)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func TestALargeLoadNamesItsFirstBadRow(t *testing.T) {
	for _, rule := range []string{"", "ON CONFLICT FAIL", "ON CONFLICT ROLLBACK"} {
		x := tablesuite.NewTrial(t, sqlite)
		x.Exec("CREATE TABLE t (id INTEGER UNIQUE " + rule + ", n INTEGER, note TEXT)")
		x.Refuses(manyRows(map[int]string{700: "3,1,", 701: "701,x,"}), "row 700:", "UNIQUE")
		x.Refuses(manyRows(map[int]string{1499: "1499,x,", 1500: "3,1,"}), "row 1499:", "no number")
		x.Loads(manyRows(map[int]string{1500: "1500,,"}))
		x.Gives(`SELECT count(*), sum(id), sum(n), sum(note = 'a\tb') FROM t`, "1500|1125750|1499|1499")
	}
}

func TestALargeLoadChecksForeignKeysRowByRow(t *testing.T) {
	x := tablesuite.NewTrial(t, sqlite)
	x.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER REFERENCES t, note TEXT)")
	x.Refuses(manyRows(map[int]string{700: "700,701,"}), "row 700:", "FOREIGN KEY")
}

func TestInALargeUpsertTheLastRowWins(t *testing.T) {
	x := tablesuite.NewTrial(t, sqlite)
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "id"
	x.Loads(manyRows(map[int]string{701: "700,2,later"}))
	x.Gives("SELECT count(*), max(note) FROM t", "1499|later")
}
