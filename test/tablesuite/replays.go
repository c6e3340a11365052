package tablesuite

import (
	"errors"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

func replayReplacesRows(x *Trial) {
	x.Decoder["AddFileName"] = true
	x.Put("a.csv", "id,item\n1,bolt\n2,nut\n")
	x.Put("data.csv", "id,item\n3,pin\n")
	x.MustRun()
	const all = "select id, item from t order by id"
	a := host.ReplayRequest{File: "A.csv"}

	x.ReadWith(Node("CsvDecoder", x.Decoder), Node("Filter", Settings{"Condition": "Row.item != 'nut'"}))
	x.Replay(host.ReplayRequest{File: "a.csv", DryRun: true}, host.ReplayPlanned, "replaces the file's 2 rows")
	x.Gives(all, "1|bolt", "2|nut", "3|pin")
	x.Replay(a, host.ReplayDone)
	x.Gives(all, "1|bolt", "3|pin")

	// A replay that fails leaves the earlier rows.
	x.ReadWith(Node("CsvDecoder", Settings{"AddFileName": true, "AddRowNumber": true}))
	x.Writer["SchemaUpdate"] = "Preserve"
	x.Replay(a, host.ReplayIncomplete, "_row")
	x.Gives(all, "1|bolt", "3|pin")

	x.Writer["SchemaUpdate"] = "AddColumns"
	x.Replay(a, host.ReplayDone, "replaces the file's 1 row ")
	x.Gives(all, "1|bolt", "2|nut", "3|pin")

	x.ReadWith(Node("CsvDecoder", x.Decoder), Node("Filter", Settings{"Condition": "Row.item == 'pin'"}))
	x.Replay(host.ReplayRequest{File: ".csv"}, host.ReplayDone)
	x.Gives(all, "3|pin")

	x.Exec("drop table t")
	x.ReadWith(Node("CsvDecoder", nil))
	x.Replay(host.ReplayRequest{File: ".csv"}, host.ReplayDone, "the table has none")
	x.Gives(all, "1|bolt", "2|nut", "3|pin")
}

func replayAsks(x *Trial) {
	const ids = "select id from t order by id"
	x.Put("plain.csv", "id\n1\n")
	x.MustRun()
	x.Replay(host.ReplayRequest{File: "plain.csv"}, host.ReplayUnconfirmed, "no column _file")

	x.Decoder["AddFileName"] = true
	x.Put("daily.csv", "id\n2\n")
	monday := x.MustRun()
	x.Replay(host.ReplayRequest{File: "plain.csv"}, host.ReplayUnconfirmed, "not the number that was loaded")

	// Tuesday's rows have the same name and, once Monday's are gone, the same number.
	x.Put("daily.csv", "id\n3\n")
	x.MustRun()
	x.Exec("delete from t where id = '2'")
	x.Replay(host.ReplayRequest{Run: monday.ID}, host.ReplayUnconfirmed, "another file named daily.csv")
	x.Gives(ids, "1", "3")
	x.Replay(host.ReplayRequest{Run: monday.ID, Confirmed: true}, host.ReplayDone)
	x.Gives(ids, "1", "2", "3")
}

// The restored state knows neither of the first replay nor of its load, which must not pass for the second's.
func replaysAfterRestore(x *Trial) {
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "id"
	x.Put("a.csv", "id,item\n1,bolt\n")
	restore := x.keepState()
	x.Replay(host.ReplayRequest{File: "a.csv"}, host.ReplayDone)
	restore()
	x.Exec("update t set item = 'wrong'")
	x.Replay(host.ReplayRequest{File: "a.csv"}, host.ReplayDone)
	x.Gives("select id, item from t", "1|bolt")
}

// The replay of a file that was set aside is its only load, whichever state is restored afterwards.
func loadsSetAsideFileOnceAfterRestore(x *Trial) {
	delete(x.Source, "RemotePostProc")
	beforeTheFile := x.keepState()
	x.Put("a.csv", "id,item\n1,bolt\n2,nut\ntotal,2,rows\n")
	x.MustFail("a.csv")
	names, err := state.Flows(x.Options.DataDir)
	x.must(err)
	saved, err := state.Visit(x.Options.DataDir, names[0])
	x.must(err)
	_, err = saved.SetAside(x.Options.DataDir, state.AsideRequest{})
	x.must(errors.Join(err, saved.Close()))
	whileSetAside := x.keepState()

	x.Decoder["Footer"] = 1
	for range 2 {
		whileSetAside()
		x.Replay(host.ReplayRequest{File: "a.csv"}, host.ReplayDone)
		x.Gives("select id from t order by id", "1", "2")
	}
	beforeTheFile()
	x.MustRun()
	x.Gives("select id from t order by id", "1", "2")
}
