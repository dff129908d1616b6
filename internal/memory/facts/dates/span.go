// Package dates finds the days that an English text names, such as
// "8 May 2023", "2023-05" or "two weeks ago".
package dates

import "time"

// A Day counts calendar days from 1 January 1970.
type Day int32

const secondsPerDay = 24 * 60 * 60

// DayOf returns the day that t has in its own time zone.
func DayOf(t time.Time) Day { return date(t.Date()) }

func date(year int, month time.Month, day int) Day {
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// Time returns the day's start in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// A Span is the days from First to Last, both included.
type Span struct {
	First, Last Day
	// AnyYear means that the text named no year. The span is then the one in
	// the year of the text.
	AnyYear bool
}

// Days returns the span's length.
func (s Span) Days() int { return int(s.Last-s.First) + 1 }

// Overlaps reports whether the spans share a day.
func (s Span) Overlaps(other Span) bool { return s.First <= other.Last && other.First <= s.Last }

// InYear returns the span that starts on the same date of another year.
func (s Span) InYear(year int) Span {
	first := s.First.Time()
	shift := DayOf(first.AddDate(year-first.Year(), 0, 0)) - s.First
	return Span{First: s.First + shift, Last: s.Last + shift}
}

func days(first, last Day) Span { return Span{First: first, Last: last} }

func months(year int, first time.Month, count int) Span {
	return days(date(year, first, 1), date(year, first+time.Month(count), 0))
}
