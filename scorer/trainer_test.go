package scorer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/work"
	"winnow/scorer/need"
)

// ticketRun is an agent with a habit that the shipped weights cannot know: of
// each result it later uses the long number in brackets, and never the path.
func ticketRun(seed int) *history.History {
	const steps, delay = 24, 7
	ticket := func(step int) string { return fmt.Sprint(90000000000 + 1000*seed + step) }
	messages := []*history.Message{{Role: history.User, Content: history.Plain(fmt.Sprint("Task ", seed))}}
	for step := range steps {
		action := "next"
		if step >= delay {
			action = "close " + ticket(step-delay)
		}
		messages = append(messages,
			&history.Message{Role: history.Model, Content: history.Plain(action)},
			&history.Message{Role: history.User, Content: history.Plain(fmt.Sprintf("src/job_%d.py\n[%s]", step, ticket(step)))})
	}
	for _, m := range messages {
		m.Seal()
	}
	return history.New(messages, 0, nil)
}

func allScores(w *Weights, h *history.History) []float64 {
	return slices.Concat(w.ScoreUnits(h), w.ScoreChat(h), w.Needs().ScoreValues(need.NewSurvey(h, logOf(h))))
}

func trainOn(t *testing.T, seeds ...int) (*Weights, Report) {
	t.Helper()
	var trainer Trainer
	for _, seed := range seeds {
		trainer.Add(ticketRun(seed), "")
	}
	w, report, err := trainer.Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return w, report
}

func TestTrainingLearnsAnAgentsHabit(t *testing.T) {
	w, report := trainOn(t, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	if report.Runs != 10 || report.HeldOut != 2 {
		t.Errorf("%d runs with %d held out, want 10 with 2", report.Runs, report.HeldOut)
	}
	if got := report.Scorers[0]; got.Name != "values" || !got.Fitted || !(got.AUC > 0.95 && got.AUC > got.ShippedAUC) {
		t.Errorf("got %+v, want values fitted, above 0.95 and above the shipped weights", got)
	}
	// These runs have no chat, so the shipped scorer stays.
	if got := report.Scorers[len(report.Scorers)-1]; got.Fitted || w.chat != Shipped().chat {
		t.Errorf("got %+v, want the shipped chat scorer kept", got)
	}
}

func TestTrainingIgnoresOrderAndRepeats(t *testing.T) {
	var files [2][]byte
	for i, seeds := range [][]int{{0, 1, 2, 3, 4, 5}, {5, 3, 3, 1, 0, 4, 2}} {
		w, _ := trainOn(t, seeds...)
		var err error
		if files[i], err = w.Marshal(); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("the same runs gave different files")
	}
	if _, err := parse(files[0], nil); err != nil {
		t.Error(err)
	}
}

func TestRunsOfOneTaskAreHeldOutTogether(t *testing.T) {
	for _, tt := range []struct{ tasks, wantHeldOut int }{{5, 3}, {1, 3}, {3, 5}} {
		var trainer Trainer
		for seed := range 15 {
			trainer.Add(ticketRun(seed), fmt.Sprint("task ", seed%tt.tasks))
		}
		rest, heldOut := split(trainer.runs)
		shared := slices.ContainsFunc(rest, func(r *run) bool { return r.task == heldOut[0].task })
		if len(heldOut) != tt.wantHeldOut || shared != (tt.tasks == 1) {
			t.Errorf("%d tasks: %d runs held out, want %d; a task on both sides: %v", tt.tasks, len(heldOut), tt.wantHeldOut, shared)
		}
	}
}

func TestTooLittleIsAnError(t *testing.T) {
	var trainer Trainer
	trainer.Add(ticketRun(0).Prefix(0), "")
	trainer.Add(ticketRun(0).Prefix(3), "")
	if _, _, err := trainer.Fit(t.Context()); !errors.Is(err, errTooLittle) {
		t.Errorf("got %v, want %v", err, errTooLittle)
	}
}

func TestShippedWeightsPreferWhatTheModelKeepsWriting(t *testing.T) {
	messages := []*history.Message{{Role: history.User, Content: history.Plain("Fix the tests.")}}
	for step := range 10 {
		messages = append(messages,
			&history.Message{Role: history.Model, Content: history.Plain("pytest tests/test_app.py")},
			&history.Message{Role: history.User, Content: history.Plain(strings.Repeat(fmt.Sprintf("epoch loss=0.4%d8231\n", step), 20))})
	}
	h := history.New(messages, 0, nil)
	chances := Shipped().Needs().ScoreValues(need.NewSurvey(h, logOf(h)))
	if command, noise := chances[0], slices.Max(chances[1:]); command < 3*noise {
		t.Errorf("the path of the tests has the chance %.4f, and a number in a log %.4f", command, noise)
	}
}

func logOf(h *history.History) *work.Log { return work.CommonTools.Read(h, h.Observation) }
