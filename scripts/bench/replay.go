package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"winnow/internal/testkit/child"
	"winnow/internal/testkit/proxytest"
)

// replay times winnow replay on one generated session of 5,000 steps, and on one of 1,000.
func (b *bench) replay(ctx context.Context, _ *child.Server) error {
	path, short := filepath.Join(b.Folder, "session.json"), scaled(1000)
	var medians []time.Duration
	for _, steps := range []int{5 * short, short} {
		if err := os.WriteFile(path, b.encode(proxytest.ToolRun(steps, 40)), 0o600); err != nil {
			return err
		}
		var times []time.Duration
		for range 3 {
			start := time.Now()
			if out, err := child.Command(ctx, b.Binary, "replay", path).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			times = append(times, time.Since(start))
		}
		medians = append(medians, median(times))
	}
	report(fmt.Sprintf("replay of %d steps / of %d", 5*short, short), medians[0], medians[1])
	return nil
}
