package main

import (
	"context"
	"sync"

	"winnow/internal/testkit/provider"
)

// A fleet is the winnows under test, which share a store.
type fleet struct {
	size  int
	start func(context.Context) (url string, stop func(), err error)

	mu      sync.RWMutex // a request holds it for reading
	clients []provider.Client
	stops   []func()
}

// restart waits for the requests under way, and replaces every replica.
func (f *fleet) restart(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop()
	f.clients = make([]provider.Client, f.size)
	for i := range f.clients {
		f.clients[i] = provider.NewClient("", "sweep")
	}
	for i := range f.clients {
		url, stop, err := f.start(ctx)
		if err != nil {
			return err
		}
		f.clients[i].URL, f.stops = url, append(f.stops, stop)
	}
	return nil
}

func (f *fleet) stop() {
	for _, stop := range f.stops {
		stop()
	}
	f.stops = nil
}

// ask sends a conversation's nth request to the replica whose turn it is.
func (f *fleet) ask(ctx context.Context, n int, dialect provider.Dialect, prompt provider.Prompt, header ...string) (provider.Answer, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.clients[n%f.size].Ask(ctx, dialect, prompt, header...)
}
