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

// pageSize is the page size of a new file, in bytes. With smaller pages, more of the
// file would be unused room at the ends of pages. With larger pages, each turn would
// write more bytes.
const pageSize = 2048

//go:embed file_schema.sql
var schema string

// install creates a file of the current format at the store's path. If a file of format
// 1 is at that path, install copies the old file's data into the new file, and then
// replaces the old file. The new file is built under another name, so a process that is
// killed leaves either the old file or the complete new file.
func (s *fileStore) install(options Options) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// The path may be a symbolic link, which can be resolved only if its target exists.
	// So the file is created first. Creating the file also gives a clear error if the
	// folder or the file cannot be written.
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
		// If the file is SQLite by now, another process has installed it meanwhile.
		return err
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
		// Windows cannot replace an open file, so the old file is closed first. On
		// other systems the old file stays open, because bbolt's lock then stops an
		// older winnow from writing to that file before it is replaced.
		release()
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

// lockInstalling takes the lock that lets only one process at a time run
// [fileStore.install], and waits if another process holds the lock. An empty database
// serves as the lock, since SQLite can lock a file on every operating system.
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
		// If a file cannot be removed, the next call of build removes it or reports an
		// error.
		_ = os.Remove(path + suffix)
	}
}

// build makes a database at the given path. The database gets the same owner and
// permissions as the file that the argument "like" names.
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

// create writes the schema and calls fill. It turns off SQLite's journal, because an
// unfinished database is thrown away.
func create(db *sqlite.Conn, fill func(*sqlite.Conn) error) error {
	db.Script(fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA journal_mode = off; PRAGMA synchronous = off; PRAGMA secure_delete = on;
		PRAGMA auto_vacuum = full; PRAGMA application_id = %d; PRAGMA user_version = %d`, pageSize, applicationID, fileFormat))
	return db.Write(func() error {
		db.Script(schema)
		return fill(db)
	})
}

func replace(path, draft string, sync bool) error {
	// If an earlier database was moved aside, its write-ahead log may still be here.
	// SQLite would apply that log to the new file, so the log is removed.
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// If SQLite created the -shm file itself, other users of the machine could read
	// that file.
	if err := touch(path + "-shm"); err != nil {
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
// command can read the data and leave the file as it is. The copy disappears when its
// connection is closed.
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
