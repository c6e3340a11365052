package main

import (
	"errors"
	"fmt"

	"github.com/flowrun/flowrun/test/realserver"
)

func downloads() []workload {
	sftpFar, sftpNear := serve(realserver.OpenSSH, far), serve(realserver.OpenSSH, near)
	ftpFar, ftpsFar := serve(realserver.Vsftpd, far), serve(realserver.VsftpdTLS, far)
	return []workload{
		{"sftp-small-far", target{ratio: 7}, sftpFar, download(smallFiles(2000, 4<<10))},
		{"sftp-small-near", target{ratio: 3}, sftpNear, download(smallFiles(5000, 4<<10))},
		{"sftp-large-far", target{ratio: 1.5}, sftpFar, download(largeFile(512 << 20))},
		{"sftp-large-near", target{ratio: 1}, sftpNear, download(largeFile(512 << 20))},
		{"sftp-tree-far", target{ratio: 2}, sftpFar, download(tree(1000))},
		{"sftp-idle-far", target{ratio: 1.2}, sftpFar, nothingNew(smallFiles(20_000, 64))},
		{"pipeline-far", target{ratio: 6}, sftpFar, pipeline(orderFiles(1000))},
		{"ftp-small-far", target{ratio: 1.5}, ftpFar, download(smallFiles(500, 4<<10))},
		{"ftps-small-far", target{ratio: 1}, ftpsFar, download(smallFiles(500, 4<<10))},
		{"ftp-delete-far", target{ratio: 1}, ftpFar, downloadAndDelete(smallFiles(500, 4<<10))},
	}
}

func (l *lab) collect(more settings) node {
	return node{"CollectFiles", l.server.location.with(settings{"LocalFileGroup": "/out", "RecurseSubDirs": true}).with(more)}
}

// offer returns the step that puts the files on the server.
func (l *lab) offer(set fileSet) func() error {
	return func() error { return errors.Join(set.writeTo(l.server.dir), l.server.own()) }
}

func download(input func(*lab) fileSet) func(*lab) race {
	return func(l *lab) race {
		set := input(l)
		return race{
			about: set.about + ", " + l.server.about,
			flow:  chain(l.collect(settings{"DeduplicateFiles": true})),
			peers: l.server.peers(fetch, l.out()),
			fill:  l.offer(set),
			check: func() error { return set.isIn(l.out()) },
		}
	}
}

// nothingNew is a poll of files that were all taken before. The peers know that by their local copies.
func nothingNew(input func(*lab) fileSet) func(*lab) race {
	return func(l *lab) race {
		r := download(input)(l)
		r.about, r.secondRun = "nothing new among "+r.about, true
		r.reset = func() error {
			_, err := l.output("cp", "-rp", l.server.dir+"/.", l.out())
			return err
		}
		return r
	}
}

func downloadAndDelete(input func(*lab) fileSet) func(*lab) race {
	return func(l *lab) race {
		set := input(l)
		return race{
			about: fmt.Sprintf("%s, then delete, %s", set.about, l.server.about),
			flow:  chain(l.collect(settings{"RemotePostProc": "Delete"})),
			peers: l.server.peers(fetchAndDelete, l.out()),
			reset: l.offer(set),
			check: func() error { return errors.Join(set.isIn(l.out()), isEmpty(l.server.dir)) },
		}
	}
}

// pipeline is the whole job: collect CSVs, convert them, and delete them from the server.
func pipeline(input func(*lab) fileSet) func(*lab) race {
	return func(l *lab) race {
		set, inbound := input(l), l.path("work/inbound")
		peers := l.server.peers(fetchAndDelete, inbound)
		for i, p := range peers {
			convert := l.duckDB("from "+readCSV(inbound+"/*.csv"), "all.jsonl")
			peers[i] = contestant{name: p.name + " + " + convert.name, commands: append(p.commands, convert.commands...)}
		}
		collect := l.collect(settings{"LocalFileGroup": "/inbound", "RemotePostProc": "Delete"})
		return race{
			about: fmt.Sprintf("%s to JSON Lines, then delete, %s", set.about, l.server.about),
			flow:  chain(collect, node{kind: "ReadFile"}, node{kind: "CsvDecoder"}, writeRecords(".jsonl")),
			peers: peers,
			reset: l.offer(set),
			check: func() error {
				return errors.Join(allOrders(len(set.files)*ordersPerFile).isIn(l.out()), isEmpty(l.server.dir))
			},
		}
	}
}
