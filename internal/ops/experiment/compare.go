package experiment

import (
	"math"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Conversation is the unit of comparison. Its requests depend on each other,
// so an interval over requests would be far too narrow.
type Conversation struct {
	Steps         float64 // requests that were answered
	Failures      float64 // the others
	InputTokens   float64
	OutputTokens  float64
	Cost          float64
	RepeatedCalls float64
	Recalls       float64
	Milliseconds  float64 // of all its requests together
	Score         *float64

	EstimatedSteps float64 // steps for which the upstream reported no usage
	OtherCurrency  bool    // some of its cost is in another currency, so Cost is not the whole
}

// A Sample is the conversations of one arm.
type Sample struct {
	Setup
	Conversations []Conversation
}

// A Report is an experiment's results.
type Report struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
	// Updated is about when its latest request came. The first release did not keep it.
	Updated time.Time `json:"updated,omitzero"`
	// Superseded means that the name has since run with other arms or settings.
	Superseded bool `json:"superseded,omitempty"`
	// SettingsUnknown means that some results are from a release that recorded only each arm's policy.
	SettingsUnknown bool `json:"settings_unknown,omitempty"`
	// Observed means that no arm was applied: costs are what would have been.
	Observed bool        `json:"observed"`
	Currency string      `json:"currency"` // of the costs
	Arms     []ArmReport `json:"arms"`
}

// An ArmReport is the results of one arm.
type ArmReport struct {
	Setup
	Conversations int `json:"conversations"`
	// EstimatedSteps counts the steps whose tokens and cost are winnow's estimate.
	EstimatedSteps int       `json:"estimated_steps"`
	Measures       []Measure `json:"measures"`
}

// A Measure is a mean over an arm's conversations.
type Measure struct {
	Name  string   `json:"name"`
	Label string   `json:"label"`
	Count int      `json:"count"` // the conversations that have a value
	Total float64  `json:"total"`
	Mean  *float64 `json:"mean"` // nil when Count is zero

	// The rest compares the arm with the first one, and is empty in that one.
	Difference *float64  `json:"difference,omitempty"`
	Interval   *Interval `json:"interval,omitempty"`
	Verdict    string    `json:"verdict,omitempty"`
}

// The verdicts.
const (
	NotEnoughData = "not enough data"
	Unclear       = "no clear difference"
	Lower         = "lower"
	Higher        = "higher"
)

// A measure's value is nil for a conversation that lacks it.
type measure struct {
	name, label string
	value       func(Conversation) *float64
}

var measures = []measure{
	{"score", "Score", func(c Conversation) *float64 { return c.Score }},
	{"cost", "Cost", func(c Conversation) *float64 {
		if c.OtherCurrency {
			return nil
		}
		return new(c.Cost)
	}},
	{"input_tokens", "Input tokens", func(c Conversation) *float64 { return new(c.InputTokens) }},
	{"output_tokens", "Output tokens", func(c Conversation) *float64 { return new(c.OutputTokens) }},
	{"steps", "Steps", func(c Conversation) *float64 { return new(c.Steps) }},
	{"repeated_calls", "Repeated tool calls", func(c Conversation) *float64 { return new(c.RepeatedCalls) }},
	{"failures", "Failed requests", func(c Conversation) *float64 { return new(c.Failures) }},
	{"recalls", "Recalls", func(c Conversation) *float64 { return new(c.Recalls) }},
	{"latency_ms", "Latency per request, ms", func(c Conversation) *float64 { return new(c.Milliseconds / (c.Steps + c.Failures)) }},
}

func (m measure) values(sample Sample) []float64 {
	var values []float64
	for _, conversation := range sample.Conversations {
		if value := m.value(conversation); value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// Compare describes each arm, and how it differs from the first. Every
// conversation must have a request.
func Compare(samples []Sample) []ArmReport {
	arms := make([]ArmReport, len(samples))
	for i, sample := range samples {
		arm := ArmReport{Setup: sample.Setup, Conversations: len(sample.Conversations)}
		for _, conversation := range sample.Conversations {
			arm.EstimatedSteps += int(conversation.EstimatedSteps)
		}
		for _, m := range measures {
			values := m.values(sample)
			result := Measure{Name: m.name, Label: m.label, Count: len(values)}
			if len(values) > 0 {
				result.Total, result.Mean = floats.Sum(values), new(stat.Mean(values, nil))
			}
			if i > 0 {
				result.compare(m.values(samples[0]), values)
			}
			arm.Measures = append(arm.Measures, result)
		}
		arms[i] = arm
	}
	return arms
}

func (m *Measure) compare(first, values []float64) {
	if len(first) > 0 && len(values) > 0 {
		m.Difference = new(*m.Mean - stat.Mean(first, nil))
	}
	interval, enough := differenceInterval(first, values)
	if !enough {
		m.Verdict = NotEnoughData
		return
	}
	m.Interval = &interval
	// Equal values summed in different numbers differ by rounding alone.
	switch rounding := 1e-9 * math.Abs(*m.Mean); {
	case interval.High < -rounding:
		m.Verdict = Lower
	case interval.Low > rounding:
		m.Verdict = Higher
	default:
		m.Verdict = Unclear
	}
}
