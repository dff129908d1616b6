package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/testkit/proxytest"
	"winnow/replay/transcript"
)

const pricedModel = "claude-opus-4-6"

// A loggedSession is a run of about 200 logged tokens a step, in which the upstream
// counts 20,000 tokens more at the start, and 400 for each step.
type loggedSession struct {
	model        string
	steps        int
	pauseAt      int // the step after an hour's pause, at which the cache was gone
	compactionAt int
	agent        string
	resumed      int // tokens in the first prompt from before the log began
	thinking     int // tokens in each reply that the log lacks
}

func (s loggedSession) record() json.RawMessage {
	run := proxytest.ToolRun(s.steps, 12)
	run.Model = s.model
	var times, usage []string
	for i := range run.Messages {
		step := (i - len(proxytest.Head()) + 1) / 2 // the first whose request holds it
		if s.pauseAt > 0 && step >= s.pauseAt {
			i += 3600
		}
		times = append(times, fmt.Sprint(i))
	}
	size := 0
	for step := range s.steps {
		read, write := size, 400+s.thinking
		switch step {
		case 0:
			read, write = 0, 20_000+s.resumed
		case s.compactionAt:
			read, write = 0, 20_000
		case s.pauseAt:
			read, write = 0, size+400
		}
		size = read + write
		usage = append(usage, fmt.Sprintf(`{"cache_read":%d,"cache_write":%d,"output":%d}`, read, write, 100+s.thinking))
	}
	list := func(entries []string) rawjson.Value { return rawjson.Value("[" + strings.Join(entries, ",") + "]") }
	return json.RawMessage(rawjson.Value(proxytest.Chat{}.Encode(run)).With("times", list(times)).With("usage", list(usage)).WithText("agent", s.agent))
}

func savingsOf(t *testing.T, change func(*config.Config), records ...json.RawMessage) summary {
	t.Helper()
	given := Options{Settings: config.Default()}
	given.Settings.Policy, given.Settings.Keep = "mask", 1500
	given.Settings.KeepWarm = new(time.Duration(0))
	if change != nil {
		change(&given.Settings)
	}
	return replayRuns(t, given, records...).summary
}

