package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/app"
	"winnow/replay/transcript"
)

// sweepRun sweeps a text agent's run through winnow, and passes each request
// that reaches the upstream through damage.
func sweepRun(t *testing.T, j job, damage func(string) string) *tally {
	t.Helper()
	messages := []string{say("user", "task")}
	for step := range 7 {
		messages = append(messages, say("assistant", fmt.Sprintf("next\n```bash\ncat %d\n```", step)),
			say("user", strings.Repeat(fmt.Sprintf("some output of step %d\n", step), 40)))
	}
	runs, err := transcript.Open(t.Context(), transcript.Source{Paths: []string{"-"}, Stdin: strings.NewReader("[" + strings.Join(messages, ",") + "]")})
	if err != nil {
		t.Fatal(err)
	}
	defer runs.Close()

	b := newBench()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(damage(string(body))))
		b.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	settings := config.Default()
	settings.Upstream, settings.Store = upstream.URL+"/v1", filepath.Join(t.TempDir(), "store.db")
	winnow, err := app.New(t.Context(), app.Options{Config: settings})
	if err != nil {
		t.Fatal(err)
	}
	defer winnow.Close(context.WithoutCancel(t.Context()))
	proxy := httptest.NewServer(winnow.Proxy)
	defer proxy.Close()
	b.proxyURL = proxy.URL + "/v1"

	j.policies, j.budgets = []string{"mask"}, []int{1000}
	rows, _, err := j.sweep(t.Context(), b, runs)
	if err != nil {
		t.Fatal(err)
	}
	total := &tally{}
	for _, row := range rows {
		total.add(row)
	}
	return total
}

func TestWinnowPassesTheSweep(t *testing.T) {
	for _, j := range []job{{recallEvery: 1}, {recallEvery: 1, items: true}, {needles: true}, {needles: true, items: true}} {
		total := sweepRun(t, j, func(body string) string { return body })
		var out strings.Builder
		if err := report(&out, []*tally{total}); err != nil || total.counts[recalled] < 2 {
			t.Errorf("%+v: %v\n%s", j, err, &out)
		}
	}
}

func TestARecallThatIsNotExactIsFound(t *testing.T) {
	header := regexp.MustCompile(`chunk \d+/\d+\]\\n`)
	for _, j := range []job{{recallEvery: 1}, {needles: true}} {
		total := sweepRun(t, j, func(body string) string { return header.ReplaceAllString(body, "$0~") })
		if total.counts[recallsFailed] < 2 || report(io.Discard, []*tally{total}) == nil {
			t.Errorf("%+v: the counts are %v", j, total.counts)
		}
	}
}
