package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"winnow/internal/history/prose"
)

const maxTerms = 64

type term struct {
	text   string
	weight float64
}

// splitQuery returns the query's words, and the whole phrase if it has several. In a
// language that is written without spaces, such as Chinese, each pair of adjacent
// characters counts as a word.
func splitQuery(query string) []string {
	var words []string
	add := func(word string) {
		if word != "" && len(words) < maxTerms && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	isMark := func(r rune) bool { return unicode.IsPunct(r) && r != '_' && r != '-' && r != '/' || r == '`' }
	for field := range strings.FieldsSeq(fold(query)) {
		if !strings.ContainsFunc(field, prose.Unspaced) {
			add(cmp.Or(strings.TrimFunc(field, isMark), field))
			continue
		}
		for spaced := range strings.FieldsFuncSeq(field, prose.Unspaced) {
			add(strings.TrimFunc(spaced, isMark))
		}
		for run := range strings.FieldsFuncSeq(field, func(r rune) bool { return !prose.Unspaced(r) }) {
			characters := []rune(run)
			for i := range max(len(characters)-1, 1) {
				add(string(characters[i:min(i+2, len(characters))]))
			}
		}
	}
	if phrase := strings.Trim(fold(query), "\"'` "); len(words) > 1 && phrase != "" {
		words = append(words, phrase)
	}
	return words
}

// weigh gives rare terms more weight. If no document holds a word, weigh tries the word
// without its last one to three letters, so that "deployed" finds "deploy".
func weigh(words []string, documents []*document) []term {
	const shortestStem, longestEnding = 4, 3
	holders := func(word string) (count int) {
		for _, d := range documents {
			if strings.Contains(d.folded, word) {
				count++
			}
		}
		return count
	}
	terms := make([]term, len(words))
	for n, word := range words {
		held := holders(word)
		inflects := !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
		stem := []rune(word)
		for cut := 1; held == 0 && inflects && cut <= longestEnding && len(stem)-cut >= shortestStem; cut++ {
			if held = holders(string(stem[:len(stem)-cut])); held > 0 {
				word = string(stem[:len(stem)-cut])
			}
		}
		terms[n] = term{word, math.Log(1 + float64(len(documents)+1)/float64(held+1))}
	}
	return terms
}

// rateLine adds up the weights of the terms that occur in a line. A term counts double
// if it occurs as a whole word.
func rateLine(line string, terms []term) float64 {
	inWord := func(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !prose.Unspaced(r) }
	score := 0.0
	for _, t := range terms {
		before, after, found := strings.Cut(line, t.text)
		if !found {
			continue
		}
		score += t.weight
		last, _ := utf8.DecodeLastRuneInString(before)
		if next, _ := utf8.DecodeRuneInString(after); !inWord(last) && !inWord(next) {
			score += t.weight
		}
	}
	return score
}

// fold converts text to lower case. So that offsets stay the same, it leaves a letter
// unchanged if the letter's lower case has a different length in bytes.
func fold(text string) string {
	folded := []byte(text)
	for at, r := range text {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(folded[at:], lower)
		}
	}
	return string(folded)
}
