package replay

import (
	"reflect"
	"testing"

	"winnow/internal/session"
)

func TestFiguresPoolNeedsAndAverageRuns(t *testing.T) {
	run := func(length, tokens int, bill float64, kept, needed int) played {
		return played{
			length: length, untouched: outcome{tokens: length, bill: float64(length)},
			outcomes: []outcome{{tokens: tokens, bill: bill, kept: needCounts{FarValues: kept}, needed: needCounts{FarValues: needed}}},
		}
	}
	f := newFigures(trial{settings: session.Settings{Budget: 100}}, 0, []played{
		run(100, 100, 100, 0, 0), run(200, 200, 250, 1, 1), run(400, 200, 200, 0, 3), run(800, 0, 400, 0, 0), run(1000, 500, 250, 1, 4),
	})
	got := []float64{*f.FarValues, *f.Tokens, *f.Bill, *f.MedianBill, *f.Dearer, *f.TotalBill}
	want := []float64{0.25, 0.5, 0.625, 0.5, 0.25, 0.48}
	if !reflect.DeepEqual(got, want) || f.RunsOverBudget != 4 || f.FarLines != nil {
		t.Errorf("got %v, want %v, in %+v", got, want, f)
	}
}

func TestBreakEvenDividesCheaperRunsFromTheRest(t *testing.T) {
	tests := []struct {
		name  string
		bills []float64 // of runs of length 1, 2, ...
		want  *breakEven
	}{
		{"clean", []float64{1.2, 1.1, 0.9, 0.9, 0.9, 0.9, 0.5}, &breakEven{Length: 3, Longer: 5, LongerCheaper: 5, Shorter: 2}},
		{"exceptions", []float64{0.9, 1.1, 1.1, 0.9, 0.9, 1.1, 0.9, 0.9, 0.9}, &breakEven{4, 6, 5, 3, 1}},
		{"one run", []float64{0.9}, nil},
		{"too few cheaper", []float64{1.1, 1.1, 1.1, 1.1, 1.1, 0.9}, nil},
		{"never", []float64{0.9, 1, 1.2}, nil},
		{"no runs", nil, nil},
	}
	for _, tt := range tests {
		var runs []runFigures
		for i, bill := range tt.bills {
			runs = append(runs, runFigures{Length: i + 1, Bill: bill})
		}
		if got := findBreakEven(runs); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
