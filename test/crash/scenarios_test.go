package crash

import (
	"maps"

	"github.com/flowrun/flowrun/engine/enginetest"
)

type (
	settings = enginetest.Settings
	rig      = enginetest.Rig
	nodeSpec = enginetest.FlowNode
)

// scenario is a flow, and the effects that it gives each source file. Paths are those of an image.
// The folders in, inner and out of the disk and of the server are connections, such as "server/in".
type scenario struct {
	name    string
	build   func(*rig)
	sources []string // one named bad.csv cannot be decoded
	outputs []string // the folders, or the database, that each get every row once

	padding   int    // bytes added to each source file
	stays     bool   // a source file stays where it is
	archive   string // the pattern of the one path where it ends up, if any
	errors    string // likewise, for a bad file
	early     string // the one of the outputs that a delivery or a First action fills, outside the commit
	marked    bool   // each output has a marker, named *.ok
	numbered  bool   // the outputs of each folder are 1.csv, 2.csv and so on
	clears    bool   // no download is kept
	reuploads bool   // the partner uploads the first file again before each restart

	usesBucket bool // the connection "bucket", which shows in bucketDir
	overFTP    bool // the server speaks FTP, not SFTP
}

var (
	onDisk   = []string{"disk/in/a.csv", "disk/in/b.csv"}
	onServer = []string{"server/in/a.csv", "server/in/b.csv"}
	withBad  = []string{"disk/in/a.csv", "disk/in/bad.csv", "disk/in/c.csv"}

	read = enginetest.Node("ReadFile", nil).As("read")
	csv  = enginetest.Node("CsvDecoder", nil).As("csv")
	each = enginetest.Node("WriteFile", settings{"Path": "/each/%FILENAME%"}).As("each")
	rows = enginetest.Node("WriteRecords", settings{"Path": "/rows/%BASENAME%.jsonl"}).As("rows")
	all  = enginetest.Node("WriteRecords", settings{"Path": "/all/rows.csv", "BatchScope": "collect"}).As("all")
	load = enginetest.Node("WriteTable", settings{"Table": "t"})
	send = enginetest.Node("Send", settings{"Process": "=Params.Root"})
	pack = enginetest.Node("Zip", settings{"BatchScope": "collect"})
)

func collect(from, postProc string) nodeSpec {
	return enginetest.Node("CollectFiles", settings{"Connection": from, "LocalFileGroup": "/inbound", "RemotePostProc": postProc}).As("collect")
}

func with(n nodeSpec, more settings) nodeSpec {
	merged := settings{}
	maps.Copy(merged, n.Settings)
	maps.Copy(merged, more)
	n.Settings = merged
	return n
}

func chain(nodes ...nodeSpec) func(*rig) { return func(r *rig) { r.Chain("timer", nodes...) } }

// fanOut gives each file two outputs of its own, and a part in one for the run.
func fanOut(source nodeSpec) func(*rig) {
	return func(r *rig) {
		r.Chain("timer", source, read, each)
		r.Chain("read", csv, all)
		r.Chain("csv", rows)
	}
}

// acting gives the first node a FileAction, and chains the other nodes to it.
func acting(action settings, nodes ...nodeSpec) func(*rig) {
	return func(r *rig) {
		r.Chain("timer", nodes...)
		r.Chain(nodes[0].ID+".Files", enginetest.Node("FileAction", action))
	}
}

func list(from string) nodeSpec { return enginetest.Node("ListFiles", settings{"Connection": from}) }

func moveTo(connection string) settings {
	return settings{"Action": "Move", "Destination": settings{"Connection": connection}}
}

