package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"winnow/cache/internal/boltfile"
)

func dataFolder() (string, error) {
	if folder := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir()
	case "windows":
		return os.UserCacheDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// open looks at an existing file read-only first, as bbolt may write to a file
// merely by opening it for writing.
func (s *fileStore) open(options Options) error {
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !options.ReadOnly:
		if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
			return err
		}
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("it is not a file: name one, such as %s", filepath.Join(s.path, "store.db"))
	case info.Size() == 0 && options.ReadOnly:
		return errors.New("it is empty")
	case info.Size() > 0:
		check := func() error { return s.db.View(func(tx *bbolt.Tx) error { return s.check(tx, options.ReadOnly) }) }
		if err := s.openBolt(bbolt.Options{ReadOnly: true}, check); err != nil || options.ReadOnly {
			return err
		}
		if err := s.db.Close(); err != nil {
			return err
		}
	}
	err = s.openBolt(bbolt.Options{NoSync: options.NoSync, NoGrowSync: options.NoSync}, s.createBuckets)
	if err != nil && (info == nil || info.Size() == 0) && isDiskFull(err) {
		// Half of a new file would pass for a damaged one next time.
		err = errors.Join(err, os.Remove(s.path))
	}
	return err
}

func (s *fileStore) openBolt(options bbolt.Options, prepare func() error) error {
	options.Timeout, options.FreelistType = lockWait, bbolt.FreelistMapType
	options.OpenFile = func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
		s.file, err = os.OpenFile(name, flag, mode)
		return s.file, err
	}
	s.db = nil
	err := catchDamage(func() (err error) {
		if s.db, err = bbolt.Open(s.path, 0o600, &options); err != nil {
			return err
		}
		return prepare()
	})
	if err != nil && s.db != nil {
		finishesWithin(lockWait, func() { _ = s.db.Close() })
	} else if err != nil && s.file != nil {
		_ = s.file.Close() // a panic in bbolt.Open leaves it open
	}
	return err
}

func (s *fileStore) check(tx *bbolt.Tx, readOnly bool) error {
	if err := s.checkPages(tx); err != nil {
		return err
	}
	if first, _ := tx.Cursor().First(); first == nil && !readOnly {
		return nil // its creation was interrupted
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil || meta.Get(formatKey) == nil {
		return errDamaged
	}
	if format := string(meta.Get(formatKey)); format != strconv.Itoa(formatVersion) {
		return formatError{format}
	}
	for _, name := range dataBuckets() {
		if tx.Bucket(name) == nil {
			return errDamaged
		}
	}
	return nil
}

// checkPages finds damage before bbolt trips over it, or writes beside it.
func (s *fileStore) checkPages(tx *bbolt.Tx) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w (it has %d of its %d bytes)", errDamaged, info.Size(), tx.Size())
	}
	pages, err := s.pages(tx)
	if err != nil {
		return err
	}
	ctx := context.Background()
	// With no list, bbolt will walk the whole file, where a panic cannot be recovered.
	if pages.ListsFreePages() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, checkLimit)
		defer cancel()
	}
	return pages.Check(ctx)
}

func dataBuckets() [][]byte {
	return [][]byte{tableBucket, conversationShelf.index, conversationShelf.data, counterShelf.index, counterShelf.data}
}

func (s *fileStore) createBuckets() error {
	return s.locked(func(tx *bbolt.Tx) error {
		if tx.Bucket(metaBucket) != nil {
			return nil // with no write, a full disk does not stop the start
		}
		for _, name := range append(dataBuckets(), metaBucket) {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		if err := tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(formatVersion))); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func explainOpen(err error) error {
	var pathError *fs.PathError
	switch {
	case errors.Is(err, bbolterrors.ErrTimeout):
		return errors.New("another process is using it: stop that one or choose another --store; only a Redis can be shared")
	case errors.Is(err, errFull):
		return err
	case isDiskFull(err):
		return fmt.Errorf("the disk is full: free some space, or choose another --store (%w)", err)
	case errors.As(err, &pathError):
		return pathError.Err
	case errors.Is(err, errDamaged):
		return err
	case errors.Is(err, boltfile.ErrDamaged), errors.Is(err, bbolterrors.ErrInvalid), errors.Is(err, bbolterrors.ErrChecksum),
		errors.Is(err, bbolterrors.ErrVersionMismatch), isTooSmall(err):
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return err
}

// isTooSmall recognises an error for which bbolt has no value.
func isTooSmall(err error) bool { return strings.Contains(err.Error(), "file size too small") }
