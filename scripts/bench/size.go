package main

import (
	"context"
	"fmt"
	"os"

	"winnow/internal/testkit/child"
)

// size plays the warm measure's load, and compares the store's files with the
// last request of each conversation.
func (b *bench) size(ctx context.Context, server *child.Server) error {
	histories := max(*warmHistories, 1)
	if _, err := b.play(ctx, histories, usualBytes, server); err != nil {
		return err
	}
	sent := 0
	for n := range histories + 1 { // play begins with one that it does not time
		sent += len(b.encode(b.corpus.sample(n, usualBytes).prompt(0)))
	}
	var stored int64
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Stat(b.store + suffix)
		if err != nil {
			return err
		}
		stored += info.Size()
	}
	fmt.Printf("%-58s %.2f (%.1f MB / %.1f MB)\n", "the store's file and its log / its histories", float64(stored)/float64(sent), float64(stored)/1e6, float64(sent)/1e6)
	return nil
}
