package replay

import (
	"cmp"
	"math"
	"slices"
	"time"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/replay/transcript/agentlog"
)

const (
	// A prompt below this share of the one before was compacted by the client,
	// whether or not the log says so.
	shrunk = 0.8
	// Less text than this says little about how the upstream counts.
	leastRatioSample = 500
	minRatio         = 0.5
	maxRatio         = 4
)

// An actual is a run as the upstream saw it. Logs lack the system prompt, the
// tools and reasoning, so its sizes come from the usage that they report.
type actual struct {
	measured  bool    // by the upstream; otherwise all is estimated from the text
	ratio     float64 // the upstream's tokens for each logged one
	kept      float64 // the same without reasoning, which a compaction removes
	unlogged  float64 // the upstream's tokens that begin every prompt and are not in the log
	opening   float64 // those, and the logged tools
	preamble  float64 // those, and the logged system prompt
	calls     []call  // by step
	summaries []call  // that the client's compactions made
	others    costs   // of the other calls that are no step
	unpriced  int     // steps whose usage the log lacks, although it has that of the others
}

// A call is one step as it ran.
type call struct {
	time     time.Time
	name     string // of the model
	model    *models.Model
	asksTTL  time.Duration
	bill     models.Bill
	unbilled bool // its cost is another run's, or is not known

	growth float64 // of the prompt since the step before, had the client not compacted
	fresh  float64 // the tokens of its prompt that the one before did not have
	missed float64 // how much of the prompt before the cache failed to hold
}

func newActual(s *script, settings config.Config) actual {
	reported := 0
	for _, logged := range s.Calls {
		if logged.Usage.Reported {
			reported++
		}
	}
	a := actual{measured: reported > 0 && 2*reported >= len(s.Calls), others: costs{}}
	a.fit(s)

	prices := priceList{settings: settings, known: map[served]*models.Model{}}
	asksTTL := s.CacheTTL
	for step, logged := range s.Calls {
		next := call{time: logged.Time, name: cmp.Or(logged.Model, s.Model), unbilled: logged.Copied || a.measured && !logged.Usage.Reported}
		next.model = prices.of(next.name, logged.Usage, logged.Time)
		if logged.Usage.CacheWriteHour > 0 {
			asksTTL = next.model.LongTTL
		} else if logged.Usage.CacheWrite > 0 {
			asksTTL = s.CacheTTL
		}
		next.asksTTL = asksTTL
		a.follow(s, step, &next, settings.CacheTTL)
		a.calls = append(a.calls, next)
		if next.unbilled && !logged.Copied && logged.Usage.Extra == nil {
			a.unpriced++
		}
	}
	for _, logged := range s.Aside {
		a.chargeOther(prices.of(cmp.Or(logged.Model, s.Model), logged.Usage, logged.Time), logged.Usage)
	}
	for _, logged := range s.Summaries {
		model := prices.of(cmp.Or(logged.Model, s.Model), logged.Usage, logged.Time)
		a.summaries = append(a.summaries, call{time: logged.Time, model: model, bill: logged.Usage.Bill()})
	}
	for _, logged := range slices.Concat(s.Calls, s.Aside, s.Summaries) {
		for _, extra := range logged.Usage.Extra {
			if !logged.Copied {
				a.chargeOther(prices.of(cmp.Or(extra.Model, logged.Model, s.Model), extra.Usage, logged.Time), extra.Usage)
			}
		}
	}
	return a
}

// chargeOther prices a call that is no step, and that winnow would not change.
func (a *actual) chargeOther(model *models.Model, usage turn.Usage) {
	both := whole(model, otherCalls, usage.Bill())
	a.others.charge(model, both, both)
}

// A priceList remembers the models of a run, as its calls have few different prices.
type priceList struct {
	settings config.Config
	known    map[served]*models.Model
}

type served struct {
	name string
	models.Service
}

// of returns a model at the prices of one call. A log whose times only count
// from its own start is priced as of today.
func (l priceList) of(name string, usage turn.Usage, at time.Time) *models.Model {
	key := served{name: cmp.Or(usage.Fallback, name), Service: usage.Service(at.UTC().Truncate(24 * time.Hour))}
	if at.Year() < 2000 {
		key.Time = time.Time{}
	}
	if l.known[key] == nil {
		l.known[key] = new(l.settings.Model(key.name).For(key.Service))
	}
	return l.known[key]
}

