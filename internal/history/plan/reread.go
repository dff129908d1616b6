package plan

import "winnow/internal/models"

// A Reread is text that the model fetches again because winnow evicted it. It is an
// estimate, in winnow's tokens.
type Reread struct {
	// New counts the tokens that the model fetches again at this step.
	New int
	// Carried counts the tokens that it fetched again at earlier steps, and that are still in
	// the prompt.
	Carried int
	// ExtraSteps is how many additional steps the model takes to fetch the text, from 0 to 1.
	ExtraSteps float64
}

// Bill returns what the reread text adds to the bill of one call. The ratio is how many
// tokens the upstream counts for each token that winnow counts.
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
