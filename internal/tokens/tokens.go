// Package tokens counts text exactly as tiktoken-go's EncodeOrdinary does,
// offline, and in time that is n log n at worst.
//
// Text is split into pieces, roughly words, and each piece is merged from
// bytes into tokens on its own.
package tokens

import (
	"sync"
	"unicode/utf8"
)

// An Encoding is a tokenizer. It is safe for concurrent use.
type Encoding struct {
	Name string

	split splitter
	vocab *vocabulary
	memo  memo
}

// O200k returns o200k_base, the encoding of current OpenAI models.
var O200k = sync.OnceValue(func() *Encoding { return load("o200k_base", splitO200k) })

var cl100k = sync.OnceValue(func() *Encoding { return load("cl100k_base", splitCl100k) })

func load(name string, split splitter) *Encoding {
	loadClasses()
	vocab, err := loadVocabulary(name)
	if err != nil {
		panic(err) // the ranks are embedded, and the tests load them
	}
	return &Encoding{Name: name, split: split, vocab: vocab}
}

// Count returns the tokens in text. Special tokens count as ordinary text, and
// each byte of invalid UTF-8 as a U+FFFD.
func (e *Encoding) Count(text string) int {
	if !utf8.ValidString(text) {
		text = replaceInvalid(text)
	}
	var seen repeats
	total := 0
	for start := 0; start < len(text); {
		end := e.split(text, start)
		if end-start > memoMaxPiece {
			total += seen.count(e.vocab, text[start:end])
		} else {
			key := memoKey(text[start:], end-start)
			count, ok := e.memo.get(key)
			if !ok {
				count = e.vocab.count(text[start:end])
				e.memo.put(key, count)
			}
			total += count
		}
		start = end
	}
	return total
}

// replaceInvalid differs from strings.ToValidUTF8, which replaces a whole run
// of bad bytes at once.
func replaceInvalid(text string) string {
	valid := make([]byte, 0, len(text)+len(text)/4)
	for _, r := range text {
		valid = utf8.AppendRune(valid, r)
	}
	return string(valid)
}
