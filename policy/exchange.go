package policy

import (
	"cmp"
	"math"
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// Pass evenWithoutRoom as the argument "spare" of [draft.grant] to keep a message even if
// the view has no room for it.
const evenWithoutRoom = math.MinInt32

// keepExchange keeps the exchange under way: the person's latest request and the
// newest unit, each whole if the budget allows it at all.
func (d *draft) keepExchange() {
	unit := d.request
	switch {
	case len(d.h.Units) == 0:
		d.divide(d.open(-1, anyVoice), d.target.requestRoom+d.target.headSlack)
		return
	case unit == d.newest() && d.isTalk(unit) && d.cost(unit, bare) > d.left() && d.hasWordsHost(unit):
		// The model's last answer does not fit the budget even by itself, so only the request is
		// kept.
		d.keepRequest(unit, d.left())
		return
	}
	d.apply(d.newest(), bare)
	if unit != d.newest() {
		d.keepRequest(unit, d.target.requestRoom+d.target.headSlack)
	}
	d.keepNewest()
}

func anyVoice(voice) bool { return true }

func isPerson(v voice) bool { return v == personVoice }

// isTalk reports whether a unit holds no call and no output.
func (d *draft) isTalk(unit int) bool {
	start, end := d.span(unit)
	return !slices.Contains(d.voices[start:end], outputVoice) &&
		!slices.ContainsFunc(d.h.Messages[start:end], func(m *history.Message) bool { return len(m.Calls) > 0 })
}

// open returns the messages of a unit that have a wanted voice and are not yet whole.
func (d *draft) open(unit int, wanted func(voice) bool) []int {
	var open []int
	start, end := d.span(unit)
	for i := start; i < end; i++ {
		if d.fates[i].Action != plan.Keep && d.voices[i] != fixedVoice && !d.repeated[i] && wanted(d.voices[i]) {
			open = append(open, i)
		}
	}
	return open
}

func (d *draft) keepRequest(unit, room int) {
	if unit < 0 {
		d.divide(d.open(unit, anyVoice), room)
		return
	}
	before := d.left()
	spare := max(before-room, 0)
	for _, i := range d.open(unit, isPerson) {
		spare += d.h.Messages[i].Tokens - d.fate(i, bare).Tokens
	}
	// A request often refers to the model's turn before it. Keep that turn only if the whole
	// request still fits.
	d.raise(unit, bare, spare)
	for _, i := range d.open(unit, isPerson) {
		if !d.grant(i, d.fate(i, bare), 0, true) {
			d.grant(i, d.fate(i, bare), evenWithoutRoom, true)
		}
	}
	d.divide(d.open(unit, isPerson), room-(before-d.left()))
}

func (d *draft) keepNewest() {
	newest := d.newest()
	if d.cost(newest, whole) <= d.left()+d.target.limit-d.target.total {
		d.apply(newest, whole)
		return
	}
	room := d.target.newestRoom
	for i := d.h.Units[newest].Start; i < d.h.Units[newest].End; i++ {
		room -= d.fates[i].Tokens
	}
	d.divide(d.open(newest, anyVoice), room)
	// Marking the unit as whole stops the selectors from changing it.
	d.forms[newest] = whole
}

// divide shares the given number of tokens among messages that are in view. If a message is
// longer than its share, only its beginning and its end are kept. The person's messages get
// their room first. The other messages follow from the smallest up, so the room that a short
// message does not need goes to the longer messages.
func (d *draft) divide(messages []int, room int) {
	room = min(room, d.left())
	size := func(i int) int {
		if d.voices[i] == personVoice && d.h.Messages[i].Tokens <= room {
			return 0
		}
		return d.h.Messages[i].Tokens
	}
	slices.SortStableFunc(messages, func(a, b int) int { return cmp.Compare(size(a), size(b)) })
	for n, i := range messages {
		part := max(room, 0)
		if size(i) > 0 {
			part /= len(messages) - n
		}
		before := d.left()
		d.grant(i, d.cutTo(i, max(d.fates[i].Tokens, d.granted[i].Tokens)+part), evenWithoutRoom, true)
		room -= before - d.left()
	}
}
