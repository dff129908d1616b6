package dates

import (
	"strings"
	"time"
)

var (
	directions = map[string]int{"last": -1, "past": -1, "this": 0, "next": 1, "coming": 1}
	counts     = map[string]int{
		"a": 1, "one": 1, "two": 2, "couple": 2, "three": 3, "few": 3, "four": 4, "several": 4,
		"five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12,
	}
	weekdays = func() map[string]time.Weekday {
		names := map[string]time.Weekday{"tues": time.Tuesday, "thurs": time.Thursday}
		for day := time.Sunday; day <= time.Saturday; day++ {
			name := strings.ToLower(day.String())
			names[name], names[name[:3]] = day, day
		}
		return names
	}()
)

func (r reader) relative() (Span, int) {
	switch {
	case r.is(0, "today", "tonight"):
		return r.shifted("day", 0), 1
	case r.is(0, "yesterday"):
		return r.shifted("day", -1), 1
	case r.is(0, "tomorrow"):
		return r.shifted("day", 1), 1
	case r.is(0, "other") && r.is(-1, "the") && r.is(1, "day"):
		return days(r.today-7, r.today-1), 2
	}
	if direction, ok := directions[r.word(0)]; ok {
		// "The last week of May" is no distance from today, nor is "this may help".
		if span := r.shifted(r.word(1), direction); span != (Span{}) && !r.is(2, "of") && (direction != 0 || !r.is(1, "may")) {
			return span, 2
		}
		return Span{}, 0
	}
	count := max(counts[r.word(0)], r.number(0, 1, 200))
	if unit := r.skip(1, "of"); count != 0 && r.is(unit+1, "ago", "back") {
		if span := r.shifted(strings.TrimSuffix(r.word(unit), "s"), -count); span != (Span{}) {
			return span, unit + 2
		}
	}
	return Span{}, 0
}

// shifted returns the unit of time that lies so many from today's, or the zero
// Span if the word is no such unit.
func (r reader) shifted(unit string, by int) Span {
	today, step := r.today.Time(), Day(by)
	monday := r.today - sinceWeekday(today, time.Monday)
	switch unit {
	case "day", "night", "morning", "afternoon", "evening":
		return days(r.today+step, r.today+step)
	case "week":
		return days(monday+7*step, monday+7*step+6)
	case "weekend":
		return days(monday+7*step+5, monday+7*step+6)
	case "month":
		return months(today.Year(), today.Month()+time.Month(by), 1)
	case "year":
		return months(today.Year()+by, time.January, 12)
	}
	if weekday, ok := weekdays[unit]; ok {
		day := r.today - sinceWeekday(today, weekday)
		if by < 0 && day == r.today {
			day -= 7
		} else if by > 0 || by == 0 && day < monday {
			day += 7
		}
		return days(day, day)
	}
	month, length := monthNames[unit], 1
	if month == 0 {
		month, length = seasons[unit], 3
	}
	if month == 0 {
		return Span{}
	}
	span := months(today.Year(), month, length)
	for by < 0 && span.Last >= r.today {
		span = months(span.First.Time().Year()-1, month, length)
	}
	if by > 0 && span.First <= r.today {
		span = months(today.Year()+1, month, length)
	}
	return span
}

func sinceWeekday(today time.Time, weekday time.Weekday) Day {
	return Day((today.Weekday() - weekday + 7) % 7)
}
