package reuse

import (
	"slices"
	"testing"

	"winnow/internal/history"
	"winnow/scorer/items"
)

func runOf(texts ...string) *history.History {
	var messages []*history.Message
	for i, text := range texts {
		messages = append(messages, &history.Message{Role: []history.Role{history.User, history.Model}[i%2], Content: history.Plain(text)})
	}
	return history.New(messages, 0, nil)
}

func TestOutcomes(t *testing.T) {
	texts := []string{
		"in_the_task",
		"look", "copied_1 shown_again_2 ignored_3 too_late_4 in_the_task",
		"look", "in_the_newest",
		"copied_1 in_the_task in_the_newest", "shown_again_2",
		"shown_again_2", "ok",
	}
	for range horizon - 2 {
		texts = append(texts, "wait", "ok")
	}
	h := runOf(append(texts, "too_late_4")...)
	want := map[string]outcome{
		"copied_1": written, "shown_again_2": shownAgain, "ignored_3": unused, "too_late_4": unused,
		"in_the_task": inView, "in_the_newest": inView,
	}
	x := items.New(h.Prefix(2))
	for id, got := range outcomes(x, h) {
		if item := x.Items[id]; !item.IsLine && got != want[item.Text] {
			t.Errorf("%s has outcome %d, want %d", item.Text, got, want[item.Text])
		}
	}
}

// Each row must have exactly one column in the range of each feature.
func FuzzRowsFitTheirLayout(f *testing.F) {
	f.Add("fix src/app.py", "```\ncat src/app.py | grep some_name_that_is_long\n```", "  12\tsome_name_that_is_long = 1.5000 + other.value\n\xff")
	f.Fuzz(func(t *testing.T, task, action, output string) {
		s := surveyOf(runOf(task, action, output, output+action, task))
		for id := range s.Items {
			var layout []Feature
			r := row{layout: &layout}
			s.describe(int32(id), &r)
			if kind := kindOf(&s.Items[id]); !slices.Equal(layout, kind.Features()) {
				t.Fatalf("%q has features %v, not those of %s", s.Items[id].Text, layout, kind)
			}
			start := 0
			for i, feature := range layout {
				if column := int(r.columns[i]); column < start || column >= start+feature.Levels {
					t.Errorf("%q: %s has level %d of %d", s.Items[id].Text, feature.Name, column-start, feature.Levels)
				}
				start += feature.Levels
			}
		}
	})
}
