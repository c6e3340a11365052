package database

import (
	"context"

	"github.com/ncruces/go-sqlite3"
)

// SQLiteConn is an open SQLite file.
type SQLiteConn struct{ Conn *sqlite3.Conn }

// OpenSQLite opens a file for reading and writing, with any further flags.
func OpenSQLite(path string, flags sqlite3.OpenFlag) (*SQLiteConn, error) {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|flags)
	if err != nil {
		return nil, err
	}
	return &SQLiteConn{conn}, conn.BusyTimeout(LockTimeout)
}

// Query runs one statement and returns its rows as text.
func (s *SQLiteConn) Query(ctx context.Context, sql string, args ...string) (result [][]string, err error) {
	s.Conn.SetInterrupt(ctx)
	statement, _, err := s.Conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	for i, arg := range args {
		if err := statement.BindText(i+1, arg); err != nil {
			return nil, err
		}
	}
	for statement.Step() {
		row := make([]string, statement.ColumnCount())
		for i := range row {
			row[i] = statement.ColumnText(i)
		}
		result = append(result, row)
	}
	return result, statement.Err()
}

// Close closes the file, and rolls back any open transaction.
func (s *SQLiteConn) Close() {
	s.Conn.SetInterrupt(context.Background())
	s.Conn.Close()
}
