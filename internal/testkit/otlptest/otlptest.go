// Package otlptest is an in-process OTLP collector for tests.
package otlptest

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// A Span is a received span, with its ids in hex and its attributes as text.
type Span struct {
	Service, Name, Kind string
	Trace, ID, Parent   string
	Attributes          map[string]string
	Wire                string // all of it, as it was encoded
}

// A Collector keeps the spans that it is sent.
type Collector struct {
	collector.UnimplementedTraceServiceServer
	mu    sync.Mutex // guards spans
	spans []Span
}

// ClearVariables unsets the OTEL_* variables until the test ends.
func ClearVariables(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "") // for the clean-up that it registers
			_ = os.Unsetenv(name)
		}
	}
}

// Start starts a collector for "grpc" or "http/protobuf", and points the
// standard variables at it until the test ends.
func Start(t *testing.T, protocol string) *Collector {
	t.Helper()
	c := &Collector{}
	ClearVariables(t)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
	if protocol != "grpc" {
		server := httptest.NewServer(http.HandlerFunc(c.serveHTTP))
		t.Cleanup(server.Close)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
		return c
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	return c
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) {
	var request collector.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not an OTLP request", http.StatusBadRequest)
		return
	}
	_, _ = c.Export(r.Context(), &request)
}

// Export implements the gRPC service.
func (c *Collector) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		service := texts(resource.GetResource().GetAttributes())["service.name"]
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				wire, _ := proto.Marshal(span) // it was just decoded
				c.spans = append(c.spans, Span{
					Service: service, Name: span.GetName(), Kind: strings.TrimPrefix(span.GetKind().String(), "SPAN_KIND_"),
					Trace: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()),
					Parent: hex.EncodeToString(span.GetParentSpanId()), Attributes: texts(span.GetAttributes()), Wire: string(wire),
				})
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

// Spans returns what has arrived so far.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Await returns the first span of a name, once it has arrived.
func (c *Collector) Await(t *testing.T, name string) Span {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, span := range c.Spans() {
			if span.Name == name {
				return span
			}
		}
	}
	t.Fatalf("no span named %q arrived", name)
	return Span{}
}

func texts(attributes []*common.KeyValue) map[string]string {
	values := map[string]string{}
	for _, attribute := range attributes {
		switch value := attribute.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			values[attribute.GetKey()] = value.StringValue
		case *common.AnyValue_IntValue:
			values[attribute.GetKey()] = strconv.FormatInt(value.IntValue, 10)
		default:
			values[attribute.GetKey()] = attribute.GetValue().String()
		}
	}
	return values
}
