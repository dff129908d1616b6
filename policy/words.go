package policy

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// findRepeats marks the client's notices that a later one replaces: copies, and
// reminders of a kind that keeps coming. One that alone answers a turn stays,
// or two turns of the model would meet. Of a long message that seems a
// person's, only copies go, and each leaves a stub.
func (d *draft) findRepeats() {
	const kindBytes, often, longCopy = 80, 3, 300
	d.repeated = make([]bool, len(d.h.Messages))
	kindOf := func(text string) string {
		if len(text) < 2*kindBytes && !strings.HasPrefix(text, "<") {
			return text // short enough to be a rule in which only a number differs
		}
		return withoutDigits(text[:min(len(text), kindBytes)])
	}
	var notices []int
	kinds := map[string]int{}
	for i := d.h.Head; i < len(d.h.Messages); i++ {
		if m := d.h.Messages[i]; editable(m) && (d.voices[i] == noticeVoice && !isReport(m.Text()) || d.voices[i] == personVoice && len(m.Text()) > longCopy) {
			notices = append(notices, i)
			kinds[kindOf(m.Text())]++
		}
	}
	d.outdated = map[int]bool{}
	laterSums, laterKinds := map[history.Sum]bool{}, map[string]bool{}
	for _, i := range slices.Backward(notices) {
		m := d.h.Messages[i]
		kind := kindOf(m.Text())
		if d.voices[i] == personVoice {
			d.outdated[i] = laterSums[m.Sum]
		} else if laterSums[m.Sum] || laterKinds[kind] && kinds[kind] >= often {
			start, end := d.span(d.h.UnitOf(i))
			answered := slices.ContainsFunc(d.voices[start:end], func(v voice) bool { return v == outputVoice || v == personVoice })
			// A short or untagged one, such as that of an interruption, is an event each time.
			reminds := m.Role == history.Operator || strings.HasPrefix(m.Text(), "<") && len(m.Text()) > longCopy
			d.outdated[i], d.repeated[i] = true, answered && reminds
		}
		laterSums[m.Sum], laterKinds[kind] = true, true
	}
}

// isReport reports whether a client's notice brings what a subagent found.
func isReport(text string) bool {
	name := tagName(text)
	return strings.Contains(name, "notification") || strings.Contains(name, "agent") || strings.HasPrefix(text, "Message Type: ")
}

// voiced returns the messages in a voice that are not yet whole, newest first.
func (d *draft) voiced(wanted voice) []int {
	var messages []int
	for i, v := range slices.Backward(d.voices[:len(d.h.Messages)]) {
		if v == wanted && d.fates[i].Action != plan.Keep && !d.outdated[i] {
			messages = append(messages, i)
		}
	}
	return messages
}

// typed returns the user messages that may be a person's, newest first. A short
// notice without a tag costs too little to risk the guess.
func (d *draft) typed() []int {
	untagged := slices.DeleteFunc(d.voiced(noticeVoice), func(i int) bool {
		m := d.h.Messages[i]
		return m.Role != history.User || strings.HasPrefix(m.Text(), "<") || !isShort(m.Text())
	})
	return append(d.voiced(personVoice), untagged...)
}

func isShort(text string) bool {
	return len(text) <= utf8.UTFMax*shortWords && utf8.RuneCountInString(text) <= shortWords
}

// keepOpening keeps the head whole, if the ledger has made room for it.
func (d *draft) keepOpening() {
	if d.target.opening {
		d.divide(d.open(-1, anyVoice), d.target.spoken)
	}
}

// keepTyped keeps what the person typed, within some tokens and in the order of
// messages. Of a long one it keeps the words between the client's own blocks.
func (d *draft) keepTyped(messages []int, tokens int, mayCarry bool) {
	spare := max(d.left()-tokens, 0)
	for _, i := range messages {
		switch text := d.h.Messages[i].Text(); {
		case isShort(text) && len(d.h.Messages[i].Media) == 0:
			d.grant(i, d.inFull(i), spare, mayCarry)
		case isShort(ownWords(text)) && text != "":
			d.grant(i, d.passage(i, ownWords(text)), spare, mayCarry)
		}
	}
}

// keepLong keeps messages within some tokens, in their order: whole while that
// leaves something for the others, and then by their head and tail.
func (d *draft) keepLong(messages []int, tokens int, mayCarry bool) {
	const leastCut, mostCut = 150, 1200 // tokens
	spare := max(d.left()-tokens, 0)
	var long []int
	for n, i := range messages {
		others := min((len(messages)-n-1)*leastCut, (d.left()-spare)/4)
		if !d.grant(i, d.inFull(i), spare+max(others, 0), mayCarry) {
			long = append(long, i)
		}
	}
	for n, i := range long {
		if part := min(max((d.left()-spare)/(len(long)-n+1), leastCut), mostCut); part <= d.left()-spare {
			d.grant(i, d.cutTo(i, part), spare, mayCarry)
		}
	}
}

// byChance puts a chat's messages in the order of their scores.
func byChance(messages []int, chances []float64) []int {
	slices.SortStableFunc(messages, func(a, b int) int { return cmp.Compare(chances[b], chances[a]) })
	return messages
}

// keepBasics keeps what the policies without a record have in common: the
// operator's later messages, a person's words with the turns before them, and
// the recent window.
func (d *draft) keepBasics() {
	// Without a limit on what comes ahead of the window, a long talk would leave
	// no room for its last steps.
	const aheadShare = 0.6
	d.keepOpening()
	spare := d.left() - share(aheadShare, d.left())
	d.keepTyped(d.typed(), d.left()-spare, false)
	d.keepLong(d.voiced(noticeVoice), (d.left()-spare)/2, false)
	d.keepWindow(d.left(), stubbed)
	d.keepLong(d.voiced(personVoice), d.left(), false)
}
