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
	"winnow/internal/tokens"
	"winnow/internal/web/caller"
	"winnow/internal/web/local"
	"winnow/proxy"
)

const (
	// farewellTimeout bounds the error events of the replies that are cut off.
	farewellTimeout = 2 * time.Second
	// closeTimeout bounds the last writes of statistics and traces.
	closeTimeout = 10 * time.Second
	// A header is in memory before anything can count it.
	maxHeaderBytes = 128 << 10
)

// Listeners are the sockets of an App.
type Listeners struct {
	Main  net.Listener // nil for a dashboard
	Admin net.Listener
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
	requests, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(nil)
	main.BaseContext = func(net.Listener) context.Context { return requests }
	main.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return caller.WithOtherUser(ctx, local.OtherUser(conn.RemoteAddr().String(), conn.LocalAddr().String()))
	}
	stopped := make(chan error, 2)
	started := []any{"admin_listen", listeners.Admin.Addr().String()}
	if tokenFile := a.publish(listeners); tokenFile != "" {
		defer a.withdraw()
		started = append(started, "admin_token_file", tokenFile)
	}
	go tokens.O200k() // so that the first request does not wait for the vocabulary
	go func() { stopped <- admin.Serve(a.secured(listeners.Admin)) }()
	if listeners.Main != nil {
		go func() { stopped <- main.Serve(a.secured(listeners.Main)) }()
		started = append(started, "listen", listeners.Main.Addr().String(), "base_url", a.scheme()+local.Address(listeners.Main.Addr().String())+"/v1",
			"policy", a.config.Policy, "budget", budgetOf(a.config.Eviction))
	}
	a.logger.Info("listening", started...)

	var err error
	select {
	case <-ctx.Done():
		a.logger.Info("stopping once open replies have finished")
	case err = <-stopped:
	}
	a.Admin.Drain()
	ctx = context.WithoutCancel(ctx)
	if !shutDown(ctx, main, a.config.ShutdownTimeout) {
		a.logger.Warn("cutting off the replies that outlasted shutdown_timeout")
		cutOff(proxy.ErrShutdown)
		if !shutDown(ctx, main, farewellTimeout) {
			_ = main.Close() // its listener is closed already
		}
	}
	closing, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return errors.Join(err, admin.Close(), a.Close(closing))
}

// shutDown reports whether all of a server's replies ended in time.
func shutDown(ctx context.Context, server *http.Server, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return server.Shutdown(ctx) == nil
}

// server has no deadline on a whole request or reply: streams last for minutes.
func (a *App) server(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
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
