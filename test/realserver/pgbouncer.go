package realserver

import (
	"errors"
	"fmt"
	"os"
)

// StartPgBouncer runs PgBouncer in front of the cluster, for its superuser. Mode is "session" or "transaction".
func (p *Postgres) StartPgBouncer(mode string) (_ *Server, err error) {
	s := &Server{}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting PgBouncer: %w", err), s.Stop())
		}
	}()
	if s.home, err = os.MkdirTemp("/tmp", "flowrun-pgbouncer-"); err != nil {
		return nil, err
	}
	s.Location.RemoteHost = host
	if s.Location.Port, err = freePort(); err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(`[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = %s
server_round_robin = 1
`, host, p.Port, s.Location.Port, s.file("users"), mode)
	if err := errors.Join(os.Chmod(s.home, 0o755), os.WriteFile(s.file("settings.ini"), []byte(settings), 0o644),
		os.WriteFile(s.file("users"), fmt.Appendf(nil, "%q %q\n", "flowrun", p.Password), 0o644)); err != nil {
		return nil, err
	}
	// It refuses to run as root.
	return s, s.launch([]string{"setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups", "--pdeathsig", "KILL",
		"/usr/sbin/pgbouncer", s.file("settings.ini")})
}
