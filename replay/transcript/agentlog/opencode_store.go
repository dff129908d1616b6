package agentlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"winnow/internal/base/rawjson"
)

// A Stored is one session in opencode's storage, which is read when it is called
// for. It gives nothing if the model never replied.
type Stored struct {
	ID   string
	Read func() []Session
}

// OpenDatabase lists the sessions in opencode's SQLite file, which it only
// reads. They must be read one at a time, before the database is closed.
func OpenDatabase(path string) ([]Stored, io.Closer, error) {
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return nil, nil, err
	}
	db.Limit(sqlite3.LIMIT_LENGTH, MaxBytes)
	_ = db.BusyTimeout(5 * time.Second)
	var all []Stored
	err = query(db, `SELECT id, parent_id FROM session ORDER BY time_created, id`, nil, func(row *sqlite3.Stmt) bool {
		id, subagent := row.ColumnText(0), row.ColumnText(1) != ""
		all = append(all, Stored{id, func() []Session { return readRows(db, id, subagent) }})
		return true
	})
	if errors.Is(err, sqlite3.ERROR) {
		err = errors.New("it is an SQLite file, but not opencode's; name winnow's own with --store")
	}
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return all, db, nil
}

func readRows(db *sqlite3.Conn, id string, subagent bool) []Session {
	o := newOpencode(id, subagent)
	var failed error
	err := query(db, `SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id`, &id, func(message *sqlite3.Stmt) bool {
		o.readMessage(rawjson.Value(message.ColumnText(1)))
		failed = query(db, `SELECT data FROM part WHERE message_id = ? ORDER BY id`, new(message.ColumnText(0)), func(part *sqlite3.Stmt) bool {
			o.readPart(part.ColumnRawText(0))
			return !o.full()
		})
		return failed == nil && !o.full()
	})
	if len(o.entries) == 1 && err == nil {
		err = query(db, `SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq`, &id, func(message *sqlite3.Stmt) bool {
			o.readWhole(message.ColumnText(0), message.ColumnRawText(1))
			return !o.full()
		})
		if errors.Is(err, sqlite3.ERROR) {
			return nil // older versions lack that table, and the session is empty
		}
	}
	if err := errors.Join(err, failed); err != nil {
		return []Session{{Err: err}}
	}
	return o.sessions()
}

// query visits rows until visit returns false. The argument may be nil.
func query(db *sqlite3.Conn, sql string, argument *string, visit func(*sqlite3.Stmt) bool) error {
	statement, _, err := db.Prepare(sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	if argument != nil {
		if err := statement.BindText(1, *argument); err != nil {
			return err
		}
	}
	for more := true; more; {
		more = statement.Step() && visit(statement)
	}
	return statement.Err()
}

// IsStorage reports whether a folder is where opencode kept a file for each
// session, message and part, before it had a database.
func IsStorage(folder string) bool {
	for _, name := range []string{"session", "message", "part"} {
		if info, err := os.Stat(filepath.Join(folder, name)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// OpenStorage lists the sessions in such a folder.
func OpenStorage(folder string) []Stored {
	storage := os.DirFS(folder)
	var all []Stored
	for _, name := range glob(storage, "session/*/*.json") {
		all = append(all, Stored{stem(name), func() []Session {
			sessions, err := readFiles(storage, name)
			if err != nil {
				return []Session{{Err: err}}
			}
			return sessions
		}})
	}
	return all
}

// readFiles relies on ids, and so files, being in order of time.
func readFiles(storage fs.FS, session string) ([]Session, error) {
	info, err := readJSON(storage, session)
	if err != nil {
		return nil, err
	}
	o := newOpencode(stem(session), info.Get("parentID").IsString())
	for _, name := range glob(storage, "message/"+stem(session)+"/*.json") {
		message, err := readJSON(storage, name)
		if err != nil {
			return nil, err
		}
		o.readMessage(message)
		for _, name := range glob(storage, "part/"+stem(name)+"/*.json") {
			part, err := readJSON(storage, name)
			if err != nil {
				return nil, err
			}
			o.readPart(part)
		}
	}
	return o.sessions(), nil
}

func readJSON(storage fs.FS, name string) (rawjson.Value, error) {
	if info, err := fs.Stat(storage, name); err == nil && (info.Size() > MaxBytes || !info.Mode().IsRegular()) {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", name, MaxBytes>>20)
	}
	content, err := fs.ReadFile(storage, name)
	if err == nil && rawjson.Check(content) != nil {
		err = fmt.Errorf("%s is not valid JSON", name)
	}
	return content[rawjson.SkipSpace(content, 0):], err
}

func glob(folder fs.FS, pattern string) []string {
	names, _ := fs.Glob(folder, pattern) // a name that is no pattern matches nothing
	return names
}

func stem(name string) string {
	base := filepath.Base(name)
	return base[:len(base)-len(filepath.Ext(base))]
}
