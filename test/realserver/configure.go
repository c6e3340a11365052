package realserver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/flowrun/flowrun/store"
)

// unpacked is where scripts/interop puts the servers that cannot be installed beside vsftpd.
const unpacked = "/var/cache/flowrun-interop"

// configure writes the server's files, completes its Location, and returns its command line.
func (s *Server) configure(settings []string) ([]string, error) {
	if s.Kind == OpenSSH {
		return s.openSSH(settings)
	}
	if s.Kind == Tinyproxy || s.Kind == Microsocks {
		return s.proxy()
	}
	if s.Kind == Samba {
		return s.samba(settings)
	}
	first := firstPassivePort + passiveRangeSize*rand.IntN(passiveRanges)
	s.PassivePorts = [2]int{first, first + passiveRangeSize - 1}
	s.Location.TransferProtocol = store.FTP
	if strings.HasSuffix(string(s.Kind), "-tls") {
		s.Location.TransferProtocol, s.Location.CaFile = store.FTPS, s.file("tls.crt")
		s.Location.ImplicitTLS = s.Kind == VsftpdImplicitTLS
		if err := run("", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
			"-keyout", s.file("tls.key"), "-out", s.file("tls.crt"), "-days", "2", "-subj", "/CN=flowrun",
			"-addext", "subjectAltName=IP:127.0.0.1,IP:127.0.0.2"); err != nil {
			return nil, err
		}
	}
	switch s.Kind {
	case Vsftpd, VsftpdTLS, VsftpdImplicitTLS:
		return s.vsftpd(settings)
	case ProFTPD, ProFTPDTLS, ProFTPDSFTP:
		return s.proFTPD(settings)
	case PureFTPd, PureFTPdTLS:
		return s.pureFTPd(settings), nil
	}
	return nil, errors.New("no such kind of server")
}

func (s *Server) writeConfig(lines []string) error {
	return os.WriteFile(s.file("config"), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

func newSSHKey(path string) error {
	return errors.Join(os.RemoveAll(path), run("", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path))
}

func (s *Server) openSSH(settings []string) ([]string, error) {
	s.KeyFile = s.file("client-key")
	// The first value of a keyword wins, so the caller's come first.
	lines := append(settings[:len(settings):len(settings)],
		"ListenAddress "+s.Location.Address(), "HostKey "+s.file("host-key"), "PidFile none",
		"AuthorizedKeysFile "+s.KeyFile+".pub", "StrictModes no", "UsePAM no", "AllowUsers "+s.account.name,
		"MaxStartups 200", "Subsystem sftp internal-sftp", "ForceCommand internal-sftp", "DisableForwarding yes")
	return []string{"/usr/sbin/sshd", "-D", "-e", "-f", s.file("config")}, errors.Join(
		newSSHKey(s.KeyFile), newSSHKey(s.file("host-key")), os.MkdirAll("/run/sshd", 0o755), s.writeConfig(lines))
}

func (s *Server) vsftpd(settings []string) ([]string, error) {
	lines := []string{
		"listen=YES", "listen_address=" + host, fmt.Sprint("listen_port=", s.Location.Port), "background=NO",
		"anonymous_enable=NO", "local_enable=YES", "write_enable=YES", "local_umask=022", "pam_service_name=vsftpd",
		fmt.Sprint("pasv_min_port=", s.PassivePorts[0]), fmt.Sprint("pasv_max_port=", s.PassivePorts[1]),
		// Containers do not grant what its sandboxes need.
		"secure_chroot_dir=" + s.file("empty"), "seccomp_sandbox=NO", "isolate=NO", "isolate_network=NO",
	}
	if s.Kind != Vsftpd {
		lines = append(lines, "ssl_enable=YES", "force_local_logins_ssl=NO", "force_local_data_ssl=NO",
			"require_ssl_reuse=YES", "rsa_cert_file="+s.file("tls.crt"), "rsa_private_key_file="+s.file("tls.key"))
	}
	if s.Kind == VsftpdImplicitTLS {
		lines = append(lines, "implicit_ssl=YES")
	}
	return []string{"/usr/sbin/vsftpd", s.file("config")},
		errors.Join(os.Mkdir(s.file("empty"), 0o755), s.writeConfig(append(lines, settings...)))
}

func (s *Server) proFTPD(settings []string) ([]string, error) {
	lines := []string{
		"ServerType standalone", "DefaultAddress " + host, "SocketBindTight on", fmt.Sprint("Port ", s.Location.Port),
		"UseIPv6 off", "UseReverseDNS off", "User nobody", "Group nogroup", "AuthOrder mod_auth_unix.c",
		"PidFile " + s.file("pid"), "ScoreboardFile " + s.file("scoreboard"), "WtmpLog off", "TransferLog none",
		"DelayEngine off", "DelayTable none", "ControlsEngine off", "AllowOverwrite on", "AllowRetrieveRestart on",
		fmt.Sprintf("PassivePorts %d %d", s.PassivePorts[0], s.PassivePorts[1]),
	}
	if s.Kind == ProFTPDTLS {
		lines = append(lines, "ModulePath "+unpacked+"/usr/lib/proftpd", "LoadModule mod_tls.c", "TLSEngine on",
			"TLSProtocol TLSv1.2 TLSv1.3", "TLSLog "+s.file("log"),
			"TLSECCertificateFile "+s.file("tls.crt"), "TLSECCertificateKeyFile "+s.file("tls.key"))
	}
	if s.Kind == ProFTPDSFTP {
		s.Location.TransferProtocol = store.SFTP
		lines = append(lines, "ModulePath "+unpacked+"/usr/lib/proftpd", "LoadModule mod_sftp.c", "SFTPEngine on", "SFTPHostKey "+s.file("host-key"))
		if err := run("", "ssh-keygen", "-q", "-t", "ecdsa", "-m", "PEM", "-N", "", "-f", s.file("host-key")); err != nil {
			return nil, err
		}
	}
	return []string{unpacked + "/usr/sbin/proftpd", "--nodaemon", "--config", s.file("config")},
		s.writeConfig(append(lines, settings...))
}

func (s *Server) pureFTPd(settings []string) []string {
	command := []string{
		unpacked + "/usr/sbin/pure-ftpd", "-S", fmt.Sprint(host, ",", s.Location.Port), "-l", "unix", "-g", s.file("pid"),
		"-p", fmt.Sprint(s.PassivePorts[0], ":", s.PassivePorts[1]), "-f", "none", "--noanonymous", "--dontresolve",
	}
	if s.Kind == PureFTPdTLS {
		command = append(command, "-Y", "1", "-2", s.file("tls.crt")+","+s.file("tls.key"))
	}
	return append(command, settings...)
}
