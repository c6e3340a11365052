package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/test/realserver"
)

// smbTransfers is how many files rclone moves at once when it is tuned, each on a connection of its own.
const smbTransfers = 64

func shares() []workload {
	return []workload{
		{"smb-small-far", target{ratio: 1}, serveSMB(true), download(smallFiles(2000, 4<<10))},
		{"smb-small-far-defaults", target{ratio: 2}, serveSMB(false), download(smallFiles(500, 4<<10))},
		{"smb-large-far", target{ratio: 1}, serveSMB(true), download(largeFile(512 << 20))},
	}
}

func serveSMB(tuned bool) func(*lab) error {
	return func(l *lab) error { return l.useSamba(tuned) }
}

// useSamba starts a far Samba that demands signing, as current Windows does, so that everyone pays for it.
func (l *lab) useSamba(tuned bool) error {
	s, err := realserver.Start(realserver.Samba, "server signing = mandatory")
	if err != nil {
		return err
	}
	l.atClose(s.Stop)
	at := s.Location
	at.RemoteHost, at.RemotePath = far, at.Share+"/in"
	var obscured []byte
	if !l.onlyFlowrun {
		if obscured, err = l.output("rclone", "obscure", at.Password); err != nil {
			return err
		}
	}
	remote := rcloneRemote(":smb,pass="+strings.TrimSpace(string(obscured)), at)
	l.server = server{
		dir:      filepath.Join(s.Dir, "in"),
		location: settings{"RemotePath": fmt.Sprintf("smb://%s@%s/%s", at.UserName, at.Address(), at.RemotePath), "Password": at.Password},
		own:      func() error { return nil }, // anyone may read the files
		peers: func(d direction, local string) []contestant {
			if !tuned {
				return []contestant{peer("rclone, untuned", "rclone", "--config", "/dev/null", "copy", remote, local)}
			}
			return []contestant{rclone(d, remote, local, smbTransfers,
				"--multi-thread-streams", "64", "--multi-thread-chunk-size", "4M", "--multi-thread-cutoff", "16M")}
		},
	}
	return l.relay(at.Port)
}
