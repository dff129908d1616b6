package store

import (
	"context"
	"time"
)

type (
	startKey    struct{}
	deletionKey struct{}
)

// WithStart records when the request behind the writes under ctx started. This has two
// effects. If any replica has deleted the conversation since then, the writes succeed
// but store nothing. And a slow request's history does not replace that of a later
// request as the latest.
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

// ForDeletion marks the writes to tables under ctx as part of a deletion. Redis
// accepts such writes even when it is full. A file store waits until the values that
// they replace have left the disk.
func ForDeletion(ctx context.Context) context.Context {
	return context.WithValue(ctx, deletionKey{}, true)
}

// IsDeletion reports whether ctx came from [ForDeletion].
func IsDeletion(ctx context.Context) bool { return ctx.Value(deletionKey{}) != nil }
