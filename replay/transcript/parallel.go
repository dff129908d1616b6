package transcript

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// ahead is how many finished results may wait for an earlier, slower one.
const ahead = 256

// inOrder works on the inputs with all cores and yields the results in the
// inputs' order. At most one input for each core is in hand, and one waiting.
func inOrder[In, Out any](ctx context.Context, inputs iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()

		results := make(chan chan Out, ahead)
		cores := make(chan struct{}, runtime.GOMAXPROCS(0))
		running.Go(func() {
			defer close(results)
			for input := range inputs {
				result := make(chan Out, 1)
				if !send(ctx, cores, struct{}{}) || !send(ctx, results, result) {
					return
				}
				running.Go(func() {
					result <- work(input)
					<-cores
				})
			}
		})
		for result := range results {
			if !yield(<-result) {
				return
			}
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}
