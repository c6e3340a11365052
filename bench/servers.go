package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/realserver"
)

// The addresses of a server and of the relay in front of it.
const (
	near = "127.0.0.1"
	far  = "127.0.0.2"
)

// server is a folder that is served, and the ways to reach it. With one of these, any protocol can use
// the plans of downloads.go and uploads.go.
type server struct {
	about    string   // its distance, for the table
	dir      string   // the folder on this machine
	location settings // flowrun's way there
	// own hands what is in dir to the server's account.
	own func() error
	// peers gives each peer's command for a transfer between dir and a folder on this machine.
	peers func(d direction, local string) []contestant
}

type direction int

const (
	fetch direction = iota
	fetchAndDelete
	send
)

// What each contestant may open. On SFTP flowrun keeps its default of four. FTP moves one file at a
// time on a connection, so there it gets as many as the peers.
const (
	sftpConnections = 32
	ftpConnections  = 8
)

// serve starts a real server, and a relay if the host is far.
func serve(kind realserver.Kind, host string) func(*lab) error {
	return func(l *lab) error {
		var config []string
		if kind != realserver.OpenSSH {
			config = []string{"pasv_address=" + host} // or a client could go round the relay
		}
		s, err := realserver.Start(kind, config...)
		if err != nil {
			return err
		}
		l.atClose(s.Stop)
		at := s.Location
		at.RemoteHost, at.RemotePath = host, filepath.Join(s.Dir, "files")
		l.server = server{
			about: "no delay", dir: at.RemotePath,
			location: settings{
				"TransferProtocol": at.TransferProtocol.String(), "RemoteHost": host, "Port": at.Port,
				"RemotePath": at.RemotePath, "UserName": at.UserName,
			},
			own: func() error {
				return filepath.WalkDir(at.RemotePath, func(path string, _ fs.DirEntry, err error) error {
					if err != nil {
						return err
					}
					return s.Own(path)
				})
			},
		}
		ports := []int{at.Port}
		if kind == realserver.OpenSSH {
			l.useSFTP(at, s.KeyFile)
		} else if err := l.useFTP(at); err != nil {
			return err
		}
		for port := s.PassivePorts[0]; 0 < port && port <= s.PassivePorts[1]; port++ {
			ports = append(ports, port)
		}
		if host == far {
			return l.relay(ports...)
		}
		return nil
	}
}

func (l *lab) useSFTP(at store.Location, key string) {
	// The host key is a moment old and on loopback. AES-GCM is OpenSSH's fastest cipher on today's processors.
	ssh := []string{"-i", key, "-o", "UserKnownHostsFile=/dev/null", "-o", "StrictHostKeyChecking=no", "-c", "aes128-gcm@openssh.com"}
	remote := ":sftp,shell_type=none,disable_hashcheck=true,set_modtime=false,chunk_size=255k,key_file=" + key
	login := fmt.Sprintf("set sftp:connect-program 'ssh -a -x %s'; set sftp:max-packets-in-flight 64; open -u %s, sftp://%s",
		strings.Join(ssh, " "), at.UserName, at.Address())
	l.server.location["ClientCredentials"] = key
	l.server.peers = func(d direction, local string) []contestant {
		peers := []contestant{lftp(d, login, at.RemotePath, local, sftpConnections), rclone(d, rcloneRemote(remote, at), local, sftpConnections)}
		if d == fetch && at.RemoteHost == near { // it takes one file at a time on one channel, which any delay ruins
			command := append([]string{"sftp", "-q", "-r", "-P", strconv.Itoa(at.Port)}, ssh...)
			peers = append(peers, peer("sftp", append(command, at.UserName+"@"+near+":"+at.RemotePath+"/.", local)...))
		}
		return peers
	}
}

func (l *lab) useFTP(at store.Location) error {
	remote, security := ":ftp", "set ftp:ssl-allow no"
	if !l.onlyFlowrun {
		obscured, err := l.output("rclone", "obscure", at.Password)
		if err != nil {
			return err
		}
		remote += ",pass=" + strings.TrimSpace(string(obscured))
	}
	l.server.location["Password"], l.server.location["MaxConnections"] = at.Password, ftpConnections
	var trust []string
	if at.TransferProtocol == store.FTPS {
		l.server.location["CaFile"] = at.CaFile
		remote, trust = remote+",explicit_tls=true", []string{"--ca-cert", at.CaFile}
		security = "set ftp:ssl-force yes; set ftp:ssl-protect-data yes; set ssl:ca-file " + at.CaFile
	}
	login := fmt.Sprintf("%s; set ftp:sync-mode no; set ftp:use-site-utime no; set ftp:use-site-utime2 no; open -u %s,%s ftp://%s",
		security, at.UserName, at.Password, at.Address())
	l.server.peers = func(d direction, local string) []contestant {
		return []contestant{
			lftp(d, login, at.RemotePath, local, ftpConnections),
			rclone(d, rcloneRemote(remote, at), local, ftpConnections, trust...),
		}
	}
	return nil
}

func rcloneRemote(backend string, at store.Location) string {
	return fmt.Sprintf("%s,host=%s,port=%d,user=%s:%s", backend, at.RemoteHost, at.Port, at.UserName, at.RemotePath)
}

// rclone uploads straight to the final name and without looking first, which is its fastest way.
func rclone(d direction, remote, local string, width int, flags ...string) contestant {
	job := map[direction][]string{
		fetch:          {"copy", remote, local},
		fetchAndDelete: {"move", remote, local},
		send:           {"copy", local, remote, "--inplace", "--no-check-dest"},
	}[d]
	n := strconv.Itoa(width)
	command := []string{"rclone", "--config", "/dev/null", "--transfers", n, "--checkers", n, "--multi-thread-streams", "8"}
	return peer("rclone", append(append(command, flags...), job...)...)
}

func lftp(d direction, login, remote, local string, width int) contestant {
	job := map[direction]string{
		fetch:          "--use-pget-n=8 " + remote + " " + local,
		fetchAndDelete: "--Remove-source-files " + remote + " " + local,
		send:           "--reverse --no-perms " + local + " " + remote,
	}[d]
	return peer("lftp", "lftp", "-c", fmt.Sprintf("set net:max-retries 3; %s; mirror --parallel=%d %s", login, width, job))
}
