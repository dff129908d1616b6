package app

import (
	"context"

	"winnow/config"
	"winnow/internal/memory/model"
	"winnow/internal/ops/dashboard"
	"winnow/internal/ops/stats"
	"winnow/internal/ops/telemetry"
	"winnow/internal/turn"
)

func (a *App) addObservability(ctx context.Context) error {
	tracing, err := telemetry.StartTracing(ctx, a.logger)
	if err != nil {
		return err
	}
	recorder, metrics := stats.New(a.config, a.store, a.logger), telemetry.NewMetrics()
	a.recorder, a.metrics = recorder, metrics
	recorder.Start()
	a.onClose(func(ctx context.Context) error {
		// Fail open to the last: a store that is down does not fail the shutdown.
		if err := recorder.Close(ctx); err != nil {
			a.logger.Error("stopping", "error", err)
		}
		tracing.Close(ctx)
		return nil
	})

	metrics.Watch("stats_faults", "Times that statistics could not be written to the store.", recorder.Faults)
	metrics.Watch("stats_dropped", "Records of steps or conversations that were given up for lack of room.", recorder.Dropped)
	metrics.Watch("trace_faults", "Batches of spans that the collector did not take.", tracing.Faults)
	for _, arm := range a.config.Experiment.Arms {
		metrics.Expect(arm.Policy, arm.Name, a.config.Observe)
	}
	if len(a.config.Experiment.Arms) == 0 {
		metrics.Expect(a.config.Policy, "", a.config.Observe)
	}

	a.options.Tracer, a.options.Propagator = tracing.Provider(), tracing.Propagator
	a.options.Routes = append(a.options.Routes, recorder.CallerRoutes)
	a.options.RetryStep = recorder.Retry
	a.options.OnDelete = append(a.options.OnDelete, recorder.Forget)
	a.options.OnDeleteUser = append(a.options.OnDeleteUser, recorder.ForgetUser)
	a.options.Observers = append(a.options.Observers, func(_ context.Context, record *turn.Record) {
		metrics.Observe(record, recorder.Observe(record))
	})
	a.Admin.Handle("/metrics", metrics)
	a.Admin.API(recorder.AdminRoutes)
	dashboard.AddTo(a.Admin, a.config.Store != config.NoStore)
	return nil
}

func (a *App) countModelCall(_ context.Context, call model.Call) {
	a.metrics.ModelCall(call.Purpose, call.Failed, a.recorder.ModelCall(call.Model, call.Usage))
}
