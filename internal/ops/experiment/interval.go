package experiment

import "math"

// MinConversations is how many values each arm needs for an interval. With
// fewer, a sample of skewed costs says too little about its own tail.
const MinConversations = 20

// An Interval is one member of a 95% confidence sequence: in 95% of experiments,
// every interval that is ever shown holds the true value.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A summary is all that an interval needs to know of some values.
type summary struct {
	count, mean, variance float64
	least, most           float64
}

// add updates the mean and the variance by Welford's method.
func (s *summary) add(value float64) {
	if s.count == 0 {
		s.least, s.most = value, value
	}
	s.count++
	before := value - s.mean
	s.mean += before / s.count
	s.variance += (before*(value-s.mean) - s.variance) / s.count
	s.least, s.most = min(s.least, value), max(s.most, value)
}

// differenceInterval bounds mean(arm) - mean(first). It is nil while either sample is too small.
//
// It bounds each mean alone and adds the margins in squares, as Newcombe does
// for proportions, so a lopsided interval stays lopsided.
func differenceInterval(first, arm summary) *Interval {
	if min(first.count, arm.count) < MinConversations {
		return nil
	}
	// What has happened in one arm may yet happen in the other.
	least, most := min(first.least, arm.least), max(first.most, arm.most)
	z := deviations(2 / (1/first.count + 1/arm.count))
	return &Interval{
		Low:  arm.mean - first.mean - math.Hypot(arm.margin(least, z), first.margin(most, z)),
		High: arm.mean - first.mean + math.Hypot(arm.margin(most, z), first.margin(least, z)),
	}
}

// deviations returns how many standard errors a margin needs so that it holds
// at every look. It takes the place of 1.96, which holds for one look only. This
// is Robbins' normal mixture, as in "Time-uniform central limit theory and
// asymptotic confidence sequences" (Waudby-Smith et al., 2024).
func deviations(perArm float64) float64 {
	// The margin is smallest, at 3.04, with about a hundred conversations in an arm.
	const risk, mixture = 0.05, 0.08
	spread := 1 + mixture*perArm
	return math.Sqrt(spread / (spread - 1) * math.Log(spread/(risk*risk)))
}

// margin returns how far the true mean may lie from the sample's, towards an extreme value.
//
// A few long runs make most of a bill, and a few failures all of a lost score. A
// sample that happens to lack them has too small a variance as well. So the margin
// is that of a population in which some share of the values is at the extreme: the
// largest share that leaves the sample within z of that population's own standard
// errors. For values of 0 and 1, this is Wilson's interval.
func (s summary) margin(extreme, z float64) float64 {
	distance, k := math.Abs(extreme-s.mean), z*z/s.count
	if distance == 0 {
		return 0
	}
	// With share w at the extreme, the margin is w·distance and the variance is
	// (1-w)(variance + w·distance²). Setting margin² to k times that gives a quadratic.
	half := k * (distance - s.variance/distance) / 2
	return (half + math.Sqrt(half*half+(1+k)*k*s.variance)) / (1 + k)
}
