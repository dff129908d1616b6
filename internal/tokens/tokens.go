// Package tokens counts text as tiktoken-go does, offline.
package tokens

import (
	"sort"
	"sync"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// An Encoding is a tokenizer. It is safe for concurrent use.
type Encoding struct {
	Name string
	bpe  *tiktoken.Tiktoken
}

// O200k returns o200k_base, the encoding of current OpenAI models.
var O200k = sync.OnceValue(func() *Encoding {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	bpe, err := tiktoken.GetEncoding("o200k_base")
	if err != nil {
		panic(err) // the ranks are embedded
	}
	return &Encoding{Name: "o200k_base", bpe: bpe}
})

// ForModel returns a model's encoding. For a model that it does not know, it
// returns O200k as an estimate, and false.
func ForModel(model string) (encoding *Encoding, exact bool) {
	return O200k(), tiktoken.MODEL_TO_ENCODING[model] == "o200k_base"
}

// Count returns the tokens in text. Special tokens count as ordinary text.
func (e *Encoding) Count(text string) int { return len(e.bpe.EncodeOrdinary(text)) }

// Head returns a long prefix of text, cut between characters, that counts at
// most limit tokens. Its cost depends on limit, not on the length of text.
func (e *Encoding) Head(text string, limit int) string {
	cut := func(n int) string {
		for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		return text[:n]
	}
	return cut(e.longest(len(text), limit, cut))
}

// Tail is like Head, for a suffix.
func (e *Encoding) Tail(text string, limit int) string {
	cut := func(n int) string {
		for n > 0 && !utf8.RuneStart(text[len(text)-n]) {
			n--
		}
		return text[len(text)-n:]
	}
	return cut(e.longest(len(text), limit, cut))
}

func (e *Encoding) longest(size, limit int, cut func(int) string) int {
	return sort.Search(min(size, max(limit, 0)*8), func(n int) bool { return e.Count(cut(n+1)) > limit })
}
