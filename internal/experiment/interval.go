package experiment

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// MinConversations is how many values each arm needs for an interval. With
// fewer, a sample of skewed costs says too little about its own tail.
const MinConversations = 20

// An Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// differenceInterval bounds mean(arm) - mean(first). It reports false when
// either sample is too small.
//
// It bounds each mean alone and adds the margins in squares, as Newcombe does
// for proportions, so a lopsided interval stays lopsided.
func differenceInterval(first, arm []float64) (Interval, bool) {
	if min(len(first), len(arm)) < MinConversations {
		return Interval{}, false
	}
	bound := skewedStudent
	if passOrFail(first) && passOrFail(arm) {
		bound = wilson
	}
	p, q, a, b := stat.Mean(first, nil), stat.Mean(arm, nil), bound(first), bound(arm)
	return Interval{
		Low:  q - p - math.Hypot(q-b.Low, a.High-p),
		High: q - p + math.Hypot(b.High-q, p-a.Low),
	}, true
}

func passOrFail(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != 0 && v != 1 })
}

// wilson bounds a share. Unlike a t interval, it keeps a width when every
// conversation succeeded.
func wilson(values []float64) Interval {
	z, n, share := distuv.UnitNormal.Quantile(0.975), float64(len(values)), stat.Mean(values, nil)
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return Interval{centre - margin, centre + margin}
}

// skewedStudent is Student's interval for a mean, lengthened toward the tail.
// A few long runs make most of a bill, and a sample that happens to lack them
// has both a low mean and a low variance. So on that side the most extreme
// value counts twice, and the t statistic gets its first Cornish-Fisher term.
func skewedStudent(values []float64) Interval {
	bound := func(side, extreme float64) float64 {
		sample := values
		if side*thirdMoment(values) > 0 {
			sample = append(slices.Clip(values), extreme)
		}
		n := float64(len(sample))
		mean, variance := stat.MeanVariance(sample, nil)
		if variance <= 0 {
			return mean
		}
		t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
		skew := max(side*thirdMoment(sample), 0) / (n * variance)
		return mean + side*(t*math.Sqrt(variance/n)+(2*t*t+1)/6*skew)
	}
	return Interval{bound(-1, slices.Min(values)), bound(1, slices.Max(values))}
}

// thirdMoment is stat.Moment(3, ...) without its slow call to math.Pow.
func thirdMoment(values []float64) float64 {
	mean, sum := stat.Mean(values, nil), 0.0
	for _, value := range values {
		deviation := value - mean
		sum += deviation * deviation * deviation
	}
	return sum / float64(len(values))
}
