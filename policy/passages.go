package policy

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/prose"
	"winnow/internal/history/work"
)

// A model reads code again before changing that code. But the model does not think of
// looking for a rule in a README, a reviewer's remark or a reason that it once gave. So a
// view quotes a few such passages, which are always whole sentences of natural language.

// These are percentages of an outline's room. Passages get at least leastPassagePercent.
// If the rest of the view takes less than shortStoryPercent, passages may fill the
// difference, up to mostPassagePercent. A short view gets more passages because it says
// little about what the model read.
const (
	mostPassagePercent  = 12
	leastPassagePercent = 3
	shortStoryPercent   = 50
)

// A passage's worth depends on where the passage comes from.
const (
	// saidWorth is for the model's own words.
	saidWorth = 2.5
	// wordedWorth is for a document, a short result, and what the model wrote in a call. It is
	// also for the output of a program that the model ran in a shell, for a subagent's report,
	// and for instructions that a tool loaded.
	wordedWorth = 1.5
	outputWorth = 1.0
	// commentWorth is for a comment in code that the model read.
	commentWorth = 0.6
	// A passage that is worth less than leastWorth is never quoted.
	leastWorth = 0.7
)

// A passage's worth is multiplied by cueWorth if the passage has one of the cueWords. Those
// words suggest a rule or a reason.
const cueWorth = 2

var cueWords = prose.Hashes("must never always only avoid required cannot not don doesn instead because")

// A source is a text that passages are taken from.
type source struct {
	message int
	step    *work.Step // nil for the model's own words
	text    string
}

// A passage is a paragraph that the view could quote.
type passage struct {
	prose.Paragraph
	from *source
	// order is the passage's position among all the passages, oldest first.
	order int
	words []prose.Word
	worth float64
}

// passageRoom returns the most tokens for passages.
func (o *outline) passageRoom() int {
	if !o.hasCalls {
		return 0
	}
	return min(max(o.part(shortStoryPercent)-o.size()-o.liveSize(), o.part(leastPassagePercent)), o.part(mostPassagePercent))
}

// keepPassages quotes the passages that are worth most, and that the view lacks.
func (r *record) keepPassages() {
	const headingTokens, bytesInToken = 18, 4
	d := r.d
	room := min(d.outline.passageRoom(), d.left()/2)
	if room < shortMessage {
		return
	}
	sources, steps := r.hiddenSources()
	passages := r.rank(sources)
	if len(passages) == 0 {
		return
	}
	shown, removed := prose.Phrases{}, d.policy.tools.Removals(d.h, steps)
	r.eachText(func(text string) { shown.Add(prose.Hashes(text[:min(len(text), mostRead)])) })

	var chosen []passage
	headed := map[*source]bool{}
	for _, p := range passages {
		cost := p.Size/bytesInToken + 2*len(p.Lines)
		if !headed[p.from] {
			cost += headingTokens
		}
		isStale := func(line string) bool { return removed.Holds(line, p.from.message) }
		if cost > room || shown.HoldsMost(p.words) || slices.ContainsFunc(p.Lines, isStale) {
			continue
		}
		chosen, room, headed[p.from] = append(chosen, p), room-cost, true
		shown.Add(p.words)
	}

	slices.SortFunc(chosen, func(a, b passage) int { return a.order - b.order })
	for len(chosen) > 0 {
		from, text := chosen[0].from, ""
		for ; len(chosen) > 0 && chosen[0].from == from; chosen = chosen[1:] {
			text += "\n  > " + indented(strings.Join(chosen[0].Lines, "\n"))
		}
		r.addState(row{message: from.message, quote: r.passageHeading(from) + text}, d.left())
	}
}

func (r *record) passageHeading(from *source) string {
	step, id := from.step, r.idOf(from.message)
	switch {
	case step == nil:
		return "Earlier you said" + id + ":"
	case from.message == step.Message:
		return "You wrote in " + nameOf(step, commandBytes/3) + id + ":"
	case step.Kind == work.Read && len(step.Files) == 1:
		return "You read in " + oneLine(lastParts(step.Files[0], 2)) + id + ":"
	}
	return "From the output of " + nameOf(step, commandBytes/3) + id + ":"
}

// hiddenSources returns, oldest first, the texts that are out of view and still up to date.
// It also returns the steps of the units that it read. It reads only the end of a long
// history.
func (r *record) hiddenSources() (sources []source, steps []*work.Step) {
	const mostUnits, mostBytes = 600, 1 << 20
	h, size, unit := r.d.h, 0, r.d.newest()
	add := func(message int, step *work.Step, text string) {
		if text != "" && r.d.fates[message].Action != plan.Keep {
			text = text[:min(len(text), mostRead)]
			sources, size = append(sources, source{message, step, text}), size+len(text)
		}
	}
	for ; unit >= max(r.d.newest()-mostUnits, 0) && size < mostBytes; unit-- {
		for _, step := range slices.Backward(r.log.Between(unit, unit)) {
			if step.Result < 0 || step.Kind == work.Plan || step.ReplacedBy != nil || step.Changes() && step.Status == work.Failed {
				continue
			}
			if !step.Changes() { // an edit's result only repeats its call
				add(step.Result, step, h.Messages[step.Result].Text())
			}
			if step.Effect != work.Looks && step.Kind != work.Report {
				add(step.Message, step, h.Messages[step.Message].Calls[step.Call].Values())
			}
		}
		for i := h.Units[unit].End - 1; i >= h.Units[unit].Start; i-- {
			if h.Messages[i].Role == history.Model {
				add(i, nil, h.Messages[i].Text())
			}
		}
	}
	slices.Reverse(sources)
	return sources, r.log.Between(unit+1, r.d.newest())
}