// textOf returns the terminal's report, with one space between any two words.
func textOf(t *testing.T, s summary) string {
	t.Helper()
	var out strings.Builder
	if err := (&Report{summary: s}).WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func near(a, b, within float64) bool { return math.Abs(a-b) <= within*b }

func TestAnUntouchedSessionCostsWhatItsUsageSays(t *testing.T) {
	got := savingsOf(t, nil, loggedSession{model: pricedModel, steps: 3, pauseAt: 2}.record()).Savings.Totals[0]
	want := ((20_000+400+20_800)*6.25 + 20_000*0.5 + 300*25) / 1e6
	if got.Currency != "USD" || !near(got.Cost, want, 1e-9) || !near(got.WithWinnow, want, 1e-9) || got.Dearer != 0 {
		t.Errorf("got %+v, want $%f on both sides", got, want)
	}
}

func TestAPauseMakesACompactionFree(t *testing.T) {
	warm := savingsOf(t, nil, loggedSession{model: pricedModel, steps: 30}.record()).Savings.Totals[0]
	paused := savingsOf(t, nil, loggedSession{model: pricedModel, steps: 30, pauseAt: 25}.record()).Savings.Totals[0]
	if warm.Compactions != 0 || paused.Compactions != 1 || paused.bill() > 0.97 {
		t.Errorf("with no pause %+v, and with one %+v", warm, paused)
	}
	lasting := savingsOf(t, func(c *config.Config) { c.CacheTTL = 2 * time.Hour }, loggedSession{model: pricedModel, steps: 30, pauseAt: 25}.record())
	if got := lasting.Savings.Totals[0]; got.Compactions != 0 || !near(got.InputCost, (31_600*10+29*25_600*0.5)/1e6, 1e-9) {
		t.Errorf("on a cache that outlasts the pause: %+v", got)
	}
}

func TestABudgetCoversWhatTheLogLacks(t *testing.T) {
	record := loggedSession{model: pricedModel, steps: 30}.record() // 6,000 logged tokens, of 31,600
	for budget, compacts := range map[int]bool{28_000: true, 33_000: false} {
		got := savingsOf(t, func(c *config.Config) { c.Budget = budget }, record).Savings.Totals[0]
		if got.Compactions > 0 != compacts || got.Dearer > 0 != compacts {
			t.Errorf("at %d: %+v", budget, got)
		}
	}
}

func TestASavingUnderAnImpossibleBudgetSaysSo(t *testing.T) {
	for budget, warns := range map[int]bool{15_000: true, 28_000: false} {
		verdict := savingsOf(t, func(c *config.Config) { c.Budget = budget }, loggedSession{model: pricedModel, steps: 30}.record()).verdict()
		if strings.HasPrefix(verdict, "At 30 steps, the system prompt and tools leave") != warns {
			t.Errorf("at %d: %s", budget, verdict)
		}
	}
}

func TestTheClientCompactsAsItDidUntilWinnowDoes(t *testing.T) {
	record := loggedSession{model: pricedModel, steps: 30, compactionAt: 20}.record()
	untouched := savingsOf(t, func(c *config.Config) { c.Policy = "full" }, record).Savings.Totals[0]
	was := ((27_600+23_600)*6.25 + (19*23_600+9*21_600)*0.5) / 1e6
	if !near(untouched.InputCost, was, 1e-9) || !near(untouched.InputWithWinnow, was, 1e-9) {
		t.Errorf("got %+v, want %f on both sides", untouched, was)
	}
	within := func(c *config.Config) { c.Budget = 26_000 }
	trimmed, unsummarised := savingsOf(t, within, record).Savings.Totals[0], savingsOf(t, within, loggedSession{model: pricedModel, steps: 30}.record()).Savings.Totals[0]
	if trimmed.Compactions == 0 || !near(trimmed.InputWithWinnow, unsummarised.InputWithWinnow, 0.02) {
		t.Errorf("after winnow's first compaction, the client's changes %+v to %+v", unsummarised, trimmed)
	}
}

func TestWhatACompactedViewCosts(t *testing.T) {
	tight := func(c *config.Config) { c.Budget = 28_000 }
	cost := func(s loggedSession, change func(*config.Config)) saving {
		t.Helper()
		got := savingsOf(t, change, s.record()).Savings.Totals[0]
		if got.Compactions == 0 {
			t.Fatalf("%+v was not compacted", s)
		}
		return got
	}

	const current = "claude-opus-5-6"
	late, early := cost(loggedSession{model: current, steps: 30, agent: "claude-code"}, tight), cost(loggedSession{model: current, steps: 30, agent: "opencode"}, tight)
	price := models.Find(current).Price
	if saved, head := early.WithWinnow-late.WithWinnow, 20_000*(price.CacheWrite-price.CacheRead)/1e6; !near(saved, head, 0.02) {
		t.Errorf("tools that follow the head saved $%f, want one rewrite of it at $%f", saved, head)
	}

	// The last step rewrites its whole view.
	lastStep := func(s loggedSession) float64 {
		s.model, s.steps = pricedModel, 29
		before := savingsOf(t, nil, s.record()).Savings.Totals[0]
		s.steps, s.pauseAt = 30, 29
		return (cost(s, nil).InputWithWinnow - before.InputWithWinnow) / 6.25 * 1e6
	}
	plain := lastStep(loggedSession{})
	if thoughtful := lastStep(loggedSession{thinking: 300}); !near(thoughtful, plain, 0.02) {
		t.Errorf("a view has %.0f tokens, and %.0f if thinking was removed from it", plain, thoughtful)
	}
	if resumed := lastStep(loggedSession{resumed: 30_000, compactionAt: 2}); !near(resumed, plain, 0.05) {
		t.Errorf("a view has %.0f tokens, and %.0f in a resumed session", plain, resumed)
	}
}

func TestAModelWithNoPriceIsNeverAddedToDollars(t *testing.T) {
	s := savingsOf(t, nil, loggedSession{model: "home\x1b[2Jmade", steps: 4}.record(), loggedSession{model: pricedModel, steps: 3, pauseAt: 1}.record())
	totals, text := s.Savings.Totals, textOf(t, s)
	if len(totals) != 2 || totals[0].Currency != "USD" || totals[0].Runs != 1 || totals[1].Currency != models.Guess {
		t.Errorf("the totals are %+v", totals)
	}
	if !strings.Contains(text, "no price") || !strings.Contains(text, `home\x1b[2Jmade`) {
		t.Errorf("the answer is:\n%s", text)
	}
}

func TestTheStoreIsReplayedWithItsToolsAndUsage(t *testing.T) {
	const steps = 12
	for _, dialect := range proxytest.Dialects {
		for _, budget := range []int{50_000, 1500} {
			upstream := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Text: "ok"}))
			upstream.Cache.TTL, upstream.Cache.Minimum = time.Hour, 1
			name := pricedModel
			if dialect == (proxytest.Gemini{}) {
				name = "gemini-4-argon" // the format cannot report a write to the cache
			}
			winnow, model := proxytest.Start(t, upstream, proxytest.Budget(budget)), models.Find(name)
			var untouched float64 // on a cache that never fails
			before := 0
			for step := range steps {
				run := proxytest.ToolRun(step, 12)
				run.Model, run.Cache = name, "5m"
				size, _ := strconv.Atoi(winnow.Post(dialect, run).Header.Get("X-Winnow-Tokens-In"))
				untouched, before = untouched+model.Cost(models.Cached(float64(size), float64(before))), size
			}
			winnow.Stop()

			set, err := transcript.Open(t.Context(), transcript.Source{Archive: winnow.Store})
			if err != nil || set.Len() != 1 {
				t.Fatal(err, set.Bad)
			}
			prepared, err := New(Options{Settings: config.Default()})
			if err != nil {
				t.Fatal(err)
			}
			report, err := prepared.Run(t.Context(), set)
			if err != nil {
				t.Fatal(err)
			}
			got := report.summary.Savings
			if report.summary.Steps != steps || got.Estimated != 0 || got.Trimmed > 0 != (budget == 1500) || !near(got.Totals[0].InputCost, untouched, 0.1) {
				t.Errorf("%s at %d: %d steps and %+v, want an input cost of %f", dialect.Name(), budget, report.summary.Steps, got, untouched)
			}
			for run := range set.Runs(t.Context()) {
				if run.Envelope.Get("tools").IsEmpty() || run.Format.Name() != dialect.Name() {
					t.Errorf("%s at %d: read as %s, with the envelope %s", dialect.Name(), budget, run.Format.Name(), run.Envelope.Value)
				}
			}
		}
	}
}
