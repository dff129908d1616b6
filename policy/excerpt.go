package policy

import (
	"math"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/policy/internal/quote"
	"winnow/scorer/items"
	"winnow/scorer/prose"
)

// Shares of the room that is left beside the newest unit.
const (
	// A person's words bring the model's turn before them, which is often far
	// longer. Past this share they are quoted, unless there is room to spare.
	spokenShare = 0.25
	// The recent window is sure of the first, and grows to the second if the
	// excerpts have no use for the room.
	windowShare     = 0.2
	windowMostShare = 0.55
	// Excerpts take this much however little they are worth.
	sureShare = 0.2
	// A chat's older turns take at most this much as whole units.
	chatShare = 0.5
)

// Worth is in expected uses: a value that the model is sure to write is worth 1.
const (
	lineWorth   = 0.9
	answerWorth = 0.25 // the model's turn in a chat; the person's is worth 1

	// Tokens are billed, so room is left empty rather than given to text of which
	// a whole budget would be worth less than leastUses. A small budget is more
	// often the model's limit than a saving, so the price of a token has a cap.
	leastUses    = 3.5
	highestPrice = 0.0003
)

// A unit is kept if its excerpts would take this share of its tokens anyway.
const quotedShare = 0.9

// selectExcerpt keeps the recent window, and spends the rest on the lines and
// values that the model is likely to write again: as excerpts in the digest, or
// in their units where those cost little more.
func selectExcerpt(d *draft) {
	d.keepWords(share(spokenShare, d.left()))
	room := d.left()
	d.keepThread(share(windowShare, room))
	windowRest := share(windowMostShare, room) - (room - d.left())
	if !d.secureCarrier() {
		selectLRE(d) // nothing may carry quoted text
		return
	}
	q := d.newQuoter(prose.IsChat(d.h))
	limits := quote.Limits{Room: d.left(), Sure: share(sureShare, room), Floor: min(leastUses/float64(d.terms.Budget), highestPrice)}
	selection := q.Select(limits)

	d.keepWords(d.left() - selection.Total())
	d.keepWindow(min(windowRest, d.left()-selection.Total()))
	for unit := d.newest() - 1; unit >= 0; unit-- {
		d.keepInsteadOfQuoting(unit, selection)
	}
	if d.left() != limits.Room {
		d.tell(q)
		limits.Room = d.left()
		selection = selection.Revise(limits)
	}

	var quoted []int
	d.excerpts, quoted = selection.Write(d.left())
	d.reserved += d.h.Encoding.Count(d.excerpts)
	for _, i := range quoted {
		d.fates[i].Excerpted = true
	}
}

// newQuoter scores the history, and notes what the draft shows of it.
func (d *draft) newQuoter(chat bool) *quote.Quoter {
	scored := d.scored()
	index := items.New(scored)
	worth := d.policy.weights.ScoreItems(index)
	for id, chance := range worth {
		worth[id] = worthOf(&index.Items[id], chance)
	}
	q := quote.New(index, worth, chat)
	if chat {
		chances := d.policy.weights.ScoreChat(scored)
		for i, m := range d.h.Messages {
			if m.Role == history.Model {
				chances[i] *= answerWorth
			}
			q.Favour(i, chances[i])
		}
		d.keepBest(d.perToken(d.unitChances(chances)), chatShare)
	}
	for i := d.h.Head; i < len(d.h.Messages); i++ {
		if d.h.Person(i) {
			q.Favour(i, 1)
		}
	}
	d.tell(q)
	return q
}

// worthOf returns the worth of an item that the scorers give some chance.
//
// Agents differ most in what they copy from their results, and the scorers rate
// too low a habit that they never saw. So the chance of text that was only read
// is drawn toward the middle: up from below 2% for a value, and 32% for a line.
func worthOf(item *items.Item, chance float64) float64 {
	if item.Written.Count == 0 {
		root := math.Sqrt(chance)
		if chance = 0.375 * root * math.Sqrt(root); item.IsLine {
			chance *= 2
		}
	}
	if item.IsLine {
		return lineWorth * chance
	}
	return chance
}

// tell has the quoter note what the draft shows.
func (d *draft) tell(q *quote.Quoter) {
	for i := range d.fates {
		switch d.fates[i].Action {
		case plan.Keep:
			q.Kept(i)
		case plan.Stub:
			q.Shown(d.fates[i].Text)
		case plan.Drop:
		}
	}
}

// keepInsteadOfQuoting raises a unit that the digest would mostly repeat.
func (d *draft) keepInsteadOfQuoting(unit int, trial *quote.Selection) {
	all, ofModel := 0, 0
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
		all += trial.Tokens(i)
		if !stubbable(d.h, i) {
			ofModel += trial.Tokens(i)
		}
	}
	if all > 0 && all >= share(quotedShare, d.cost(unit, whole)) {
		d.raise(unit, whole, 0)
	} else if ofModel > 0 && ofModel >= share(quotedShare, d.cost(unit, bare)) {
		d.raise(unit, bare, 0)
	}
}

// keepThread keeps the recent window within some tokens. What the model said
// comes before long results, which excerpts can stand in for.
func (d *draft) keepThread(tokens int) {
	spare := d.left() - tokens
	first := max(len(d.h.Units)-d.policy.recent, 0)
	for unit := d.newest() - 1; unit >= first && d.raise(unit, stubbed, spare); {
		unit--
	}
	d.keepWindow(d.left() - spare)
}
