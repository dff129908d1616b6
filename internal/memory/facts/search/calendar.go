package search

import (
	"slices"

	"winnow/internal/memory/facts/dates"
)

// A month counts from January of the year 0.
type month int

func monthOf(day dates.Day) month {
	year, m, _ := day.Time().Date()
	return month(year*12 + int(m) - 1)
}

const (
	// maxFiledMonths bounds what one mention of a long time adds to the calendar.
	maxFiledMonths = 12
	// People tell of things some days after they happen.
	toldWithin dates.Day = 10
)

// How surely a document is about a time, by when it was written.
const (
	writtenDuring = 0.8
	writtenAfter  = 0.5
)

// months returns those in which a document was written and of which it speaks.
func (d *doc) months() []month {
	months := []month{monthOf(d.day)}
	for _, span := range d.dates {
		first := monthOf(span.First)
		for m := first; m <= min(monthOf(span.Last), first+maxFiledMonths-1); m++ {
			months = append(months, m)
		}
	}
	slices.Sort(months)
	return slices.Compact(months)
}

// resolve replaces each span that has no year by one for each year on file.
func (x *Index) resolve(spans []dates.Span) []dates.Span {
	var resolved []dates.Span
	for _, span := range spans {
		if !span.AnyYear {
			resolved = append(resolved, span)
			continue
		}
		years := map[int]bool{}
		for m := range x.byMonth {
			if year := int(m) / 12; !years[year] {
				years[year] = true
				resolved = append(resolved, span.InYear(year))
			}
		}
	}
	return resolved
}

// during returns the documents that fit one of the spans.
func (x *Index) during(spans []dates.Span) []docNumber {
	var found []docNumber
	wanted := map[month]bool{}
	for _, span := range spans {
		first, last := monthOf(span.First), monthOf(span.Last+toldWithin)
		for m := range x.byMonth {
			wanted[m] = wanted[m] || m >= first && m <= last
		}
	}
	for m, want := range wanted {
		if !want {
			continue
		}
		for _, number := range x.byMonth[m] {
			if x.docs[number].fits(spans) > 0 {
				found = append(found, number)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// fits says, from 0 to 1, how surely the document is about one of the spans.
func (d *doc) fits(spans []dates.Span) float64 {
	best := 0.0
	for _, span := range spans {
		for _, named := range d.dates {
			if named.Overlaps(span) && named.Days() <= max(span.Days(), 31) {
				return 1
			}
		}
		switch {
		case d.day >= span.First && d.day <= span.Last:
			best = max(best, writtenDuring)
		case d.day > span.Last && d.day <= span.Last+toldWithin:
			best = max(best, writtenAfter)
		}
	}
	return best
}
