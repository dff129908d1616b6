package experiment

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// MinConversations is how many values each arm needs for an interval. With
// fewer, a sample of skewed costs says too little about its own tail.
const MinConversations = 20

// z is the 97.5th percentile of the normal distribution.
const z = 1.959963984540054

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
	n, share := float64(len(values)), stat.Mean(values, nil)
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return Interval{centre - margin, centre + margin}
}

// skewedStudent is Student's interval for a mean, lengthened toward the tail.
// A few long runs make most of a bill, and a sample that happens to lack them
// has both a low mean and a low variance. So on that side the most extreme
// value counts twice, and the t statistic gets its first Cornish-Fisher term.
func skewedStudent(values []float64) Interval {
	bounds := student(values, 0)
	switch third := thirdMoment(values); {
	case third > 0:
		padded := append(slices.Clip(values), slices.Max(values))
		bounds.High = student(padded, max(thirdMoment(padded), 0)).High
	case third < 0:
		padded := append(slices.Clip(values), slices.Min(values))
		bounds.Low = student(padded, min(thirdMoment(padded), 0)).Low
	}
	return bounds
}

// student returns the t interval, shifted for the given third moment.
func student(values []float64, third float64) Interval {
	mean, variance := stat.MeanVariance(values, nil)
	if variance <= 0 {
		return Interval{mean, mean}
	}
	n := float64(len(values))
	t := studentsT(n - 1)
	centre, margin := mean+(2*t*t+1)/6*third/(n*variance), t*math.Sqrt(variance/n)
	return Interval{centre - margin, centre + margin}
}

// studentsT is z for Student's distribution, by Fisher's series. At the sizes
// allowed here it is right to three decimals, and far faster than inverting.
func studentsT(freedom float64) float64 {
	const z3, z5 = z * z * z, z * z * z * z * z
	return z + (z3+z)/(4*freedom) + (5*z5+16*z3+3*z)/(96*freedom*freedom)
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
