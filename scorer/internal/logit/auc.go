package logit

import (
	"cmp"
	"math"
	"slices"
)

// A Guess is a score beside the truth.
type Guess struct {
	Score    float64
	Positive bool
	Weight   float64
}

// AUC returns the chance that a positive outscores a negative, a tie counting
// half, or NaN unless there are both. It reorders guesses.
func AUC(guesses []Guess) float64 {
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(a.Score, b.Score) })
	var wins, positives, negatives float64
	for start := 0; start < len(guesses); {
		var tiedPositives, tiedNegatives float64
		end := start
		for ; end < len(guesses) && cmp.Compare(guesses[end].Score, guesses[start].Score) == 0; end++ {
			if guesses[end].Positive {
				tiedPositives += guesses[end].Weight
			} else {
				tiedNegatives += guesses[end].Weight
			}
		}
		wins += tiedPositives * (negatives + tiedNegatives/2)
		positives += tiedPositives
		negatives += tiedNegatives
		start = end
	}
	if positives == 0 || negatives == 0 {
		return math.NaN()
	}
	return wins / (positives * negatives)
}
