// Package sieve speeds up regular expressions that most texts do not match.
//
// Go's regexp tries each alternative at each byte. A sieve first looks for the plain
// words that a match would have to hold, which is many times quicker.
package sieve

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Regexp gives the same results as a [regexp.Regexp].
type Regexp struct {
	exact *regexp.Regexp
	words words
}

// MustCompile is [regexp.MustCompile].
func MustCompile(expression string) *Regexp {
	exact := regexp.MustCompile(expression)
	tree, _ := syntax.Parse(expression, syntax.Perl) // it has just been compiled
	return &Regexp{exact, wordsOf(tree)}
}

// MatchString is [regexp.Regexp.MatchString].
func (r *Regexp) MatchString(text string) bool {
	return r.words.areIn(text, new(string)) && r.exact.MatchString(text)
}

// FindStringSubmatch is [regexp.Regexp.FindStringSubmatch].
func (r *Regexp) FindStringSubmatch(text string) []string {
	if !r.words.areIn(text, new(string)) {
		return nil
	}
	return r.exact.FindStringSubmatch(text)
}

// words is a condition that every matching text meets. The zero value is always met.
type words struct {
	word     string
	anyCase  bool
	all, any []words
}

func wordsOf(tree *syntax.Regexp) words {
	var parts []words
	for _, part := range tree.Sub {
		parts = append(parts, wordsOf(part))
	}
	// U+FFFD in an expression also matches invalid bytes, so it is not looked for.
	isWord := tree.Op == syntax.OpLiteral && !slices.Contains(tree.Rune, utf8.RuneError)
	switch {
	case isWord && tree.Flags&syntax.FoldCase != 0:
		return words{word: fold(string(tree.Rune)), anyCase: true}
	case isWord:
		return words{word: string(tree.Rune)}
	case tree.Op == syntax.OpCharClass && isTwoCharacters(tree.Rune):
		return words{any: []words{{word: string(tree.Rune[0])}, {word: string(tree.Rune[2])}}}
	case tree.Op == syntax.OpAlternate:
		return words{any: parts}
	case tree.Op == syntax.OpConcat, tree.Op == syntax.OpCapture, tree.Op == syntax.OpPlus:
		return words{all: parts}
	}
	return words{}
}

// isTwoCharacters reports whether a class, which is a list of ranges, is like ['’].
func isTwoCharacters(class []rune) bool {
	return len(class) == 4 && class[0] == class[1] && class[2] == class[3] && !slices.Contains(class, utf8.RuneError)
}

// areIn keeps the folded text in folded, once it has needed it.
func (w *words) areIn(text string, folded *string) bool {
	if w.anyCase {
		if *folded == "" {
			*folded = fold(text)
		}
		return strings.Contains(*folded, w.word)
	}
	for i := range w.all {
		if !w.all[i].areIn(text, folded) {
			return false
		}
	}
	for i := range w.any {
		if w.any[i].areIn(text, folded) {
			return true
		}
	}
	return w.any == nil && strings.Contains(text, w.word)
}

// fold goes through upper case, because some letters have two lower cases, as s has ſ.
func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }
