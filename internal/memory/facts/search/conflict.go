package search

import "slices"

// maxRivals is how many of the best hits are checked for conflicts.
const maxRivals = 40

// preferNewest moves a hit ahead of an older one that it seems to revise. The
// first asked concepts are the question's own.
func (s *scorer) preferNewest(hits []hit, asked int) {
	for later := 1; later < min(len(hits), maxRivals); later++ {
		h := hits[later]
		if at := slices.IndexFunc(hits[:later], func(old hit) bool { return s.revises(h.doc, old.doc, asked) }); at >= 0 {
			copy(hits[at+1:later+1], hits[at:later])
			hits[at] = h
		}
	}
}

// revises reports whether a document is newer than another, says much the same
// of the same subject, and answers the question at least as fully.
func (s *scorer) revises(d, old *doc, asked int) bool {
	if d.speaker != old.speaker || d.compareAge(old) < 0 {
		return false
	}
	answers := false
	for _, was := range s.matches(old) {
		if was.concept >= asked {
			continue
		}
		if !slices.ContainsFunc(s.matches(d), func(m match) bool { return m.concept == was.concept && m.use.stated }) {
			return false
		}
		answers = answers || !s.concepts[was.concept].subject
	}
	shared := 0
	for _, u := range old.uses {
		if _, ok := d.use(u.term); ok {
			shared++
		}
	}
	return (answers || 2*shared >= max(len(d.uses), len(old.uses))) && 2*shared >= min(len(d.uses), len(old.uses)) &&
		shared > 0 && s.x.subjectOf(d) == s.x.subjectOf(old)
}
