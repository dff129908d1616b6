// Package cache keeps winnow's histories, steps, notes and tables, in an
// SQLite file or in Redis.
//
// A call returns by its context's deadline whatever the store does, and fails
// at once while the store is known to be failing. No error or log line holds a
// password.
package cache

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"winnow/config"
	"winnow/internal/store"
)

// The versions of the stored layouts that this release writes.
const (
	redisFormat = 1
	fileFormat  = 3
	// plainFileFormat is the same layout as fileFormat, but with nothing compressed.
	plainFileFormat = 2
)

// Options tune a store. The zero value keeps everything for ever.
type Options struct {
	// Retention is how long a conversation is kept after its last Save.
	// Zero is for ever.
	Retention time.Duration
	// Logger is told when the store fails and recovers. Nil discards that.
	Logger *slog.Logger
	// ReadOnly opens a store that must exist and answer, and never changes it. If
	// ReadOnly is not set, opening a file of format 1 migrates it.
	ReadOnly bool
	// NoSync lets a write to a file return before it is on the disk. It is for
	// benchmarks: a power cut can then damage the file.
	NoSync bool
}

// Open opens the store at location, which is a redis:// or rediss:// URL, a file's
// path, or "none". An empty location means a file in the user's data folder.
//
// Open succeeds even if Redis does not answer, and the store begins to work when Redis
// does. Open fails if Redis refuses the password or has a certificate that is not
// trusted.
func Open(location string, options Options) (store.Store, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Retention < 0 {
		return nil, fmt.Errorf("the retention is %v: it must be 0 (for ever) or more", options.Retention)
	}
	switch {
	case location == config.NoStore && options.ReadOnly:
		return nil, errNoStore
	case location == config.NoStore:
		return &noStore{sums: map[string]map[string][]byte{}}, nil
	case redisURL.MatchString(location):
		return openRedis(location, options)
	case mistypedURL.MatchString(location):
		// The error does not quote the location, which may hold a password.
		return nil, errors.New("the store is neither a Redis URL nor a file: write redis://host:port, rediss://host:port, or a path such as ./store.db")
	}
	file, err := openFile(location, options)
	if err != nil {
		return nil, err
	}
	return newGuard(file, options), nil
}

var (
	redisURL = regexp.MustCompile(`(?i)^rediss?://`)
	// mistypedURL matches what was probably meant as a Redis URL. If it were taken as a
	// path, each replica would silently get a store of its own.
	mistypedURL = regexp.MustCompile(`(?i)://|^\s*rediss?(:|//)|^[^/\\]*:[^/\\]*@|^[^/\\]+:\d+(/\d*)?$`)
)

// A formatError says that the store has a format which this release cannot read.
type formatError struct {
	found string
	known int
}

func (e formatError) Error() string {
	return fmt.Sprintf("it has format %q, and this winnow reads format %d: upgrade winnow, or choose another --store", e.found, e.known)
}
