package stats

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"winnow/internal/ops/experiment"
	"winnow/internal/web/apierror"
)

// Experiments is the reply of /api/experiments.
type Experiments struct {
	MinConversations int                 `json:"min_conversations"`
	Experiments      []experiment.Report `json:"experiments"`
}

// Experiments reports on the running experiment and then on the earlier ones.
// A name that is not empty picks one.
func (r *Recorder) Experiments(ctx context.Context, name string) (Experiments, error) {
	all := Experiments{MinConversations: experiment.MinConversations, Experiments: []experiment.Report{}}
	tables, err := r.tables(ctx, name)
	if err != nil {
		return all, err
	}
	for i, t := range tables {
		samples, currency, err := samplesOf(t.arms, t.rows)
		if err != nil {
			return all, fmt.Errorf("reading experiment %q: %w", t.Name, err)
		}
		t.Currency, t.Tolerance = currency, r.config.Experiment.Tolerance
		t.Compare(samples)
		t.Superseded = slices.ContainsFunc(tables[:i], t.sameExperiment)
		all.Experiments = append(all.Experiments, t.Report)
	}
	if name != "" && len(all.Experiments) == 0 {
		return all, apierror.New(http.StatusNotFound, "experiment_not_found", "there is no experiment %q", name)
	}
	return all, nil
}

// A member is a conversation in an arm. One that a change of weights moved is a
// member of both of its arms, with the requests that each served.
type member struct{ conversation, arm string }

// samplesOf also returns the currency in which the arms are compared.
func samplesOf(arms []experiment.Setup, rows map[string][]byte) ([]experiment.Sample, string, error) {
	all, sums, scores := Totals{}, map[member]Totals{}, map[string]*float64{}
	for key, value := range rows {
		var err error
		if conversation, suffix, _ := strings.Cut(key, "/"); suffix == scoreKey {
			scores[conversation] = new(float64)
			err = json.Unmarshal(value, scores[conversation])
		} else {
			var t storedTally
			err = json.Unmarshal(value, &t)
			m := member{conversation, t.Arm}
			if sums[m] == nil {
				sums[m] = Totals{}
			}
			sums[m].addAll(t.Figures)
			all.addAll(t.Figures)
		}
		if err != nil {
			return nil, "", fmt.Errorf("row %s: %w", key, err)
		}
	}

	currency := all.mainCurrency()
	var samples []experiment.Sample
	for _, arm := range arms {
		samples = append(samples, experiment.Sample{Setup: arm})
	}
	// In a fixed order, so that rounding is the same on every replica.
	for _, m := range slices.SortedFunc(maps.Keys(sums), func(a, b member) int {
		return cmp.Or(cmp.Compare(a.arm, b.arm), cmp.Compare(a.conversation, b.conversation))
	}) {
		i := slices.IndexFunc(samples, func(s experiment.Sample) bool { return s.Name == m.arm })
		if i < 0 { // the first release kept an arm's results when it left the configuration
			i, samples = len(samples), append(samples, experiment.Sample{Setup: experiment.Setup{Name: m.arm}})
		}
		samples[i].Conversations = append(samples[i].Conversations, sampled(sums[m].sumIn(currency), scores[m.conversation]))
	}
	return samples, currency, nil
}

func sampled(f Sum, score *float64) experiment.Conversation {
	return experiment.Conversation{
		Steps: f.Value(Steps), Failures: f.Value(Failed), EstimatedSteps: f.Value(EstimatedSteps),
		InputTokens: f.Value(InputTokens), OutputTokens: f.Value(OutputTokens), Cost: f.Value(Cost),
		RepeatedCalls: f.Value(RepeatedCalls), Recalls: f.Value(Recalls),
		Milliseconds: f.Value(DurationMicros) / 1000, Score: score,
		OtherCurrency: slices.ContainsFunc(f.all.money(), func(m Money) bool { return m.Currency != f.Currency }),
	}
}
