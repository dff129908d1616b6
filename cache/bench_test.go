package cache_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func eachBenchmarked(b *testing.B, run func(*testing.B, store.Store)) {
	options := cache.Options{Retention: time.Hour}
	b.Run("file", func(b *testing.B) { run(b, storetest.Open(b, storetest.Path(b), options)) })
	b.Run("file-unsynced", func(b *testing.B) {
		run(b, storetest.Open(b, storetest.Path(b), cache.Options{Retention: time.Hour, NoSync: true}))
	})
	b.Run("redis", func(b *testing.B) { run(b, storetest.Open(b, storetest.Redis(b), options)) })
}

// longHistory is 400 KB in 200 messages.
func longHistory() store.Snapshot {
	texts := make([]string, 200)
	for i := range texts {
		texts[i] = fmt.Sprint(i, strings.Repeat("x", 2000))
	}
	return snapshot(texts...)
}

// BenchmarkWarmSave adds one unit of two messages to a stored history.
func BenchmarkWarmSave(b *testing.B) {
	eachBenchmarked(b, func(b *testing.B, s store.Store) {
		const turnsEach = 20
		opening, filler := longHistory(), strings.Repeat("x", 2000)
		var turn store.Snapshot
		for i := 0; b.Loop(); i++ {
			ref := store.Ref{Conversation: fmt.Sprint(i / turnsEach)}
			if i%turnsEach == 0 {
				b.StopTimer()
				turn = opening
				check(b, s.Save(b.Context(), ref, turn))
				b.StartTimer()
			}
			turn.Messages = append(turn.Messages, message(fmt.Sprint("call", i, filler)), message(fmt.Sprint("result", i, filler)))
			check(b, s.Save(b.Context(), ref, turn))
		}
	})
}

func BenchmarkFirstSave(b *testing.B) {
	eachBenchmarked(b, func(b *testing.B, s store.Store) {
		turn := longHistory()
		for i := 0; b.Loop(); i++ {
			check(b, s.Save(b.Context(), store.Ref{Conversation: fmt.Sprint(i)}, turn))
		}
	})
}

// BenchmarkBusySave has 32 agents a core, each adding a message to its own history.
func BenchmarkBusySave(b *testing.B) {
	eachBenchmarked(b, func(b *testing.B, s store.Store) {
		var agents atomic.Int64
		b.SetParallelism(32)
		b.RunParallel(func(more *testing.PB) {
			ref, turn := store.Ref{Conversation: fmt.Sprint(agents.Add(1))}, snapshot()
			for more.Next() {
				turn.Messages = append(turn.Messages, message(fmt.Sprint(len(turn.Messages), strings.Repeat("x", 2000))))
				if err := s.Save(b.Context(), ref, turn); err != nil {
					b.Error(err)
				}
			}
		})
	})
}

func BenchmarkNotes(b *testing.B) {
	eachBenchmarked(b, func(b *testing.B, s store.Store) {
		keys := make([]string, 32)
		for i := range keys {
			keys[i] = fmt.Sprintf("%064d", i)
		}
		check(b, putNotes(b.Context(), s, ref, "journal", row(keys[0], "value")))
		for b.Loop() {
			_, err := s.Notes(b.Context(), ref, "journal", keys)
			check(b, err)
		}
	})
}
