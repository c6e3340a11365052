package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// The numbers of MySQL's errors that are treated specially here.
const (
	mysqlTooManyConnections = 1040
	mysqlUserHasTooMany     = 1203
	mysqlLockTimeout        = 1205
	mysqlDeadlock           = 1213
	mysqlUserLimitReached   = 1226
	mysqlNeedsPrivilege     = 1227
)

// MySQLError returns the number of an error that a MySQL server has sent, or 0.
func MySQLError(err error) int {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return int(refusal.Number)
	}
	return 0
}

// MySQLConn is a connection to MySQL or MariaDB, in UTF-8 and UTC.
//
// A server can answer any statement by asking for a file of the client. The driver sends only files that
// are registered with it, or any under AllowAllFiles. Nothing here does either, and no URL can.
type MySQLConn struct {
	// IsMariaDB tells the two servers apart.
	IsMariaDB bool

	watchdog
	pool *sql.DB // it gives the second connection, for the watchdog
	conn *sql.Conn
	// The server's id for the session, and the address from which it sees us. Ids start again after a restart.
	id, client string
}

// checkMySQLOptions refuses parameters that would be ignored.
func checkMySQLOptions(server map[string]string) error {
	for key := range server {
		if !slices.Contains([]string{"host", "port", "user", "password", "dbname", "sslmode", "sslrootcert"}, key) {
			return errors.New("a MySQL URL takes only the parameters sslmode and sslrootcert; remove the others")
		}
	}
	switch mode := server["sslmode"]; {
	case !slices.Contains([]string{"", "disable", "prefer", "require", "verify-full"}, mode):
		return errors.New("sslmode in a MySQL URL is disable, prefer, require or verify-full; give one of these")
	case server["sslrootcert"] != "" && mode != "verify-full":
		return errors.New("sslrootcert counts only when the certificate is checked; add sslmode=verify-full")
	}
	return nil
}

func mysqlConfig(a *Address) (*mysql.Config, error) {
	s, config := a.server, mysql.NewConfig()
	config.User, config.Passwd, config.DBName = s["user"], s["password"], s["dbname"]
	config.Net, config.Addr, config.Logger = "tcp", net.JoinHostPort(s["host"], s["port"]), &mysql.NopLogger{}
	mode := cmp.Or(s["sslmode"], "prefer")
	if mode != "disable" {
		config.TLS = &tls.Config{ServerName: s["host"], InsecureSkipVerify: mode != "verify-full"} //nolint:gosec // as sslmode means in PostgreSQL
		config.AllowFallbackToPlaintext = mode == "prefer"
	}
	if file := s["sslrootcert"]; file != "" {
		authorities, err := os.ReadFile(file)
		config.TLS.RootCAs = x509.NewCertPool()
		if err != nil || !config.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.Join(fmt.Errorf("sslrootcert: %s gives no certificate; name a PEM file", file), err)
		}
	}
	return config, config.Apply(mysql.TinyInt1IsBool(false), mysql.Charset("utf8mb4", ""))
}

// ConnectMySQL connects to a server, and runs a statement that sets the session up.
func ConnectMySQL(ctx context.Context, a *Address, setUp string) (*MySQLConn, error) {
	config, err := mysqlConfig(a)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	m := &MySQLConn{watchdog: watchdog{timeout: a.timeout()}, pool: sql.OpenDB(connector)}
	m.pool.SetMaxIdleConns(0)
	login, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	if m.conn, err = m.pool.Conn(login); err != nil {
		m.pool.Close()
		return nil, fmt.Errorf("%w; check the URL, and that the server is running", err)
	}
	found, err := m.Query(ctx, "SELECT id, host, version() FROM information_schema.processlist WHERE id = connection_id()")
	if len(found) == 1 {
		m.id, m.client, m.IsMariaDB = found[0][0], found[0][1], strings.Contains(found[0][2], "MariaDB")
	}
	// The server would otherwise give up a reader whose later nodes take a minute over a block.
	common := fmt.Sprintf("SET time_zone = '+00:00', innodb_lock_wait_timeout = %[1]d, lock_wait_timeout = %[1]d, net_write_timeout = 3600", int(LockTimeout.Seconds()))
	for _, statement := range []string{common, setUp} {
		if err == nil {
			err = m.Exec(ctx, statement)
		}
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Exec runs one statement, which has no parameters.
func (m *MySQLConn) Exec(ctx context.Context, statement string) error {
	return m.watch(ctx, func(ctx context.Context) error {
		_, err := m.conn.ExecContext(ctx, statement)
		return err
	})
}

// Query runs one statement and returns its rows as text. Its parameters are $1, $2 and so on, each once and in order.
func (m *MySQLConn) Query(ctx context.Context, statement string, args ...string) (result [][]string, err error) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	if len(args) > 0 {
		statement = withQuestionMarks(statement)
	}
	err = m.watch(ctx, func(ctx context.Context) error {
		rows, err := m.conn.QueryContext(ctx, statement, values...)
		if err != nil {
			return err
		}
		defer rows.Close()
		return eachMySQLRow(rows, func(fields []sql.RawBytes) error {
			row := make([]string, len(fields))
			for i, field := range fields {
				row[i] = string(field)
			}
			result = append(result, row)
			return nil
		})
	})
	return result, err
}

func withQuestionMarks(statement string) string {
	return regexp.MustCompile(`"[^"]*"|\$\d+`).ReplaceAllStringFunc(statement, func(found string) string {
		if found[0] == '"' { // a name
			return found
		}
		return "?"
	})
}

func eachMySQLRow(rows *sql.Rows, visit func([]sql.RawBytes) error) error {
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	fields, targets := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range fields {
		targets[i] = &fields[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(fields); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (m *MySQLConn) watch(ctx context.Context, exchange func(context.Context) error) error {
	id, client := m.id, m.client
	isWorking := func(ctx context.Context, giveUp bool) bool { return m.isWorking(ctx, id, client, giveUp) }
	err := m.guard(ctx, exchange, isWorking, func(err error) bool { return errors.Is(err, mysql.ErrInvalidConn) })
	switch MySQLError(err) {
	case mysqlDeadlock, mysqlLockTimeout: // the server may have rolled back, and nothing must go on as if it had not
		m.Close()
	case 1044, 1142, 1143: // access to a database, a table or a column is denied
		return fmt.Errorf("%w; grant that right to the user in the setting Database", err)
	}
	return err
}

func (m *MySQLConn) isWorking(ctx context.Context, id, client string, giveUp bool) bool {
	ctx, cancel := context.WithTimeout(ctx, m.timeout/2)
	defer cancel()
	var working bool
	err := m.pool.QueryRowContext(ctx, `SELECT command <> 'Sleep' AND coalesce(state, '') NOT IN ('Writing to net', 'Sending to client')
		FROM information_schema.processlist WHERE id = ? AND host = ?`, id, client).Scan(&working)
	if err == nil && !working && giveUp {
		_, _ = m.pool.ExecContext(ctx, "KILL ?", id) // if this fails, the locks go when the server notices
	}
	// With too many connections, the server is there and cannot be asked now.
	return working || slices.Contains([]int{mysqlTooManyConnections, mysqlUserHasTooMany, mysqlUserLimitReached}, MySQLError(err))
}

// Close ends the connection, and with it any open transaction.
func (m *MySQLConn) Close() {
	m.conn.Close()
	m.pool.Close()
}
