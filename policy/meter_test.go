package policy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
	"winnow/internal/tokens"
)

// steadyRun has an opening of 10,000 tokens, and units of 1,000.
func steadyRun(units int) *history.History {
	messages := []*history.Message{message(history.Operator, "You are an agent."), message(history.User, "Fix the build.")}
	for range units {
		asked, answered := message(history.Model, "", call("read", "file")), result("text")
		asked.Tokens, answered.Tokens, answered.TextTokens = 50, 950, 946
		messages = append(messages, asked, answered)
	}
	return history.New(messages, 10_000, tokens.O200k())
}

func autoTerms(change func(*plan.Auto)) plan.Terms {
	auto := &plan.Auto{Prices: plan.Prices{Model: models.Find("claude-opus-5-6"), Ratio: 1, CacheTTL: time.Hour}}
	change(auto)
	return plan.Terms{Budget: 750_000, Keep: 20_000, Offer: plan.ByTool, Auto: auto}
}

func TestTheFirstCompactionOfASteadyRun(t *testing.T) {
	p, h := newPolicy(t, "mask"), steadyRun(200)
	for _, tt := range []struct {
		name     string
		change   func(*plan.Auto)
		cause    plan.Cause
		from, to int
	}{
		// It writes 29,000 tokens and 8,000 that are read again at 1.95, and n steps past the 28th have read n²/2 thousand at 0.05.
		{"an hour's cache", func(*plan.Auto) {}, plan.Pays, 91, 95},
		{"recall tools that leave the head cached", func(a *plan.Auto) { a.LateTools = true }, plan.Pays, 81, 85},
		{"five minutes' cache", func(a *plan.Auto) { a.CacheTTL = 5 * time.Minute }, plan.Pays, 77, 81},
		{"a pause within the cache's life", func(a *plan.Auto) { a.Pause = time.Hour }, plan.Pays, 91, 95},
		{"a pause past it", func(a *plan.Auto) { a.Pause = time.Hour + 1 }, plan.CacheExpired, 26, 28},
		{"a pause, with no lifetime known", func(a *plan.Auto) { a.Pause, a.CacheTTL = 99*time.Hour, 0 }, plan.Pays, 77, 81},
		{"no cache", func(a *plan.Auto) { a.Uncached = true }, plan.NoCache, 26, 28},
		{"the client's limit, in the upstream's tokens", func(a *plan.Auto) { a.Ratio = 5 }, plan.ClientLimit, 57, 59},
		{"a price that rises for long prompts", func(a *plan.Auto) { a.Model, a.Ratio = models.Find("claude-haiku-5-5"), 2 }, plan.Pays, 41, 47},
		{"a free model", func(a *plan.Auto) { a.Model.Price = models.Price{} }, plan.NotYetPaying, 200, 200},
	} {
		var cut plan.Cut
		var verdict plan.Verdict
		units := 0
		for cut.Units == 0 && units < 200 {
			units++
			before := verdict.Progress
			cut, verdict = p.Decide(&Trigger{}, h.Prefix(units), autoTerms(tt.change))
			if cut.Units == 0 && (verdict.Progress < before || verdict.Progress >= 1) {
				t.Errorf("%s: progress went from %g to %g", tt.name, before, verdict.Progress)
			}
		}
		if verdict.Cause != tt.cause || units < tt.from || units > tt.to {
			t.Errorf("%s: %s at unit %d, want %s at %d to %d", tt.name, verdict.Cause, units, tt.cause, tt.from, tt.to)
		}
	}
}

func TestLaterCompactionsAndThoseAtARequestComeSooner(t *testing.T) {
	p, terms := newPolicy(t, "mask"), autoTerms(func(a *plan.Auto) { a.CacheTTL = 5 * time.Minute })
	cutsOf := func(h *history.History) (cuts []int) {
		for units := range len(h.Units) {
			if cut := p.Cut(h.Prefix(units), terms); units > 0 && cut.Units == units {
				cuts = append(cuts, units)
			}
		}
		return cuts
	}
	if got := cutsOf(steadyRun(130)); len(got) != 2 || got[1]-got[0] < 27 || got[1]-got[0] > 33 {
		t.Errorf("a steady run compacts at %v", got)
	}
	for unit, compacts := range map[int]bool{58: false, 67: true} {
		messages := slices.Insert(steadyRun(80).Messages, 2+2*unit, message(history.User, "Now do the next part."))
		if got := cutsOf(history.New(messages, 10_000, tokens.O200k())); slices.Equal(got, []int{unit}) != compacts {
			t.Errorf("with a request after unit %d the run compacts at %v", unit, got)
		}
	}
}

