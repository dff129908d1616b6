package stats

import (
	"math"
	"slices"
	"strings"
	"testing"

	"winnow/internal/ops/experiment"
	"winnow/internal/testkit/storetest"
	"winnow/internal/turn"
)

func measureOf(arm experiment.ArmReport, name string) experiment.Measure {
	return arm.Measures[slices.IndexFunc(arm.Measures, func(m experiment.Measure) bool { return m.Name == name })]
}

func mine(conversation, arm string) *turn.Record {
	record := inArm(arm, untouched(conversation, run(1)))
	record.Caller.Tenant = "client-me"
	return record
}

func TestBadOutcomesNameTheirFault(t *testing.T) {
	r := newRecorder(storetest.File(t))
	r.Observe(mine("run", "control"))
	r.Observe(untouched("theirs", run(1)))
	for _, tt := range []struct {
		body   string
		status int
		want   string
	}{
		{``, 400, "an outcome is"},
		{`[]`, 400, "JSON array"},
		{`{"conversation": "run", "score": 1} {}`, 400, "after top-level value"},
		{`{"score": 1}`, 400, "X-Winnow-Conversation"},
		{`{"conversation": 7, "score": 1}`, 400, "conversation is a JSON number"},
		{`{"conversation": "run", "score": null}`, 400, "is missing"},
		{`{"conversation": "run", "score": true}`, 400, "must be a number"},
		{`{"conversation": "run", "score": 1e999}`, 400, "must be a number"},
		{`{"conversation": "run", "score": 1e300}`, 400, "must lie within"},
		{strings.Repeat(" ", maxOutcomeBytes+1), 413, "at most"},
		{`{"conversation": "typo", "score": 1}`, 404, "typo"},
		{`{"conversation": "theirs", "score": 1}`, 404, "under this key"},
	} {
		if w := call(r, "POST", "/winnow/outcomes", tt.body); w.Code != tt.status || !strings.Contains(w.Body.String(), tt.want) {
			t.Errorf("%.50q = %d %s, want %d and %q", tt.body, w.Code, w.Body, tt.status, tt.want)
		}
	}
}

func TestTheLatestScoreCountsEvenThroughAnOutage(t *testing.T) {
	faulty := storetest.NewFaulty(storetest.File(t))
	r := newRecorder(faulty)
	r.Observe(mine("run", "trimmed"))
	if w := call(r, "POST", "/winnow/outcomes", `{"conversation": "run", "score": 1}`); w.Code != 200 {
		t.Fatalf("got %d %s", w.Code, w.Body)
	}
	score := func() experiment.Measure {
		return measureOf(get[Experiments](t, newRecorder(faulty), "/api/experiments").Experiments[0].Arms[1], "score")
	}
	if got := score(); got.Count != 1 || got.Total != 1 {
		t.Errorf("after a 200, another replica sees %+v", got)
	}
	faulty.Fail()
	if w := call(r, "POST", "/winnow/outcomes", `{"conversation": "run", "score": 0}`); w.Code != 202 {
		t.Fatalf("without the store: got %d %s, want 202", w.Code, w.Body)
	}
	faulty.Heal()
	flush(t, r)
	if got := score(); got.Count != 1 || got.Total != 0 {
		t.Errorf("score = %+v, want the one score of 0", got)
	}
}

func TestALateScoreReachesAnEndedExperiment(t *testing.T) {
	s := storetest.File(t)
	before, after := newRecorder(s), New(experimenting("second"), s, quiet)
	before.Observe(mine("run", "control"))
	flush(t, before)
	call(after, "POST", "/winnow/outcomes", `{"conversation": "run", "score": 0.5}`)
	got := get[Experiments](t, after, "/api/experiments").Experiments
	if len(got) != 2 || !got[0].Running || got[0].Arms[0].Conversations != 0 || got[1].Running || measureOf(got[1].Arms[0], "score").Total != 0.5 {
		t.Errorf("want an empty running experiment and an ended one with the score, got %+v", got)
	}
}

func FuzzReadOutcome(f *testing.F) {
	f.Add(`{"conversation": "run", "score": -1.5e3}`)
	f.Fuzz(func(t *testing.T, body string) {
		if o, err := readOutcome(strings.NewReader(body)); err == nil && (o.Conversation == "" || !(math.Abs(*o.Score) <= maxScore)) {
			t.Errorf("accepted %q", body)
		}
	})
}
