package policy

import (
	"slices"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// findRepeats marks each message that a later message repeats. It looks only at the client's
// notices and the person's long messages. A repeated reminder is usually dropped without a
// stub. The reminder keeps a stub if its unit has no result and no message from the person,
// because dropping the reminder would then put two turns of the model side by side.
func (d *draft) findRepeats() {
	const longCopy = 60 // tokens
	d.repeated, d.outdated = make([]bool, len(d.h.Messages)), map[int]bool{}
	later := map[history.Sum]bool{}
	for i := len(d.h.Messages) - 1; i >= d.h.Head; i-- {
		m, isNotice := d.h.Messages[i], d.voices[i] == noticeVoice
		if !editable(m) || !isNotice && (d.voices[i] != personVoice || m.TextTokens <= longCopy || len(m.Media) > 0) {
			continue
		}
		said := speeches.Of(m)
		if later[said.sum] {
			start, end := d.span(d.h.UnitOf(i))
			answered := slices.ContainsFunc(d.voices[start:end], func(v voice) bool { return v == outputVoice || v == personVoice })
			// Only reminders are dropped. Other messages, such as the notice of an interruption,
			// report a new event each time.
			reminds := m.Role == history.Operator || isNotice && said.tagged && m.TextTokens > longCopy && said.notice != reportNotice
			d.outdated[i], d.repeated[i] = true, answered && reminds
		}
		later[said.sum] = true
	}
}

// voiced returns the messages that have the wanted voice and are not yet whole, newest
// first.
func (d *draft) voiced(wanted voice) []int {
	var messages []int
	for i, v := range slices.Backward(d.voices[:len(d.h.Messages)]) {
		if v == wanted && d.fates[i].Action != plan.Keep && !d.outdated[i] {
			messages = append(messages, i)
		}
	}
	return messages
}

// keepBasics keeps what the policies "recent", "mask" and "lre" all keep: later system
// messages and the client's notices, the person's messages with the model's turns before
// them, and the recent window.
func (d *draft) keepBasics() {
	// Room goes first to the person's short messages and the client's notices, and then to the
	// recent window. Those messages and notices may take only aheadShare of the room that is
	// left. Otherwise a long conversation would have no room for its last steps.
	const aheadShare = 0.6
	if d.target.keepsHead {
		d.divide(d.open(-1, anyVoice), d.target.spokenRoom)
	}
	spare := d.left() - share(aheadShare, d.left())
	for _, i := range d.voiced(personVoice) {
		if said := speeches.Of(d.h.Messages[i]); said.short || said.wordsShort {
			d.grant(i, d.words(i, 0), spare, false)
		}
	}
	d.keepLong(d.voiced(noticeVoice), (d.left()-spare)/2)
	d.keepWindow(d.left(), stubbed)
	d.keepLong(d.voiced(personVoice), d.left())
}

// The method "words" shortens a person's message to about limit tokens. What the person
// typed stays whole, and only pasted or attached content is shortened.
func (d *draft) words(i, limit int) plan.Fate {
	m := d.h.Messages[i]
	switch said := speeches.Of(m); {
	case m.Tokens <= limit, said.short && len(m.Media) == 0, !editable(m):
		return d.inFull(i)
	case said.wordsShort:
		words, _ := unwrap(m.Text())
		return d.passage(i, words)
	}
	return d.cutTo(i, limit)
}

// keepLong keeps messages in the given order, and spends at most the given number of tokens.
// A message stays whole if some room then remains for the messages after it. Otherwise it is
// shortened to its head and tail.
func (d *draft) keepLong(messages []int, tokens int) {
	const leastCut, mostCut = 150, 1200 // tokens
	spare := max(d.left()-tokens, 0)
	var long []int
	for n, i := range messages {
		others := min((len(messages)-n-1)*leastCut, (d.left()-spare)/4)
		if !d.grant(i, d.inFull(i), spare+max(others, 0), false) {
			long = append(long, i)
		}
	}
	for n, i := range long {
		if part := min(max((d.left()-spare)/(len(long)-n+1), leastCut), mostCut); part <= d.left()-spare {
			d.grant(i, d.cutTo(i, part), spare, false)
		}
	}
}
