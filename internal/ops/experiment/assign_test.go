package experiment

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"winnow/config"
)

func weighted(name string, weights ...float64) config.Experiment {
	e := config.Experiment{Name: name}
	for i, weight := range weights {
		e.Arms = append(e.Arms, config.Arm{Name: string(rune('a' + i)), Weight: weight})
	}
	return e
}

func assignMany(e config.Experiment, conversations int) []string {
	arms := make([]string, conversations)
	for i := range arms {
		arms[i] = Assign(e, "tenant", "run-"+strconv.Itoa(i)).Name
	}
	return arms
}

func TestAssignFollowsTheWeights(t *testing.T) {
	const conversations = 20_000
	for _, weights := range [][]float64{{50, 50}, {0.9, 0.1}, {10, 0, 60, 30}} {
		t.Run(fmt.Sprint(weights), func(t *testing.T) {
			e := weighted("first", weights...)
			shares, total := map[string]float64{}, 0.0
			for _, name := range assignMany(e, conversations) {
				shares[name] += 1.0 / conversations
			}
			for _, weight := range weights {
				total += weight
			}
			for _, arm := range e.Arms {
				want := arm.Weight / total
				if margin := 4 * math.Sqrt(want*(1-want)/conversations); math.Abs(shares[arm.Name]-want) > margin {
					t.Errorf("arm %s has a share of %.3f, want %.3f", arm.Name, shares[arm.Name], want)
				}
			}
		})
	}
}

func TestAssignWithoutArms(t *testing.T) {
	if got := Assign(config.Experiment{}, "tenant", "run"); got.Name != "" {
		t.Errorf("got arm %q, want none", got.Name)
	}
}

func TestReorderingArmsMovesNothing(t *testing.T) {
	e := weighted("first", 20, 30, 50)
	before := assignMany(e, 1000)
	slices.Reverse(e.Arms)
	if !slices.Equal(before, assignMany(e, 1000)) {
		t.Error("conversations changed arm")
	}
}

func TestRaisingAWeightOnlyFillsThatArm(t *testing.T) {
	before, after := assignMany(weighted("first", 45, 45, 10), 1000), assignMany(weighted("first", 45, 45, 60), 1000)
	for i := range before {
		if before[i] != after[i] && after[i] != "c" {
			t.Fatalf("conversation %d moved from %s to %s", i, before[i], after[i])
		}
	}
}

func TestANewExperimentDrawsAgain(t *testing.T) {
	first, second := assignMany(weighted("first", 1, 1), 2000), assignMany(weighted("second", 1, 1), 2000)
	same := 0
	for i := range first {
		if first[i] == second[i] {
			same++
		}
	}
	if same < 900 || same > 1100 {
		t.Errorf("%d of 2000 conversations kept their arm, want about half", same)
	}
}
