package logit

import (
	"errors"
	"math"
	"testing"
)

// With one binary feature and almost no penalty, the optimum is known: each
// group's chance is its share of positives.
func TestFitFindsTheKnownOptimum(t *testing.T) {
	examples := []Example{
		{Positive: true, Weight: 10}, {Weight: 90},
		{Columns: []uint16{0}, Positive: true, Weight: 75}, {Columns: []uint16{0}, Weight: 25},
	}
	for method, columns := range map[string]int{"Newton": 1, "L-BFGS": newtonColumns + 1} {
		model, err := Fit(examples, columns, 1e-6)
		if err != nil {
			t.Fatal(err)
		}
		without, with := Sigmoid(model.Logit(&examples[0])), Sigmoid(model.Logit(&examples[2]))
		if math.Abs(without-0.1) > 1e-4 || math.Abs(with-0.75) > 1e-4 {
			t.Errorf("%s: chances %.5f and %.5f, want 0.1 and 0.75", method, without, with)
		}
	}
}

func TestPenaltyBoundsASeparableFit(t *testing.T) {
	examples := []Example{{Weight: 1}, {Columns: []uint16{0}, Positive: true, Weight: 1}}
	model, err := Fit(examples, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	// At the optimum the penalty's pull equals the loss's.
	if miss := 1 - Sigmoid(model.Logit(&examples[1])); math.Abs(model[0]-miss) > 1e-5 {
		t.Errorf("weight %.6f, want %.6f", model[0], miss)
	}
}

func TestFitStandardisedIgnoresUnits(t *testing.T) {
	chance := func(scale, shift float32) float64 {
		var examples []Example
		for i := range 20 {
			examples = append(examples, Example{
				Columns: []uint16{0, 1}, Values: []float32{float32(i)*scale + shift, 7}, Positive: i > 12 || i == 5, Weight: 1,
			})
		}
		model, err := FitStandardised(examples, 2, 2, 1)
		if err != nil {
			t.Fatal(err)
		}
		return Sigmoid(model.Logit(&examples[19]))
	}
	if a, b := chance(1, 0), chance(1000, 500); a < 0.7 || math.Abs(a-b) > 1e-4 {
		t.Errorf("chances %.5f and %.5f, want them equal and high", a, b)
	}
}

func TestFitNeedsBothClasses(t *testing.T) {
	if _, err := Fit([]Example{{Weight: 1}}, 1, 1); !errors.Is(err, ErrOneClass) {
		t.Errorf("got %v, want ErrOneClass", err)
	}
}

func TestAUC(t *testing.T) {
	tests := []struct {
		name    string
		guesses []Guess
		want    float64
	}{
		{"perfect", []Guess{{2, true, 1}, {1, false, 1}}, 1},
		{"backwards", []Guess{{1, true, 1}, {2, false, 1}}, 0},
		{"tied", []Guess{{1, true, 1}, {1, false, 1}}, 0.5},
		{"weighted", []Guess{{2, true, 1}, {1, false, 3}, {3, false, 1}}, 0.75},
	}
	for _, tt := range tests {
		if got := AUC(tt.guesses); got != tt.want {
			t.Errorf("%s: AUC = %v, want %v", tt.name, got, tt.want)
		}
	}
	if got := AUC([]Guess{{1, true, 1}}); !math.IsNaN(got) {
		t.Errorf("one class: AUC = %v, want NaN", got)
	}
}
