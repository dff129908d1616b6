package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history/plan"
	"winnow/internal/history/work"
	"winnow/scorer/need"
)

const (
	// Fetching a text again takes an extra step, in which the model reads the whole prompt and
	// writes a call. That step costs about as much as keeping fetchTokens tokens in the view.
	fetchTokens = 800
	// A quote may spare the model such a step. The quote's worth is the number of tokens that
	// it is expected to save in this way. In automatic mode, a quote stays only if its worth
	// is at least its size. Under a fixed budget, older steps would fill any room that quotes
	// leave, so a quote does not make the view larger. A quote then stays if its worth is at
	// least its size divided by fixedDiscount.
	fixedDiscount = 8
	// Under a fixed budget, these are the most tokens for quoted stretches and for the list of
	// names.
	stretchTokens = 4000
	namesTokens   = 500
)

// keepNeeded keeps text that is likely to cost more to fetch again than to leave in the
// view.
func (r *record) keepNeeded(live int) {
	d := r.d
	if d.left() < shortMessage {
		return
	}
	survey, scorers := need.NewSurvey(d.h, r.log), d.policy.weights.Needs()
	for _, read := range slices.Backward(survey.Reads()) {
		size := d.h.Messages[read.Result].Tokens
		if read.Unit >= live && scorers.ScoreFile(survey, read)*float64(size+fetchTokens) >= float64(d.cost(read.Unit, whole)) {
			r.restore(read.Unit, d.left()/2)
		}
	}
	chances := scorers.ScoreValues(survey)
	r.eachText(func(text string) { survey.EachValue(text, func(id int32) { chances[id] = 0 }) })
	if d.terms.Keep > 0 {
		r.keepStretches(survey, chances, d.left(), 1)
		return
	}
	names := min(d.left()/2, namesTokens)
	r.keepStretches(survey, chances, min(d.left()-names, stretchTokens), 1.0/fixedDiscount)
	r.keepNames(survey, chances, min(d.left(), names))
}

// keepStretches quotes the stretches that have the most worth per token. A stretch is a few
// consecutive lines of a call or a result. A stretch's worth comes from its values, such as
// ids and names. A value counts if the view lacks it and the model is likely to write it.
func (r *record) keepStretches(survey *need.Survey, chances []float64, room int, least float64) {
	const headingTokens, bytesInToken = 40, 3
	d, stretches := r.d, survey.Stretches
	removed := d.policy.tools.Removals(d.h, survey.Steps())

	var chosen []int
	headed := map[[2]int]bool{}
	// Each pass accepts a lower worth per token. The result is close to that of always picking
	// the best remaining stretch.
	for bar := 8.0; bar >= least; bar /= 1.4 {
		for n, s := range slices.Backward(stretches) {
			worth, source := 0.0, [2]int{s.Message, s.Step.Call}
			for _, id := range s.Values {
				worth += chances[id] * fetchTokens
			}
			cost := len(s.Text)/bytesInToken + 4
			if worth < bar*float64(cost) {
				continue
			}
			if !headed[source] {
				cost += headingTokens
			}
			if worth < bar*float64(cost) || cost > room || !r.mayQuote(s, removed) {
				continue
			}
			chosen, room, headed[source] = append(chosen, n), room-cost, true
			for _, id := range s.Values {
				chances[id] = 0
			}
		}
	}

	slices.Sort(chosen)
	for len(chosen) > 0 {
		var parts []need.Stretch
		for first := stretches[chosen[0]]; len(chosen) > 0 && stretches[chosen[0]].Message == first.Message && stretches[chosen[0]].Step == first.Step; chosen = chosen[1:] {
			parts = append(parts, stretches[chosen[0]])
		}
		r.addState(r.stretchesRow(parts), d.left())
	}
}

// keepNames lists the names (identifiers and paths) that the view lacks and that the model
// is most likely to need, grouped by the file in which they appeared. A name alone is enough
// for the model to search for it or to spell it correctly.
func (r *record) keepNames(survey *need.Survey, chances []float64, room int) {
	const leastChance = 0.004
	var ids []int
	for id, chance := range chances {
		if chance >= leastChance {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(chances[b], chances[a]) })
	var sources []string
	names := map[string][]string{}
	room -= 2 * gapTokens
	for _, id := range ids {
		name, in, isName := survey.Name(id)
		source := "your commands and their output"
		if len(in.Step.Files) == 1 {
			source = oneLine(lastParts(in.Step.Files[0], 2))
		}
		cost := r.d.h.Encoding.Count(", " + name)
		if names[source] == nil {
			cost += r.d.h.Encoding.Count("\n  - in " + source + ":")
		}
		if !isName || in.Step.Kind == work.Other || cost > room {
			continue
		}
		if room -= cost; names[source] == nil {
			sources = append(sources, source)
		}
		names[source] = append(names[source], name)
	}
	list := ""
	for _, source := range sources {
		list += "\n  - in " + source + ": " + strings.Join(names[source], ", ")
	}
	if list != "" {
		r.addState(row{message: -1, quote: "Some names and paths from the removed steps, which you may need to spell or search for:" + list}, r.d.left())
	}
}

// mayQuote reports whether a stretch is still up to date, and is useful without the text
// around it.
func (r *record) mayQuote(s need.Stretch, removed work.Removals) bool {
	step, inCall := s.Step, s.Message == s.Step.Message
	switch {
	case r.d.terms.Keep > 0 && (inCall || step.Kind != work.Other && step.Effect != work.Acts):
		// A model reads a file or runs a search again even if parts of the result are in view,
		// so a quote would save nothing.
		return false
	case s.Said, inCall && s.First == s.Last, step.Kind == work.Plan, step.ReplacedBy != nil && (!inCall || step.Changes()), inCall && step.Changes() && step.Status == work.Failed:
		return false
	}
	for line := range strings.Lines(s.Text) {
		if len(strings.TrimSpace(line)) > 8 && removed.Holds(line, s.Message) {
			return false
		}
	}
	return true
}

// eachText calls read with every text that the view holds so far.
func (r *record) eachText(read func(string)) {
	d := r.d
	for i, fate := range d.fates {
		if d.isCarried(i) {
			fate = d.granted[i]
		}
		if fate.Action == plan.Keep {
			read(d.h.Messages[i].Readable())
		}
		read(fate.Text)
	}
	for _, written := range slices.Concat(r.rows, r.state) {
		read(written.text + written.quote)
	}
}

// stretchesRow quotes stretches of one call or result, and says which lines they are.
func (r *record) stretchesRow(parts []need.Stretch) row {
	var text strings.Builder
	var ranges []string
	first := parts[0].First
	for n, s := range parts {
		text.WriteString(s.Text)
		if n+1 < len(parts) && parts[n+1].Start == s.Start+len(s.Text) {
			continue
		}
		if ranges = append(ranges, fmt.Sprint(first, "-", s.Last)); n+1 < len(parts) {
			first = parts[n+1].First
			cut := gapMark
			if strings.HasSuffix(s.Text, "\n") {
				cut = cut[1:]
			}
			text.WriteString(cut)
		}
	}
	step, source := parts[0].Step, " of the output of "
	if parts[0].Message == step.Message {
		source = " of your call "
	}
	heading := "Lines " + strings.Join(ranges, ", ") + source + nameOf(step, commandBytes/2) + r.idOf(parts[0].Message)
	if step.ChangedBy != nil {
		heading += ", from before the file last changed"
	}
	return row{message: parts[0].Message, quote: heading + ":" + fenced(strings.ToValidUTF8(strings.Trim(text.String(), "\n"), ""))}
}
