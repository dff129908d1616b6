package cache

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ncruces/go-sqlite3"

	"winnow/cache/internal/sqlite"
)

// pageSize is the page size of a new file, in bytes. Smaller pages would leave more
// room unused at their ends. With larger ones, each turn would write more bytes.
const pageSize = 2048

//go:embed file_schema.sql
var schema string

// install creates a file of the current format at the store's path. If a file of
// format 1 is there, the new file gets its data and replaces it. The new file is built
// under another name, so a process that is killed leaves either the old file or the
// complete new one.
func (s *fileStore) install(options Options) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// Creating the file first gives a symbolic link a target to resolve to. It also
	// gives a clear error if the folder or the file cannot be written.
	if err := touch(s.path); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	unlock, err := s.lockInstalling(path + "-lock")
	if err != nil {
		return err
	}
	defer unlock()
	kind, err := kindOf(path)
	if err != nil || kind == sqliteFile {
		return err // another process was first
	}
	fill := func(*sqlite.Conn) error { return nil }
	release := func() {}
	if kind == otherFile {
		old, err := openFormat1(path, s.logger)
		if err != nil {
			return err
		}
		fill, release = old.copyTo, old.close
		defer release()
	}
	draft := path + "-new"
	defer removeDatabase(draft)
	if err := build(draft, path, fill); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		release() // Windows cannot replace an open file; elsewhere the lock keeps an older winnow out
	}
	return replace(path, draft, !options.NoSync)
}

func touch(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// lockInstalling waits for any other process that is installing. An empty
// database serves as the lock, since SQLite can lock a file on every system.
func (s *fileStore) lockInstalling(path string) (unlock func(), err error) {
	for {
		lock, err := sqlite.Open(path, url.Values{"_pragma": {"busy_timeout(5000)", "journal_mode(off)"}})
		if err == nil {
			lock.Script(`BEGIN EXCLUSIVE`)
			err = lock.Err()
			if err == nil {
				return func() {
					_ = lock.Close()
					_ = os.Remove(path)
				}, nil
			}
			_ = lock.Close()
		}
		if !errors.Is(err, sqlite3.BUSY) {
			return nil, err
		}
		s.logger.Info("waiting for another process to migrate the store")
	}
}

func removeDatabase(path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(path + suffix) // what stays is removed or reported by the next build
	}
}

// build makes a database with the owner and the mode of the file at like.
func build(path, like string, fill func(*sqlite.Conn) error) error {
	removeDatabase(path)
	if err := touch(path); err != nil {
		return err
	}
	db, err := sqlite.Open(path, url.Values{"modeof": {like}})
	if err != nil {
		return err
	}
	err = create(db, fill)
	if err == nil {
		db.Script(`PRAGMA journal_mode = wal`)
		err = db.Err()
	}
	return errors.Join(err, db.Close())
}

// create writes the schema and calls fill. It uses no journal, because an unfinished
// database is thrown away.
func create(db *sqlite.Conn, fill func(*sqlite.Conn) error) error {
	db.Script(fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA journal_mode = off; PRAGMA synchronous = off; PRAGMA secure_delete = on;
		PRAGMA auto_vacuum = full; PRAGMA application_id = %d; PRAGMA user_version = %d`, pageSize, applicationID, fileFormat))
	return db.Write(func() error {
		db.Script(schema)
		return fill(db)
	})
}

func replace(path, draft string, sync bool) error {
	// A log left by a file that was moved aside would be applied to the new one.
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := touch(path + "-shm"); err != nil { // or SQLite would let others read it
		return err
	}
	if !sync {
		return os.Rename(draft, path)
	}
	if err := syncFile(draft, os.O_RDWR); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	_ = syncFile(filepath.Dir(path), os.O_RDONLY) // not every system can sync a folder
	return nil
}

func syncFile(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// copyFormat1 copies a file of format 1 into a temporary database, so that a read-only
// command can use it without migrating it. The copy disappears with its connection.
func (s *fileStore) copyFormat1() (*sqlite.Conn, error) {
	old, err := openFormat1(s.path, s.logger)
	if err != nil {
		return nil, err
	}
	defer old.close()
	db, err := sqlite.Open("", nil)
	if err != nil {
		return nil, err
	}
	if err := create(db, old.copyTo); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
