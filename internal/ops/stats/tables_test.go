package stats_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/ops/experiment"
	"winnow/internal/ops/stats"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// A series is one winnow after another on a store, each with its own arms.
type series struct {
	t    *testing.T
	kept store.Store
	runs int
}

// expect serves one more conversation, and compares each report's size and flags.
func (s *series) expect(change func(arms []config.Arm), want ...string) []experiment.Report {
	s.t.Helper()
	start := func() *proxytest.Winnow {
		return proxytest.StartOn(s.t, s.kept, proxytest.NewUpstream(s.t, nil), func(c *config.Config) {
			withArms(1, 1)(c)
			change(c.Experiment.Arms)
		})
	}
	s.runs++
	w := start()
	w.Ask(chat, task(s.runs, 1))
	w.Stop()
	reports := admin[stats.Experiments](s.t, start(), "/api/experiments?name=first").Experiments
	var got []string
	for _, report := range reports {
		text := fmt.Sprint(report.Arms[0].Conversations + report.Arms[1].Conversations)
		for _, flag := range []string{"(running)", "kept apart", "earlier winnow"} {
			if strings.Contains(report.Text(), flag) {
				text += " " + flag
			}
		}
		got = append(got, text)
	}
	slices.Sort(got[1:]) // these ended within one second
	if !slices.Equal(got, want) {
		s.t.Errorf("after run %d the reports are %q, want %q", s.runs, got, want)
	}
	return reports
}

func unchanged([]config.Arm) {}

func TestChangingAnArmStartsItsExperimentsResultsAnew(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		s := series{t: t, kept: kept}
		s.expect(unchanged, "1 (running)")
		s.expect(func(arms []config.Arm) { arms[0].Weight = 9; slices.Reverse(arms) }, "2 (running)")
		reports := s.expect(func(arms []config.Arm) { arms[1].Recent = 2 }, "1 (running)", "2 kept apart")
		if !strings.Contains(reports[0].Text(), "trimmed: policy mask, budget 2000, recent 2,") || strings.Contains(reports[1].Text(), "recent") {
			t.Errorf("each report must have its own settings:\n%s\n%s", reports[0].Text(), reports[1].Text())
		}
		s.expect(unchanged, "3 (running)", "1 kept apart")
	})
}

func TestAnExperimentOfTheFirstReleaseGoesOnUntilItsArmsChange(t *testing.T) {
	t.Parallel()
	upgraded := func() *series {
		kept := storetest.File(t)
		_, err := kept.Write(t.Context(), "stats1/experiment/first", nil, // as that release wrote them
			store.Row{Key: "arms", Value: []byte(`[{"name":"control","policy":"full","weight":1},{"name":"trimmed","policy":"mask","weight":1}]`)},
			store.Row{Key: "0a/a", Value: []byte(`{"arm":"control","figures":{"steps":7}}`)},
			store.Row{Key: "0a/score", Value: []byte(`0.5`)},
			store.Row{Key: "0b/b", Value: []byte(`{"arm":"trimmed","figures":{"steps":3}}`)})
		if err != nil {
			t.Fatal(err)
		}
		return &series{t: t, kept: kept}
	}
	s := upgraded()
	joined := s.expect(unchanged, "3 (running) earlier winnow")
	apart := s.expect(func(arms []config.Arm) { arms[1].Budget = 3000 }, "1 (running)", "1 kept apart", "2 kept apart")
	for _, report := range []experiment.Report{joined[0], apart[len(apart)-1]} {
		if score := report.Arms[0].Measures[0]; score.Total != 0.5 {
			t.Errorf("the old score is %+v", score)
		}
	}
	upgraded().expect(func(arms []config.Arm) { arms[1].Policy = "recent" }, "1 (running)", "2 kept apart")
}
