package policy

import (
	"slices"
	"strings"

	"winnow/internal/history/plan"
	"winnow/internal/history/work"
	"winnow/policy/internal/quote"
	"winnow/scorer/items"
)

// Some lines are worth quoting for what they say, whether or not the model will
// write them again.
const (
	// One that sets a rule, in a message that was written to be heeded.
	ruleWorth = 0.5
	// The first that tells of an error which no later run has replaced.
	errorWorth = 0.2
	// The first that a listed edit put in, which shows what the edit was about.
	changeWorth = 0.04
	// A task that a file's checklist still has open.
	taskWorth = 0.1
)

// newQuoter returns a quoter of the text that still holds, with an entry as the
// source of each line.
func (r *record) newQuoter(x *items.Index, worth []float64) *quote.Quoter {
	stale := stalePlaces(x, r.log, r.removed)
	sources := slices.Repeat([]int32{items.None}, len(x.Places))
	q := quote.New(x, worth, quote.Sources{Of: sources, Count: len(r.entries), Heading: r.headingTokens, Style: r.styleOf})
	for n := range r.entries {
		e := &r.entries[n]
		if !r.mayQuote(e) && !r.isDeferred(e) || e.step != nil && e.step.Kind == work.Plan {
			continue
		}
		from, to := r.extent(e)
		text := r.texts[e.message]
		isDiff := e.step != nil && e.step.Status != work.Failed && strings.Contains(text[min(from, len(text)):min(to, len(text))], "\n@@")
		heeded, target, change, failure := r.isHeeded(e), "", "", ""
		switch {
		case e.kind == callEntry && !e.main:
			target = r.action(e.step, wholePath, headingBytes)
		case e.kind == callEntry && e.detail > unlisted && len(e.step.Added) > 0:
			change = e.step.Added[0]
		case e.kind == resultEntry && e.step.Troubled && !e.step.Changes() && len(e.step.Telling) > 0 && (e.detail == unlisted || r.isDeferred(e)):
			failure = e.step.Telling[0]
		}
		start, end := x.PlacesIn(e.message, from, to)
		for place := start; place < end; place++ {
			line := x.Lines[x.Places[place].Line].Text
			if stale[place] || work.IsFraming(line) || isDiff && line[0] == '-' {
				continue
			}
			sources[place] = int32(n)
			switch {
			case target != "" && strings.Contains(target, strings.TrimSpace(line)):
				sources[place]-- // the step's own row shows it
			case heeded && hasAny(line, ruleCues):
				q.Favour(place, ruleWorth)
			case e.step != nil && e.step.Kind == work.Read && strings.Contains(line, "- [ ] "):
				q.Favour(place, taskWorth)
			case change != "" && strings.HasSuffix(line, change):
				q.Favour(place, changeWorth)
			case failure != "" && len(line) <= errorBytes && strings.HasSuffix(line, failure):
				q.Favour(place, errorWorth)
			}
		}
	}
	r.tell(q)
	return q
}

func (r *record) isHeeded(e *entry) bool {
	if e.kind == resultEntry {
		return e.step.Kind == work.Report || e.step.Kind == work.Ask || instructs(e.step)
	}
	return e.kind == userEntry && r.d.voices[e.message] != outputVoice
}

// extent returns the part of its message's readable text that an entry is about.
func (r *record) extent(e *entry) (from, to int) {
	switch e.kind {
	case callEntry:
		return e.step.Start, e.step.End
	case remarkEntry, answerEntry:
		return 0, len(r.spoken(e))
	default:
		return 0, len(r.texts[e.message])
	}
}

// isDeferred reports whether an entry's excerpts must wait for a later note,
// because its own is on a user message.
func (r *record) isDeferred(e *entry) bool {
	return e.step != nil && e.unit < r.lastOpen && r.host(e) >= 0 && !r.mayQuote(e)
}

func wholePath(path string) string { return path }

func (r *record) styleOf(source int32) quote.Style {
	switch e := &r.entries[source]; {
	case e.step == nil, e.step.Kind == work.Report, e.kind == callEntry && e.step.Kind == work.Other:
		return quote.Prose
	case e.kind == resultEntry && e.step.Troubled && e.step.ReplacedBy == nil:
		return quote.Errors
	case e.step.Kind == work.Other:
		return quote.Data
	}
	return quote.Code
}

// headingTokens returns what an entry's first excerpt adds beside itself.
func (r *record) headingTokens(source int32) int {
	if e := &r.entries[source]; e.detail == unlisted || r.isDeferred(e) {
		return r.cost(e, unlisted) + r.paths.charge(e.step, r.d.h.Encoding, false)
	}
	return 0
}

// tell has the quoter note what the view shows.
func (r *record) tell(q *quote.Quoter) {
	for i, fate := range r.d.fates {
		if r.d.isCarried(i) {
			fate = r.d.granted[i]
		}
		switch fate.Action {
		case plan.Keep:
			q.Kept(i)
		case plan.Stub:
			q.Shown(fate.Text)
		case plan.Drop:
		}
	}
	for n := range r.entries {
		if e := &r.entries[n]; e.detail > unlisted && r.host(e) >= 0 {
			q.Shown(r.row(e, e.detail, wholePath))
			if e.main && len(e.step.Target) <= targetBytes {
				q.Shown(e.step.Target)
			}
			if e.step == nil && showsAll(len(r.spoken(e)), e.detail) {
				q.Shown(r.spoken(e))
			}
		}
	}
}
