package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"weak"

	"github.com/ncruces/go-sqlite3"

	"winnow/cache/internal/sqlite"
)

const (
	applicationID = 0x776e6e77 // "wnnw"
	// A file of up to checkedBytes is searched for damage before it is used, which
	// takes about 3 ms for each MB. A larger file is searched in the background.
	checkedBytes = 8 << 20
	// checkLimit is the longest that the search takes. A very large file is searched only in part.
	checkLimit = 2 * time.Second
)

// A fileKind says what is at a path.
type fileKind int

const (
	noFile fileKind = iota
	emptyFile
	sqliteFile
	// otherFile is a store of format 1, or a file that is not a store at all.
	otherFile
)

func kindOf(path string) (fileKind, error) {
	const magic = "SQLite format 3\x00"
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return noFile, nil
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("it is not a file: name one, such as %s", filepath.Join(path, "store.db"))
	case info.Size() == 0:
		return emptyFile, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	if string(start) == magic {
		return sqliteFile, nil
	}
	return otherFile, err
}

func (s *fileStore) open(options Options) error {
	kind, err := kindOf(s.path)
	switch {
	case err != nil:
		return err
	case options.ReadOnly:
		return s.openReadOnly(kind)
	case kind != sqliteFile:
		if err := s.install(options); err != nil {
			return err
		}
	}
	synchronous := "synchronous(full)"
	if options.NoSync {
		synchronous = "synchronous(off)"
	}
	parameters := url.Values{"mode": {"rw"}}
	if err := s.openReaders(parameters); err != nil {
		return err
	}
	s.writer, err = sqlite.NewPool(1, s.connector(parameters,
		synchronous, "secure_delete(on)", "wal_autocheckpoint(256)", "journal_size_limit(8388608)", fmt.Sprintf("max_page_count(%d)", sqlite.MaxPages)))
	if err != nil {
		return errors.Join(err, s.readers.Close())
	}
	// An error is safe to ignore here: its only effect is that isAlone reports false.
	_ = s.writer.TryUse(func(db *sqlite.Conn) error {
		s.firstWriter, s.firstVersion = weak.Make(db), db.Int(dataVersion)
		return db.Err()
	})
	return nil
}

// markFormat sets the file's format number to fileFormat. It is called before every
// write of parts. An older winnow that knows only format 2 then refuses to open the
// file, and so cannot misread the compressed parts.
func markFormat(db *sqlite.Conn) {
	if db.Int(`PRAGMA user_version`) != fileFormat {
		db.Script(fmt.Sprintf(`PRAGMA user_version = %d`, fileFormat))
	}
}

func (s *fileStore) openReadOnly(kind fileKind) (err error) {
	switch kind {
	case noFile:
		return syscall.ENOENT
	case emptyFile:
		return errors.New("it is empty")
	case otherFile:
		s.readers, err = sqlite.NewPool(1, s.copyFormat1)
		return err
	}
	err = s.openReaders(url.Values{"mode": {"ro"}})
	if errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY) {
		// A backup may lie in a read-only folder, where SQLite cannot create its
		// write-ahead log. If no log with data lies beside the backup, the file is
		// complete, and SQLite can safely read it as immutable.
		if log, _ := kindOf(s.path + "-wal"); log != otherFile {
			return s.openReaders(url.Values{"mode": {"ro"}, "immutable": {"1"}})
		}
	}
	return err
}

func (s *fileStore) openReaders(parameters url.Values) (err error) {
	s.readers, err = sqlite.NewPool(maxReaders, s.connector(parameters))
	if err != nil {
		return err
	}
	if err := s.readers.Use(context.Background(), check); err != nil {
		return errors.Join(err, s.readers.Close())
	}
	return nil
}

// connector returns a function that opens a connection. The write-ahead log gets the
// same permissions as the file.
func (s *fileStore) connector(parameters url.Values, pragmas ...string) func() (*sqlite.Conn, error) {
	path, err := filepath.Abs(s.path)
	parameters = maps.Clone(parameters)
	parameters["modeof"] = []string{path}
	parameters["_pragma"] = append([]string{fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds())}, pragmas...)
	return func() (*sqlite.Conn, error) {
		if err != nil {
			return nil, err
		}
		return sqlite.Open(path, parameters)
	}
}

// check runs before the first write, and returns an error if the file has an unknown
// format. It also searches a file of up to checkedBytes for damage.
func check(db *sqlite.Conn) error {
	application, format := db.Int(`PRAGMA application_id`), db.Int(`PRAGMA user_version`)
	switch err := db.Err(); {
	case err != nil:
		return err
	case application != applicationID:
		return errDamaged
	case format != fileFormat && format != plainFileFormat:
		return formatError{strconv.FormatInt(format, 10), fileFormat}
	}
	if isLarge(db) {
		return db.Err()
	}
	return findDamage(context.Background(), db)
}

func isLarge(db *sqlite.Conn) bool {
	return db.Int(`PRAGMA page_count`)*db.Int(`PRAGMA page_size`) > checkedBytes
}

// checkLarge searches for damage in a file that was too large for [check] to search. If
// it finds damage, it stops all later writes.
func (s *fileStore) checkLarge(ctx context.Context) {
	s.report("looking for damage", s.explain(s.readers.Use(ctx, func(db *sqlite.Conn) error {
		if !isLarge(db) {
			return db.Err()
		}
		return findDamage(ctx, db)
	})))
}

func findDamage(ctx context.Context, db *sqlite.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	var verdict []byte
	db.Until(ctx, func() { verdict = db.Bytes(`PRAGMA quick_check(1)`) })
	switch err := db.Err(); {
	case errors.Is(err, sqlite3.INTERRUPT):
		return nil
	case err == nil && string(verdict) != "ok":
		return fmt.Errorf("%w: %s", sqlite3.CORRUPT, strings.Join(strings.Fields(string(verdict)), " "))
	default:
		return err
	}
}

func explainOpen(err error) error {
	pathError, aboutPath := errors.AsType[*fs.PathError](err)
	switch {
	case isDiskFull(err):
		return fmt.Errorf("the disk is full: free some space, or choose another --store (%w)", err)
	case isDamage(err):
		return fmt.Errorf("%w (%w)", errDamaged, err)
	case aboutPath:
		return pathError.Err
	}
	return err
}
