package realserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Postgres is a running PostgreSQL cluster of its own, with the database and the superuser "flowrun".
type Postgres struct {
	Port     int
	Password string

	server   Server // for its folder, process and log
	programs string
	command  []string
}

// StartPostgres creates a cluster in a temporary folder and runs it. Settings are such as "fsync=off".
func StartPostgres(settings ...string) (_ *Postgres, err error) {
	p := &Postgres{Password: rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("starting PostgreSQL: %w", err), p.Stop())
		}
	}()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	owner, err := user.Lookup("postgres")
	if len(found) == 0 || err != nil {
		return nil, errors.New("it is not installed; run scripts/interop --install postgres")
	}
	p.programs = filepath.Dir(found[len(found)-1])
	s := &p.server
	if s.home, err = os.MkdirTemp("/tmp", "flowrun-postgres-"); err != nil {
		return nil, err
	}
	if p.Port, err = freePort(); err != nil {
		return nil, err
	}
	s.Location.RemoteHost, s.Location.Port = host, p.Port
	uid, _ := strconv.Atoi(owner.Uid) // a number on Linux
	if err := errors.Join(os.WriteFile(s.file("password"), []byte(p.Password), 0o644), os.Chown(s.home, uid, -1)); err != nil {
		return nil, err
	}
	// It refuses to run as root. Changing the user clears the signal that ends it with this program.
	asOwner := []string{"--reuid", owner.Uid, "--regid", owner.Gid, "--clear-groups", "--reset-env", "--pdeathsig", "KILL"}
	if err := run("", "setpriv", append(asOwner, p.Program("initdb"), "--pgdata", s.file("cluster"), "--username", "flowrun",
		"--pwfile", s.file("password"), "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C.UTF-8", "--no-sync")...); err != nil {
		return nil, err
	}
	p.command = append(append([]string{"setpriv"}, asOwner...), p.Program("postgres"), "-D", s.file("cluster"), "-p", strconv.Itoa(p.Port))
	// Shared memory in files goes with the folder, even after a kill.
	for _, setting := range append([]string{"listen_addresses=" + host, "unix_socket_directories=", "dynamic_shared_memory_type=mmap"}, settings...) {
		p.command = append(p.command, "-c", setting)
	}
	if err := p.Restart(); err != nil {
		return nil, err
	}
	_, err = p.Query("postgres", "CREATE DATABASE flowrun")
	return p, err
}

// URL returns the superuser's URL of a database.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://flowrun:%s@%s:%d/%s?sslmode=disable", p.Password, host, p.Port, database)
}

// Program returns the path of one of PostgreSQL's programs, such as psql.
func (p *Postgres) Program(name string) string { return filepath.Join(p.programs, name) }

// Query runs statements with psql, and returns a line for each row, with bars between the fields.
func (p *Postgres) Query(database, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	psql := exec.CommandContext(ctx, p.Program("psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only",
		"--pset", "null=NULL", "--command", sql, p.URL(database))
	psql.Env = []string{"PGCLIENTENCODING=UTF8"}
	output, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w: %s", err, output)
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// Kill ends the server and its sessions at once, as a crash would. Its data stays for Restart.
func (p *Postgres) Kill() { p.server.halt() }

// Restart kills the server if it runs, starts it on the same port, and waits until it has recovered.
func (p *Postgres) Restart() (err error) {
	p.Kill()
	for giveUp := time.Now().Add(30 * time.Second); time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		if p.server.process == nil {
			if err = p.server.launch(p.command); err != nil { // it refuses while killed sessions linger
				p.Kill()
				continue
			}
		}
		if _, err = p.Query("postgres", "SELECT"); err == nil {
			return nil
		}
	}
	return err
}

// Log returns what the server has printed.
func (p *Postgres) Log() string { return p.server.Log() }

// Stop ends the server and removes its folder.
func (p *Postgres) Stop() error { return p.server.Stop() }
