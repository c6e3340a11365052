package realserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
)

// MariaDB is a running server of its own, with the user "flowrun", who may do everything. It offers TLS.
type MariaDB struct {
	Address, Password string
	// Certificate is the file of the server's certificate, which it has signed itself.
	Certificate string

	server  Server // for its folder, process and log
	command []string
}

// StartMariaDB creates a server in a temporary folder and runs it. Options are such as "--sql-mode=".
func StartMariaDB(options ...string) (_ *MariaDB, err error) {
	m := &MariaDB{Password: rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting MariaDB, which scripts/interop --install mariadb installs: %w", err), m.Stop())
		}
	}()
	s := &m.server
	if s.home, err = os.MkdirTemp("/tmp", "flowrun-mariadb-"); err != nil {
		return nil, err
	}
	if s.Location.Port, err = freePort(); err != nil {
		return nil, err
	}
	s.Location.RemoteHost = host
	m.Address, m.Certificate = s.Location.Address(), s.file("certificate")
	common := []string{"--no-defaults", "--user=root", "--datadir=" + s.file("data"), "--innodb-log-file-size=16M"}
	users := fmt.Sprintf("GRANT ALL ON *.* TO flowrun@'%s' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", host, m.Password)
	err = errors.Join(os.WriteFile(s.file("users.sql"), []byte(users), 0o600),
		run("", "mariadb-install-db", append(common, "--skip-test-db", "--skip-name-resolve")...),
		run("", "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:"+host,
			"-keyout", s.file("key"), "-out", m.Certificate))
	if err != nil {
		return nil, err
	}
	m.command = append(append([]string{"/usr/sbin/mariadbd"}, common...), "--bind-address="+host, "--port="+strconv.Itoa(s.Location.Port),
		"--socket="+s.file("socket"), "--skip-name-resolve", "--init-file="+s.file("users.sql"), "--ssl-cert="+m.Certificate, "--ssl-key="+s.file("key"))
	m.command = append(m.command, options...)
	return m, m.Restart()
}

// URL returns the URL of a database.
func (m *MariaDB) URL(database string) string {
	return fmt.Sprintf("mysql://flowrun:%s@%s/%s", m.Password, m.Address, database)
}

// Kill ends the server at once, as a crash would. Its data stays for Restart.
func (m *MariaDB) Kill() { m.server.halt() }

// Restart kills the server if it runs, and starts it on the same port.
func (m *MariaDB) Restart() error {
	m.Kill()
	return m.server.launch(m.command)
}

// Stop ends the server and removes its folder.
func (m *MariaDB) Stop() error { return m.server.Stop() }
