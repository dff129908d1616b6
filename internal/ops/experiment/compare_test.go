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

func reportOn(samples []Sample) Report {
	r := Report{Name: "first", Running: true, Tolerance: 0.05}
	r.Compare(samples)
	return r
}

// passing returns an arm in which so many runs pass, each at about the given cost.
func passing(name string, passed, of int, cost float64) Sample {
	sample := Sample{Setup: Setup{Name: name}}
	for i := range of {
		sample.Conversations = append(sample.Conversations, Conversation{Steps: 1, Cost: cost + float64(i%5-2), Score: new(float64(min(max(passed-i, 0), 1)))})
	}
	return sample
}

func TestTheReportLeadsWithADecision(t *testing.T) {
	for _, tt := range []struct {
		control, passed, of int
		cost                float64
		want                string
	}{
		{24, 19, 30, 7, "Not known yet: trimmed could score up to 47.9 points below control, and the tolerance is 5 points. If the runs go on like these, about 520 more will decide."},
		{10, 10, 10, 7, "Not known yet: trimmed could be much worse than control, as they have only 10 and 10 scored runs."},
		{800, 620, 1000, 7, "Worse: trimmed scores at least 11"},
		{800, 730, 1000, 7, "Not known yet: trimmed does worse, and could score up to 13.1 points below"},
		{1600, 1600, 2000, 7, "Cheaper and no worse: trimmed costs about 30% less than control"},
		{1600, 1600, 2000, 12, "Not cheaper: "},
		{1600, 1600, 2000, 9.95, "Not known yet: trimmed scores within the tolerance of 5 points, or better, but may cost no less"},
	} {
		text := reportOn([]Sample{passing("control", tt.control, tt.of, 10), passing("trimmed", tt.passed, tt.of, tt.cost)}).Text()
		if lines := strings.Split(text, "\n"); !strings.HasPrefix(lines[2], tt.want) {
			t.Errorf("%+v begins\n%s", tt, lines[2])
		}
		if tt.of == 10 && !strings.Contains(text, "100%, 10 scored") {
			t.Errorf("ten runs that all passed give\n%s", text)
		}
	}
}

func TestTheRunsThatAreAskedForDecide(t *testing.T) {
	decisionAt := func(perArm int) *Decision {
		return reportOn([]Sample{passing("control", perArm*8/10, perArm, 10), passing("trimmed", perArm*6/10, perArm, 7)}).Arms[1].Decision
	}
	enough := 30 + decisionAt(30).MoreRuns/20*10
	if before, after := decisionAt(enough-20), decisionAt(enough+10); before.Outcome != NotKnown || after.Outcome != Worse {
		t.Errorf("about %d runs in an arm should decide, but fewer give %+v and more give %+v", enough, before, after)
	}
}

func TestObserveModeDecidesNothing(t *testing.T) {
	r := Report{Observed: true, Tolerance: 0.05}
	r.Compare([]Sample{passing("control", 2000, 2000, 10), passing("trimmed", 2000, 2000, 7)})
	if got := r.Arms[1].Decision; got.Outcome != NotKnown {
		t.Errorf("got %+v", got)
	}
}

func TestCompareGivesVerdicts(t *testing.T) {
	arms := reportOn(twoArms()).Arms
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
	arms := reportOn(samples).Arms
	for i, m := range arms[1].Measures {
		if arms[0].Measures[i].Mean != nil || m.Difference != nil || m.Verdict != NotEnoughData {
			t.Errorf("%s = %+v against an empty arm", m.Name, m)
		}
	}
}

func TestText(t *testing.T) {
	text := reportOn(twoArms()).Text()
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		"trimmed: policy mask, weight 50, 35 conversations",
		"Score 0.500, 4 scored -0.500 - not enough data",
		"Cost 6.00 -4.00 -5.07 to -1.92 lower",
		"Tokens and cost are estimates for 35 steps.",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %q in:\n%s", want, text)
		}
	}
}
