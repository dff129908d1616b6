package search

import (
	"cmp"
	"slices"
)

const (
	// minSeeds is how many documents, at least, the second pass starts from.
	minSeeds = 200
	// nearSeeds is how many more the embeddings add.
	nearSeeds = 50
)

type hit struct {
	doc   *doc
	score float64
}

// Search returns the IDs of at most limit documents, best first.
func (x *Index) Search(q Query, limit int) []string {
	sieve := x.newSieve(q.Hides)
	defer sieves.Put(sieve)
	s := &scorer{x: x, spans: x.resolve(q.Dates), asksWhen: q.AsksWhen, episodes: sieve.episodes, wanted: map[termNumber][]match{}}
	for _, entity := range q.Entities {
		if number, ok := x.byText[entity]; ok && x.isSubject(number) {
			s.subjects = append(s.subjects, number)
		}
	}
	timely := x.during(s.spans)
	s.dateWorth = dateWeight * x.rarity(len(timely))
	for _, number := range timely {
		sieve.credit(number, float32(s.dateWorth))
	}

	var near []docNumber
	s.meaning = x.vectors.meaningOf(q.Vector, nil)
	if s.meaning != nil {
		near = x.vectors.nearest(s.meaning.query, nearSeeds, sieve.hides)
	}
	var hits []hit
	pass := func(concepts []concept) {
		for _, c := range concepts {
			sieve.add(x, c)
		}
		s.learn(concepts)
		hits = s.rank(append(sieve.best(max(limit, minSeeds)), near...))
	}
	asked := x.concepts(q)
	pass(asked)
	s.meaning = x.vectors.meaningOf(q.Vector, hits)
	if more := x.feedback(hits, asked); len(more) > 0 || s.meaning != nil {
		pass(more)
	}

	if len(s.spans) == 0 && !q.AsksWhen { // a question about the past wants the past
		s.preferNewest(hits, len(asked))
	}
	ids := make([]string, min(len(hits), limit))
	for i := range ids {
		ids[i] = hits[i].doc.id
	}
	return ids
}

// rank scores the seeds and, in a dialogue, the turns around them.
func (s *scorer) rank(seeds []docNumber) []hit {
	var hits []hit
	seen := make(map[*doc]bool, len(seeds))
	for _, number := range seeds {
		seed := s.x.docs[number]
		for offset := -reach; offset <= reach; offset++ {
			if d := s.x.neighbour(seed, offset); d != nil && !seen[d] {
				seen[d] = true
				hits = append(hits, hit{d, s.score(d)})
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return b.doc.compareAge(a.doc)
	})
	return hits
}

// compareAge is positive if d is the newer.
func (d *doc) compareAge(other *doc) int {
	return cmp.Or(d.time.Compare(other.time), cmp.Compare(d.number, other.number))
}
