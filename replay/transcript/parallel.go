package transcript

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// ahead is how many finished results may wait for an earlier, slower one.
const ahead = 256

// inOrder works on the inputs with all cores and yields the results in the
// inputs' order. At most one input for each core is in hand, and one waiting.
func inOrder[In, Out any](ctx context.Context, inputs iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		results := make(chan chan Out, ahead)
		go func() {
			defer close(results)
			var workers errgroup.Group
			workers.SetLimit(runtime.GOMAXPROCS(0))
			for input := range inputs {
				if ctx.Err() != nil {
					return
				}
				result := make(chan Out, 1)
				results <- result
				workers.Go(func() error { result <- work(input); return nil })
			}
		}()
		// Every result is waited for, so that no work outlives the loop.
		for result := range results {
			if out := <-result; ctx.Err() == nil && !yield(out) {
				cancel()
			}
		}
	}
}
