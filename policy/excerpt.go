package policy

import (
	"winnow/internal/history"
	"winnow/internal/items"
	"winnow/internal/plan"
	"winnow/internal/prose"
	"winnow/internal/quote"
)

const (
	// windowShare is the most that the recent window takes beside the newest unit.
	windowShare = 0.5
	// lineWorth is what a line is worth beside a value that is as likely to be used.
	lineWorth = 1.0
	// A unit is kept if its excerpts would take this share of its tokens anyway.
	quotedShare = 0.7
	floor       = 0.0
	// chatShare is the most that a chat's older turns take as whole units.
	chatShare = 0.5
	// answerWorth is what the model's turn in a chat is worth beside the person's.
	answerWorth = 0.25
)

// selectExcerpt keeps the recent window, and spends the rest on the lines and
// values that the model is likely to write again: as excerpts in the digest, or
// in their units where those cost little more.
func selectExcerpt(d *draft) {
	d.keepWindow(windowShare)
	d.keepWords(wordsShare)
	if !d.secureCarrier() {
		selectLRE(d) // nothing may carry quoted text
		return
	}
	chat := prose.IsChat(d.h)
	q := d.newQuoter(chat)

	trial := q.Select(d.left(), floor)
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
