package experiment

import (
	"fmt"
	"math"
)

// A Decision says whether to switch from the first arm to another.
type Decision struct {
	Outcome  string `json:"outcome"`
	Sentence string `json:"sentence"`
	// MoreRuns is about how many more conversations the two arms need together, if
	// those turn out like the ones so far. It is zero if there is no telling.
	MoreRuns int `json:"more_runs,omitempty"`
}

// The outcomes.
const (
	Cheaper    = "cheaper" // and no worse than the tolerance
	Worse      = "worse"
	NotCheaper = "not cheaper"
	NotKnown   = "not known yet"
)

// maxRuns is where the search for the number of runs that would decide gives up.
const maxRuns = 1_000_000

func outcomeOf(scores, costs *Interval, tolerance float64) string {
	switch quality, price := scores.against(-tolerance), costs.against(0); {
	case quality == Lower:
		return Worse
	case quality == Higher && price == Lower:
		return Cheaper
	// An arm that costs more may still be wanted for a better score, so the score has to be known too.
	case quality == Higher && (price == Higher || price == Unclear && costs.Low == 0):
		return NotCheaper
	}
	return NotKnown
}

// moreRuns lets both arms grow, with the same means and variances, until they would decide.
func moreRuns(first, own []summary, tolerance float64) int {
	runs := first[score].count + own[score].count
	for growth := 1.02; runs*growth < maxRuns; growth *= 1.02 {
		grown := func(measure int) *Interval {
			a, b := first[measure], own[measure]
			a.count, b.count = a.count*growth, b.count*growth
			return differenceInterval(a, b)
		}
		if outcomeOf(grown(score), grown(cost), tolerance) != NotKnown {
			more := runs * (growth - 1)
			unit := max(math.Pow(10, math.Floor(math.Log10(more))-1), 1) // two digits are already more than is known
			return int(math.Ceil(more/unit) * unit)
		}
	}
	return 0
}

func (r *Report) decide(arm *ArmReport, first, own []summary) *Decision {
	scores, costs, control := arm.Measures[score], arm.Measures[cost], r.Arms[0].Name
	switch {
	case r.Observed:
		return &Decision{Outcome: NotKnown, Sentence: fmt.Sprintf("Not known: observe mode applies no arm, so it cannot show whether %s does worse than %s.", arm.Name, control)}
	case scores.Difference == nil:
		return &Decision{Outcome: NotKnown, Sentence: fmt.Sprintf("Not known yet: %s and %s each need at least %d scored runs, and have %d and %.0f.",
			arm.Name, control, MinConversations, scores.Count, first[score].count)}
	}
	d, tolerance := &Decision{Outcome: outcomeOf(scores.Interval, costs.Interval, r.Tolerance)}, scores.amount(r.Tolerance)
	switch d.Outcome {
	case Worse:
		d.Sentence = fmt.Sprintf("Worse: %s scores at least %s below %s, and the tolerance is %s.", arm.Name, scores.amount(-scores.Interval.High), control, tolerance)
	case Cheaper:
		d.Sentence = fmt.Sprintf("Cheaper and no worse: %s costs about %.0f%% less than %s, and its score is within the tolerance of %s, or better.",
			arm.Name, -100**costs.Difference/first[cost].mean, control, tolerance)
	case NotCheaper:
		d.Sentence = fmt.Sprintf("Not cheaper: %s costs at least as much as %s. Its score is within the tolerance of %s, or better.", arm.Name, control, tolerance)
	default:
		d.MoreRuns = moreRuns(first, own, r.Tolerance)
		d.Sentence = "Not known yet: " + r.doubt(arm) + " " + d.advice()
	}
	return d
}

// doubt says what keeps an arm's outcome open.
func (r *Report) doubt(arm *ArmReport) string {
	scores, control := arm.Measures[score], r.Arms[0]
	switch scores.Interval.against(-r.Tolerance) {
	case NotEnoughData:
		return fmt.Sprintf("%s could be much worse than %s, as they have only %d and %d scored runs.", arm.Name, control.Name, scores.Count, control.Measures[score].Count)
	case Higher:
		return fmt.Sprintf("%s scores within the tolerance of %s, or better, but may cost no less than %s.", arm.Name, scores.amount(r.Tolerance), control.Name)
	}
	verb := "could score"
	if scores.Verdict == Lower {
		verb = "does worse, and could score"
	}
	return fmt.Sprintf("%s %s up to %s below %s, and the tolerance is %s.", arm.Name, verb, scores.amount(-scores.Interval.Low), control.Name, scores.amount(r.Tolerance))
}

func (d *Decision) advice() string {
	if d.MoreRuns == 0 {
		return "The results so far are so near the limit that a million runs might not decide."
	}
	return fmt.Sprintf("If the runs go on like these, about %d more will decide.", d.MoreRuns)
}

// amount writes a difference of scores, which for pass rates is in percentage points.
func (m Measure) amount(value float64) string {
	if m.PassRate {
		return fmt.Sprintf("%.3g points", math.Round(1000*value)/10)
	}
	return figure(value, "")
}
