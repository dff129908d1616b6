package demo

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/internal/testkit/provider"
)

func TestDemoShowsACompactionAndARecallWithinBudget(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var out strings.Builder
	if err := Run(t.Context(), Options{Out: &out}); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	for _, want := range []string{"upstream is scripted", "-- compaction", `_recall {"id":"§`, "got the file back exactly", "nowhere in the prompt"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the demo never says %q:\n%s", want, &out)
		}
	}
	rows := regexp.MustCompile(`(?m)^ +\d+ +(\d+) +(\d+)  #`).FindAllStringSubmatch(out.String(), -1)
	if len(rows) != len(hunt)+3 {
		t.Fatalf("the demo shows %d steps, want %d:\n%s", len(rows), len(hunt)+3, &out)
	}
	for i, row := range rows {
		in, _ := strconv.Atoi(row[1])
		if sent, _ := strconv.Atoi(row[2]); sent > budget || in <= budget && sent != in {
			t.Errorf("step %d: %d tokens in and %d sent, at a budget of %d", i+1, in, sent, budget)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}

// The recall is real only if the model fails without it.
func TestWithoutRecallTheModelCannotRestoreTheFile(t *testing.T) {
	stubbed := []message{
		{Role: "system", Text: systemPrompt},
		{Role: "tool", CallID: stepID(2), Text: "[§0123abcd removed, 180 tokens]"},
		{Role: "tool", CallID: stepID(len(hunt))},
		{Role: "tool", CallID: "search", Text: "[error: no removed message holds those words]"},
	}
	if reply := respond(&provider.Request{Prompt: provider.Prompt{Messages: stubbed}}); len(reply.Calls) > 0 || !strings.Contains(reply.Text, "cannot find") {
		t.Errorf("the model replied %+v, want it to give up", reply)
	}
}

func TestDemoExportsItsTraces(t *testing.T) {
	var sawRecall atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "execute_tool _recall") {
			sawRecall.Store(true)
		}
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
	if err := Run(t.Context(), Options{Out: io.Discard}); err != nil {
		t.Fatal(err)
	}
	if !sawRecall.Load() {
		t.Error("the collector got no recall span before the demo ended")
	}
}

// A watcher calls see with each piece of the demo's output.
type watcher func(text string)

func (see watcher) Write(text []byte) (int, error) {
	see(string(text))
	return len(text), nil
}

func TestStayServesTheExperimentUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var results []byte
	visit := watcher(func(text string) {
		dashboard := regexp.MustCompile(`dashboard is at (\S+)`).FindStringSubmatch(text)
		if dashboard == nil {
			return
		}
		defer interrupt()
		for _, route := range []string{"experiments", "workspaces", "stats"} {
			response, err := http.Get(dashboard[1] + "api/" + route)
			if err != nil {
				t.Error(err)
				return
			}
			results = append(results, provider.Read(response).Body...)
			_ = response.Body.Close()
		}
	})
	if err := Run(ctx, Options{Out: visit, Stay: true, runs: 4}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"scripted-demo", "control", "trimmed", "operations", `"cache_read_tokens":[1-9]`} {
		if !regexp.MustCompile(want).Match(results) {
			t.Errorf("the dashboard's figures lack %q: %s", want, results)
		}
	}
}

func TestAnInterruptedDemoEndsQuietly(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := Run(ctx, Options{Out: watcher(func(string) { interrupt() })}); err != nil {
		t.Errorf("Run = %v, want no error", err)
	}
}
