package replica

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"winnow/internal/store"
)

const maxPause = 50 * time.Millisecond

// ErrBusy means that time ran out between attempts, so nothing was written.
var ErrBusy = errors.New("other writers kept the table busy")

// A Writer makes one process's writes to a table take turns, so that only
// replicas conflict.
type Writer chan struct{}

// NewWriter returns a Writer that is free.
func NewWriter() Writer { return make(Writer, 1) }

// Retry runs attempt until it ends in anything but [store.ErrConflict].
func (w Writer) Retry(ctx context.Context, attempt func() error) error {
	select {
	case w <- struct{}{}:
		defer func() { <-w }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause) {
		if err := attempt(); !errors.Is(err, store.ErrConflict) {
			return err
		}
		select {
		case <-time.After(rand.N(pause)): //nolint:gosec // only spreads retries
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
		}
	}
}
