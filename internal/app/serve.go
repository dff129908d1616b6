package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"winnow/config"
)

// closeTimeout bounds the last writes of statistics and traces.
const closeTimeout = 10 * time.Second

// Listeners are the sockets of an App.
type Listeners struct {
	Main, Admin net.Listener
}

// Listen binds both addresses.
func Listen(ctx context.Context, main, admin string) (Listeners, error) {
	var config net.ListenConfig
	forAgents, err := config.Listen(ctx, "tcp", main)
	if err != nil {
		return Listeners{}, fmt.Errorf("listen: %w; choose another address with --listen", err)
	}
	forOperators, err := config.Listen(ctx, "tcp", admin)
	if err != nil {
		return Listeners{}, errors.Join(fmt.Errorf("admin_listen: %w; choose another address with --admin-listen", err), forAgents.Close())
	}
	return Listeners{forAgents, forOperators}, nil
}

// Serve serves until ctx ends. Then it lets open replies finish and closes the App.
func (a *App) Serve(ctx context.Context, listeners Listeners) error {
	main, admin := a.server(a.Proxy), a.server(a.Admin)
	stopped := make(chan error, 2)
	go func() { stopped <- main.Serve(listeners.Main) }()
	go func() { stopped <- admin.Serve(listeners.Admin) }()
	a.logger.Info("listening", "listen", listeners.Main.Addr().String(), "admin_listen", listeners.Admin.Addr().String(),
		"base_url", "http://"+listeners.Main.Addr().String()+"/v1", "policy", a.config.Policy, "budget", budgetOf(a.config.Eviction))

	var err error
	select {
	case <-ctx.Done():
		a.logger.Info("stopping once open replies have finished")
	case err = <-stopped:
	}
	a.Admin.Drain()
	ctx = context.WithoutCancel(ctx)
	draining, cancel := context.WithTimeout(ctx, a.config.ShutdownTimeout)
	defer cancel()
	if main.Shutdown(draining) != nil {
		a.logger.Warn("cutting off the replies that outlasted shutdown_timeout")
		_ = main.Close() // its listener is closed already
	}
	closing, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return errors.Join(err, admin.Close(), a.Close(closing))
}

// server has no deadline on a whole request or reply: streams last for minutes.
func (a *App) server(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       15 * time.Minute, // longer than clients keep theirs, so that they close first
		ErrorLog:          slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
	}
}

func budgetOf(e config.Eviction) slog.Value {
	if e.Automatic() {
		return slog.StringValue("automatic")
	}
	return slog.IntValue(e.TokenBudget())
}
