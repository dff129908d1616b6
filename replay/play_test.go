package replay

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
	"winnow/internal/models"
	"winnow/internal/testkit/convert"
	"winnow/internal/wire"
	"winnow/policy"
	"winnow/replay/transcript"
)

// naiveView plans a step from nothing, renders it as the proxy does, and parses
// the result. It returns the view and what the recall tools add to it.
func naiveView(t *testing.T, run *transcript.Run, p *policy.Policy, budget int, h *history.History) (*history.History, int) {
	t.Helper()
	terms := plan.Terms{Budget: budget, Offer: run.Offer}
	cut, _ := p.Decide(&policy.Trigger{}, h, terms)
	made := p.Plan(h, terms, cut)
	if made == nil {
		return h, 0
	}
	var raws []rawjson.Value
	for i, m := range h.Messages {
		raw, fate := rawjson.Value(m.Raw), made.Fate(i)
		if fate.Action == plan.Stub {
			raw = run.Format.Replace(raw, rawjson.String(fate.Text))
		}
		if note := made.Fate(i).Note; note != "" {
			raw = run.Format.Append(raw, rawjson.String(note))
		}
		if fate.Action != plan.Drop {
			raws = append(raws, raw)
		}
	}
	request, err := wire.Parser{}.Parse(run.Format, run.Envelope.With(run.Format.Key(), rawjson.Array(raws...)).Value)
	if err != nil {
		t.Fatal(err)
	}
	if made.Offer == plan.ByTool {
		return request.History, recall.ToolTokens(h.Encoding)
	}
	return request.History, 0
}

func joined(messages []*history.Message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.Readable())
	}
	return strings.Join(texts, "\n")
}

// naivePlay follows the manual's definitions and remembers nothing between steps
// but the last prompt.
func naivePlay(t *testing.T, run *transcript.Run, p *policy.Policy, budget int) (o outcome, bill float64) {
	t.Helper()
	var previous []*history.Message
	previousTools := -1
	all := run.History
	for n, unit := range all.Units {
		h := history.New(all.Messages[:unit.Start], all.Fixed, all.Encoding)
		view, tools := naiveView(t, run, p, budget, h)
		cached := 0
		if tools == previousTools {
			cached = view.Fixed + tools
			for i := 0; i < min(len(previous), len(view.Messages)) && string(previous[i].Raw) == string(view.Messages[i].Raw); i++ {
				cached += view.Messages[i].Tokens
			}
		}
		previous, previousTools = view.Messages, tools
		o.tokens += view.Tokens() + tools
		bill += 0.1*float64(cached) + 1.25*float64(view.Tokens()+tools-cached)
		if view == h {
			continue
		}
		earlier, head, inView := joined(h.Messages), joined(h.Messages[:h.Head]), joined(view.Messages)
		window := joined(h.Messages[all.Units[max(n-5, 0)].Start:])
		count := func(items func(string) []string, near, far needCounts) {
			old := items(earlier)
			for _, item := range slices.Compact(slices.Sorted(slices.Values(items(all.Messages[unit.Start].Readable())))) {
				kind := far
				if strings.Contains(window, item) {
					kind = near
				}
				if kind.total() == 0 || !slices.Contains(old, item) || strings.Contains(head, item) {
					continue
				}
				o.needed.add(kind)
				if strings.Contains(inView, item) {
					o.kept.add(kind)
				}
			}
		}
		count(naiveValues, nearValue, farValue)
		count(naiveLines, needCounts{}, farLine)
	}
	return o, bill
}

