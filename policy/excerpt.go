package policy

import (
	"winnow/internal/history"
	"winnow/internal/items"
	"winnow/internal/plan"
	"winnow/internal/prose"
	"winnow/internal/quote"
)

const (
	// The recent window is sure of the first share of the room beside the newest
	// unit. It grows to the second if excerpts have no use for the room.
	windowShare     = 0.25
	windowMostShare = 0.55
	// lineWorth is what a line is worth beside a value that is as likely to be used.
	lineWorth = 0.7
	// A unit is kept if its excerpts would take this share of its tokens anyway.
	quotedShare = 0.9
	// An excerpt is not worth sending unless a whole budget of such text would be
	// used this many times.
	leastUses = 3.0
	// chatShare is the most that a chat's older turns take as whole units.
	chatShare = 0.5
	// answerWorth is what the model's turn in a chat is worth beside the person's.
	answerWorth = 0.25
)

// selectExcerpt keeps the recent window, and spends the rest on the lines and
// values that the model is likely to write again: as excerpts in the digest, or
// in their units where those cost little more.
func selectExcerpt(d *draft) {
	before := d.left()
	d.keepThread(share(windowShare, before))
	windowRest := share(windowMostShare, before) - (before - d.left())
	d.keepWords(wordsShare)
	if !d.secureCarrier() {
		selectLRE(d) // nothing may carry quoted text
		return
	}
	chat := prose.IsChat(d.h)
	q := d.newQuoter(chat)

	floor := leastUses / float64(d.terms.Budget)
	trial := q.Select(d.left(), floor)
	d.keepWindow(min(windowRest, d.left()-trial.Total()))
	d.tell(q, d.h.Units[max(len(d.h.Units)-d.policy.recent, 0)].Start, len(d.h.Messages))
	for unit := d.newest() - 1; unit >= 0; unit-- {
		if d.keepInsteadOfQuoting(unit, trial) {
			d.tell(q, d.h.Units[unit].Start, d.h.Units[unit].End)
		}
	}
	var quoted []int
	d.excerpts, quoted = q.Select(d.left(), floor).Write(d.left())
	d.reserved += d.h.Encoding.Count(d.excerpts)
	for _, i := range quoted {
		d.fates[i].Excerpted = true
	}
}

// newQuoter scores the history, and notes what the draft shows of it.
func (d *draft) newQuoter(chat bool) *quote.Quoter {
	index := items.New(d.h)
	worth := d.policy.weights.ScoreItems(index)
	for id := range worth {
		if index.Items[id].IsLine {
			worth[id] *= lineWorth
		}
	}
	q := quote.New(index, worth, chat)
	if chat {
		chances := d.policy.weights.ScoreChat(d.h)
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
	d.tell(q, 0, len(d.h.Messages))
	return q
}

// tell has the quoter note what the draft shows of some messages.
func (d *draft) tell(q *quote.Quoter, start, end int) {
	for i := start; i < end; i++ {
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
func (d *draft) keepInsteadOfQuoting(unit int, trial *quote.Selection) bool {
	all, ofModel := 0, 0
	for i := d.h.Units[unit].Start; i < d.h.Units[unit].End; i++ {
		all += trial.Tokens(i)
		if !stubbable(d.h, i) {
			ofModel += trial.Tokens(i)
		}
	}
	if all > 0 && all >= share(quotedShare, d.cost(unit, whole)) {
		return d.raise(unit, whole, 0)
	}
	return ofModel > 0 && ofModel >= share(quotedShare, d.cost(unit, bare)) && d.raise(unit, bare, 0)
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
