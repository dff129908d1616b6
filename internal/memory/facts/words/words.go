// Package words turns text into search terms. It splits any script, and knows
// the word forms of English alone.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWord is the bytes of a word that count; a SHA-256 in hex just fits.
const maxWord = 64

// A Word is one word of a text.
type Word struct {
	Plain       string // in lower case, without accents and without 's or the like
	Capitalised bool
}

// Split returns the words of text. Scripts that use no spaces give each
// character and each pair of characters.
func Split(text string) []Word {
	var found []Word
	var letters []byte
	var capitalised bool
	var unspaced rune // the previous character, if it is of such a script
	flush := func() {
		if len(letters) > 0 {
			found = append(found, Word{Plain: uncontract(string(letters)), Capitalised: capitalised})
			letters = letters[:0]
		}
	}
	for _, r := range norm.NFKD.String(text) {
		previous := unspaced
		unspaced = 0
		switch {
		case r >= 0x300 && r <= 0x36f: // an accent
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer):
			flush()
			found = append(found, Word{Plain: string(r)})
			if previous != 0 {
				found = append(found, Word{Plain: string(previous) + string(r)})
			}
			unspaced = r
		case unicode.IsLetter(r), unicode.IsDigit(r), len(letters) > 0 && unicode.IsMark(r):
			if len(letters) == 0 {
				capitalised = unicode.IsUpper(r)
			}
			if len(letters) < maxWord {
				letters = utf8.AppendRune(letters, unicode.ToLower(r))
			}
		case (r == '\'' || r == '’') && len(letters) > 0 && len(letters) < maxWord:
			letters = append(letters, '\'')
		default:
			flush()
		}
	}
	flush()
	return found
}

func uncontract(word string) string {
	word = strings.TrimRight(word, "'")
	base, ending, _ := strings.Cut(word, "'")
	switch ending {
	case "", "s", "m", "d", "re", "ve", "ll":
		return base
	case "t":
		return "not"
	}
	return strings.ReplaceAll(word, "'", "")
}

// Term returns what all forms of the word share. It is empty for a word that
// says nothing about a topic.
func (w Word) Term() string {
	plain := w.Plain
	if base, ok := irregular[plain]; ok {
		plain = base
	}
	if functionWords[plain] {
		return ""
	}
	env := snowballstem.NewEnv(plain)
	english.Stem(env)
	return env.Current()
}

// FirstPerson reports whether the word stands for the one who speaks.
func (w Word) FirstPerson() bool { return firstPerson[w.Plain] }

// Terms returns the terms of text, in order.
func Terms(text string) []string {
	var terms []string
	for _, word := range Split(text) {
		if term := word.Term(); term != "" {
			terms = append(terms, term)
		}
	}
	return terms
}
