package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentences yields the offset and the text of each sentence. A line's end ends
// one too, since much of what is read here is lists and logs.
func Sentences(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		emit := func(end int) bool {
			sentence := strings.TrimLeftFunc(text[start:end], unicode.IsSpace)
			offset := end - len(sentence)
			start, sentence = end, strings.TrimSpace(sentence)
			return sentence == "" || yield(offset, sentence)
		}
		for i, r := range text {
			if end := i + utf8.RuneLen(r); endsSentence(text[start:], r, end-start) && !emit(min(end, len(text))) {
				return
			}
		}
		emit(len(text))
	}
}

// endsSentence reports whether r, which ends at end, closes the sentence that text opens with.
func endsSentence(text string, r rune, end int) bool {
	switch r {
	case '\n', '\r', '。', '！', '？', '।', '؟':
		return true
	case '.', '!', '?':
		// A full stop ends no sentence before a small letter, as in "e.g. this", or after
		// the number of a list's item.
		next, _ := utf8.DecodeRuneInString(text[min(end+1, len(text)):])
		numbered := strings.Trim(text[:end], " \t#*-0123456789") == "."
		return strings.HasPrefix(text[end:], " ") && !unicode.IsLower(next) && !numbered
	}
	return false
}

// Unspaced reports whether r belongs to a script in which spaces do not mark off each
// word. Chinese has no spaces, and Korean attaches particles to its words.
func Unspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan))
}

// PlainShare returns how many words text has, and the share of them that are
// only letters, as opposed to numbers, paths and marks.
func PlainShare(text string) (words int, share float64) {
	plain := 0
	for field := range strings.FieldsSeq(text) {
		unspaced, odd := 0, false
		for _, r := range strings.TrimRight(strings.TrimLeft(field, `("'`), `.,;:!?)"'`) {
			if Unspaced(r) {
				unspaced++
			}
			odd = odd || r < utf8.RuneSelf && !unicode.IsLetter(r) && r != '\''
		}
		words, plain = words+unspaced/2+1, plain+unspaced/2
		if !odd {
			plain++
		}
	}
	return words, float64(plain) / float64(max(words, 1))
}
