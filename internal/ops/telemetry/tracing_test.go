package telemetry

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"winnow/internal/testkit/otlptest"
	"winnow/internal/testkit/testenv"
)

func start(t *testing.T, log *testenv.Log) *Tracing {
	t.Helper()
	tracing, err := StartTracing(t.Context(), slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tracing.Close(t.Context()) })
	return tracing
}

func makeSpan(t *testing.T, tracing *Tracing) {
	_, span := tracing.Provider().Tracer("test").Start(t.Context(), "work")
	span.End()
}

func TestSpansReachTheCollector(t *testing.T) {
	for protocol, service := range map[string]string{"http/protobuf": "", "grpc": "renamed"} {
		t.Run(protocol, func(t *testing.T) {
			collector, want := otlptest.Start(t, protocol), "winnow"
			if service != "" {
				t.Setenv("OTEL_SERVICE_NAME", service)
				want = service
			}
			tracing := start(t, &testenv.Log{})
			makeSpan(t, tracing)
			if got := collector.Await(t, "work").Service; got != want {
				t.Errorf("the service is %q, want %q", got, want)
			}
		})
	}
}

func TestVariablesSwitchTracing(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL
	for variables, want := range map[string]string{
		"":       "off",
		endpoint: "on",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + server.URL:    "on",
		"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=" + server.URL:   "off",
		endpoint + " OTEL_EXPORTER_OTLP_PROTOCOL=http/json":   "on",
		endpoint + " OTEL_SDK_DISABLED=TRUE":                  "off",
		endpoint + " OTEL_TRACES_EXPORTER=none":               "off",
		endpoint + " OTEL_TRACES_EXPORTER=zipkin":             "off",
		"OTEL_TRACES_EXPORTER=console":                        "on",
		endpoint + " OTEL_TRACES_EXPORTER=zipkin,OTLP":        "on",
		endpoint + " OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http": "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL must be",
		"OTEL_EXPORTER_OTLP_ENDPOINT=no-scheme":               "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL",
	} {
		otlptest.ClearVariables(t)
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		got := "off"
		if tracing, err := StartTracing(t.Context(), slog.New(slog.DiscardHandler)); err != nil {
			got = err.Error()
		} else if tracing.provider != nil {
			got = "on"
			tracing.Close(t.Context())
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("with %q tracing is %q, want %q", variables, got, want)
		}
	}
}

// The collector never answers, and the exporter never gives up, so this test
// ends only if neither spans nor the shutdown wait for it.
func TestASilentCollectorBlocksNothing(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			otlptest.ClearVariables(t)
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
			t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
			t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
			log := &testenv.Log{}
			tracing := start(t, log)
			for range 5000 { // more than the queue holds
				makeSpan(t, tracing)
			}
			tracing.Close(t.Context())
			if !strings.Contains(log.String(), "did not take the last spans") {
				t.Errorf("the loss is not in the log: %s", log)
			}
		})
	}
}

func TestARefusingCollectorIsCountedAndLoggedOnce(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	otlptest.ClearVariables(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	log := &testenv.Log{}
	tracing := start(t, log)
	for range 3 {
		makeSpan(t, tracing)
		_ = tracing.provider.ForceFlush(t.Context())
	}
	if tracing.Faults() != 3 || strings.Count(log.String(), "\n") != 1 {
		t.Errorf("%d faults, want 3 and one line in the log:\n%s", tracing.Faults(), log)
	}
}
