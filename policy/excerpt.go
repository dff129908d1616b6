package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/work"
)

// selectExcerpt is the selector of the policy "excerpt". It shows what was asked and what
// was done in the run, and takes only the room that it needs for this.
//
// The settled tasks, which ended before the recent window (see [outline]), come first in the
// view. The text for such a task is made from the task's own messages, at the task's [level]
// of detail. So a compaction usually leaves that text unchanged unless the task drops a
// level. The text can also change if one of the task's guides is shortened or dropped, or if
// its paths are abbreviated differently (see [page.shorten]). The parts that change more
// often come last: the work under way, and the note on how things stand.
func selectExcerpt(d *draft) {
	o, r := d.outline, newRecord(d)
	d.keepsShort = true
	live := d.liveFrom()
	d.keepRecentRequests()
	r.reserveState()
	if shortened := o.from[full]; shortened > 0 {
		// A tool's result can hold the person's words, such as an answer to a question that the
		// model asked with a tool. Add those words first, because the settled tasks could take
		// all the room.
		r.addEarlierWords(o.tasks[shortened-1].last + 1)
	}
	// Reserve a sixth of the room for the work under way, or less if that work needs less.
	o.squeeze(d.left() - min(d.left()/6, o.liveSize()))

	if d.request >= 0 {
		d.keepWords(-1, func(int) int { return max(o.opening, tokensAt[brief].pasted) })
	}
	for k := o.settled - 1; k >= max(o.from[onlyAsked], 1); k-- {
		d.keepWords(o.tasks[k].asked, func(size int) int { return o.pastedAt(o.levelOf(k), size) })
	}
	d.keepGuides(-1, -1, false)
	if first := o.from[onlyAsked]; first > 0 {
		d.keepGuides(0, o.tasks[first-1].last, true)
	}
	for k := o.from[onlyAsked]; k < o.settled; k++ {
		r.tellTask(o.tasks[k], o.levelOf(k))
	}

	r.tellLive(live)
	r.finishState(live)
	r.keepNeeded(live)
	r.keepPassages()
	if d.terms.Keep == 0 {
		// A fixed budget is meant to be filled, so the remaining room goes to recent units.
		for unit := d.newest() - 1; unit >= 0 && r.restore(unit, 0); unit-- {
			live = min(live, unit)
		}
	}
	d.stable = d.stableBefore(live)
}

// liveFrom returns the first unit of the work under way.
func (d *draft) liveFrom() int {
	if o := d.outline; o.settled < len(o.tasks) {
		return o.tasks[o.settled].asked + 1
	}
	return d.request + 1
}

// keepRecentRequests keeps the person's recent requests, whole if they fit, because the
// current request may refer to them.
func (d *draft) keepRecentRequests() {
	o := d.outline
	for _, t := range slices.Backward(o.tasks[o.settled:]) {
		d.keepWords(t.asked, func(int) int { return o.recentLimit(t) })
	}
}

// keepWords keeps the person's messages in a unit. The limit function maps a message's size
// to the most tokens that the message may take. If the view lacks room for that many, the
// message is shortened further.
func (d *draft) keepWords(unit int, limit func(size int) int) {
	for _, i := range d.open(unit, isPerson) {
		if d.outdated[i] {
			d.grant(i, d.stub(i, bare), 0, true)
			continue
		}
		for _, tokens := range []int{limit(d.h.Messages[i].Tokens), d.left() / 3, tokensAt[slight].pasted} {
			if d.grant(i, d.words(i, tokens), 0, true) {
				break
			}
		}
	}
}

func (d *draft) keepAsides(first, last int) {
	for i := d.h.End(first); i < d.h.End(last+1); i++ {
		if isAside(d.h.Messages[i], d.voices[i]) && !d.outdated[i] {
			d.grant(i, d.inFull(i), 0, true)
		}
	}
}

// tellTask adds the work of a settled task to the view.
func (r *record) tellTask(t task, at level) {
	d, first := r.d, t.asked+1
	d.keepGuides(first, t.last, at > full)
	d.keepAsides(first, t.last)
	if at == full {
		d.raise(t.last, bare, 0)
		r.keepHeard(first, t.last, tokensAt[full].heard, true)
		d.keepHosts(first, t.last)
	} else {
		r.keepHeard(first, t.last, tokensAt[at].heard, false)
	}
	if at < onlyAsked {
		r.list(first, t.last, at, recordAt(at, t.steps))
	}
}

