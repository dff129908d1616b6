package store

import (
	"context"
	"time"
)

type (
	startKey    struct{}
	deletionKey struct{}
)

// WithStart returns a context that tells the store when a request started. This has two
// effects on the writes that use the context. If any replica has deleted the
// conversation since that start, the writes succeed but store nothing. And if a request
// that started later has already saved its history, that history stays the latest.
func WithStart(ctx context.Context, start time.Time) context.Context {
	return context.WithValue(ctx, startKey{}, start)
}

// Start returns the time given to [WithStart], or else the present.
func Start(ctx context.Context) time.Time {
	if start, ok := ctx.Value(startKey{}).(time.Time); ok {
		return start
	}
	return time.Now()
}

// ForDeletion returns a context for writes to tables that are part of deleting
// someone's data. Redis accepts such writes even when it is full. With a file, such a
// write waits until the values that it replaced have been erased from the disk.
func ForDeletion(ctx context.Context) context.Context {
	return context.WithValue(ctx, deletionKey{}, true)
}

// IsDeletion reports whether ctx came from [ForDeletion].
func IsDeletion(ctx context.Context) bool { return ctx.Value(deletionKey{}) != nil }
