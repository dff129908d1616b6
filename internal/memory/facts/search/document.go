package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"winnow/internal/memory/facts/dates"
	"winnow/internal/memory/facts/words"
)

const noTerm termNumber = -1

const (
	maxSpeakerWords = 3
	maxDates        = 8
)

// A use is one term in one document.
type use struct {
	term        termNumber
	count       uint16
	first       uint16 // its first place among the document's terms
	capitalised bool
	stated      bool // it is in a sentence that is no question
}

// A doc is what the index keeps of a Document.
type doc struct {
	id      string
	number  docNumber
	uses    []use // ordered by term
	length  int
	thrift  float64 // favours what costs few tokens
	speaker termNumber
	time    time.Time
	day     dates.Day
	dates   []dates.Span
	episode int32
	place   int

	questions float64 // the share of its terms that are in questions
}

func (x *Index) analyse(document Document) *doc {
	d := &doc{
		id: document.ID, thrift: math.Pow(float64(max(document.Tokens, 1)), -costBias), speaker: noTerm,
		time: document.Time, day: dates.DayOf(document.Time), dates: slices.Clone(document.Dates),
	}
	speaker, text := cutSpeaker(document.Text)
	if len(speaker) > 0 {
		d.speaker = x.intern(speaker[0])
	}
	var uses []use
	add := func(word words.Word, stated bool) {
		if text := word.Term(); text != "" {
			place := uint16(min(len(uses), math.MaxUint16))
			uses = append(uses, use{term: x.intern(text), count: 1, first: place, capitalised: word.Capitalised, stated: stated})
		}
	}
	for text != "" {
		sentence := firstSentence(text)
		text = text[len(sentence):]
		question := strings.ContainsAny(sentence, "?？")
		split, before := words.Split(sentence), len(uses)
		for _, word := range split {
			add(word, !question)
		}
		if question {
			d.questions += float64(len(uses) - before)
		}
		for _, mention := range dates.Find(split, document.Time) {
			d.dates = append(d.dates, mention.Span)
		}
	}
	d.dates = d.dates[:min(len(d.dates), maxDates)]
	d.length = len(uses)
	d.questions /= float64(max(d.length, 1))
	for _, label := range slices.Concat(document.Entities, document.Keywords, speaker[min(len(speaker), 1):]) {
		for _, word := range words.Split(label) {
			add(word, true)
		}
	}
	d.uses = combine(uses)
	return d
}

// cutSpeaker returns the terms of a leading "Name: ", and the rest.
func cutSpeaker(text string) (speaker []string, said string) {
	label, said, found := strings.Cut(text, ": ")
	if !found || len(label) > 64 || len(strings.Fields(label)) > maxSpeakerWords || strings.ContainsAny(label, "\n?!,") {
		return nil, text
	}
	if speaker = words.Terms(label); len(speaker) == 0 {
		return nil, text
	}
	return speaker, said
}

// firstSentence is never empty unless text is.
func firstSentence(text string) string {
	for i := 1; i < len(text); i++ {
		if text[i] == '\n' || text[i] == ' ' && strings.IndexByte(".!?", text[i-1]) >= 0 {
			return text[:i]
		}
	}
	return text
}

func combine(uses []use) []use {
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.term, b.term) })
	combined := uses[:0]
	for _, u := range uses {
		if n := len(combined); n > 0 && combined[n-1].term == u.term {
			last := &combined[n-1]
			last.count = min(last.count, math.MaxUint16-1) + 1
			last.stated = last.stated || u.stated
			last.capitalised = last.capitalised && u.capitalised
		} else {
			combined = append(combined, u)
		}
	}
	return slices.Clone(combined)
}
