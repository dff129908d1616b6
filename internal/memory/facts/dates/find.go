package dates

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"winnow/internal/memory/facts/words"
)

// A Mention is a span, and the words that name it: text[Start:End].
type Mention struct {
	Span
	Start, End int
}

// Find returns the times that a text names, given when it was written. Dates
// such as 01/02/2024 are ambiguous, and count as their year.
func Find(text []words.Word, written time.Time) []Mention {
	var found []Mention
	for at := 0; at < len(text); {
		r := reader{text: text, at: at, today: DayOf(written)}
		span, length := r.absolute()
		if length == 0 {
			span, length = r.relative()
		}
		if length > 0 {
			found = append(found, Mention{Span: span, Start: at, End: at + length})
		}
		at += max(length, 1)
	}
	return found
}

// A reader tries one place in a text. Its methods return a length of zero
// where they find nothing.
type reader struct {
	text  []words.Word
	at    int
	today Day
}

func (r reader) word(offset int) string {
	if i := r.at + offset; i >= 0 && i < len(r.text) {
		return r.text[i].Plain
	}
	return ""
}

func (r reader) is(offset int, options ...string) bool {
	return slices.Contains(options, r.word(offset))
}

func (r reader) number(offset, low, high int) int {
	word := r.word(offset)
	if word == "" || word[0] > '9' {
		return 0
	}
	for _, ordinal := range []string{"st", "nd", "rd", "th"} {
		word = strings.TrimSuffix(word, ordinal)
	}
	if n, err := strconv.Atoi(word); err == nil && n >= low && n <= high {
		return n
	}
	return 0
}

func (r reader) year(offset int) int { return r.number(offset, 1900, 2100) }

func (r reader) day(offset int) int { return r.number(offset, 1, 31) }

var monthNames = func() map[string]time.Month {
	names := map[string]time.Month{"sept": time.September}
	for month := time.January; month <= time.December; month++ {
		name := strings.ToLower(month.String())
		names[name], names[name[:3]] = month, month
	}
	return names
}()

// seasons are those of the northern hemisphere.
var seasons = map[string]time.Month{
	"spring": time.March, "summer": time.June, "autumn": time.September, "fall": time.September, "winter": time.December,
}

func (r reader) skip(offset int, filler string) int {
	if r.word(offset) == filler {
		return offset + 1
	}
	return offset
}

func (r reader) absolute() (Span, int) {
	if year := r.year(0); year != 0 {
		return r.fromYear(year)
	}
	if day, next := r.day(0), r.skip(1, "of"); day != 0 && monthNames[r.word(next)] != 0 {
		return r.withYear(next+1, func(year int) Span { return oneDay(year, monthNames[r.word(next)], day) })
	}
	month, length := monthNames[r.word(0)], 1
	if day := r.day(1); month != 0 && day != 0 {
		return r.withYear(2, func(year int) Span { return oneDay(year, month, day) })
	}
	if month == 0 {
		month, length = seasons[r.word(0)], 3
	}
	// Alone, "may", "March" and "fall" are as likely to be other words.
	introduced := r.is(-1, "in", "during", "since", "of", "until", "early", "mid", "late") || r.is(-1, "the") && r.is(-2, "in", "during", "over")
	if month != 0 && (introduced || r.year(r.skip(1, "of")) != 0) {
		return r.withYear(1, func(year int) Span { return months(year, month, length) })
	}
	return Span{}, 0
}

func oneDay(year int, month time.Month, day int) Span {
	return days(date(year, month, day), date(year, month, day))
}

// fromYear reads ISO 8601, whose parts are words of their own.
func (r reader) fromYear(year int) (Span, int) {
	month := time.Month(r.number(1, 1, 12))
	if month == 0 || len(r.word(1)) != 2 {
		return months(year, time.January, 12), 1
	}
	digits, _, _ := strings.Cut(r.word(2), "t")
	if day, err := strconv.Atoi(digits); err == nil && day >= 1 && day <= 31 {
		return oneDay(year, month, day), 3
	}
	return months(year, month, 1), 2
}

func (r reader) withYear(offset int, in func(year int) Span) (Span, int) {
	if next := r.skip(offset, "of"); r.year(next) != 0 {
		return in(r.year(next)), next + 1
	}
	span := in(r.today.Time().Year())
	span.AnyYear = true
	return span, offset
}
