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

// replay times winnow replay on one generated session of 5,000 steps, and on one of
// 1,000, in alternation.
func (b *bench) replay(ctx context.Context, _ *child.Server) error {
	steps := [2]int{5 * scaled(1000), scaled(1000)}
	path := func(i int) string { return filepath.Join(b.Folder, fmt.Sprintf("session-%d.json", i)) }
	for i := range steps {
		if err := os.WriteFile(path(i), b.encode(proxytest.ToolRun(steps[i], 40)), 0o600); err != nil {
			return err
		}
	}
	var times [2][]time.Duration
	for range 5 {
		for i := range steps {
			start := time.Now()
			if out, err := child.Command(ctx, b.Binary, "replay", path(i)).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	report(fmt.Sprintf("replay of %d steps / of %d", steps[0], steps[1]), median(times[0]), median(times[1]))
	return nil
}