func TestPlayAgreesWithTheDefinitions(t *testing.T) {
	var total outcome
	for seed := range uint64(10) {
		given := options(500+int(seed)*150, comparedPolicies[int(seed/2)%len(comparedPolicies)])
		given.Settings.EveryTurn = seed%7 == 6
		prepared, err := New(given)
		if err != nil {
			t.Fatal(err)
		}
		trial := prepared.served
		for run, err := range openRuns(t, randomRun(seed)).Runs(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			got, err := newScript(run, given.Settings).play(t.Context(), trial, nil)
			if err != nil {
				t.Fatal(err)
			}
			want, wantBill := naivePlay(t, run, trial.policy, trial.serve.Budget)
			gotBill := 1e6 * (got.costs[models.Guess].InputWithWinnow - got.costs[models.Guess].now[readingAgain])
			if got.needed != want.needed || got.kept != want.kept {
				t.Errorf("%s, %s: kept %v of %v, want %v of %v", run.Name, trial.serve.Policy, got.kept, got.needed, want.kept, want.needed)
			}
			// A plan allows a token or two where each note joins its message.
			slack := 2 * len(run.History.Units) * len(run.History.Units)
			if got.tokens < want.tokens || got.tokens > want.tokens+slack || math.Abs(gotBill-wantBill) > float64(slack) {
				t.Errorf("%s, %s: %d tokens for %.1f, want %d for %.1f", run.Name, trial.serve.Policy, got.tokens, gotBill, want.tokens, wantBill)
			}
			total.needed.add(want.needed)
			total.kept.add(want.kept)
		}
	}
	kept, needed := total.kept, total.needed
	if min(kept.FarValues, kept.FarLines, kept.NearValues) == 0 ||
		kept.FarValues == needed.FarValues || kept.FarLines == needed.FarLines || kept.NearValues == needed.NearValues {
		t.Errorf("the runs prove nothing about some kind: %+v of %+v kept", kept, needed)
	}
}

var comparedPolicies = []string{"recent", "mask", "lre", "excerpt", "full"}

func TestNeedsAreOldTextThatTheAssistantWritesAgain(t *testing.T) {
	const line = "a line that is long enough to be quoted"
	texts := []string{"fix the_task_name", "look", "far_value1 the_task_name only_inside_this1\n" + line + "\n" + filler(3000)}
	for range 5 {
		texts = append(texts, "wait", "nothing")
	}
	texts[len(texts)-1] = "near_value1"
	texts = append(texts, "far_value1 far_value1 near_value1 the_task_name new_value1 only_inside\n"+line)

	report := replayRuns(t, options(1000, "full", "recent"), textRun("run", texts...))
	all := needCounts{FarValues: 1, FarLines: 1, NearValues: 1}
	full, recent := report.summary.Policies[0], report.summary.Policies[1]
	if full.Needed.total() != 0 || *full.Tokens != 1 || full.TotalBill != 1 || full.Compactions != 0 {
		t.Errorf("full gives %+v", full)
	}
	if recent.Needed != all || recent.Kept.NearValues != 1 || *recent.Tokens > 0.3 || recent.Compactions == 0 {
		t.Errorf("recent gives %+v", recent)
	}
}

func TestARunKeepsAsMuchInEitherWireFormat(t *testing.T) {
	body, err := json.Marshal(randomRun(3))
	if err != nil {
		t.Fatal(err)
	}
	items, err := convert.Items(body)
	if err != nil {
		t.Fatal(err)
	}
	asChat := replayRuns(t, options(2000, "mask"), json.RawMessage(body)).summary
	asItems := replayRuns(t, options(2000, "mask"), json.RawMessage(rawjson.Value(items).Without("model"))).summary
	a, b := asChat.Savings, asItems.Savings
	if asChat.Steps != asItems.Steps || a.Needed != b.Needed || math.Abs(*a.FarValues-*b.FarValues) > 0.05 || math.Abs(a.TotalBill-b.TotalBill) > 0.05 {
		t.Errorf("as messages:\n%s\nas items:\n%s", a.agentGrid(), b.agentGrid())
	}
}

func BenchmarkReplay(b *testing.B) {
	var runs []record
	for seed := range uint64(50) {
		runs = append(runs, randomRun(seed))
	}
	for b.Loop() {
		replayRuns(b, options(2000, comparedPolicies...), runs...)
	}
}
