package dates

import (
	"strings"
	"testing"
	"time"

	"winnow/internal/memory/facts/words"
)

// A Wednesday evening, when it is already Thursday in UTC.
var written = time.Date(2024, time.March, 13, 23, 0, 0, 0, time.FixedZone("", -8*60*60))

var mentions = map[string]string{
	"on 8 May, 2023":              "2023-05-08 2023-05-08",
	"May 8th 2023":                "2023-05-08 2023-05-08",
	"the 2nd of Sept":             "2024-09-02 2024-09-02 any year",
	"2023-05-08T10:00:00Z":        "2023-05-08 2023-05-08",
	"2024-02":                     "2024-02-01 2024-02-29",
	"in June":                     "2024-06-01 2024-06-30 any year",
	"winter of 2022":              "2022-12-01 2023-02-28",
	"01/02/2021":                  "2021-01-01 2021-12-31",
	"the last week of April 2020": "2020-04-01 2020-04-30",
	"yesterday":                   "2024-03-12 2024-03-12",
	"last week":                   "2024-03-04 2024-03-10",
	"last weekend":                "2024-03-09 2024-03-10",
	"last Wednesday":              "2024-03-06 2024-03-06",
	"this Friday":                 "2024-03-15 2024-03-15",
	"next month":                  "2024-04-01 2024-04-30",
	"last summer":                 "2023-06-01 2023-08-31",
	"last winter":                 "2023-12-01 2024-02-29",
	"next January":                "2025-01-01 2025-01-31",
	"a couple of days ago":        "2024-03-11 2024-03-11",
	"3 years ago":                 "2021-01-01 2021-12-31",
	"you may march in line":       "",
	"port 8080, at last, this":    "",
	"this may help":               "",
}

func TestFind(t *testing.T) {
	for text, want := range mentions {
		var got []string
		for _, m := range Find(words.Split(text), written) {
			got = append(got, m.First.Time().Format(time.DateOnly), m.Last.Time().Format(time.DateOnly))
			if m.AnyYear {
				got = append(got, "any year")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	for text := range mentions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		split := words.Split(text)
		for _, m := range Find(split, written) {
			if m.Last < m.First || m.Days() > 366 || m.End <= m.Start || m.End > len(split) {
				t.Errorf("%q gave %+v", text, m)
			}
		}
	})
}
