package search

import (
	"cmp"
	"math"
	"slices"
)

type leader struct {
	doc   docNumber
	score float32
}

func (a leader) compare(b leader) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(b.doc, a.doc)
}

// leaders keeps the best few of many documents, the newer first among equals.
// Most offers cost one comparison.
type leaders struct {
	limit int
	kept  []leader
	bar   leader // the worst of a full set
}

func newLeaders(limit int) *leaders {
	return &leaders{limit: limit, bar: leader{score: -math.MaxFloat32}}
}

func (l *leaders) offer(doc docNumber, score float32) {
	if score > l.bar.score || score == l.bar.score && doc > l.bar.doc {
		if l.kept = append(l.kept, leader{doc, score}); len(l.kept) >= 2*l.limit {
			l.bar = l.sorted()[l.limit-1]
		}
	}
}

func (l *leaders) sorted() []leader {
	slices.SortFunc(l.kept, leader.compare)
	l.kept = l.kept[:min(len(l.kept), l.limit)]
	return l.kept
}

func (l *leaders) numbers() []docNumber {
	var numbers []docNumber
	for _, kept := range l.sorted() {
		numbers = append(numbers, kept.doc)
	}
	return numbers
}
