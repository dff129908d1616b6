package tokens

import (
	"strings"
	"unicode/utf8"
)

// maxWord is the most bytes that a cut gives up to fall between two words. Part
// of a number or a name reads as a different one.
const maxWord = 24

// Head returns a long prefix of text that counts at most limit tokens: all of
// text if that fits, and at least one character if limit is 4 or more. It cuts
// between characters, and between words where that loses little. Its cost
// depends on what it returns, not on the rest.
func (e *Encoding) Head(text string, limit int) string {
	head := e.longest(len(text), limit, func(size int) string {
		end, _ := characterAround(text, size)
		return text[:end]
	})
	for lost := range min(maxWord, len(head)/4) {
		if shorter := head[:len(head)-lost]; betweenWords(text, len(shorter)) && (lost == 0 || e.Count(shorter) <= limit) {
			return shorter
		}
	}
	return head
}

// Tail is like [Encoding.Head], for a suffix.
func (e *Encoding) Tail(text string, limit int) string {
	tail := e.longest(len(text), limit, func(size int) string {
		_, start := characterAround(text, len(text)-size)
		return text[start:]
	})
	for lost := range min(maxWord, len(tail)/4) {
		if shorter := tail[lost:]; betweenWords(text, len(text)-len(shorter)) && (lost == 0 || e.Count(shorter) <= limit) {
			return shorter
		}
	}
	return tail
}

func betweenWords(text string, i int) bool {
	return i == 0 || i == len(text) || strings.ContainsAny(text[i-1:i+1], " \t\n")
}

// A trial is the count of the cut of some size.
type trial struct{ size, count int }

// longest searches the cuts of up to whole bytes. It returns only one that it
// has counted, since a shorter text can have more tokens than a longer one.
func (e *Encoding) longest(whole, limit int, cut func(size int) string) string {
	if limit <= 0 {
		return ""
	}
	try := func(size int) trial { return trial{size, e.Count(cut(size))} }

	var fits, over trial
	for size := 4 * min(limit, whole); ; size *= 2 {
		if whole <= 2*size+2*longestToken {
			size = whole // near enough that it might fit, though this cut would not
		}
		if over = try(size); over.count > limit {
			break
		}
		if size == whole {
			return cut(whole)
		}
		fits = over
	}

	// Settling for nearly all of a large limit bounds the number of steps.
	for step := 0; over.size-fits.size > 1 && fits.count < limit-limit/256; step++ {
		share := 0.5 // halving guards against text of very uneven density
		if step%3 != 2 {
			share = (float64(limit-fits.count) + 0.5) / float64(over.count-fits.count)
		}
		next := try(fits.size + max(1, int(share*float64(over.size-fits.size))))
		if next.count <= limit {
			fits = next
		} else {
			over = next
		}
	}
	return cut(fits.size)
}

// characterAround returns the bounds of the character that offset i would
// split, or i twice if it splits none.
func characterAround(text string, i int) (start, end int) {
	for start = i - 1; start >= 0 && start > i-utf8.UTFMax; start-- {
		if _, size := utf8.DecodeRuneInString(text[start:]); start+size > i {
			return start, start + size
		}
	}
	return i, i
}