var scenarios = []scenario{
	{name: "per file, Delete", sources: onDisk, outputs: []string{"data/each"},
		build: chain(collect("disk/in", "Delete"), read, each)},
	{name: "run-wide, Rename", sources: onDisk, outputs: []string{"data/all"}, archive: "disk/in/*.processed",
		build: chain(collect("disk/in", "Rename"), read, csv, all)},
	{name: "fan-out, Move", sources: onDisk, outputs: []string{"data/each", "data/rows", "data/all"}, archive: "disk/in/old/*",
		build: fanOut(with(collect("disk/in", "Move"), settings{"ArchiveFolder": "old"}))},
	{name: "Copy", sources: onDisk[:1], outputs: []string{"data/each"}, stays: true, archive: "disk/in/old/*.csv",
		build: chain(with(collect("disk/in", "Copy"), settings{"ArchiveFolder": "old", "DeduplicateFiles": true}), read, each)},
	{name: "dedupe only", sources: onDisk, outputs: []string{"data/each"}, stays: true,
		build: chain(enginetest.Node("ListFiles", settings{"Connection": "disk/in", "DeduplicateFiles": true}), read, each)},
	{name: "Zip, no downloads kept", sources: onDisk, outputs: []string{"data/each"}, clears: true,
		build: chain(with(collect("disk/in", "Delete"), settings{"KeepLocalDays": 0}), pack, each)},
	{name: "nested sources", sources: []string{"disk/in/a.csv", "disk/inner/b.csv"}, outputs: []string{"data/each"},
		build: func(r *rig) {
			r.Chain("timer", collect("disk/in", "Delete"), read, each)
			r.Chain("collect", collect("disk/inner", "Delete").As("inner"), read.As("read2"), each.As("each2"))
		}},
	{name: "ErrorFolder", sources: withBad, outputs: []string{"data/each", "data/rows", "data/all"}, errors: "disk/in/failed/*",
		build: fanOut(with(collect("disk/in", "Delete"), settings{"OnFileError": "Continue", "ErrorFolder": "failed"}))},
	{name: "ErrorFolder, outputs in a shared folder", sources: withBad[:2], outputs: []string{"disk/out/each", "data/rows"}, errors: "disk/in/failed/*",
		build: func(r *rig) {
			r.Chain("timer", with(collect("disk/in", "Delete"), settings{"OnFileError": "Continue", "ErrorFolder": "failed"}),
				read, with(each, settings{"Connection": "disk/out", "StagingFolder": "wait"}))
			r.Chain("read", csv, rows)
		}},
	{name: "SEQUENCE, a bad file in between", sources: withBad, outputs: []string{"data/each"}, numbered: true, marked: true, errors: "disk/in/failed/*",
		build: func(r *rig) {
			r.Chain("timer", with(collect("disk/in", "Delete"), settings{"OnFileError": "Continue", "ErrorFolder": "failed"}),
				read, with(each, settings{"Path": "/each/%SEQUENCE%.csv", "DoneFile": "%FILENAME%.ok"}))
			r.Chain("read", csv, enginetest.Node("Log", nil)) // so the bad file fails after it has taken a number
		}},
	{name: "SEQUENCE, Encode, to a server", sources: onDisk, outputs: []string{"server/out/each"}, numbered: true,
		build: chain(collect("disk/in", "Delete"), read, csv, enginetest.Node("Encode", settings{"Name": "rows.csv"}),
			with(each, settings{"Connection": "server/out", "Path": "/each/%SEQUENCE%.csv"}))},
	{name: "DoneFile", sources: onDisk, outputs: []string{"data/each"}, marked: true,
		build: chain(collect("disk/in", "Delete"), read, with(each, settings{"DoneFile": "%FILENAME%.ok"}))},
	{name: "server to server, DoneFile", sources: onServer, outputs: []string{"server/out/each"}, marked: true, archive: "server/in/*.processed",
		build: chain(collect("server/in", "Rename"), read, with(each, settings{"Connection": "server/out", "DoneFile": "%FILENAME%.ok"}))},
	{name: "too large for memory, held back, to a server", sources: onDisk[:1], outputs: []string{"server/out/each"}, padding: 1 << 20, stays: true,
		build: chain(enginetest.Node("ListFiles", settings{"Connection": "disk/in", "DeduplicateFiles": true, "OnFileError": "Continue"}),
			read, with(each, settings{"Connection": "server/out", "BatchScope": "listfiles"}))},
	{name: "table, per file", sources: onDisk, outputs: []string{database},
		build: chain(collect("disk/in", "Delete"), read, csv, load)},
	{name: "table, Replace", sources: onDisk, outputs: []string{"data/each", database},
		build: func(r *rig) {
			r.Chain("timer", with(collect("disk/in", "Delete"), settings{"OnFileError": "Continue", "ErrorFolder": "failed"}), read, each)
			r.Chain("read", csv, with(load, settings{"Mode": "Replace"}))
		}},
	{name: "deliver, a refusal, ErrorFolder", sources: withBad, outputs: []string{"data/each", receiverDir}, early: receiverDir, errors: "disk/in/failed/*",
		build: func(r *rig) {
			r.Chain("timer", with(collect("disk/in", "Delete"), settings{"OnFileError": "Continue", "ErrorFolder": "failed"}), read, send)
			r.Chain("read", each)
		}},
	{name: "deliver, new upload", sources: onDisk[:1], outputs: []string{receiverDir}, early: receiverDir, reuploads: true,
		build: chain(collect("disk/in", "Delete"), read, send)},
	{name: "deliver, a zip of the run", sources: onDisk, outputs: []string{receiverDir},
		build: chain(collect("disk/in", "Delete"), pack, send)},
	{name: "ConfirmComplete Rename", sources: onDisk, outputs: []string{"data/each"},
		build: chain(with(collect("disk/in", "Delete"), settings{"ConfirmComplete": "Rename"}), read, each)},
	{name: "FileAction, to a server whose reader grabs", sources: onDisk, outputs: []string{"server/out"},
		build: acting(moveTo("server/out"), list("disk/in"))},
	{name: "FileAction, from a server, new upload", sources: onServer[:1], outputs: []string{"disk/out"}, reuploads: true,
		build: acting(settings{"Action": "Move", "Destination": settings{"Connection": "disk/out"}, "IfExists": "KeepBoth"}, list("server/in"))},
	{name: "FileAction, to an FTP server whose reader grabs", sources: onDisk[:1], outputs: []string{"server/out"}, overFTP: true,
		build: acting(moveTo("server/out"), list("disk/in"))},
	{name: "FileAction, from an FTP server to a bucket", sources: onServer[:1], outputs: []string{bucketDir}, overFTP: true, usesBucket: true,
		build: acting(moveTo("bucket"), list("server/in"))},
	{name: "FileAction, Copy and then Delete", sources: onServer[:1], outputs: []string{"data/each"}, archive: "disk/out/*.csv",
		build: acting(settings{"Action": "Copy", "Destination": settings{"Connection": "disk/out"}}, collect("server/in", "Delete"), read, each)},
	{name: "FileAction, to a bucket", sources: onDisk[:1], outputs: []string{"data/each"}, usesBucket: true, archive: bucketDir + "/*",
		build: acting(moveTo("bucket"), list("disk/in"), read, each)},
	{name: "FileAction, to a bucket whose reader grabs", sources: onDisk[:1], outputs: []string{bucketDir}, usesBucket: true,
		build: acting(moveTo("bucket"), list("disk/in"))},
	{name: "to a bucket whose reader grabs", sources: onDisk[:1], outputs: []string{bucketDir}, usesBucket: true,
		build: chain(collect("disk/in", "Delete"), read, with(each, settings{"Connection": "bucket", "Path": "/%FILENAME%"}))},
	{name: "FileAction, First", sources: onDisk[:1], outputs: []string{"data/each", "server/out"}, early: "server/out",
		build: acting(settings{"Action": "Copy", "When": "First", "Destination": settings{"Connection": "server/out"}}, collect("disk/in", "Delete"), read, each)},
	{name: "FileAction, from a bucket", sources: []string{bucketDir + "/a.csv"}, outputs: []string{"disk/out"}, usesBucket: true,
		build: acting(moveTo("disk/out"), list("bucket"))},
	{name: "new upload, Delete", sources: onServer, outputs: []string{"data/each"}, reuploads: true,
		build: chain(collect("server/in", "Delete"), read, each)},
	{name: "new upload, Rename", sources: onDisk[:1], outputs: []string{"data/all"}, reuploads: true, archive: "disk/in/*.processed",
		build: chain(with(collect("disk/in", "Rename"), settings{"ConfirmComplete": "Rename"}), read, csv, all)},
	{name: "new upload, Copy", sources: onDisk[:1], outputs: []string{"data/each"}, reuploads: true, stays: true, archive: "disk/in/old/*.csv",
		build: chain(with(collect("disk/in", "Copy"), settings{"ArchiveFolder": "old", "DeduplicateFiles": true, "DeduplicateBy": "Content"}), read, each)},
}
