package experiment

import (
	"slices"
	"time"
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
	Observed bool   `json:"observed"`
	Currency string `json:"currency"` // of the costs
	// Tolerance is the loss of score that the decisions accept.
	Tolerance float64     `json:"tolerance"`
	Arms      []ArmReport `json:"arms"`
}

// An ArmReport is the results of one arm.
type ArmReport struct {
	Setup
	Conversations int `json:"conversations"`
	// EstimatedSteps counts the steps whose tokens and cost are winnow's estimate.
	EstimatedSteps int       `json:"estimated_steps"`
	Measures       []Measure `json:"measures"`
	Decision       *Decision `json:"decision,omitempty"` // none in the first arm
}

// A Measure is a mean over an arm's conversations.
type Measure struct {
	Name  string   `json:"name"`
	Label string   `json:"label"`
	Count int      `json:"count"` // the conversations that have a value
	Total float64  `json:"total"`
	Mean  *float64 `json:"mean"` // nil when Count is zero
	// PassRate means that every score in every arm is 0 or 1.
	PassRate bool `json:"pass_rate,omitempty"`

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

// The decision rests on the first two measures.
const (
	score = iota
	cost
)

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

// summarise returns a summary and a total for each measure.
func summarise(sample Sample) (summaries []summary, totals []float64) {
	summaries, totals = make([]summary, len(measures)), make([]float64, len(measures))
	for _, conversation := range sample.Conversations {
		for i, m := range measures {
			if value := m.value(conversation); value != nil {
				summaries[i].add(*value)
				totals[i] += *value
			}
		}
	}
	// Runs can fail even if all have passed so far.
	if s := &summaries[score]; s.least >= 0 && s.most <= 1 {
		s.least, s.most = 0, 1
	}
	return summaries, totals
}

func passOrFail(samples []Sample) bool {
	return !slices.ContainsFunc(samples, func(sample Sample) bool {
		return slices.ContainsFunc(sample.Conversations, func(c Conversation) bool { return c.Score != nil && *c.Score != 0 && *c.Score != 1 })
	})
}

// Compare fills in the arms: what each is like, and how it differs from the
// first. Every conversation must have a request.
func (r *Report) Compare(samples []Sample) {
	r.Arms = make([]ArmReport, len(samples))
	var first []summary
	passRate := passOrFail(samples)
	for i, sample := range samples {
		arm := &r.Arms[i]
		own, totals := summarise(sample)
		arm.Setup, arm.Conversations = sample.Setup, len(sample.Conversations)
		for _, conversation := range sample.Conversations {
			arm.EstimatedSteps += int(conversation.EstimatedSteps)
		}
		for j, m := range measures {
			result := Measure{Name: m.name, Label: m.label, Count: int(own[j].count), Total: totals[j], PassRate: passRate && j == score}
			if result.Count > 0 {
				result.Mean = new(totals[j] / own[j].count)
			}
			if i > 0 {
				result.compare(first[j], own[j])
			}
			arm.Measures = append(arm.Measures, result)
		}
		if i == 0 {
			first = own
		} else {
			arm.Decision = r.decide(arm, first, own)
		}
	}
}

func (m *Measure) compare(first, own summary) {
	if first.count > 0 && own.count > 0 {
		m.Difference = new(own.mean - first.mean)
	}
	m.Interval = differenceInterval(first, own)
	m.Verdict = m.Interval.against(0)
}

// against says on which side of a value the interval lies.
func (i *Interval) against(value float64) string {
	switch {
	case i == nil:
		return NotEnoughData
	case i.High < value:
		return Lower
	case i.Low > value:
		return Higher
	}
	return Unclear
}
