package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// stalled returns a store whose writer is stuck in a commit until release.
func stalled(t *testing.T) (file *fileStore, g *guard, release func()) {
	options := Options{NoSync: true, Logger: slog.New(slog.DiscardHandler)}
	file, err := openFile(filepath.Join(t.TempDir(), "store.db"), options)
	if err != nil {
		t.Fatal(err)
	}
	g = newGuard(file, options)
	t.Cleanup(func() { g.Close() })
	synctest.Wait()
	stall := make(chan struct{})
	go func() {
		_ = file.update(context.Background(), func(*sqlite.Conn) error {
			<-stall
			return nil
		})
	}()
	synctest.Wait()
	return file, g, func() { close(stall) }
}

func TestWritesThatWaitShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, _, release := stalled(t)
		commits := map[int64]int{}
		var writers sync.WaitGroup
		for i := range 50 {
			writers.Go(func() {
				_ = file.update(t.Context(), func(db *sqlite.Conn) error {
					createTable(db, fmt.Sprint(i), 1)
					return file.view(t.Context(), func(reader *sqlite.Conn) error {
						commits[reader.Int(`SELECT count(*) FROM tables`)]++
						return nil
					})
				})
			})
		}
		synctest.Wait()
		start := time.Now()
		release()
		writers.Wait()
		if len(commits) != 1 || time.Since(start) != 0 {
			t.Errorf("the writes by commit are %v, after a delay of %v", commits, time.Since(start))
		}
	})
}

func TestFailedWriteSparesTheRestOfItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, g, release := stalled(t)
		var writers sync.WaitGroup
		var goodErr, badErr error
		writers.Go(func() { _, goodErr = g.Write(t.Context(), "table", nil, store.Row{Value: []byte("good")}) })
		synctest.Wait()
		writers.Go(func() { badErr = file.update(t.Context(), func(*sqlite.Conn) error { return errors.New("bad") }) })
		synctest.Wait()
		release()
		writers.Wait()
		if _, version, _ := g.Read(t.Context(), "table"); goodErr != nil || badErr == nil || version.Sequence != 1 {
			t.Errorf("the good write gave %v and was applied %d times; the bad write gave %v", goodErr, version.Sequence, badErr)
		}
	})
}

func TestStalledDiskCostsADeadlineAndThenNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, g, release := stalled(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := g.Save(ctx, store.Ref{}, snapshotOf("a")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first Save gave %v", err)
		}
		time.Sleep(stallLimit + time.Second)
		if err := g.Save(t.Context(), store.Ref{}, snapshotOf("a")); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("the second Save gave %v", err)
		}
		release()
		time.Sleep(time.Second)
		if err := g.Save(t.Context(), store.Ref{}, snapshotOf("a")); err != nil {
			t.Errorf("a Save after the stall gave %v", err)
		}
	})
}
