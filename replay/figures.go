package replay

import (
	"cmp"
	"slices"
)

// figures is one trial over all the runs. A share of nothing is nil.
type figures struct {
	Policy         string `json:"policy"`
	Budget         int    `json:"budget"`
	RunsOverBudget int    `json:"runs_over_budget"`

	FarValues  *float64 `json:"far_values"`
	FarLines   *float64 `json:"far_lines"`
	NearValues *float64 `json:"near_values"`
	Tokens     *float64 `json:"tokens"`
	Bill       *float64 `json:"bill"`
	MedianBill *float64 `json:"median_bill"`
	Dearer     *float64 `json:"dearer"`
	TotalBill  *float64 `json:"total_bill"`
	storyFigures

	Compactions     int        `json:"compactions"`
	StepsOverBudget int        `json:"steps_over_budget"`
	Needed          needCounts `json:"needed"`
	Kept            needCounts `json:"kept"`
	PaysFrom        *breakEven `json:"pays_from"`

	Runs []runFigures `json:"runs,omitempty"`

	ownBill float64 // at the models' prices, with the runs weighted by size
}

// runFigures is one trial on one run that passes the budget.
type runFigures struct {
	Name        string     `json:"name"`
	Steps       int        `json:"steps"`
	Length      int        `json:"length"`
	Tokens      float64    `json:"tokens"`
	Bill        float64    `json:"bill"`
	Compactions int        `json:"compactions"`
	Needed      needCounts `json:"needed"`
	Kept        needCounts `json:"kept"`
}

func share[N int | float64](part, whole N) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// newFigures sums up the trial with the given number.
func newFigures(t trial, number int, runs []played) figures {
	f := figures{Policy: t.name, Budget: t.settings.Budget}
	var tokens, bill, paid, paidUntouched, paidOwn float64
	var bills []float64
	var story storyCounts
	dearer := 0
	for _, run := range runs {
		o := run.outcomes[number]
		paid, paidUntouched = paid+o.bill, paidUntouched+run.untouched.bill
		paidOwn += o.costs.bill() * run.untouched.bill
		if run.length <= t.settings.Budget {
			continue
		}
		one := runFigures{
			Name: run.name, Steps: run.steps, Length: run.length, Compactions: o.compactions, Needed: o.needed, Kept: o.kept,
			Tokens: float64(o.tokens) / float64(run.untouched.tokens), Bill: o.bill / run.untouched.bill,
		}
		f.Runs = append(f.Runs, one)

		f.Needed.add(o.needed)
		f.Kept.add(o.kept)
		story.add(o.story)
		f.Compactions += o.compactions
		f.StepsOverBudget += o.overBudget
		tokens, bill, bills = tokens+one.Tokens, bill+one.Bill, append(bills, one.Bill)
		if one.Bill > 1 {
			dearer++
		}
	}
	f.RunsOverBudget, f.storyFigures = len(f.Runs), story.figures()
	f.FarValues = share(f.Kept.FarValues, f.Needed.FarValues)
	f.FarLines = share(f.Kept.FarLines, f.Needed.FarLines)
	f.NearValues = share(f.Kept.NearValues, f.Needed.NearValues)
	f.Tokens, f.Bill = share(tokens, float64(len(f.Runs))), share(bill, float64(len(f.Runs)))
	f.MedianBill, f.Dearer = median(bills), share(dearer, len(f.Runs))
	f.TotalBill, f.PaysFrom = share(paid, paidUntouched), findBreakEven(f.Runs)
	f.ownBill = orOne(share(paidOwn, paidUntouched))
	return f
}

func median(numbers []float64) *float64 {
	if len(numbers) == 0 {
		return nil
	}
	slices.Sort(numbers)
	return new((numbers[(len(numbers)-1)/2] + numbers[len(numbers)/2]) / 2)
}

// A breakEven is the length of run from which a budget pays.
type breakEven struct {
	Length         int `json:"length"`
	Longer         int `json:"longer"` // runs of that length or more
	LongerCheaper  int `json:"longer_cheaper"`
	Shorter        int `json:"shorter"` // other runs that pass the budget
	ShorterCheaper int `json:"shorter_cheaper"`
}

// findBreakEven returns the length that best divides the runs that became
// cheaper from the rest, or nil if from no length on did most of them, and
// enough to go by.
func findBreakEven(runs []runFigures) *breakEven {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b runFigures) int { return cmp.Compare(b.Length, a.Length) })
	var best *breakEven
	cheaper, bestLead := 0, 1
	for i, run := range runs {
		if run.Bill < 1 {
			cheaper++
		}
		if i+1 < len(runs) && runs[i+1].Length == run.Length {
			continue
		}
		lead := cheaper - (i + 1 - cheaper)
		if lead >= bestLead && cheaper >= leastRuns {
			best, bestLead = &breakEven{Length: run.Length, Longer: i + 1, LongerCheaper: cheaper}, lead
		}
	}
	if best != nil {
		best.Shorter, best.ShorterCheaper = len(runs)-best.Longer, cheaper-best.LongerCheaper
	}
	return best
}