// tellLive adds the work under way to the view, starting at the given unit.
func (r *record) tellLive(first int) {
	d, o := r.d, r.d.outline
	d.keepGuides(first, d.newest(), false)
	d.keepAsides(first, d.newest())
	r.keepHeard(first, d.newest(), min(max(o.part(heardPercent), usualGuides/2), d.left()/3), true)

	spare := d.left() / 2
	for _, t := range slices.Backward(o.tasks[o.settled:]) {
		d.raise(t.last, bare, spare)
	}
	// In the recent window, the model's own messages get room before the tools' results do.
	spare = d.left() - min(o.windowRoom(), d.left()/2)
	oldest := d.newest()
	for oldest > max(first, len(d.h.Units)-o.recent) && d.raise(oldest-1, bare, spare) {
		oldest--
	}
	for unit := d.newest() - 1; unit >= oldest; unit-- {
		r.restore(unit, spare)
	}
	d.keepHosts(first, d.newest())
	r.list(first, d.newest(), underWay, min(o.part(recordPercent), d.left()*2/3))
}

// restore shows a unit whole, and reports whether it could. The argument "spare" is how many
// tokens must be left afterwards. If later steps in view repeat or replace all of the unit's
// results, those results stay stubs.
func (r *record) restore(unit, spare int) bool {
	d := r.d
	steps := r.log.Between(unit, unit)
	outdated := len(steps) > 0 && !slices.ContainsFunc(steps, func(step *work.Step) bool {
		return step.ReplacedBy == nil || step.Changes() || d.fates[step.ReplacedBy.Message].Action == plan.Drop
	})
	to := whole
	if outdated {
		to = bare
	}
	fits := d.raise(unit, to, spare)
	r.settle()
	return fits
}

// keepHosts keeps one small step in each gap, so that the gap's record can be appended to
// that step's result. The record quotes tools' output, which must not appear in a user's
// message.
func (d *draft) keepHosts(first, last int) {
	for unit := first; unit <= last; unit++ {
		if d.kept(unit) {
			continue
		}
		start := unit
		for unit < last && !d.kept(unit+1) {
			unit++
		}
		if !d.kept(start-1) || !d.endsInOutput(start-1) {
			if host := d.smallStep(start, unit); host >= 0 {
				d.raise(host, bare, 0)
			}
		}
	}
}

// smallStep returns a small unit near the start of a gap, whose result can hold the gap's
// record. It returns -1 if there is none. The gap's first unit is best, because everything
// in the record happened after that unit.
func (d *draft) smallStep(first, last int) int {
	const (
		tried = 12
		// The gap's first unit is preferred, so lateCost tokens are added to the size of every
		// other unit. A record on a later unit would list steps that happened before that unit.
		lateCost = 300
		// A step is a poor choice if it only waits, or if it may be out of date, as an edit or a
		// to-do list may be. So staleCost tokens are added to the size of such a step.
		staleCost = 500
	)
	best, least := -1, 0
	for unit := first; unit <= last && unit < first+tried; unit++ {
		if !d.endsInOutput(unit) {
			continue
		}
		cost := min(unit-first, 1) * lateCost
		for _, m := range d.h.Messages[d.h.Units[unit].Start:d.h.Units[unit].End] {
			if m.Role == history.Model || !editable(m) {
				cost += m.Tokens
			}
		}
		if slices.ContainsFunc(d.outline.log.Between(unit, unit), func(step *work.Step) bool { return step.HasChanged() || step.Kind == work.Plan || step.Awaits != nil }) {
			cost += staleCost
		}
		if best < 0 || cost < least {
			best, least = unit, cost
		}
	}
	return best
}

// stableBefore returns how many leading messages the next compaction is expected to leave
// unchanged. The argument is the first unit of the work under way.
func (d *draft) stableBefore(live int) int {
	live = min(live, d.outline.likelyToChange())
	stable := d.h.End(max(live, 0))
	for _, g := range d.findGaps() {
		if g.to >= live && g.host >= 0 {
			stable = min(stable, g.host)
		}
	}
	return stable
}
