// Package tokens counts text offline, with tiktoken-go.
//
// The exception is o200k_base, which nearly every request uses. It has a much
// faster counter here, which the tests hold to tiktoken-go's counts.
package tokens

import (
	"strings"
	"sync"
	"unicode"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"winnow/internal/models"
)

// An Encoding is a tokenizer. It is safe for concurrent use.
type Encoding struct {
	Name   string
	count  func(text string) int
	images models.Images
}

// Count returns the tokens in text, in time that is about linear. Special tokens
// count as ordinary text, and each byte of invalid UTF-8 as a U+FFFD.
func (e *Encoding) Count(text string) int { return e.count(text) }

// O200k returns o200k_base, the encoding of current OpenAI models.
var O200k = sync.OnceValue(func() *Encoding { return &Encoding{Name: "o200k_base", count: newO200k().count} })

var cl100k = sync.OnceValue(func() *Encoding {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	library := embedded(tiktoken.GetEncoding("cl100k_base"))
	return &Encoding{Name: "cl100k_base", count: func(text string) (total int) {
		for text != "" {
			end := chunkEnd(text)
			total += len(library.EncodeOrdinary(text[:end]))
			text = text[end:]
		}
		return total
	}}
})

// maxChunk is the most bytes that tiktoken-go gets at once: its time grows with
// the square of a word's length.
const maxChunk = 1024

// chunkEnd cuts after a word or a number if there is one, since no token of
// cl100k_base goes on past either. Any other cut may add a token.
func chunkEnd(text string) int {
	if len(text) <= maxChunk {
		return len(text)
	}
	end, _ := characterAround(text, maxChunk)
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	beforeLastWord := strings.TrimRightFunc(text[:end], inWord)
	if whole := strings.TrimRightFunc(beforeLastWord, func(r rune) bool { return !inWord(r) }); whole != "" {
		return len(whole)
	}
	return end
}

// embedded unwraps what was read from the embedded ranks, which the tests load.
func embedded[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
