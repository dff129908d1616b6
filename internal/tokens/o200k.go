package tokens

import "unicode/utf8"

// An o200k splits text into pieces, roughly words, and merges each piece from
// bytes into tokens on its own.
type o200k struct {
	vocab *vocabulary
	memo  memo
}

func newO200k() *o200k {
	for r := range classes {
		classes[r] = classOf(rune(r))
	}
	return &o200k{vocab: loadVocabulary()}
}

func (o *o200k) count(text string) (total int) {
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // strings.ToValidUTF8 would replace a whole run of bad bytes at once
	}
	var seen repeats
	for start := 0; start < len(text); {
		end := pieceEnd(text, start)
		if end-start > memoMaxPiece {
			total += seen.count(o.vocab, text[start:end])
		} else {
			key := memoKey(text[start:], end-start)
			count, ok := o.memo.get(key)
			if !ok {
				count = o.vocab.count(text[start:end])
				o.memo.put(key, count)
			}
			total += count
		}
		start = end
	}
	return total
}
