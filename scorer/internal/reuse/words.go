package reuse

import (
	"math"

	"winnow/internal/history"
)

// A cell stands for a word. Words that collide share one, which only blurs a
// feature.
type cell = uint16

// A wordTable says how each word has been used.
type wordTable [1 << 16]struct {
	lines   uint16 // distinct lines that hold it, up to a limit
	recency uint8  // 0 if the model never wrote it, else higher the later
	inTask  bool
}

const (
	latest = 64  // the recency of a word in the newest unit
	lately = 3   // units
	sample = 240 // bytes of a line or an item that are read for words
)

// surveyWords rates each line by the rare words that it shares with what the
// model has been saying, as a search engine would.
func (s *survey) surveyWords() {
	s.words = new(wordTable)
	var cells []cell
	ends := make([]int32, len(s.Lines))
	for id := range s.Lines {
		start := len(cells)
		cells = appendCells(cells, s.Lines[id].Text[:min(len(s.Lines[id].Text), sample)])
		ends[id] = int32(len(cells))
		for _, c := range cells[start:] {
			s.words[c].lines = min(s.words[c].lines+1, uint16(len(rarity)-1))
		}
	}
	for i, m := range s.History.Messages {
		person := s.History.Person(i)
		if !person && m.Role != history.Model {
			continue
		}
		s.cells = appendCells(s.cells[:0], s.Texts[i])
		for _, c := range s.cells {
			if person {
				s.words[c].inTask = true
			} else {
				s.words[c].recency = uint8(max(latest-s.messages[i].age, 1))
			}
		}
	}
	start := int32(0)
	for id, end := range ends {
		s.lines[id].words = s.words.count(cells[start:end])
		start = end
	}
}

// The weights of a word, by its lines and by its recency.
var rarity, freshness = func() (rarity [512]float32, freshness [latest + 1]float32) {
	for lines := range rarity {
		rarity[lines] = float32(1 / math.Sqrt(max(float64(lines), 4)/4))
	}
	for recency := 1; recency <= latest; recency++ {
		freshness[recency] = 1 / (1 + float32(latest-recency)/8)
	}
	return rarity, freshness
}()

// wordCounts counts the words of a text by who else has used them.
type wordCounts struct {
	all, inTask, written, lately uint8
	heat                         float32 // from 0 to 1: of its rarest, freshest word that the model wrote
}

func (t *wordTable) count(cells []cell) (counts wordCounts) {
	for _, c := range cells {
		word := t[c]
		counts.all++
		if word.inTask {
			counts.inTask++
		}
		if word.recency > 0 {
			counts.written++
			counts.lately += uint8(level(word.recency > latest-lately))
			counts.heat = max(counts.heat, rarity[word.lines]*freshness[word.recency])
		}
	}
	return counts
}

// appendCells appends the cell of each word of three letters or more, ignoring
// case. It splits snake_case and camelCase.
func appendCells(cells []cell, text string) []cell {
	const prime = 16777619
	hash, letters, afterSmall := uint32(0), 0, false
	for i := 0; i <= len(text); i++ {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		small, capital := c-'a' < 26, c-'A' < 26
		if !small && (!capital || afterSmall) {
			if letters >= 3 {
				cells = append(cells, cell(hash^hash>>16))
			}
			hash, letters = 0, 0
		}
		if small || capital {
			hash = (hash ^ uint32(c|0x20)) * prime
			letters++
		}
		afterSmall = small
	}
	return cells
}
