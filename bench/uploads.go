package main

import (
	"errors"

	"github.com/flowrun/flowrun/test/realserver"
)

func uploads() []workload {
	sftpFar := serve(realserver.OpenSSH, far)
	toServer := settings{"Connection": "server", "Path": "/%FILENAME%"}
	copied := []node{{"WriteFile", toServer}}
	rewritten := []node{{kind: "CsvDecoder"}, {"WriteRecords", toServer}}
	return []workload{
		{"sftp-upload-small-far", target{ratio: 2}, sftpFar, upload(smallFiles(2000, 4<<10), copied)},
		{"sftp-upload-records-far", target{ratio: 2}, sftpFar, upload(orderFiles(1000), rewritten)},
		{"sftp-upload-medium-far", target{ratio: 1}, sftpFar, upload(smallFiles(500, 256<<10), copied)},
		{"sftp-upload-large-far", target{ratio: 1}, sftpFar, upload(largeFile(512<<20), copied)},
		{"ftp-upload-small-far", target{ratio: 1}, serve(realserver.Vsftpd, far), upload(smallFiles(500, 4<<10), copied)},
		{"ftps-upload-small-far", target{ratio: 1}, serve(realserver.VsftpdTLS, far), upload(smallFiles(500, 4<<10), copied)},
	}
}

// upload has flowrun send each file through the nodes, to a temporary name and then to its own. The
// peers only copy, straight to the final name.
func upload(input func(*lab) fileSet, nodes []node) func(*lab) race {
	return func(l *lab) race {
		set := input(l)
		return race{
			about: set.about + ", " + l.server.about,
			flow:  flow{server: l.server.location, nodes: readFolder(l.in(), nodes...)},
			peers: l.server.peers(send, l.in()),
			fill:  func() error { return set.writeTo(l.in()) },
			reset: func() error { return errors.Join(l.renew(l.server.dir), l.server.own()) },
			check: func() error { return set.isIn(l.server.dir) },
		}
	}
}
