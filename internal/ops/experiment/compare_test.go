package experiment

import (
	"slices"
	"strings"
	"testing"
)

// twoArms gives the second arm cheaper, longer runs, and scores to few of them.
func twoArms() []Sample {
	control, trimmed := Sample{Setup: Setup{Name: "control", Policy: "full", Weight: 50}}, Sample{Setup: Setup{Name: "trimmed", Policy: "mask", Weight: 50}}
	for i := range 40 {
		noise := float64(i % 5)
		control.Conversations = append(control.Conversations, Conversation{Steps: 10 + noise, Cost: 8 + noise, OutputTokens: 0.1, Score: new(1.0)})
		c := Conversation{Steps: 20 + noise, Cost: 4 + noise, OutputTokens: 0.1, EstimatedSteps: 1}
		if i < 4 {
			c.Score = new(0.5)
		}
		trimmed.Conversations = append(trimmed.Conversations, c)
	}
	trimmed.Conversations = trimmed.Conversations[:35]
	return []Sample{control, trimmed}
}

func TestCompareGivesVerdicts(t *testing.T) {
	arms := Compare(twoArms())
	want := map[string]string{"cost": Lower, "steps": Higher, "recalls": Unclear, "output_tokens": Unclear, "score": NotEnoughData}
	for i, m := range arms[1].Measures {
		if verdict, ok := want[m.Name]; ok && m.Verdict != verdict {
			t.Errorf("%s: verdict %q, want %q", m.Name, m.Verdict, verdict)
		}
		if first := arms[0].Measures[i]; first.Verdict != "" || first.Difference != nil {
			t.Errorf("%s: the first arm is compared with itself", m.Name)
		}
	}
	if score := arms[1].Measures[0]; score.Count != 4 || *score.Mean != 0.5 || *score.Difference != -0.5 || score.Interval != nil {
		t.Errorf("score = %+v, want the mean of the 4 scored conversations and no interval", score)
	}
}

func TestAnEmptyArmHasNoMeans(t *testing.T) {
	samples := twoArms()
	samples[0].Conversations = nil
	arms := Compare(samples)
	for i, m := range arms[1].Measures {
		if arms[0].Measures[i].Mean != nil || m.Difference != nil || m.Verdict != NotEnoughData {
			t.Errorf("%s = %+v against an empty arm", m.Name, m)
		}
	}
}

func TestText(t *testing.T) {
	text := Report{Name: "first", Running: true, Arms: Compare(twoArms())}.Text()
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		"trimmed: policy mask, weight 50, 35 conversations",
		"Score 0.500 4 -0.500 - not enough data",
		"Cost 6.00 35 -4.00 -4.67 to -3.33 lower",
		"Tokens and cost are estimates for 35 steps.",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %q in:\n%s", want, text)
		}
	}
}
