package store

import (
	"context"
	"time"
)

type (
	startKey    struct{}
	deletionKey struct{}
)

// WithStart dates the writes made under ctx from the start of the request that
// they serve. If any replica has deleted their conversation since, they succeed
// and store nothing. Nor does a slow request's history become the latest in
// place of a later request's.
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

// ForDeletion marks the writes to tables under ctx as steps of a deletion. A full
// Redis takes them, and a file waits until what they replace has left the disk.
func ForDeletion(ctx context.Context) context.Context {
	return context.WithValue(ctx, deletionKey{}, true)
}

// IsDeletion reports whether ctx came from [ForDeletion].
func IsDeletion(ctx context.Context) bool { return ctx.Value(deletionKey{}) != nil }
