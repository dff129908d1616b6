package demo

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/testenv"
	"winnow/internal/web/local"
)

// bills returns the dollars of the direct run and of the one through winnow.
func bills(t *testing.T, narration string) (direct, winnow float64) {
	t.Helper()
	found := regexp.MustCompile(`prompt tokens  \$([\d.]+)`).FindAllStringSubmatch(narration, -1)
	if len(found) != 2 {
		t.Fatalf("the demo shows %d bills, want 2:\n%s", len(found), narration)
	}
	direct, _ = strconv.ParseFloat(found[0][1], 64)
	winnow, _ = strconv.ParseFloat(found[1][1], 64)
	return direct, winnow
}

func TestDemoSavesMoneyRecallsAndExportsItsTraces(t *testing.T) {
	var sawRecall atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "execute_tool _recall") {
			sawRecall.Store(true)
		}
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var out strings.Builder
	if err := Run(t.Context(), Options{Out: &out}); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	narration := out.String()
	for _, want := range []string{"upstream is scripted", "-- compaction", `_recall {"id":"§`, "got the file back exactly", "nowhere in the prompt"} {
		if !strings.Contains(narration, want) {
			t.Errorf("the demo never says %q:\n%s", want, narration)
		}
	}
	if recalls, lines := strings.Count(narration, "-- recall"), strings.Count(narration, "\n"); recalls != 1 || lines > 50 {
		t.Errorf("the demo shows %d recalls in %d lines, want one in at most 50:\n%s", recalls, lines, narration)
	}
	before, after, _ := strings.Cut(narration, "-- compaction")
	for rows, untouched := range map[string]bool{before: true, after: false} {
		found := regexp.MustCompile(`(?m)^ +(\d+) +(\d+) +(\d+)  #`).FindAllStringSubmatch(rows, -1)
		if len(found) == 0 || slices.ContainsFunc(found, func(row []string) bool { return (row[2] == row[3]) != untouched }) {
			t.Errorf("want equal sizes until the first compaction, and no later:\n%s", rows)
		}
	}
	if direct, winnow := bills(t, narration); winnow > 0.9*direct {
		t.Errorf("the run cost %g directly and %g through winnow, want a clear saving", direct, winnow)
	}
	if !sawRecall.Load() {
		t.Error("the collector got no recall span before the demo ended")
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

// A watcher calls see with each piece of the demo's output.
type watcher func(text string)

func (see watcher) Write(text []byte) (int, error) {
	see(string(text))
	return len(text), nil
}

func TestStayServesTheExperimentUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	testenv.EmptyHome(t)
	var narration string
	replies := map[string][]byte{"experiments": nil, "workspace?workspace=shared/operations": nil, "facts?workspace=shared/operations": nil, "spend?by=user": nil, "conversations?match=demo": nil}
	visit := watcher(func(text string) {
		narration += text
		dashboard := regexp.MustCompile(`--admin-url (\S+)`).FindStringSubmatch(text)
		if dashboard == nil {
			return
		}
		defer interrupt()
		for route := range replies {
			reply, err := provider.NewClient(dashboard[1], local.Find(dashboard[1]).Token).Do(ctx, http.MethodGet, "/api/"+route, nil)
			if err != nil {
				t.Error(err)
			}
			replies[route] = reply.Body
		}
	})
	if err := Run(ctx, Options{Out: visit, Stay: true, runsPerArm: 1}); err != nil {
		t.Fatal(err)
	}
	for route, want := range map[string]string{
		"experiments": `"control".*"conversations":[1-9].*"trimmed".*"conversations":[1-9]`, "spend?by=user": "day-shift",
		"workspace?workspace=shared/operations": "waiting_versions.*slow-batches", "facts?workspace=shared/operations": "night-shift.*runbook",
	} {
		if !regexp.MustCompile(want).Match(replies[route]) {
			t.Errorf("%s lacks %q: %s", route, want, replies[route])
		}
	}
	var list struct {
		Items []struct{ Totals map[string]float64 }
	}
	if err := json.Unmarshal(replies["conversations?match=demo"], &list); err != nil || len(list.Items) != 1 {
		t.Fatalf("the narrated run is not listed: %+v (%v)", list, err)
	}
	direct, winnow := bills(t, narration)
	// The scripted model reads nothing again, so the estimate of that is put back.
	if got := list.Items[0].Totals; math.Abs(got["cost"]-winnow) > 0.005 || math.Abs((got["estimated_baseline_cost"]+got["reread_cost"])/direct-1) > 0.03 {
		t.Errorf("the upstream billed %g and %g, and the dashboard says %g and %g", direct, winnow, got["estimated_baseline_cost"], got["cost"])
	}
}

func TestAnInterruptedDemoEndsQuietly(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := Run(ctx, Options{Out: watcher(func(string) { interrupt() })}); err != nil {
		t.Errorf("Run = %v, want no error", err)
	}
}
