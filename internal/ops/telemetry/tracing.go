// Package telemetry sends winnow's traces to a collector and serves its metrics.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// shutdownGrace is all that a collector can add to a shutdown. One that is
// known to be failing adds nothing.
const shutdownGrace = 500 * time.Millisecond

// Tracing exports spans in the background, from a bounded queue that drops them
// when it is full. No request waits for the collector.
type Tracing struct {
	Propagator propagation.TextMapPropagator // nil when tracing is off

	provider *sdktrace.TracerProvider // nil when tracing is off
	exporter watchedExporter
}

// StartTracing obeys the standard OTEL_* variables. Tracing is off unless they
// name an exporter or configure OTLP. It does not wait for a connection.
func StartTracing(ctx context.Context, log *slog.Logger) (*Tracing, error) {
	t := &Tracing{exporter: watchedExporter{log: log}}
	var options []sdktrace.TracerProviderOption
	for _, name := range exporterNames() {
		switch name {
		case "otlp":
			exporter, err := newExporter(ctx)
			if err != nil {
				return nil, err
			}
			t.exporter.SpanExporter = exporter
			options = append(options, sdktrace.WithBatcher(&t.exporter))
		case "console":
			exporter, err := stdouttrace.New(stdouttrace.WithWriter(os.Stdout))
			if err != nil {
				return nil, err
			}
			options = append(options, sdktrace.WithBatcher(exporter))
		case "none":
		default:
			// The variable is often set for a whole machine, so it must not stop winnow.
			log.Warn("OTEL_TRACES_EXPORTER names an exporter that winnow lacks; it has otlp and console", "exporter", name)
		}
	}
	if len(options) == 0 {
		return t, nil
	}
	// The later option wins, so OTEL_SERVICE_NAME can rename the service.
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "winnow")), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing", "error", err) }))
	t.Propagator = autoprop.NewTextMapPropagator()
	t.provider = sdktrace.NewTracerProvider(append(options, sdktrace.WithResource(service))...)
	return t, nil
}

func exporterNames() []string {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil
	}
	names := strings.Fields(strings.ToLower(strings.ReplaceAll(os.Getenv("OTEL_TRACES_EXPORTER"), ",", " ")))
	configured := slices.ContainsFunc([]string{"ENDPOINT", "PROTOCOL", "HEADERS", "INSECURE"}, func(key string) bool {
		_, value := setting(key)
		return value != ""
	})
	if len(names) == 0 && configured {
		return []string{"otlp"}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// setting returns the variable that decides an exporter's key, and its value.
func setting(key string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + key
	if strings.TrimSpace(os.Getenv(name)) == "" {
		name = "OTEL_EXPORTER_OTLP_" + key
	}
	return name, strings.TrimSpace(os.Getenv(name))
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	// The exporters would only log a bad address, and then send nothing. The
	// value stays out of the message, as a URL may hold a password.
	if name, endpoint := setting("ENDPOINT"); endpoint != "" {
		if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" && parsed.Scheme != "unix" {
			return nil, fmt.Errorf("%s must be a URL with a scheme, such as http://localhost:4318", name)
		}
	}
	switch name, protocol := setting("PROTOCOL"); cmp.Or(protocol, "http/protobuf") {
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s must be http/protobuf, http/json or grpc, not %q", name, protocol)
	}
}

// Provider returns the source of tracers. It is nil when tracing is off.
func (t *Tracing) Provider() trace.TracerProvider {
	if t.provider == nil {
		return nil
	}
	return t.provider
}

// Faults returns how many batches of spans the collector did not take.
func (t *Tracing) Faults() int64 { return t.exporter.faults.Load() }

// Close sends the spans that are left, if the collector takes them promptly.
func (t *Tracing) Close(ctx context.Context) {
	if t.provider == nil {
		return
	}
	grace := shutdownGrace
	if t.exporter.failing.Load() {
		grace = 0
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		t.exporter.log.Warn("the collector did not take the last spans in time", "error", err)
	}
}

// A watchedExporter counts failures, and logs once for each change of state.
type watchedExporter struct {
	sdktrace.SpanExporter
	log     *slog.Logger
	faults  atomic.Int64
	failing atomic.Bool
}

func (e *watchedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if err != nil {
		e.faults.Add(1)
	}
	switch wasFailing := e.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		e.log.Warn("spans are dropped until the collector answers", "error", err)
	case err == nil && wasFailing:
		e.log.Info("the collector takes spans again")
	}
	return nil // or the SDK would log every batch
}
