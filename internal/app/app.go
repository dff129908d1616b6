// Package app puts winnow together: the store, the proxy, the admin listener
// and the features that hang on them.
package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/memory/facts"
	"winnow/internal/memory/model"
	"winnow/internal/memory/workspace"
	"winnow/internal/ops/admin"
	"winnow/internal/ops/stats"
	"winnow/internal/ops/telemetry"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/proxy"
)

// Options is what an App is made of.
type Options struct {
	Config config.Config
	Logger *slog.Logger // nil logs nothing
	// Store is used in place of the configured one, and is not closed.
	Store store.Store
	// Observers run after winnow's own, so a record has its cost.
	Observers []turn.Observer
	// Network is [proxy.Options.Network].
	Network func(*http.Transport)
}

// An App is a whole winnow, short of its listeners.
type App struct {
	Proxy http.Handler
	Admin *admin.Handler

	config  config.Config
	logger  *slog.Logger
	store   store.Store
	options proxy.Options // features add to it before the proxy is made
	closers []func(context.Context) error

	recorder *stats.Recorder
	metrics  *telemetry.Metrics
}

// New opens the store and starts the background work. ctx bounds only that start.
func New(ctx context.Context, options Options) (*App, error) {
	a := &App{config: options.Config, logger: options.Logger, store: options.Store}
	if a.logger == nil {
		a.logger = slog.New(slog.DiscardHandler)
	}
	if err := a.assemble(ctx, options); err != nil {
		return nil, errors.Join(err, a.Close(ctx))
	}
	return a, nil
}

func (a *App) assemble(ctx context.Context, options Options) (err error) {
	if err := a.config.Validate(); err != nil {
		return err
	}
	a.Admin, err = admin.New(a.config.AdminListen, a.config.AdminToken)
	if err != nil {
		return err
	}
	if a.store == nil {
		a.store, err = cache.Open(a.config.Store, cache.Options{Retention: a.config.Retention, Logger: a.logger})
		if err != nil {
			return err
		}
		a.onClose(func(context.Context) error { return a.store.Close() })
	}
	a.options = proxy.Options{Config: a.config, Store: a.store, Logger: a.logger, Network: options.Network}
	if err := a.addObservability(ctx); err != nil {
		return err
	}
	a.addMemory()
	a.options.Observers = append(a.options.Observers, options.Observers...)
	made, err := proxy.New(a.options)
	if err != nil {
		return err
	}
	a.Proxy = made
	a.onClose(func(context.Context) error { made.Close(); return nil })
	return nil
}

func (a *App) addMemory() {
	workspaces := workspace.New(workspace.Options{Config: a.config, Store: a.store, Logger: a.logger, ReportCall: a.countModelCall})
	memory := facts.New(facts.Options{
		Settings: a.config.Memory, Store: a.store, Workspaces: workspaces, Model: model.New(a.config, a.countModelCall),
		Logger: a.logger, Count: a.metrics.FactEvent,
	})
	a.onClose(memory.Close)
	workspaces.Extend(memory.Extension())
	workspaces.AddDashboard(a.Admin)
	memory.Mount(a.Admin)
	a.Admin.API(a.recorder.ViewRoute(workspaces.Quoted))
	a.options.Routes = append(a.options.Routes, workspaces.Mount)
	a.options.Adders = append(a.options.Adders, workspaces.Add)
	a.options.Observers = append(a.options.Observers, memory.Observe)
	a.options.OnDelete = append(a.options.OnDelete, memory.ForgetConversation)
	a.options.OnDeleteUser = append(a.options.OnDeleteUser, memory.ForgetUser)
}

// Score records how a conversation turned out.
func (a *App) Score(ctx context.Context, ref store.Ref, score float64) error {
	_, err := a.recorder.Score(ctx, ref, score)
	return err
}

// onClose adds work for Close, which does the latest first.
func (a *App) onClose(closer func(context.Context) error) { a.closers = append(a.closers, closer) }

// Close ends the background work and closes the store. Call it when no request
// is open.
func (a *App) Close(ctx context.Context) error {
	var errs []error
	for _, closer := range slices.Backward(a.closers) {
		errs = append(errs, closer(ctx))
	}
	a.closers = nil
	return errors.Join(errs...)
}
