// Package app puts winnow together: the store, the proxy, the admin listener
// and the features that hang on them.
package app

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/memory/facts"
	"winnow/internal/memory/model"
	"winnow/internal/memory/workspace"
	"winnow/internal/ops/admin"
	"winnow/internal/ops/forget"
	"winnow/internal/ops/stats"
	"winnow/internal/ops/telemetry"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/site"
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
	// Subscription is [proxy.Options.Subscription].
	Subscription bool
	// AgentLives is [proxy.Options.AgentLives].
	AgentLives bool
	// PublishToken leaves the admin token where the user's other commands find it.
	PublishToken bool
	// DashboardOnly is for an App that has no main listener. It needs no
	// upstream, and leaves the queue of facts to the processes that serve agents.
	DashboardOnly bool
	// Now and AfterFunc are those of [proxy.Options].
	Now       func() time.Time
	AfterFunc func(wait time.Duration, run func()) (stop func() bool)
}

// An App is a whole winnow, short of its listeners.
type App struct {
	Proxy http.Handler
	Admin *admin.Handler

	config  config.Config // as at the start
	logger  *slog.Logger
	store   store.Store
	options proxy.Options // features add to it before the proxy is made
	closers []func(context.Context) error

	recorder *stats.Recorder
	metrics  *telemetry.Metrics

	keyHolders  []func(config.Config)           // each is told of a reload
	certificate atomic.Pointer[tls.Certificate] // nil for plain HTTP
	publisher   publisher
}

// New opens the store and starts the background work. ctx bounds only that start.
func New(ctx context.Context, options Options) (*App, error) {
	a := &App{config: options.Config, logger: options.Logger, store: options.Store, publisher: publisher{enabled: options.PublishToken}}
	if a.logger == nil {
		a.logger = slog.New(slog.DiscardHandler)
	}
	if err := a.assemble(ctx, options); err != nil {
		return nil, errors.Join(err, a.Close(ctx))
	}
	return a, nil
}

func (a *App) assemble(ctx context.Context, options Options) (err error) {
	if !options.DashboardOnly {
		if err := a.config.Validate(); err != nil {
			return err
		}
	}
	if err := a.loadCertificate(a.config); err != nil {
		return err
	}
	a.Admin = admin.New(a.config, a.logger)
	if a.store == nil {
		a.store, err = cache.Open(a.config.Store, cache.Options{Retention: a.config.Retention, Logger: a.logger})
		if err != nil {
			return err
		}
		a.onClose(func(context.Context) error { return a.store.Close() })
	}
	a.options = proxy.Options{
		Config: a.config, Store: a.store, Logger: a.logger, Network: options.Network, Now: options.Now, AfterFunc: options.AfterFunc,
		Subscription: options.Subscription, AgentLives: options.AgentLives,
	}
	if err := a.addObservability(ctx); err != nil {
		return err
	}
	var workspaces *workspace.Service
	if a.config.Store == config.NoStore {
		a.doWithoutStore()
	} else {
		workspaces = a.addMemory(options)
	}
	a.options.Observers = append(a.options.Observers, options.Observers...)
	made, err := proxy.New(a.options)
	if err != nil {
		return err
	}
	a.Proxy = site.Guard(a.config, a.logger, a.guardKeyless(made))
	a.keyHolders = append(a.keyHolders, made.SetKeys, a.Admin.SetKeys)
	if workspaces != nil {
		forget.AddTo(a.Admin, func(ctx context.Context) ([]string, error) { return a.tenants(ctx, workspaces) }, made.ForgetUser)
	}
	a.onClose(func(context.Context) error { made.Close(); return nil })
	return nil
}

func (a *App) addMemory(options Options) *workspace.Service {
	workspaces := workspace.New(workspace.Options{Config: a.config, Store: a.store, Logger: a.logger, ReportCall: a.countModelCall})
	ownModel := model.New(a.config, a.countModelCall)
	a.keyHolders = append(a.keyHolders, workspaces.SetKeys, ownModel.SetKeys)
	memory := facts.New(facts.Options{
		Settings: a.config.Memory, Store: a.store, Workspaces: workspaces, Model: ownModel,
		Logger: a.logger, Count: a.metrics.FactEvent, NoWorkers: options.DashboardOnly,
	})
	a.onClose(memory.Close)
	workspaces.Extend(memory.Extension())
	a.Admin.API(workspaces.MountForOperators)
	a.Admin.API(a.recorder.ViewRoute(workspaces.Quoted))
	a.options.Routes = append(a.options.Routes, workspaces.Mount)
	a.options.Adders = append(a.options.Adders, workspaces.Add)
	a.options.Observers = append(a.options.Observers, memory.Observe)
	a.options.OnDelete = append(a.options.OnDelete, memory.ForgetConversation)
	a.options.OnDeleteUser = append(a.options.OnDeleteUser, memory.ForgetUser)
	return workspaces
}

// doWithoutStore says which features are off, at the start and on their routes.
func (a *App) doWithoutStore() {
	const off = "store is none, so stored conversations, workspaces, facts and experiments are off, " +
		"statistics end with this process, and a held key cannot be used with the provider's stored responses"
	a.logger.Warn(off)
	refuse := apierror.Handler(func(http.ResponseWriter, *http.Request) error {
		return apierror.New(http.StatusNotFound, "no_store", off)
	})
	a.options.Routes = append(a.options.Routes, func(r chi.Router) { r.Mount("/workspaces", refuse) })
	a.Admin.API(func(r chi.Router) { r.Get("/conversation/view", refuse) })
	a.options.Adders = append(a.options.Adders, func(_ context.Context, _ turn.Prompt, additions *turn.Additions) error {
		additions.Warning = "workspaces are off, as store is none"
		return nil
	})
}

// tenants lists those that may have something of an end user. Facts outlive
// conversations, so the owners and members of workspaces count too.
func (a *App) tenants(ctx context.Context, workspaces *workspace.Service) ([]string, error) {
	talking, err := a.store.Tenants(ctx)
	if err != nil {
		return nil, apierror.Store(err)
	}
	remembering, err := workspaces.Tenants(ctx)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(talking, remembering)))), err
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
