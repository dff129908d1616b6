package telemetry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/ops/stats"
	"winnow/internal/turn"
)

func scrape(m *Metrics) string {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestCallersCannotAddSeries(t *testing.T) {
	m := NewMetrics()
	observe := func(i int) {
		word := fmt.Sprint("word-", i)
		managed := turn.Record{Model: word, Conversation: word, Workspace: word, Policy: "mask", Arm: "trimmed", Status: 200 + i%100, History: &history.History{}}
		m.Observe(&managed, &stats.Sum{Figures: stats.Figures{stats.TokensIn: 10, stats.Cost: 1e9}, Currency: "USD"})
		m.Observe(&turn.Record{Model: word, Policy: word, Status: 400}, &stats.Sum{Figures: stats.Figures{stats.Failed: 1}, Currency: "USD"})
	}
	observe(0)
	series := strings.Count(scrape(m), "\nwinnow_")
	for i := 1; i < 500; i++ {
		observe(i)
	}
	text := scrape(m)
	if got := strings.Count(text, "\nwinnow_"); got != series || strings.Contains(text, "word-") {
		t.Errorf("%d series became %d", series, got)
	}
	for _, want := range []string{
		`winnow_tokens_in_total{arm="trimmed",mode="live",policy="mask"} 5000`,
		`winnow_cost_total{arm="trimmed",client="",currency="USD",mode="live",model="other",policy="mask"} 500`,
		`winnow_requests_total{status="4xx"} 500`,
		`winnow_requests_without_saving_total{reason="failed"} 500`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
