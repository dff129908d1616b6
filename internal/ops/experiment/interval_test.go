package experiment

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A population is what one arm's conversations are drawn from.
type population struct {
	mean float64
	draw func(*rand.Rand) float64
}

func normal(mean, deviation float64) population {
	return population{mean, func(r *rand.Rand) float64 { return mean + deviation*r.NormFloat64() }}
}

func logNormal(mu, sigma float64) population {
	return population{math.Exp(mu + sigma*sigma/2), func(r *rand.Rand) float64 { return math.Exp(mu + sigma*r.NormFloat64()) }}
}

func passFail(rate float64) population {
	return population{rate, func(r *rand.Rand) float64 { return math.Floor(r.Float64() + rate) }}
}

// bursts is zero for most conversations, and 1 to 5 for the rest.
func bursts(rate float64) population {
	return population{3 * rate, func(r *rand.Rand) float64 { return passFail(rate).draw(r) * float64(1+r.IntN(5)) }}
}

// nearlyAlways is a score of 0.9, but for a few runs that score 0.
func nearlyAlways(failing float64) population {
	return population{0.9 * (1 - failing), func(r *rand.Rand) float64 { return 0.9 * passFail(1-failing).draw(r) }}
}

// watch runs an experiment for 100 days of 20 conversations, of which a share goes
// to the first arm. It calls look after each day, until that returns false.
func watch(r *rand.Rand, first, arm population, share float64, look func(first, arm summary) bool) {
	var a, b summary
	for range 100 {
		for range 20 {
			if r.Float64() < share {
				a.add(first.draw(r))
			} else {
				b.add(arm.draw(r))
			}
		}
		if !look(a, b) {
			return
		}
	}
}

// Run with -v for the figures in docs/figures.md.
func TestIntervalsCoverAtEveryLook(t *testing.T) {
	const trials = 500
	for _, tt := range []struct {
		name       string
		first, arm population
		scores     bool
	}{
		{"normal", normal(10, 3), normal(9, 1), false},
		{"skewed costs, no effect", logNormal(0, 1), logNormal(0, 1), false},
		{"skewed costs, tail cut", logNormal(0, 1), logNormal(-0.2, 0.7), false},
		{"very skewed costs, tail cut", logNormal(0, 1.5), logNormal(-0.2, 1), false},
		{"rare counts", bursts(0.1), bursts(0.2), false},
		{"pass rates of 80% and 62%", passFail(0.8), passFail(0.62), true},
		{"pass rates of 50%", passFail(0.5), passFail(0.5), true},
		{"pass rates of 99% and 94%", passFail(0.99), passFail(0.94), true},
		{"equal scores, and rare failures", nearlyAlways(0), nearlyAlways(0.05), true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			for _, share := range []float64{0.5, 0.9} {
				r, truth, misled := rand.New(rand.NewPCG(1, 2)), tt.arm.mean-tt.first.mean, 0
				for range trials {
					watch(r, tt.first, tt.arm, share, func(first, arm summary) bool {
						if tt.scores {
							first.least, first.most = 0, 1
						}
						verdict := differenceInterval(first, arm).against(truth)
						wrong := verdict == Lower || verdict == Higher
						if wrong {
							misled++
						}
						return !wrong
					})
				}
				coverage := 100 - 100*float64(misled)/trials
				t.Logf("%-32s %.1f%% with a share of %g", tt.name, coverage, share)
				if coverage < 95 {
					t.Error("that is below 95%")
				}
			}
		})
	}
}

func summaryOfPasses(passed, of int) (s summary) {
	for i := range of {
		s.add(float64(min(max(passed-i, 0), 1)))
	}
	return s
}

// Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263, and 0 to 0.1611 for 0 of 20.
func TestAPassRatesMarginIsWilsons(t *testing.T) {
	s, none := summaryOfPasses(81, 263), summaryOfPasses(0, 20)
	got := []float64{s.mean - s.margin(0, 1.96), s.mean + s.margin(1, 1.96), none.margin(0, 1.96), none.margin(1, 1.96)}
	if want := []float64{0.2553, 0.3662, 0, 0.1611}; !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %.4f, want %.4f", got, want)
	}
}

// An interval could cover by being useless, so this bounds how long a decision takes.
func TestARealLossIsFoundInGoodTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var needed []float64
	for range 201 {
		runs := math.Inf(1)
		watch(r, passFail(0.8), passFail(0.62), 0.5, func(first, arm summary) bool {
			if outcomeOf(differenceInterval(first, arm), &Interval{-2, -1}, 0.05) == NotKnown {
				return true
			}
			if runs = first.count + arm.count; arm.mean > first.mean-0.05 {
				t.Errorf("after %g runs, an arm that loses 18 points was approved", runs)
			}
			return false
		})
		needed = append(needed, runs)
	}
	slices.Sort(needed)
	t.Logf("half of the experiments decide within %g runs", needed[100])
	if needed[100] > 500 {
		t.Error("that is too many")
	}
}