// rank returns the passages that are worth quoting, the best first. A passage is worth more
// if it has rare words that the person or the model has also used.
func (r *record) rank(sources []source) (passages []passage) {
	const boilerplate, enoughOnTopic, enoughWords = 3, 0.75, 40
	shelf, total := r.d.outline.shelf, 0
	shelf.hold(sources)
	for n := range sources {
		for _, p := range shelf.passages[sources[n].key()] {
			p.from, p.order = &sources[n], total
			if total++; p.standsAlone() && shelf.copies[p.Lines[0]] < boilerplate {
				passages = append(passages, p)
			}
		}
	}
	topic := r.topic(sources)
	for n := range passages {
		p := &passages[n]
		all, onTopic := 0, 0
		for _, word := range p.words {
			// A word that is used less often gets a higher rarity. The rarity grows by roughly 1
			// each time that the number of uses halves.
			rarity := bits.Len(uint(1 + total/shelf.uses[word]))
			if all += rarity; topic[word] {
				onTopic += rarity
			}
		}
		p.worth = p.sourceWorth() * min(float64(onTopic)/float64(all), enoughOnTopic)
		if slices.ContainsFunc(p.words, func(word prose.Word) bool { return slices.Contains(cueWords, word) }) {
			p.worth *= cueWorth
		} else {
			// A short passage seldom says more than "The tests pass".
			p.worth *= min(float64(len(p.words))/enoughWords, 1)
		}
	}
	passages = slices.DeleteFunc(passages, func(p passage) bool { return p.worth < leastWorth })
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.worth, a.worth) })
	return passages
}

// A shelf holds the passages of a compaction's sources, and counts their words. Consecutive
// compactions have nearly the same sources. A policy from [Policy.Resuming] keeps its shelf
// between compactions, so it reads only the new sources.
type shelf struct {
	passages map[source][]passage // by [source.key]
	uses     map[prose.Word]int
	copies   map[string]int // how many passages begin with each line
}

// key returns the source without its text, for use as a map key. The text is slow to hash,
// and the other fields are enough to identify the source.
func (s source) key() source { return source{message: s.message, step: s.step} }

// hold makes the shelf hold exactly these sources.
func (s *shelf) hold(sources []source) {
	before := s.passages
	s.passages = make(map[source][]passage, len(sources))
	for _, from := range sources {
		passages, known := before[from.key()]
		if !known {
			for paragraph := range prose.Paragraphs(from.text) {
				passages = append(passages, passage{Paragraph: paragraph, words: prose.Hashes(paragraph.Lines...)})
			}
			s.count(passages, +1)
		}
		s.passages[from.key()] = passages
		delete(before, from.key())
	}
	for _, gone := range before {
		s.count(gone, -1)
	}
}

func (s *shelf) count(passages []passage, change int) {
	for _, p := range passages {
		s.copies[p.Lines[0]] += change
		for _, word := range p.words {
			s.uses[word] += change
		}
	}
}

// standsAlone reports whether a passage means something without the text around it.
func (p *passage) standsAlone() bool {
	const leastWords = 8
	startsMidSentence := !p.IsComment && p.Lines[0][0]-'a' < 26
	return len(p.words) >= leastWords && !startsMidSentence && !strings.HasSuffix(p.Lines[len(p.Lines)-1], ":")
}

func (p *passage) sourceWorth() float64 {
	const shortResult = 900 // bytes
	switch step := p.from.step; {
	case step == nil:
		if len(p.Lines) == 1 && intent.MatchString(strings.ToLower(p.Lines[0])) {
			// The passage only announces what the model will do next.
			return outputWorth
		}
		return saidWorth
	case p.from.message == step.Message, readsDocument(step), len(p.from.text) < shortResult:
		return wordedWorth
	case p.IsComment:
		return commentWorth
	case step.InShell && step.Kind == work.Run, step.Kind == work.Report, step.Kind == work.Load:
		return wordedWorth
	}
	return outputWorth
}

// topic returns the words that the person has typed, and the words that the model has used
// since the oldest source.
func (r *record) topic(sources []source) map[prose.Word]bool {
	words := map[prose.Word]bool{}
	for i, m := range r.d.h.Messages {
		isRecent := len(sources) > 0 && i >= sources[0].message
		if m.Role == history.Model && isRecent || r.d.voices[i] == personVoice && speeches.Of(m).short {
			for _, word := range prose.Hashes(m.Text()[:min(len(m.Text()), mostRead)]) {
				words[word] = true
			}
		}
	}
	return words
}
