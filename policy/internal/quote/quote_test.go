package quote

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/scorer/items"
)

// quoterOf has one unit, whose result is text. Only the given items have worth.
func quoterOf(text string, worths map[string]float64) *Quoter {
	return styledQuoter(Data, text, worths)
}

func styledQuoter(style Style, text string, worths map[string]float64) *Quoter {
	messages := []*history.Message{{Role: history.Model, Content: history.Plain("look")}, {Role: history.User, Content: history.Plain(text)}}
	for _, m := range messages {
		m.Seal()
	}
	x := items.New(history.New(messages, 0, tokens.O200k()))
	worth := make([]float64, len(x.Items))
	for id, item := range x.Items {
		if worth[id] = worths[item.Text]; worths == nil {
			worth[id] = 1
		}
	}
	return New(x, worth, Sources{
		Of: make([]int32, len(x.Places)), Count: 1, Heading: func(int32) int { return 10 }, Style: func(int32) Style { return style },
	})
}

// rows returns what is written under the heading.
func rows(q *Quoter, limits Limits) string {
	return strings.TrimPrefix(q.Select(limits).Rows()[0], "\n")
}

func TestHowAnItemIsQuoted(t *testing.T) {
	const (
		pad    = "some words that go on for a good while "
		first  = "first = a line that is long enough to count"
		second = "second = a line that is long enough to count"
	)
	tests := []struct {
		name, text string
		wanted     []string
		want       string
	}{
		{"a value has context, cut between words", pad + "order ord_991 shipped " + pad, []string{"ord_991"},
			"> …for a good while order ord_991 shipped some words that…"},
		{"a short line is whole", "    x = ord_991", []string{"ord_991"}, ">     x = ord_991"},
		{"a path explains itself", pad + "in ./src/app.py " + pad, []string{"src/app.py"}, "~ ./src/app.py"},
		{"a URL keeps its scheme", pad + "https://example.com/a/b " + pad, []string{"example.com/a/b"}, "~ https://example.com/a/b"},
		{"near values share a row", pad + "ord_991 and ord_992 " + pad, []string{"ord_991", "ord_992"},
			"> …good while ord_991 and ord_992 some words that go on…"},
		{"characters stay whole", strings.Repeat("語", 20) + "=ord_991=" + strings.Repeat("語", 20), []string{"ord_991"},
			"> …語語語語語語語=ord_991=語語語語語語語…"},
		{"adjacent lines continue", first + "\r\n" + second, []string{first, second}, "> " + first + "\n| " + second},
		{"a blank line is a gap", first + "\n\n" + second, []string{first, second}, "> " + first + "\n> " + second},
		{"a repeat is quoted once", first + "\n7\t" + first, []string{first}, "> " + first},
		{"a rare line break is marked too", "ord_991\u2028[end]", []string{"ord_991"}, "> ord_991\n| [end]"},
	}
	for _, tt := range tests {
		worths := map[string]float64{}
		for _, item := range tt.wanted {
			worths[item] = 1
		}
		if got := rows(quoterOf(tt.text, worths), Limits{Room: 1000}); got != tt.want {
			t.Errorf("%s:\n got %q\nwant %q", tt.name, got, tt.want)
		}
	}
}

func TestAStyleDecidesWhatGoesWithAValue(t *testing.T) {
	const sentence = "The call of load_all gave 48213907 rows, which is far more than the table was ever meant to hold."
	text := "All went well at first, or so it seemed. " + sentence + " Then it stopped."
	tests := []struct {
		style       Style
		value, want string
	}{
		{Code, "load_all", "~ load_all"},
		{Prose, "load_all", "~ load_all"},
		{Prose, "48213907", "> …" + sentence + "…"},
		{Errors, "load_all", "> …" + sentence + "…"},
	}
	for _, tt := range tests {
		if got := rows(styledQuoter(tt.style, text, map[string]float64{tt.value: 1}), Limits{Room: 1000}); got != tt.want {
			t.Errorf("style %d, %s: got %q, want %q", tt.style, tt.value, got, tt.want)
		}
	}
}

func TestLimits(t *testing.T) {
	const text = "a = low_001\nb = high_02\nc = middle_3"
	worths := map[string]float64{"low_001": 0.001, "high_02": 0.9, "middle_3": 0.5}
	onlyBest := quoterOf(text, map[string]float64{"high_02": 1}).Select(Limits{Room: 1000}).Total()
	tests := []struct {
		name   string
		limits Limits
		want   string
	}{
		{"room for one", Limits{Room: onlyBest + 2}, "> b = high_02"},
		{"room for none", Limits{Room: 10}, ""},
		{"a floor", Limits{Room: 1000, Floor: 0.01}, "> b = high_02\n| c = middle_3"},
		{"sure tokens ignore the floor", Limits{Room: 1000, Sure: 500, Floor: 0.01}, "> a = low_001\n| b = high_02\n| c = middle_3"},
	}
	for _, tt := range tests {
		if got := rows(quoterOf(text, worths), tt.limits); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestWhatIsShownIsNotQuoted(t *testing.T) {
	q := quoterOf("a = config.yaml\nb = other_name", nil)
	q.Shown("see /etc/app/config.yaml")
	if got, want := rows(q, Limits{Room: 1000}), "> b = other_name"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzExcerptsAreExactAndFit(f *testing.F) {
	f.Add("  12\tvalue_1 = f(ord_2)\r\n日本語のvalue_3語\v§00000000 you:\n"+strings.Repeat("a_1234 b ", 300), uint8(90))
	f.Fuzz(func(t *testing.T, text string, room uint8) {
		written := rows(styledQuoter(Style(room%4), text, nil), Limits{Room: int(room)})
		if size := tokens.O200k().Count(written); size > int(room) {
			t.Errorf("%d tokens in a room of %d", size, room)
		}
		if utf8.ValidString(text) && !utf8.ValidString(written) {
			t.Errorf("a character is split in %q", written)
		}
		for row := range strings.Lines(written) {
			if names, lists := strings.CutPrefix(row, namesMark); lists {
				if slices.ContainsFunc(strings.Fields(names), func(name string) bool { return !strings.Contains(text, name) }) {
					t.Errorf("row %q has a name that the text lacks", row)
				}
				continue
			}
			mark, piece := row[:2], strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(row[2:], "\n"), cutMark), cutMark)
			if mark != startMark && mark != continueMark || !strings.Contains(text, piece) {
				t.Errorf("row %q is no marked piece of the text", row)
			}
		}
	})
}
