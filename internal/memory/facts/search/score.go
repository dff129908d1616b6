package search

import (
	"math"
	"slices"

	"winnow/internal/memory/facts/dates"
)

// A match is one concept in one document.
type match struct {
	concept  int
	strength float64
	use      use
}

// A scorer is the second pass of a search: it reads documents closely.
type scorer struct {
	x         *Index
	concepts  []concept
	subjects  []termNumber
	spans     []dates.Span
	dateWorth float64
	asksWhen  bool
	episodes  []float32
	meaning   *meaning // nil without an embedding

	wanted  map[termNumber][]match // with the form's weight as strength
	matched map[*doc][]match
	sums    []float64 // by concept, for the document in hand
}

func (s *scorer) learn(concepts []concept) {
	for _, c := range concepts {
		for _, f := range c.forms {
			s.wanted[f.term] = append(s.wanted[f.term], match{concept: len(s.concepts), strength: f.weight})
		}
		if c.subject {
			s.subjects = append(s.subjects, c.forms[0].term)
		}
		s.concepts = append(s.concepts, c)
	}
	s.matched, s.sums = map[*doc][]match{}, make([]float64, len(s.concepts))
}

func (s *scorer) matches(d *doc) []match {
	found, known := s.matched[d]
	if known {
		return found
	}
	average := max(float64(s.x.length)/float64(len(s.x.numbers)), 1)
	dilution := 1 - lengthBias + lengthBias*float64(d.length)/average
	for _, u := range d.uses {
		for _, m := range s.wanted[u.term] {
			found = append(found, match{m.concept, m.strength * float64(u.count) / dilution, u})
		}
	}
	s.matched[d] = found
	return found
}

func (s *scorer) score(d *doc) float64 {
	clear(s.sums)
	score := episodeWeight * float64(s.episodes[d.episode])
	for _, m := range s.matches(d) {
		if !m.use.stated {
			m.strength *= askedWeight
		}
		s.sums[m.concept] += m.strength
	}
	if d.speaker != noTerm {
		for _, m := range s.wanted[d.speaker] {
			s.sums[m.concept] += m.strength
		}
		s.borrow(d)
	}
	for i, sum := range s.sums {
		score += s.concepts[i].weight * saturate(sum)
	}
	score += meaningWeight * (s.meaning.of(d) + meaningOfPrevious*s.meaning.of(s.x.neighbour(d, -1)) + meaningOfNext*s.meaning.of(s.x.neighbour(d, 1)))
	fit := d.fits(s.spans)
	return (score + s.dateWorth*fit) * (1 + dateBoost*fit) * s.promise(d)
}

// reach is how many turns away a turn's words still count.
const reach = 2

// borrow adds the matches of the turns around d: an answer seldom repeats the
// words of its question.
func (s *scorer) borrow(d *doc) {
	for i, share := range [2*reach + 1]float64{fromFurther, fromPrevious, 0, fromNext, fromFurther} {
		other := s.x.neighbour(d, i-reach)
		if other == nil || other == d {
			continue
		}
		for _, m := range s.matches(other) {
			switch {
			case s.concepts[m.concept].subject:
			case i-reach == -1 && !m.use.stated:
				s.sums[m.concept] += fromQuestion * m.strength
			default:
				s.sums[m.concept] += share * m.strength
			}
		}
	}
}

// promise is how likely a document is to hold an answer, whatever words match.
func (s *scorer) promise(d *doc) float64 {
	factor := (1 - questionPenalty*d.questions) * d.thrift
	if s.aboutSubject(d) {
		factor *= 1 + subjectBoost
	}
	if d.place == 0 && d.speaker != noTerm {
		factor *= 1 + openingBoost
	}
	if len(d.dates) > 0 {
		factor *= 1 + datedBoost
		if s.asksWhen {
			factor *= 1 + whenBoost
		}
	}
	return factor
}

func (s *scorer) aboutSubject(d *doc) bool {
	return len(s.subjects) > 0 && slices.Contains(s.subjects, s.x.subjectOf(d))
}

// subjectOf returns the speaker, or else the first person named, or noTerm.
func (x *Index) subjectOf(d *doc) termNumber {
	if d.speaker != noTerm {
		return d.speaker
	}
	subject, place := noTerm, math.MaxInt
	for _, u := range d.uses {
		if u.capitalised && int(u.first) < place && x.isSubject(u.term) {
			subject, place = u.term, int(u.first)
		}
	}
	return subject
}
