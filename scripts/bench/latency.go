package main

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"winnow/internal/testkit/child"
)

const (
	usualBytes = 400_000
	warmTurns  = 8
)

// timings are the times of requests that a server saw first, and of later turns.
type timings struct{ cold, warm []time.Duration }

// play sends the last turns of some histories to each server in alternation.
func (b *bench) play(ctx context.Context, histories, bytes int, servers ...*child.Server) ([]timings, error) {
	all := make([]timings, len(servers))
	for n := -1; n < histories; n++ { // the first only loads the tokenizer
		s, key := b.corpus.sample(n+1, bytes), rand.Text()
		for less := warmTurns; less >= 0; less-- {
			body := b.encode(s.prompt(less))
			for i, server := range servers {
				// Agents pause between turns; without that, one server's background
				// work would be charged to the next.
				time.Sleep(2 * time.Millisecond)
				took, err := b.time(ctx, server, key, body)
				switch {
				case err != nil:
					return nil, err
				case n < 0:
				case less == warmTurns:
					all[i].cold = append(all[i].cold, took)
				default:
					all[i].warm = append(all[i].warm, took)
				}
			}
		}
	}
	return all, nil
}

func (b *bench) warm(ctx context.Context, server *child.Server) error {
	times, err := b.play(ctx, scaled(60), usualBytes, server, b.bare)
	if err == nil {
		report("warm 400 KB / bare", median(times[0].warm), median(times[1].warm))
		report("  the 95th percentile", quantile(times[0].warm, 0.95), quantile(times[1].warm, 0.95))
	}
	return err
}

// slow is warm with an upstream that takes 20 ms, during which winnow can write to
// its store. The times leave that wait out.
func (b *bench) slow(ctx context.Context, server *child.Server) error {
	b.upstream.delay.Store(int64(20 * time.Millisecond))
	defer b.upstream.delay.Store(0)
	times, err := b.play(ctx, scaled(30), usualBytes, server, b.bare)
	if err == nil {
		own, bare := median(times[0].warm), median(times[1].warm)
		report("added to bare, with an upstream of 20 ms / bare's own time", own-bare, bare)
	}
	return err
}

func (b *bench) cold(ctx context.Context, server *child.Server) error {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	reference, err := tiktoken.GetEncoding("o200k_base")
	if err != nil {
		return err
	}
	var own, counting []time.Duration
	for n := range 1 + scaled(20) {
		prompt := b.corpus.sample(n, usualBytes).prompt(0)
		took, err := b.time(ctx, server, rand.Text(), b.encode(prompt))
		if err != nil {
			return err
		}
		text, start := prompt.Text(), time.Now()
		reference.EncodeOrdinary(text)
		own, counting = append(own, took), append(counting, time.Since(start))
	}
	report("first sight of 400 KB / tiktoken-go counting it", median(own[1:]), median(counting[1:]))
	return nil
}

func (b *bench) large(ctx context.Context, server *child.Server) error {
	usual, err := b.play(ctx, scaled(40), usualBytes, server)
	if err != nil {
		return err
	}
	large, err := b.play(ctx, scaled(16), 10*usualBytes, server)
	if err != nil {
		return err
	}
	report("warm 4 MB / warm 400 KB", median(large[0].warm), median(usual[0].warm))
	report("cold 4 MB / cold 400 KB", median(large[0].cold), median(usual[0].cold))
	return nil
}
