// Package cache keeps winnow's histories, steps, notes and tables, in an
// SQLite file or in Redis.
//
// A step is the record of one request. A note is a small value that is deleted with its
// conversation. A table holds rows that never expire. Package store says more about
// each.
//
// A conversation's history is stored as a list of its messages' SHA-256 sums, and each
// message is stored once, under its sum. The list is encoded as a link, which names an
// earlier list (its parent) and gives only the differences from that parent. See
// package chain.
//
// The bodies that a request sent upstream are stored in the same way. They are split
// into fragments, called pieces. Each piece is stored once, and the request's step has
// a list of its pieces' sums.
//
// A call returns by its context's deadline, whatever the file or Redis does. While the
// store is known to be failing, a call fails at once. No error or log line holds a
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
	// Logger gets a line when the store fails and when it recovers. If Logger is nil,
	// nothing is logged.
	Logger *slog.Logger
	// If ReadOnly is set, the store is never changed, and Open fails unless the store
	// exists and answers. If ReadOnly is not set, Open converts a file of format 1 to
	// the current format.
	ReadOnly bool
	// NoSync lets a write to a file return before it is on the disk. Use NoSync only in
	// benchmarks, because a power cut can then damage the file.
	NoSync bool
}

// Open opens the store at location, which is a redis:// or rediss:// URL, a file's
// path, or "none". An empty location means a file in the user's data folder.
//
// Unless ReadOnly is set, Open succeeds even if Redis does not answer, and the store begins
// to work once Redis answers. Open fails if Redis shows that a setting is wrong, such as the
// password or the trusted certificates. See [isMistake].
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
	// mistypedURL matches a location that was probably meant as a Redis URL. If such a
	// location were used as a file's path, each replica would silently get a store of
	// its own.
	mistypedURL = regexp.MustCompile(`(?i)://|^\s*rediss?(:|//)|^[^/\\]*:[^/\\]*@|^[^/\\]+:\d+(/\d*)?$`)
)

// A formatError says that the store has a format which this release cannot read.
type formatError struct {
	found string
	known int
}

func (e formatError) Error() string {
	return fmt.Sprintf("it has format %q, and the newest that this winnow reads is format %d: upgrade winnow, or choose another --store", e.found, e.known)
}
