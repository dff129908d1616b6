package reuse

import (
	"iter"

	"winnow/internal/history"
	"winnow/internal/items"
)

// A wordTable says who has used a word. Words that collide share a cell, which
// only blurs a feature.
type wordTable [1 << 16]uint8

const (
	inTask uint8 = 1 << iota
	writtenEver
	writtenLately
)

const lately = 3 // units

func newWordTable(x *items.Index) *wordTable {
	var table wordTable
	h := x.History
	for i, m := range h.Messages {
		var mark uint8
		switch {
		case h.Person(i):
			mark = inTask
		case m.Role != history.Model:
			continue
		case h.UnitOf(i) >= len(h.Units)-lately:
			mark = writtenEver | writtenLately
		default:
			mark = writtenEver
		}
		for cell := range wordCells(x.Texts[i]) {
			table[cell] |= mark
		}
	}
	return &table
}

// wordCounts counts the words of an item by who else has used them.
type wordCounts struct{ all, inTask, ever, lately int }

func (t *wordTable) count(text string) wordCounts {
	const sample = 160
	var counts wordCounts
	for cell := range wordCells(text[:min(len(text), sample)]) {
		counts.all++
		counts.inTask += int(t[cell] & inTask)
		counts.ever += int(t[cell] & writtenEver / writtenEver)
		counts.lately += int(t[cell] & writtenLately / writtenLately)
	}
	return counts
}

// wordCells yields a hash of each word of three letters or more, ignoring case.
// It splits snake_case and camelCase.
func wordCells(text string) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		const prime = 16777619
		hash, letters, afterSmall := uint32(0), 0, false
		for i := 0; i <= len(text); i++ {
			var c byte
			if i < len(text) {
				c = text[i]
			}
			small, capital := c-'a' < 26, c-'A' < 26
			if !small && (!capital || afterSmall) {
				if letters >= 3 && !yield(uint16(hash^hash>>16)) {
					return
				}
				hash, letters = 0, 0
			}
			if small || capital {
				hash = (hash ^ uint32(c|0x20)) * prime
				letters++
			}
			afterSmall = small
		}
	}
}
