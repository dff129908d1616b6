package telemetry_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/otlptest"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

const (
	callersTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	callersSpan  = "00f067aa0ba902b7"
	firstStep    = "step 1"
)

func oneArm(c *config.Config) {
	c.Budget, c.Policy = 2500, "mask"
	c.Experiment = config.Experiment{Name: "first", Arms: []config.Arm{{Name: "trimmed", Weight: 1, Eviction: c.Eviction}}}
}

// scripts/jaeger checks the same spans in a real Jaeger.
func TestARequestIsOneTraceWithItsSavingsAndRecalls(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			collector := otlptest.Start(t, protocol)
			upstream := proxytest.NewUpstream(t, proxytest.Seeker(firstStep))
			w := proxytest.Start(t, upstream, oneArm)
			prompt := proxytest.ToolRun(40, 20)
			prompt.Stream = protocol == "grpc"
			answer := w.Ask(proxytest.Chat{}, prompt, "traceparent", "00-"+callersTrace+"-"+callersSpan+"-01", "X-Winnow-Conversation", "run")

			root, children := collector.Await(t, "winnow chat"), map[string][]otlptest.Span{}
			if root.Parent != callersSpan {
				t.Errorf("the request's span has the parent %q, want the caller's", root.Parent)
			}
			collector.Await(t, "store")
			for _, span := range collector.Spans() {
				if span.Trace != callersTrace || span.Service != "winnow" || span.ID != root.ID && span.Parent != root.ID {
					t.Errorf("%s is not in the request's trace", span.Name)
				}
				children[span.Name] = append(children[span.Name], span)
				for _, private := range []string{proxytest.Key, firstStep, prompt.Messages[0].Text, prompt.Messages[1].Text, answer.Text[:20]} {
					if strings.Contains(span.Wire, private) {
						t.Errorf("%s holds %q", span.Name, private)
					}
				}
			}
			for name, want := range map[string]int{"plan": 1, "chat gpt-4o": 3, "execute_tool _recall_meta": 1, "execute_tool _recall": 1, "store": 1} {
				if len(children[name]) < want {
					t.Fatalf("%d spans are named %q, want %d", len(children[name]), name, want)
				}
			}

			saved := answer.Number("X-Winnow-Tokens-In")
			for i, request := range upstream.Take() {
				round := children["chat gpt-4o"][i]
				if got, want := request.Header.Get("traceparent"), "00-"+callersTrace+"-"+round.ID+"-01"; got != want || round.Kind != "CLIENT" {
					t.Errorf("round %d, of kind %s, passed on %q, want %q", i+1, round.Kind, got, want)
				}
				if got := round.Attributes["gen_ai.usage.input_tokens"]; !prompt.Stream && got != strconv.Itoa(request.Tokens()) {
					t.Errorf("round %d used %q tokens, want %d", i+1, got, request.Tokens())
				}
				sent, _ := strconv.Atoi(round.Attributes["winnow.tokens.sent"])
				saved -= sent
			}
			for name, want := range map[string]string{
				"winnow.tokens.in": answer.Header.Get("X-Winnow-Tokens-In"), "winnow.tokens.saved": strconv.Itoa(saved),
				"winnow.policy": "mask", "winnow.arm": "trimmed", "gen_ai.conversation.id": "run",
			} {
				if got := root.Attributes[name]; got != want || saved <= 0 {
					t.Errorf("%s = %q, want %q", name, got, want)
				}
			}
		})
	}
}

func TestMetricsCountARequestAndItsFaults(t *testing.T) {
	otlptest.ClearVariables(t)
	upstream, faulty := proxytest.NewUpstream(t, proxytest.Seeker(firstStep)), storetest.NewFaulty(storetest.File(t))
	faulty.Fail()
	w := proxytest.StartOn(t, faulty, upstream, oneArm)
	answer := w.Ask(proxytest.Chat{}, proxytest.ToolRun(40, 20))
	upstream.SetModel(proxytest.Script(proxytest.Raw(http.StatusBadGateway, "text/plain", "down")))
	w.Post(proxytest.Chat{}, proxytest.ToolRun(1, 1))
	// On the same connection, so the requests before it have been counted.
	w.Do(http.MethodGet, "/winnow/conversations", nil)

	metrics := string(w.Do(http.MethodGet, w.AdminURL+"/metrics", nil).Body)
	const view = `{arm="trimmed",mode="live",policy="mask"}`
	for series, want := range map[string]int{
		"tokens_in_total" + view:             answer.Number("X-Winnow-Tokens-In"),
		"tokens_sent_total" + view:           answer.Number("X-Winnow-Tokens-Sent"),
		"tokens_recall_total" + view:         answer.Report.PromptTokens + answer.Report.CompletionTokens,
		"recalls_total" + view:               2,
		"added_latency_seconds_count" + view: 2,
		"upstream_faults_total":              1,
		"archive_misses_total":               2,
	} {
		if line := fmt.Sprintf("\nwinnow_%s %d\n", series, want); !strings.Contains(metrics, line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(metrics, "\nwinnow_store_faults_total 0\n") {
		t.Error("no fault of the store was counted")
	}
}

func TestPropagatorsAreThoseThatTheVariableNames(t *testing.T) {
	for propagators, want := range map[string]string{"": "Traceparent", "b3": "B3", "jaeger": "Uber-Trace-Id", "none": ""} {
		otlptest.Start(t, "http/protobuf")
		t.Setenv("OTEL_PROPAGATORS", propagators)
		upstream := proxytest.NewUpstream(t, nil)
		w := proxytest.Start(t, upstream, nil)
		w.Ask(proxytest.Chat{}, proxytest.ToolRun(1, 1))
		for _, name := range []string{"Traceparent", "B3", "Uber-Trace-Id"} {
			if got := upstream.Last().Header.Get(name); (got != "") != (name == want) {
				t.Errorf("with %q, %s is %q", propagators, name, got)
			}
		}
		w.Stop()
	}
}

func TestASearchInTheOneLineFormIsTracedAsASearch(t *testing.T) {
	collector := otlptest.Start(t, "http/protobuf")
	w := proxytest.Start(t, proxytest.NewUpstream(t, proxytest.Seeker(firstStep)), oneArm)
	w.Ask(proxytest.Chat{}, proxytest.TextRun(40, 20))
	if span := collector.Await(t, "execute_tool _recall_meta"); span.Attributes["gen_ai.tool.name"] != "_recall_meta" {
		t.Errorf("the span has the attributes %v", span.Attributes)
	}
}
