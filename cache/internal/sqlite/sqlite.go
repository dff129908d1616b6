// Package sqlite is a connection to SQLite for code that runs many small, fixed
// statements. It prepares each statement once, and reports errors once per transaction.
package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// maxMemory limits a connection's memory. It leaves room for two copies of the
	// largest value that SQLite accepts.
	maxMemory = 2<<30 - 1
	// A connection never frees the memory that it needed for a value. So the pool
	// closes a connection that has handled a value of more than largeValue bytes.
	largeValue = 4 << 20
)

// A Conn serves one goroutine at a time. After a statement fails, later statements do
// nothing until the error has been returned, either by [Conn.Err] or at the end of the
// transaction.
type Conn struct {
	raw        *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	err        error
	// swollen is set once the connection has handled a value of more than largeValue
	// bytes.
	swollen bool
	// nameless is set if the database is temporary, so that closing the connection
	// would lose the data.
	nameless bool
}

// Open connects to a file. If the path is empty, it opens a temporary database that
// disappears when the connection is closed. The parameters are those of SQLite's URIs.
func Open(path string, parameters url.Values) (*Conn, error) {
	// SQLite does not decode "+" as a space.
	uri := "file:" + url.PathEscape(path) + "?vfs=" + blankingName + "&" + strings.ReplaceAll(parameters.Encode(), "+", "%20")
	raw, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxMemory), uri)
	if err != nil {
		return nil, err
	}
	c := &Conn{raw: raw, statements: map[string]*sqlite3.Stmt{}, nameless: path == ""}
	// By default, SQLite moves the write-ahead log into the file when a connection
	// closes. That is turned off, because the file may have turned out to be damaged.
	// The log and its index then also stay on the disk, so the next start needs no free
	// space to create them.
	if _, err := raw.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close ends the connection.
func (c *Conn) Close() error {
	for _, statement := range c.statements {
		// This error only repeats the statement's last error.
		_ = statement.Close()
	}
	return c.raw.Close()
}

// Err returns the first error since the previous call of Err, and clears that error.
func (c *Conn) Err() error {
	err := c.err
	c.err = nil
	return err
}

// WaitForLocks sets how long a statement waits for other connections.
func (c *Conn) WaitForLocks(limit time.Duration) { c.err = cmp.Or(c.err, c.raw.BusyTimeout(limit)) }

// Until runs the given function, and interrupts that function's statements when ctx
// ends.
func (c *Conn) Until(ctx context.Context, work func()) {
	defer c.raw.SetInterrupt(c.raw.SetInterrupt(ctx))
	work()
}

// Script runs statements that have no arguments, and does not keep them prepared.
func (c *Conn) Script(sql string) {
	if c.err == nil {
		c.err = c.raw.Exec(sql)
	}
}

// Exec runs a statement, and returns how many rows it changed.
func (c *Conn) Exec(sql string, arguments ...any) int64 {
	for range c.Query(sql, arguments...) {
		continue
	}
	if c.err != nil {
		return 0
	}
	return c.raw.Changes()
}

// Insert runs a statement, and returns the id of the row that it added.
func (c *Conn) Insert(sql string, arguments ...any) int64 {
	c.Exec(sql, arguments...)
	return c.raw.LastInsertRowID()
}

// Int returns the first column of the first row, or zero if there is none.
func (c *Conn) Int(sql string, arguments ...any) int64 {
	for row := range c.Query(sql, arguments...) {
		return row.Int(0)
	}
	return 0
}

// Bytes returns the first column of the first row, or nil if there is none.
func (c *Conn) Bytes(sql string, arguments ...any) []byte {
	for row := range c.Query(sql, arguments...) {
		return row.Bytes(0)
	}
	return nil
}

// Query runs a statement. A string argument is bound as a blob, because it may hold any
// bytes. A nil slice is bound as NULL.
func (c *Conn) Query(sql string, arguments ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		statement := c.prepare(sql)
		for i, argument := range arguments {
			if c.err == nil {
				c.err = c.bind(statement, i+1, argument)
			}
		}
		if c.err != nil {
			return
		}
		for statement.Step() && yield(Row{c, statement}) && c.err == nil {
			continue
		}
		c.err = cmp.Or(c.err, statement.Err(), statement.Reset(), statement.ClearBindings())
	}
}

func (c *Conn) prepare(sql string) *sqlite3.Stmt {
	if c.statements[sql] == nil && c.err == nil {
		c.statements[sql], _, c.err = c.raw.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT)
	}
	return c.statements[sql]
}

func (c *Conn) bind(statement *sqlite3.Stmt, at int, argument any) error {
	switch value := argument.(type) {
	case int:
		return statement.BindInt(at, value)
	case int64:
		return statement.BindInt64(at, value)
	case uint64:
		return statement.BindInt64(at, int64(value))
	case string:
		return statement.BindBlob(at, append([]byte{}, value...))
	case []byte:
		c.swollen = c.swollen || len(value) > largeValue
		return statement.BindBlob(at, value)
	}
	return fmt.Errorf("binding a %T", argument)
}

// A Row is one result of [Conn.Query]. It is valid only until the loop moves to the
// next row.
type Row struct {
	conn      *Conn
	statement *sqlite3.Stmt
}

// Int returns a column as a number.
func (r Row) Int(column int) int64 { return r.statement.ColumnInt64(column) }

// Text returns a column as a string.
func (r Row) Text(column int) string { return string(r.statement.ColumnRawBlob(column)) }

// Bytes returns a copy of a column, which is nil only for NULL.
func (r Row) Bytes(column int) []byte {
	if r.statement.ColumnType(column) == sqlite3.NULL {
		return nil
	}
	value := r.statement.ColumnBlob(column, []byte{})
	r.conn.swollen = r.conn.swollen || len(value) > largeValue
	return value
}

// Read calls the given function in a transaction, so that all of its statements see one
// state of the database.
func (c *Conn) Read(work func() error) error { return c.transact("BEGIN", work) }

// Write calls the given function in a transaction. It rolls back if the function or any
// statement fails.
func (c *Conn) Write(work func() error) error { return c.transact("BEGIN IMMEDIATE", work) }

func (c *Conn) transact(begin string, work func() error) error {
	c.Exec(begin)
	if c.err != nil {
		return c.Err()
	}
	refusal := work()
	if refusal == nil {
		c.Exec("COMMIT")
	}
	// A failed statement finds no rows, and the missing rows may be why work() returned
	// an error. So if a statement and work() both failed, transact returns the
	// statement's error, which is the real cause.
	err := cmp.Or(c.Err(), refusal)
	if !c.raw.GetAutocommit() {
		c.Exec("ROLLBACK")
	}
	return cmp.Or(err, c.Err())
}

// EmptyLog moves the contents of the write-ahead log into the file, and truncates the
// log. It gives sqlite3.BUSY if another connection goes on using the log.
func (c *Conn) EmptyLog() error {
	_, _, err := c.raw.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	// The pages in SQLite's memory may still hold deleted rows, because [blankingFile]
	// clears only the copy that goes to the disk. The next write would copy those rows
	// to the log again. So EmptyLog also releases the pages in memory.
	return cmp.Or(c.Err(), err, c.raw.ReleaseMemory())
}