// fit explains the reported prompts as a fixed part and a multiple of the text.
func (a *actual) fit(s *script) {
	var reported, logged, output, spoken int
	for step := 1; step < len(s.Calls); step++ {
		before, now := s.Calls[step-1].Usage, s.Calls[step].Usage
		if before.Reported && !s.Calls[step].AfterCompaction && float64(now.Input) >= shrunk*float64(before.Input) {
			reported, logged = reported+now.Input-before.Input, logged+s.steps[step].tokens-s.steps[step-1].tokens
			output, spoken = output+before.Output, spoken+spokenTokens(s.History, step-1)
		}
	}
	a.ratio = 1
	if logged >= leastRatioSample {
		a.ratio = min(max(float64(reported)/float64(logged), minRatio), maxRatio)
	}
	// The model's output has its reasoning, so the other text shows the rate without.
	a.kept = a.ratio
	if observed := logged - spoken; observed >= leastRatioSample {
		a.kept = min(a.ratio, max(float64(reported-output)/float64(observed), 1))
	}
	if first := slices.IndexFunc(s.Calls, func(c agentlog.Call) bool { return c.Usage.Reported }); first >= 0 {
		a.unlogged = max(s.Calls[first].Usage.Bill().Input-a.kept*float64(s.steps[first].tokens), 0)
	}
	// A resumed session begins with more, but no prompt is smaller than its fixed part.
	for _, c := range s.Calls {
		if size := c.Usage.Bill().Input; c.Usage.Reported && c.Model == s.Calls[0].Model && size > 0 {
			a.unlogged = min(a.unlogged, size)
		}
	}
	a.opening, a.preamble = a.size(s.History.Fixed), a.unlogged+a.kept*float64(s.History.Fixed)
	for _, m := range s.History.Messages[:s.History.Head] {
		if m.Role == history.Operator {
			a.preamble += a.kept * float64(m.Tokens)
		}
	}
}

// withThinking returns a log's messages with the reasoning that it lacks: what
// the prompts grew by beyond the text, shared out by the size of each reply.
func (a *actual) withThinking(h *history.History) []*history.Message {
	if a.kept >= a.ratio {
		return h.Messages
	}
	var logged, total float64
	unspoken := make([]float64, len(a.calls))
	for step, c := range a.calls {
		unspoken[step] = max(c.bill.Output/a.kept-float64(spokenTokens(h, step)), 0)
		logged, total = logged+float64(h.Units[step].Tokens), total+unspoken[step]
	}
	messages := slices.Clone(h.Messages)
	for step, part := range unspoken {
		if at := h.Units[step].Start; part > 0 {
			messages[at] = messages[at].WithMoreThinking(int((a.ratio/a.kept - 1) * logged * part / total))
		}
	}
	return messages
}

// size returns the upstream's count of a prompt with so many logged tokens.
func (a *actual) size(tokens int) float64 { return a.unlogged + a.ratio*float64(tokens) }

// follow fills in a step's bill. Where the log does not say what was cached, or
// the settings give a lifetime, the cache is one that fails only by expiring.
func (a *actual) follow(s *script, step int, c *call, givenTTL time.Duration) {
	logged, h := s.Calls[step], s.History
	var before call
	c.growth = a.size(s.steps[0].tokens)
	if step > 0 {
		before, c.growth = a.calls[step-1], a.ratio*float64(h.Units[step-1].Tokens)
	}
	c.bill = logged.Usage.Bill()
	if !logged.Usage.Reported {
		c.bill = models.Bill{Input: before.bill.Input + c.growth, Output: a.ratio * float64(spokenTokens(h, step))}
		if logged.AfterCompaction && step > 0 {
			c.bill.Input = a.size(s.steps[0].tokens) + c.growth
		}
	}
	size, cached := c.bill.Input, before.bill.Input
	compacted := step > 0 && (logged.AfterCompaction || size < shrunk*cached)
	if compacted {
		cached = a.opening
	} else {
		c.growth = size - cached
	}
	c.fresh = size - cached

	ttl := cmp.Or(givenTTL, max(c.asksTTL, c.model.CacheTTL))
	cold := c.name != before.name || ttl > 0 && !before.time.IsZero() && c.time.Sub(before.time) > ttl
	if cold {
		cached = 0
	}
	if givenTTL > 0 || !logged.Usage.CacheReported {
		output, searches := c.bill.Output, c.bill.Searches
		c.bill = models.Cached(size, cached).Lasting(ttl)
		c.bill.Output, c.bill.Searches = output, searches
	}
	switch {
	case !compacted:
		c.missed = before.bill.Input - c.bill.Read
	case cold:
		c.missed = math.Inf(1)
	}
}

// spokenTokens returns the size of the model's turn at a step.
func spokenTokens(h *history.History, step int) (tokens int) {
	for _, m := range h.Messages[h.Units[step].Start:h.Units[step].End] {
		if m.Role == history.Model {
			tokens += m.Tokens
		}
	}
	return tokens
}
