package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/memory/client"
	"winnow/internal/memory/facts"
	"winnow/internal/tokens"
)

// A winnow is a whole one, on a store of its own.
type winnow struct {
	config        config.Config
	caller, admin client.Client
	stop          func() error
}

// start gives chats an upstream that says nothing, since they only replay
// LoCoMo's turns.
func start(ctx context.Context, memory config.Memory) (*winnow, error) {
	folder, err := os.MkdirTemp("", "winnow-locomo")
	if err != nil {
		return nil, err
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":""}}]}`)
	}))
	cfg := config.Default()
	cfg.Upstream, cfg.Store, cfg.Memory = upstream.URL, filepath.Join(folder, "store"), memory
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	a, err := app.New(ctx, app.Options{Config: cfg, Logger: warnings})
	if err != nil {
		upstream.Close()
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	main, admin := httptest.NewServer(a.Proxy), httptest.NewServer(a.Admin)
	return &winnow{
		config: cfg, caller: client.Client{URL: main.URL, Key: "locomo"}, admin: client.Client{URL: admin.URL, Key: a.Admin.Token},
		stop: func() error {
			main.Close()
			admin.Close()
			upstream.Close()
			return errors.Join(a.Close(context.WithoutCancel(ctx)), os.RemoveAll(folder))
		},
	}, nil
}

func (w *winnow) turnOn(ctx context.Context, workspace string) error {
	_, err := client.Send[struct{}](ctx, &w.caller, http.MethodPut, client.Path(workspace), map[string]bool{"facts": true})
	return err
}

// search checks the answer's size for itself.
func (w *winnow) search(ctx context.Context, workspace, question string) (found []facts.Fact, size int, err error) {
	limit := w.config.Memory.MaxTokens
	path := fmt.Sprintf("%s?q=%s&max_tokens=%d", client.Path(workspace, "facts"), url.QueryEscape(question), limit)
	list, err := client.Get[facts.List](ctx, &w.caller, path)
	for _, fact := range list.Facts {
		size += tokens.O200k().Count(fact.Text)
	}
	if size > limit {
		err = fmt.Errorf("an answer has %d tokens, over the limit of %d", size, limit)
	}
	return list.Facts, size, err
}

// settle waits until the models have done all that is queued in a workspace.
func (w *winnow) settle(ctx context.Context, workspace string) error {
	list, err := client.Get[struct {
		Workspaces []struct{ Name, Address string }
	}](ctx, &w.admin, "/api/workspaces")
	for _, e := range list.Workspaces {
		for e.Name == workspace && err == nil {
			var listing facts.Listing
			listing, err = client.Get[facts.Listing](ctx, &w.admin, "/api/facts?workspace="+url.QueryEscape(e.Address))
			if totals := listing.Totals; totals.PendingTurns+totals.Unembedded == 0 && totals.Turns+totals.Active > 0 {
				break
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	return err
}
