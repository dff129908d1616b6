package search

import "sync"

// A sieve is the first pass of a search: a rough score for every document that
// matches, at a few instructions each, so that only the best are read closely.
type sieve struct {
	rough    []float32 // by document
	touched  []docNumber
	episodes []float32 // by episode: its score as one long document
	counts   []float32 // by episode, for the concept in hand
	counted  []int32
	groupOf  []int32 // by document
	hidden   []bool  // by group
}

var sieves = sync.Pool{New: func() any { return new(sieve) }}

func (x *Index) newSieve(hides func(group string) bool) *sieve {
	s, _ := sieves.Get().(*sieve)
	s.rough, s.touched = zeroed(s.rough, len(x.docs)), s.touched[:0]
	s.episodes, s.counts = zeroed(s.episodes, len(x.episodes)), zeroed(s.counts, len(x.episodes))
	s.groupOf, s.hidden = x.groupOf, make([]bool, len(x.groups))
	for group, number := range x.groups {
		s.hidden[number] = hides != nil && hides(group)
	}
	return s
}

func (s *sieve) hides(number docNumber) bool { return s.hidden[s.groupOf[number]] }

func zeroed(values []float32, n int) []float32 { return append(values[:0], make([]float32, n)...) }

func (s *sieve) credit(number docNumber, weight float32) {
	if s.rough[number] == 0 && weight > 0 && !s.hides(number) {
		s.touched = append(s.touched, number)
	}
	s.rough[number] += weight
}

func (s *sieve) add(x *Index, c concept) {
	for _, f := range c.forms {
		weight := float32(c.weight * f.weight)
		for _, p := range x.terms[f.term].postings {
			s.credit(p.doc, weight)
			if c.subject {
				continue
			}
			if s.counts[p.episode] == 0 {
				s.counted = append(s.counted, p.episode)
			}
			s.counts[p.episode] += float32(f.weight)
		}
	}
	for _, episode := range s.counted {
		s.episodes[episode] += float32(c.weight * saturate(float64(s.counts[episode])))
		s.counts[episode] = 0
	}
	s.counted = s.counted[:0]
	if c.subject {
		for _, number := range x.terms[c.forms[0].term].spoke {
			s.credit(number, float32(c.weight))
		}
	}
}

func saturate(matches float64) float64 { return matches * (saturation + 1) / (matches + saturation) }

// best returns the n documents with the highest rough scores.
func (s *sieve) best(n int) []docNumber {
	top := newLeaders(n)
	// Backwards, since among equals the newer wins.
	for i := len(s.touched) - 1; i >= 0; i-- {
		top.offer(s.touched[i], s.rough[s.touched[i]])
	}
	return top.numbers()
}
