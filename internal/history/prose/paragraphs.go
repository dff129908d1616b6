package prose

import (
	"iter"
	"strings"
)

// A Paragraph is a few consecutive lines of natural language. Each line is an exact part
// of the text that it came from, without a file viewer's line number.
type Paragraph struct {
	Lines     []string
	Size      int  // in bytes
	IsComment bool // it is a comment in source code
}

// Paragraphs yields the natural language in a text that may also hold code, logs or
// tables. A long paragraph comes in several parts, and so does a list.
func Paragraphs(text string) iter.Seq[Paragraph] {
	const leastWords = 5 // in a paragraph's first line
	return func(yield func(Paragraph) bool) {
		var p Paragraph
		for line := range shortLines(text) {
			if p.Lines == nil && len(line) < leastWords*len("word ") {
				continue
			}
			words, isComment := plainWords(line)
			if p.Lines != nil && (words == 0 || isComment != p.IsComment || isItem(line) || p.isFull()) {
				if !yield(p) {
					return
				}
				p = Paragraph{}
			}
			if words >= leastWords || words > 0 && p.Lines != nil {
				p.Lines, p.Size, p.IsComment = append(p.Lines, line), p.Size+len(line), isComment
			}
		}
		if p.Lines != nil {
			yield(p)
		}
	}
}

// shortLines yields each line of a text, trimmed. It also breaks a line at the line
// breaks that are escaped in JSON, and breaks a long one into sentences.
func shortLines(text string) iter.Seq[string] {
	const longLine = 450 // bytes
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			for line := range strings.SplitSeq(line, `\n`) {
				if line = withoutNumber(strings.TrimSpace(line)); len(line) <= longLine {
					if !yield(line) {
						return
					}
					continue
				}
				for _, sentence := range Sentences(line) {
					if len(sentence) > longLine {
						sentence = "" // no person wrote that
					}
					if !yield(sentence) {
						return
					}
				}
			}
		}
	}
}

// withoutNumber takes off the number that a file viewer puts before a line.
func withoutNumber(line string) string {
	if rest := strings.TrimLeft(line, "0123456789"); len(rest) < len(line) {
		if text := strings.TrimLeft(rest, "→\t:|"); len(text) < len(rest) {
			return strings.TrimSpace(text)
		}
	}
	return line
}

// plainWords counts the words in a line of natural language. It returns 0 for any other line.
func plainWords(line string) (words int, isComment bool) {
	body := strings.TrimLeft(line, "+ \t")
	if isComment = strings.HasPrefix(body, "//") || strings.HasPrefix(body, "/*"); isComment {
		body = strings.TrimLeft(body, "/* ")
	}
	looksLikeCode := strings.ContainsAny(body, "{}=") || strings.Contains(body, `("`) || strings.Contains(body, `, "`)
	if looksLikeCode && !strings.Contains(body, "`") { // prose puts code between backticks
		return 0, false
	}
	words, share := PlainShare(strings.TrimLeft(body, "-*#> "))
	if share < 0.5 {
		return 0, false
	}
	return words, isComment
}

func isItem(line string) bool {
	mark, _, _ := strings.Cut(line, " ")
	return mark == "-" || strings.Trim(mark, "0123456789") == "." || strings.HasPrefix(mark, "#")
}

// isFull reports whether a paragraph is long enough to end here. It waits for the end
// of a sentence, within reason.
func (p *Paragraph) isFull() bool {
	const usualSize = 350 // bytes
	last := p.Lines[len(p.Lines)-1]
	return p.Size > 2*usualSize || p.Size > usualSize && strings.ContainsAny(last[len(last)-1:], ".!?")
}
