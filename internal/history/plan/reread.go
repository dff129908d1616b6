package plan

import "winnow/internal/models"

// A Reread is text that the model fetches again because winnow evicted it. It is an
// estimate, in winnow's tokens.
type Reread struct {
	New        int     // at this step
	Carried    int     // from earlier steps, and still in the prompt
	ExtraSteps float64 // that the model takes for it; at most 1
}

// Bill returns what the text adds to a call with the given bill. The ratio is the
// upstream's tokens for each of winnow's.
func (r Reread) Bill(call models.Bill, ratio float64) models.Bill {
	const extraOutput = 150 // tokens in a step that only reads files
	fresh, carried := ratio*float64(r.New), ratio*float64(r.Carried)
	if call.Read == 0 { // nothing is cached
		fresh, carried = fresh+carried, 0
	}
	bill := call.Resized(fresh+carried, carried)
	bill.Searches = 0
	bill.Input, bill.Output = bill.Input+r.ExtraSteps*call.Input, r.ExtraSteps*extraOutput
	if call.Read+call.Write > 0 {
		bill.Read += r.ExtraSteps * call.Input
	}
	return bill
}
