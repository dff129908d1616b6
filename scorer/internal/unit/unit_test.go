package unit

import (
	"math"
	"slices"
	"testing"

	"winnow/internal/history"
)

// run makes a history with a unit for each text.
func run(texts ...string) *history.History {
	messages := []*history.Message{{Role: history.User, Content: history.Plain("use task_id_1")}}
	for _, text := range texts {
		messages = append(messages, &history.Message{Role: history.Model, Content: history.Plain(text), Tokens: 9})
	}
	return history.New(messages, 0, nil)
}

func TestTheTenFeatures(t *testing.T) {
	const text = "Read then KeyError at http://host/42 ```"
	got := Examples(run("then read", "then at last", text))[2].Values
	// Of its seven words, only "then" is in two earlier units; it shares that
	// and "at" with the three of the unit before.
	want := []float32{1, 9, float32(math.Log1p(float64(len(text)))), 2, 1, 1, 6.0 / 7, 2, 2.0 / 8, 1}
	if !slices.Equal(got, want) {
		t.Errorf("features %v\n  are %v\n want %v", Names, got, want)
	}
}

func TestFeaturesDoNotReadAhead(t *testing.T) {
	one, other := Examples(run("open file_one", "read it", "file_one again")), Examples(run("open file_one", "read it", "Error"))
	for u := range 2 {
		if !slices.Equal(one[u].Values, other[u].Values) {
			t.Errorf("unit %d changed with what follows it: %v and %v", u, one[u].Values, other[u].Values)
		}
	}
}

func TestLabelNeedsThreeLaterUnits(t *testing.T) {
	var got []bool
	for _, e := range Labelled(run(
		"task_id_1", // the head introduced it
		"thrice_1",
		"twice_2 thrice_1 task_id_1",
		"twice_2 twice_2 twice_2 thrice_1 task_id_1",
		"twice_2 thrice_1 task_id_1",
	)) {
		got = append(got, e.Positive)
	}
	if want := []bool{false, true, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("labels %v, want %v", got, want)
	}
}
