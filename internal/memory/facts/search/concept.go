package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"winnow/internal/memory/facts/words"
)

const (
	maxConcepts   = 32 // of a long question, the rarest words count
	maxPrefixScan = 256
	feedbackHits  = 3
	feedbackTerms = 10
	commonOneIn   = 10 // a term in more than one document in so many is common
)

// A form is a term that stands for a concept, and how well.
type form struct {
	term   termNumber
	weight float64
}

// A concept is one thing that a query asks about.
type concept struct {
	forms   []form
	weight  float64
	subject bool // forms[0] is a person: it counts only where it stands
}

func (x *Index) rarity(docs int) float64 {
	all := len(x.numbers)
	docs = min(docs, all)
	return math.Log(1 + (float64(all-docs)+0.5)/(float64(docs)+0.5))
}

func (t *term) docs() int { return len(t.postings) }

func (x *Index) common(t *term) bool { return (t.docs()+len(t.spoke))*commonOneIn > len(x.numbers) }

// isSubject reports whether a term names a speaker, or one of whom much is said.
func (x *Index) isSubject(number termNumber) bool {
	t := &x.terms[number]
	return len(t.spoke) > 0 || x.common(t) && t.capitalised*10 >= t.docs()*9
}

// concepts returns what the index knows of a query's words.
func (x *Index) concepts(q Query) []concept {
	var found []concept
	seen := map[string]bool{}
	add := func(text string, weight float64) {
		if !seen[text] {
			seen[text] = true
			if c := x.concept(text, weight); len(c.forms) > 0 {
				found = append(found, c)
			}
		}
	}
	for _, text := range q.Terms {
		add(text, 1)
	}
	for i := 1; i < len(q.Terms); i++ {
		// "Data base" finds "database".
		if _, ok := x.byText[q.Terms[i-1]+q.Terms[i]]; ok {
			add(q.Terms[i-1]+q.Terms[i], 1)
		}
	}
	for _, text := range q.Keywords {
		add(text, keywordWeight)
	}
	if len(q.Terms) == 0 {
		for _, text := range q.Entities { // "What do you know about me?"
			add(text, 1)
		}
	}
	slices.SortStableFunc(found, func(a, b concept) int { return cmp.Compare(b.weight, a.weight) })
	return found[:min(len(found), maxConcepts)]
}

func (x *Index) concept(text string, weight float64) concept {
	var c concept
	docs := 0.0
	include := func(number termNumber, weight float64) {
		if t := &x.terms[number]; t.docs()+len(t.spoke) > 0 {
			c.forms = append(c.forms, form{number, weight})
			docs += weight * float64(t.docs()+len(t.spoke))
		}
	}
	if number, ok := x.byText[text]; ok {
		include(number, 1)
		c.subject = x.isSubject(number)
		if c.subject && x.common(&x.terms[number]) {
			weight *= subjectWeight
		}
	}
	if !c.subject {
		related := x.byPrefix[text[:min(len(text), prefixLength)]]
		for _, number := range related[:min(len(related), maxPrefixScan)] {
			if other := x.terms[number].text; other != text && (strings.HasPrefix(other, text) || strings.HasPrefix(text, other)) {
				include(number, prefixWeight)
			}
		}
		for _, member := range words.Members(text) {
			if number, ok := x.byText[member]; ok {
				include(number, memberWeight)
			}
		}
	}
	c.weight = weight * x.rarity(int(docs+0.5))
	return c
}

// feedback returns the rare words of the best hits, which find what is said of
// the same things in other words.
func (x *Index) feedback(best []hit, asked []concept) []concept {
	worth := map[termNumber]float64{}
	for _, h := range best[:min(len(best), feedbackHits)] {
		for _, u := range h.doc.uses {
			if t := &x.terms[u.term]; t.docs() > 1 && len(t.spoke) == 0 && !x.common(t) {
				worth[u.term] += x.rarity(t.docs()) * h.score
			}
		}
	}
	for _, c := range asked {
		delete(worth, c.forms[0].term)
	}
	terms := slices.SortedFunc(maps.Keys(worth), func(a, b termNumber) int {
		return cmp.Or(cmp.Compare(worth[b], worth[a]), cmp.Compare(x.terms[a].text, x.terms[b].text))
	})
	var found []concept
	for _, number := range terms[:min(len(terms), feedbackTerms)] {
		weight := feedbackWeight * x.rarity(x.terms[number].docs()) * worth[number] / worth[terms[0]]
		found = append(found, concept{forms: []form{{number, 1}}, weight: weight})
	}
	return found
}
