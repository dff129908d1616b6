package replay

import (
	"encoding/json"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/base/rawjson"
)

func TestThePartsSayWhereTheMoneyWent(t *testing.T) {
	// Steps of 20,000, 20,400 and 20,800 tokens. The last finds its cache gone.
	got := savingsOf(t, nil, loggedSession{model: pricedModel, steps: 3, pauseAt: 2}.record()).Savings.Totals[0]
	const read, write = 0.5e-6, 6.25e-6
	for name, want := range map[string]float64{
		"system_and_tools": 20_000 * (write + 2*read), "history": 400 * read, "new_text": 800 * write,
		"expired_caches": 20_400 * (write - read), "output": 300 * 25e-6, "rewriting": 0,
	} {
		// The task is a few tokens of the first prompt.
		if part := got.Parts[name]; !near(part.Cost, want, 0.1) || part.WithWinnow != part.Cost {
			t.Errorf("%s is %+v, want %f on both sides", name, part, want)
		}
	}
	compacted := savingsOf(t, func(c *config.Config) { c.Budget = 28_000 }, loggedSession{model: pricedModel, steps: 30}.record()).Savings.Totals[0]
	if parts := compacted.Parts; parts["rewriting"].WithWinnow <= 0 || parts["expired_caches"].WithWinnow > 1e-9 || parts["history"].WithWinnow >= parts["history"].Cost {
		t.Errorf("a compaction of a warm cache gives %+v", parts)
	}
}

func TestWinnowDoesNotChangeWhatThePreambleCosts(t *testing.T) {
	got := savingsOf(t, func(c *config.Config) { c.Budget = 15_000 }, loggedSession{model: pricedModel, steps: 30}.record()).Savings.Totals[0]
	if part := got.Parts["system_and_tools"]; got.Compactions == 0 || !near(part.WithWinnow, part.Cost, 1e-6) {
		t.Errorf("under a budget that leaves no room it is %+v", part)
	}
}

func TestTheAnswerSaysWhyAndNamesTheDearerRuns(t *testing.T) {
	long := json.RawMessage(rawjson.Value(loggedSession{model: pricedModel, steps: 30}.record()).WithText("id", "the long one"))
	for budget, wants := range map[int][]string{
		0:      {"saved nothing", "1 run ended before a compaction would have paid", "of the average prompt", "--compare"},
		28_000: {"would have cost $", "the long one 30 $", "winnow's own costs added"},
	} {
		s := savingsOf(t, func(c *config.Config) { c.Budget = budget }, long)
		for _, want := range wants {
			if text := textOf(t, s); !strings.Contains(text, want) || s.tone() == "gain" {
				t.Errorf("at %d the tone is %s, or the answer lacks %q:\n%s", budget, s.tone(), want, text)
			}
		}
	}
}

func TestEveryTableCountsAsTheAnswerDoes(t *testing.T) {
	record := loggedSession{model: pricedModel, steps: 60, pauseAt: 55, agent: "claude-code"}.record()
	compared := replayRuns(t, options(28_000, "mask", "excerpt"), record).summary
	if rows := compared.rows(); !rows[0].Default || *rows[3].Budget != 32_000 || rows[3].Compactions == 0 || compared.Recommended == nil {
		t.Fatalf("want the default, two policies, no budget below the tools' size, and advice:\n%s", textOf(t, compared))
	}
	for _, row := range compared.rows() {
		alone := Options{Settings: config.Default()}
		if alone.Settings.Policy = row.Policy; row.Budget != nil {
			alone.Settings.Budget = *row.Budget
		}
		if answer := replayRuns(t, alone, record).summary.Savings.main(); answer.cost != row.main().cost {
			t.Errorf("the row %q has %+v, and the answer with those settings %+v", row.label(), row.main(), answer)
		}
	}
}

func TestACallInAFasterTierAndItsIterationsArePriced(t *testing.T) {
	const log = `{"type":"user","uuid":"1","parentUuid":null,"message":{"content":"go"}}
{"type":"assistant","uuid":"2","parentUuid":"1","message":{"model":"claude-opus-5-6","content":"ok","usage":{"input_tokens":1000000,"speed":"fast",
"iterations":[{"type":"advisor_message","model":"claude-sonnet-5-6","output_tokens":1000000,"input_tokens":1000000},{"type":"message"}]}}}`
	prepared, err := New(Options{Settings: config.Default()})
	if err != nil {
		t.Fatal(err)
	}
	report, err := prepared.Run(t.Context(), openText(t, log))
	if err != nil {
		t.Fatal(err)
	}
	if got := report.summary.Savings.main(); !near(got.Cost, 8+2+10, 1e-9) {
		t.Errorf("got %+v", got)
	}
}
