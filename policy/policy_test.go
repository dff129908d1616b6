package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
)

func TestNewNamesTheWrongSetting(t *testing.T) {
	tests := []struct {
		settings config.Eviction
		want     string
	}{
		{config.Eviction{Policy: "best"}, `policy "best" is not one of excerpt, full, lre, mask, recent`},
		{config.Eviction{Policy: "mask", ProtectPatterns: []string{"("}}, `protected pattern "("`},
		{config.Eviction{Policy: "lre", Weights: filepath.Join(t.TempDir(), "absent.json")}, "absent.json"},
	}
	for _, tt := range tests {
		if _, err := New(tt.settings); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("New(%+v) = %v, want an error with %q", tt.settings, err, tt.want)
		}
	}
}

func TestShapes(t *testing.T) {
	even := slices.Repeat([]int{300}, 14)
	tests := []struct {
		name, policy string
		sizes        []int
		budget       int
		want         string
	}{
		{"full never evicts", "full", even, 1000, "KKKKKKKKKKKKKK"},
		{"recent keeps the newest", "recent", even, 4200, "........KKKKKK"},
		{"mask stubs what is past the window", "mask", even, 4200, "....sssssKKKKK"},
		{"a large unit in the window is stubbed", "recent", []int{900, 300, 300, 3000, 300, 300}, 4000, ".KKsKK"},
		{"the newest stays whole past the fill", "recent", []int{900, 900, 3800}, 4000, "..K"},
		{"the newest is cut if it cannot fit", "recent", []int{100, 100, 9000}, 4000, "KKs"},
		{"excerpt gives what is left of a budget to recent steps", "excerpt", even, 6000, "s....KKKKKKKKK"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			h := newStory().steps(tt.sizes...).history()
			if got := shape(h, compactNow(newPolicy(t, tt.policy), h, tt.budget)); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestCompactionsAreRare(t *testing.T) {
	const steps, budget = 200, 8000
	run := newStory().steps(slices.Repeat([]int{180}, steps)...).history()
	count := func(p *Policy) int {
		cuts := map[plan.Cut]bool{{}: true}
		for units := range steps {
			cuts[p.Cut(run.Prefix(units+1), plan.Terms{Budget: budget})] = true
		}
		return len(cuts) - 1
	}
	// 40,000 tokens: the first 8,000 fit, and each compaction frees 4,000.
	if got := count(newPolicy(t, "excerpt")); got != 8 {
		t.Errorf("%d compactions, want 8", got)
	}
	if got := count(newPolicy(t, "excerpt", func(e *config.Eviction) { e.EveryTurn = true })); got < 150 {
		t.Errorf("%d compactions with every_turn, want one at each step past the budget", got)
	}
}

func TestALargeHeadDoesNotCompactEveryTurn(t *testing.T) {
	s := story{message(history.Operator, filler(7000)), message(history.User, "Go.")}
	run := s.steps(slices.Repeat([]int{80}, 60)...).history()
	cuts := map[plan.Cut]bool{}
	for units := range run.Units {
		cuts[newPolicy(t, "mask").Cut(run.Prefix(units+1), plan.Terms{Budget: 10_000})] = true
	}
	if len(cuts) > 4 {
		t.Errorf("%d different cuts in 60 steps, want at most 4", len(cuts))
	}
}

func TestAPersonsWordsAreEvictedLast(t *testing.T) {
	const earlier, latest = "Never touch the vendor folder.", "Now write the changelog."
	s := newStory().steps(400).say("Done.", earlier).steps(400, 400, 400).say("Done.", latest).steps(slices.Repeat([]int{400}, 12)...)
	for _, name := range evicting {
		h := s.history()
		view := viewText(h, compactNow(newPolicy(t, name), h, 3000))
		if strings.Count(view, earlier) != 1 || strings.Count(view, latest) != 1 {
			t.Errorf("%s: the view does not hold each of the person's messages once:\n%s", name, view)
		}
	}
}

func TestExcerptQuotesWordsWhoseUnitsDoNotFit(t *testing.T) {
	s := newStory().steps(100)
	for n := range 12 {
		s = s.say(filler(500), fmt.Sprintf("Rule %d: no tabs.", n)).steps(300)
	}
	h := s.history()
	view := viewText(h, compactNow(newPolicy(t, "excerpt"), h, 4000))
	for n := range 12 {
		if rule := fmt.Sprintf("Rule %d: no tabs.", n); strings.Count(view, rule) != 1 {
			t.Errorf("%q is in view %d times, want once", rule, strings.Count(view, rule))
		}
	}
}

func TestProtectedResults(t *testing.T) {
	rule := func(n int) string { return fmt.Sprint("House rule ", n, "\n", filler(400)) }
	s := newStory()
	for n := range 4 {
		s = s.step("rules", "all", rule(n)).steps(500, 500)
	}
	h := s.step("rules", "all", rule(3)).steps(slices.Repeat([]int{500}, 10)...).history()
	settings := map[string]func(*config.Eviction){
		"by tool":    func(e *config.Eviction) { e.ProtectTools = []string{"rules"} },
		"by pattern": func(e *config.Eviction) { e.ProtectPatterns = []string{`^House rule \d`} },
	}
	for how, protect := range settings {
		for _, name := range evicting {
			view := viewText(h, compactNow(newPolicy(t, name, protect), h, 4000))
			var got []int
			for n := range 4 {
				got = append(got, strings.Count(view, rule(n)))
			}
			// A quarter of the budget holds two, and the repeated one counts once.
			if want := []int{0, 0, 1, 1}; !slices.Equal(got, want) {
				t.Errorf("%s, %s: the rules are in view %v times, want %v", name, how, got, want)
			}
		}
	}
}

func TestLREPassesOverWhatDoesNotFit(t *testing.T) {
	h := newStory().steps(5000, 40, 5000, 40, 5000, 100, 100, 100, 100, 100).history()
	if got, want := shape(h, compactNow(newPolicy(t, "lre"), h, 4000)), ".K.K.KKKKK"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