func TestTheWalkAgreesWithAndWithoutAJournal(t *testing.T) {
	p, h, noted := newPolicy(t, "mask"), steadyRun(300), autoTerms(func(*plan.Auto) {})
	cuts, running := map[int]bool{}, &Trigger{}
	for units := 1; units <= 300; units++ {
		alone := p.Cut(h.Prefix(units), autoTerms(func(*plan.Auto) {}))
		noted.From, _ = p.Decide(running, h.Prefix(units), noted)
		noted.Auto.Settled = units
		if alone != noted.From {
			t.Fatalf("at unit %d the cut is %+v alone, and %+v with a journal", units, alone, noted.From)
		}
		cuts[alone.Units] = true
	}
	if len(cuts) < 4 {
		t.Errorf("only these cuts were made: %v", cuts)
	}
}

func TestNewPricesNeverCompactThePast(t *testing.T) {
	terms := autoTerms(func(a *plan.Auto) { a.Model, a.Settled = models.Find("gpt-4o"), 59 })
	if cut := newPolicy(t, "mask").Cut(steadyRun(60), terms); cut.Units != 60 {
		t.Errorf("the cut is at unit %d, want the present one", cut.Units)
	}
}

func TestAMeasuredViewStillCompactsWhenThatPays(t *testing.T) {
	p, h, terms := newPolicy(t, "mask"), steadyRun(120), autoTerms(func(*plan.Auto) {})
	want := p.Cut(h, terms)
	terms.Measured = true
	if got := p.Cut(h, terms); got != want || want.Cause != plan.Pays {
		t.Errorf("the cut is %+v, and otherwise %+v", got, want)
	}
}

func TestWhatIsReadAgainFollowsTheFilesThatARunGoesOnToEdit(t *testing.T) {
	file := func(tool, name string) []*history.Message {
		asked := message(history.Model, "", history.Call{ID: "call", Name: tool, Arguments: `{"path":"` + name + `"}`})
		answered := result("text of " + name)
		if tool == "read" {
			answered.Tokens = 3000
		}
		return []*history.Message{asked, answered}
	}
	messages := []*history.Message{message(history.User, "Fix the build.")}
	for n := range 20 {
		messages = append(messages, file("read", fmt.Sprint("old", n, ".go"))...)
	}
	messages = slices.Concat(messages, file("edit", "new.go"), file("edit", "old1.go"), file("edit", "old1.go"), file("read", "old2.go"))
	h, p := history.New(messages, 0, tokens.O200k()), newPolicy(t, "recent")
	terms := plan.Terms{Budget: 20_000, From: plan.Cut{Units: 20, Removed: 50_000}}
	made := p.Plan(h, terms, terms.From)
	for _, tt := range []struct {
		units int
		want  plan.Reread
	}{
		{21, plan.Reread{New: 4800, ExtraSteps: 1}},
		{22, plan.Reread{New: 3000, Carried: 4800}},
		{23, plan.Reread{Carried: 7800}}, // the second edit needs nothing more
		{24, plan.Reread{Carried: 7800}}, // and that read was made anyway
	} {
		var trigger Trigger
		cut, _ := p.Decide(&trigger, h.Prefix(tt.units), terms)
		if got := trigger.Reread(h.Prefix(tt.units), made, cut, true); got != tt.want {
			t.Errorf("at unit %d: %+v, want %+v", tt.units, got, tt.want)
		}
	}
	var trigger Trigger
	cut, _ := p.Decide(&trigger, h, terms)
	if got := trigger.Reread(h, made, cut, false); got.New < 3000 || got.New > h.Units[23].Tokens {
		t.Errorf("a model that got the view and read a file again is charged %+v", got)
	}
}
