package realserver

import (
	"errors"
	"fmt"
	"os"

	"github.com/flowrun/flowrun/store"
)

// Samba serves Dir as the share "files". Its settings are lines of the [global] section.
const Samba Kind = "samba"

func (s *Server) samba(settings []string) ([]string, error) {
	l := &s.Location
	l.TransferProtocol, l.Share, l.RemotePath = store.SMB, "files", "/"
	lines := []string{
		"[global]", "server role = standalone server", "interfaces = " + host + "/8", "bind interfaces only = yes",
		fmt.Sprint("smb ports = ", l.Port), "disable netbios = yes", "netbios name = FLOWRUN", "multicast dns register = no",
		"load printers = no", "disable spoolss = yes", "server multi channel support = no", "log file = " + s.file("log"),
	}
	for _, folder := range []string{"private dir", "lock directory", "state directory", "cache directory", "pid directory", "ncalrpc dir"} {
		lines = append(lines, folder+" = "+s.file("state"))
	}
	lines = append(append(lines, settings...), "["+l.Share+"]", "path = "+s.Dir, "read only = no")
	if err := errors.Join(os.Mkdir(s.file("state"), 0o755), s.writeConfig(lines), os.Chmod(s.file("config"), 0o644)); err != nil {
		return nil, err
	}
	return []string{"/usr/sbin/smbd", "--foreground", "--no-process-group", "--debug-stdout", "--configfile", s.file("config")},
		run(l.Password+"\n"+l.Password+"\n", "smbpasswd", "-c", s.file("config"), "-s", "-a", l.UserName)
}

// CloseShare has Samba disconnect every session from the share, and leave their connections open.
func (s *Server) CloseShare() error {
	return run("", "smbcontrol", "--configfile", s.file("config"), "smbd", "close-share", s.Location.Share)
}
