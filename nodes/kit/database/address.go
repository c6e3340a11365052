// Package database is what the nodes on databases share: the setting that names one, the connections,
// and a [Reader] that gives the result of a query as blocks of rows.
package database

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// Dialect is a kind of database.
type Dialect int

// The kinds of database.
const (
	SQLite Dialect = iota + 1
	PostgreSQL
	MySQL // and MariaDB
)

// LockTimeout is how long a statement waits for someone else's lock.
const LockTimeout = 2 * time.Minute

// Address is the setting that names a database: a file in the data folder, or a server. Tag it
// secret and fixed.
type Address struct {
	Dialect Dialect
	File    string            // for SQLite: the path in the data folder
	server  map[string]string // by libpq's keywords

	// A node may fill these in from its other settings.
	Schema  string
	Timeout time.Duration // for a silent connection; by default 30 seconds
}

func (a *Address) timeout() time.Duration { return cmp.Or(a.Timeout, 30*time.Second) }

const urlForm = "postgres://user:password@host:5432/name or mysql://user:password@host:3306/name"

// UnmarshalText reads the setting. Its errors never quote it, since it may hold a password.
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a = Address{}
	given := strings.TrimSpace(string(text))
	scheme, _, _ := strings.Cut(strings.ToLower(given), ":")
	switch {
	case scheme == "postgres" || scheme == "postgresql":
		a.Dialect = PostgreSQL
		a.server, err = parseURL(given, "5432")
		return err
	case scheme == "mysql" || scheme == "mariadb":
		a.Dialect = MySQL
		a.server, err = parseURL(given, "3306")
		return cmp.Or(err, checkMySQLOptions(a.server))
	case strings.ContainsAny(given, ":=@"):
		return errors.New("give a file in the data folder, such as /sales.db, or a URL of the form " + urlForm)
	}
	a.Dialect = SQLite
	a.File, err = paths.Clean(given)
	if err == nil && (a.File == "" || strings.HasSuffix(given, "/")) {
		err = errors.New("this names no file; give one such as /sales.db")
	}
	return err
}

func parseURL(text, defaultPort string) (map[string]string, error) {
	malformed := errors.New("this is no URL of the form " + urlForm + "; in a password, write @ / ? # % as %40 %2F %3F %23 %25")
	u, err := url.Parse(text)
	if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, malformed
	}
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B")) // to libpq, a plus is a plus
	if err != nil {
		return nil, malformed
	}
	password, _ := u.User.Password()
	server := map[string]string{"host": u.Hostname(), "port": cmp.Or(u.Port(), defaultPort),
		"user": u.User.Username(), "password": password, "dbname": strings.TrimPrefix(u.Path, "/")}
	for key, values := range query {
		if key == "" || strings.ContainsAny(key, " \t\r\n=@'") {
			return nil, malformed
		}
		server[key] = values[len(values)-1]
	}
	if server["host"] == "" || server["user"] == "" || server["dbname"] == "" {
		return nil, errors.New("the URL lacks the user, the host or the database's name; give them as in " + urlForm)
	}
	return server, nil
}

// Secrets returns the parts of the setting that must stay out of logs.
func (a *Address) Secrets() []string { return []string{a.server["password"], a.server["sslpassword"]} }

// Option returns a parameter of the URL.
func (a *Address) Option(name string) string { return a.server[name] }

// Check refuses an SQLite file on a cluster. The node's setting must be named Database.
func (a *Address) Check(c *engine.Checker) {
	if c.OnCluster() && a.Dialect == SQLite {
		c.Errorf("Database", "machines cannot safely share an SQLite file; on a cluster, give the URL of a PostgreSQL or MySQL database")
	}
}

// Ref names the database for the journal. It covers all that decides which tables a name leads to.
func (a *Address) Ref() string {
	s := a.server
	return "database:" + paths.Digest(fmt.Sprintf("%q", []string{
		paths.Key(a.File), strings.ToLower(s["host"]), s["port"], s["dbname"], s["user"], cmp.Or(s["search_path"], a.Schema), s["options"]}))
}

// Label names the database for people.
func (a *Address) Label() string {
	if s := a.server; s != nil {
		scheme := map[Dialect]string{PostgreSQL: "postgres", MySQL: "mysql"}[a.Dialect]
		return fmt.Sprintf("%s://%s@%s:%s/%s", scheme, s["user"], s["host"], s["port"], s["dbname"])
	}
	return "/" + a.File
}

// Quote makes a name an SQL identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
