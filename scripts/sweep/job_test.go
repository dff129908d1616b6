package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
	"winnow/replay/transcript"
)

func say(role, text string) string { return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text) }

// sweepRun sweeps a text agent's run through winnow, and passes each request
// that reaches the upstream through damage.
func sweepRun(t *testing.T, j *job, damage func(string) string) *tally {
	t.Helper()
	messages := []string{say("user", "task")}
	for step := range 7 {
		messages = append(messages, say("assistant", fmt.Sprintf("next\n```bash\ncat %d\n```", step)),
			say("user", strings.Repeat(fmt.Sprintf("some output of step %d\n", step), 40)))
	}
	// These steps are too small for a compaction, so the prefix must stay.
	for step := range 2 {
		messages = append(messages, say("assistant", fmt.Sprintf("```bash\ntouch %d\n```", step)), say("user", "ok"))
	}
	runs := transcript.Source{Paths: []string{"-"}, Stdin: strings.NewReader("[" + strings.Join(messages, ",") + "]")}

	checker := j.upstream()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(damage(string(body))))
		checker.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	kept := storetest.File(t)
	j.fleet.size = max(j.fleet.size, 1)
	j.fleet.start = func(context.Context) (string, func(), error) {
		winnow := proxytest.StartOn(t, kept, &proxytest.Upstream{URL: upstream.URL + "/v1"}, func(c *config.Config) { c.Keep = 600 })
		return winnow.URL, winnow.Stop, nil
	}
	if err := j.fleet.restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer j.fleet.stop()

	if j.policies = []string{"mask"}; j.budgets == nil {
		j.budgets = []int{1000}
	}
	results, _, err := j.sweep(t.Context(), runs)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func TestWinnowPassesTheSweep(t *testing.T) {
	for _, j := range []*job{{recallEvery: 1}, {recallEvery: 1, items: true}, {needles: true}, {needles: true, items: true}} {
		total := sweepRun(t, j, func(body string) string { return body })
		var out strings.Builder
		if err := total.report(&out); err != nil || total.all[recalled] < 2 {
			t.Errorf("%+v: %v\n%s", j, err, &out)
		}
	}
}

func TestARecallThatIsNotExactIsFound(t *testing.T) {
	header := regexp.MustCompile(`chunk \d+/\d+\]\\n`)
	for _, j := range []*job{{recallEvery: 1}, {needles: true}} {
		total := sweepRun(t, j, func(body string) string { return header.ReplaceAllString(body, "$0~") })
		if total.all[recallsFailed] < 2 || total.report(io.Discard) == nil {
			t.Errorf("%+v: the counts are %v", j, total.all)
		}
	}
}

func TestADamagedViewIsFound(t *testing.T) {
	for kind, damage := range map[counter]*strings.Replacer{
		refused:    strings.NewReplacer(`"role":"user"`, `"role":"tool"`),
		unfaithful: strings.NewReplacer(`"task"`, `"a task"`),
		offBudget:  strings.NewReplacer(`[§`, "["+strings.Repeat("word ", 1000)+"§"),
	} {
		if total := sweepRun(t, &job{}, damage.Replace); total.all[kind] == 0 {
			t.Errorf("nothing counts as %s: %v", counterNames[kind], total.all)
		}
	}
}

func TestAutomaticModeIsSweptAndAPrefixThatMovesIsFound(t *testing.T) {
	total := sweepRun(t, &job{recallEvery: 1, budgets: []int{automatic}}, func(body string) string { return body })
	if err := total.report(io.Discard); err != nil || total.all[compacted] == 0 || total.all[recalled] == 0 {
		t.Errorf("%v; the counts are %v", err, total.all)
	}
	sent := 0
	drift := func(body string) string {
		sent++
		return strings.Replace(body, "[winnow: ", fmt.Sprint("[winnow: ", sent), 1)
	}
	if total := sweepRun(t, &job{budgets: []int{automatic}}, drift); total.all[movedPrefix] == 0 {
		t.Errorf("the counts are %v", total.all)
	}
}
