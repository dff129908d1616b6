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

func (p population) sample(r *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = p.draw(r)
	}
	return values
}

// Run with -v for the figures in docs/figures.md.
func TestIntervalsCover(t *testing.T) {
	const trials = 2000
	sizes := [][2]int{{20, 20}, {100, 100}, {180, 20}, {500, 500}}
	for _, tt := range []struct {
		name       string
		first, arm population
		atLeast    float64
	}{
		{"normal", normal(10, 3), normal(9, 1), 0.94},
		{"skewed costs, no effect", logNormal(0, 1), logNormal(0, 1), 0.94},
		{"skewed costs, tail cut", logNormal(0, 1), logNormal(-0.2, 0.7), 0.94},
		// The known limit: 20 draws seldom show so long a tail.
		{"very skewed costs, tail cut", logNormal(0, 1.5), logNormal(-0.2, 1), 0.88},
		{"0/1 scores, 60% and 50%", passFail(0.6), passFail(0.5), 0.94},
		{"0/1 scores, 97% and 90%", passFail(0.97), passFail(0.9), 0.94},
		{"rare counts", bursts(0.1), bursts(0.2), 0.94},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			var coverages []float64
			for _, size := range sizes {
				r, truth, covered := rand.New(rand.NewPCG(1, 2)), tt.arm.mean-tt.first.mean, 0
				for range trials {
					if got, _ := differenceInterval(tt.first.sample(r, size[0]), tt.arm.sample(r, size[1])); got.Low <= truth && truth <= got.High {
						covered++
					}
				}
				coverages = append(coverages, 100*float64(covered)/trials)
			}
			t.Logf("%-30s %.1f at sizes %v", tt.name, coverages, sizes)
			// The upper limit fails an interval that covers by being useless.
			if slices.Min(coverages) < 100*tt.atLeast || coverages[len(sizes)-1] > 98 {
				t.Errorf("%s: coverage is out of bounds", tt.name)
			}
		})
	}
}

func TestPassRatesMatchNewcombesExample(t *testing.T) {
	passes := func(passed, of int) []float64 {
		return append(slices.Repeat([]float64{1}, passed), make([]float64, of-passed)...)
	}
	got, _ := differenceInterval(passes(48, 80), passes(56, 70))
	if math.Abs(got.Low-0.0524) > 1e-4 || math.Abs(got.High-0.3339) > 1e-4 {
		t.Errorf("56/70 - 48/80 lies in %v, want 0.0524 to 0.3339", got)
	}
	if got, _ := differenceInterval(passes(25, 25), passes(25, 25)); got.Low > -0.1 || got.High < 0.1 {
		t.Errorf("25 passes in each arm give %v, which claims too much", got)
	}
}

func TestStudentsTMatchesTheTables(t *testing.T) {
	for freedom, want := range map[float64]float64{MinConversations - 1: 2.0930, 30: 2.0423, 120: 1.9799} {
		if got := studentsT(freedom); math.Abs(got-want) > 5e-4 {
			t.Errorf("studentsT(%g) = %.4f, want %.4f", freedom, got, want)
		}
	}
}
