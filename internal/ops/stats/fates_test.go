package stats

import (
	"math/rand/v2"
	"slices"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

func TestFatesSurviveEncodingAndLaterSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		h := run(random.IntN(30))
		p := &plan.Plan{Fates: make([]plan.Fate, 2)}
		want := []string{"kept", "kept"}
		for range h.Messages[2:] {
			fate := plan.Fate{Action: plan.Action(random.IntN(3))}
			name := []string{"kept", "stubbed", "dropped"}[fate.Action]
			if fate.Action != plan.Keep && random.IntN(3) == 0 {
				fate.Excerpted, name = true, "excerpted"
			}
			p.Fates, want = append(p.Fates, fate), append(want, name)
		}
		text := encodeFates(h, p)
		if later := encodeFates(historyOf(h.Messages, units(99, 2)), p); later != text {
			t.Fatalf("one plan is %q at one step and %q at a later one", text, later)
		}
		// The archive's copy may have other system messages.
		stored := historyOf([]*history.Message{message(history.Operator, "extra", 1)}, h.Messages)
		if got, err := decodeFates(stored, text); err != nil || !slices.Equal(got[1:], want) {
			t.Fatalf("%q gave %v (%v), want %v", text, got, err, want)
		}
	}
}

func FuzzDecodeFates(f *testing.F) {
	for _, seed := range []string{"", "1k2d1e", "0k", "7", "k", "99d", "1z", "99999999999999999999d"} {
		f.Add(seed)
	}
	h := run(4)
	f.Fuzz(func(t *testing.T, text string) {
		if fates, err := decodeFates(h, text); err == nil && (len(fates) != len(h.Messages) || slices.Contains(fates, "")) {
			t.Errorf("%q gave %q", text, fates)
		}
	})
}
