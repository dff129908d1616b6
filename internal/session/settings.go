package session

import (
	"context"
	"time"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/models"
)

const beyondAnyWindow = 100_000_000 // tokens

// Settings are a request's limits.
type Settings struct {
	Budget int
	// Ratio is the upstream's token count divided by winnow's count. If it is 0, winnow
	// learns the ratio from replies.
	Ratio  float64
	Recall bool
	// Guessed means that Budget is only winnow's guess: the model's window is unknown, and
	// nobody set a budget.
	Guessed bool
	// Automatic means that nobody set a budget or a window, and that no local server
	// reported its window. Prices then usually decide when to compact: see Keep.
	Automatic bool
	// The function Replaced is set if the client has replaced earlier messages with a
	// summary, and winnow has stored those messages. The function returns the stored
	// messages, and is called only at a recall.
	Replaced func(context.Context) []*history.Message

	// Imagined means that the model never gets the view, as in replay and observe mode.
	Imagined bool

	// Keep is the setting "keep" if prices and pauses decide when to compact, as they
	// usually do in automatic mode. Keep is 0 if only the budget decides. The budget alone
	// decides in three cases: outside automatic mode; for a model of which nothing is
	// known; and when recall is on, but the request allows no way to offer recall.
	Keep  int
	Model models.Model
	// CacheTTL is the setting "cache_ttl". If it is 0, the request and the model give the
	// cache's lifetime.
	CacheTTL time.Duration
	// KeepWarm is the setting "keep_warm". If it is nil, winnow pings for as long as pings
	// are likely to save money.
	KeepWarm *time.Duration
	// Now is when the request came. If it is zero, the provider's cache is assumed to be
	// warm.
	Now time.Time
}

// NewSettings returns the settings for one request. The argument e comes from
// [config.Config.ForModel], and the argument "model" comes from [config.Config.Model].
// The argument "offer" is the way in which the request allows recall to be offered.
func NewSettings(e config.Eviction, model models.Model, offer plan.Offer) Settings {
	s := Settings{Budget: e.BudgetFor(model), Ratio: e.TokenRatio, Recall: e.Recall, Automatic: e.Automatic(), Model: model, CacheTTL: e.CacheTTL}
	s.Guessed = s.Automatic && model.Window == 0
	switch {
	case offer == plan.NoRecall && e.Recall:
		// The model could not recall evicted text, so winnow evicts only to meet a real
		// limit. It does not evict to save money, or to meet a budget that it only guessed.
		// With a guessed budget, it waits for the upstream to refuse a prompt, and learns
		// the limit from the refusal.
		if s.Guessed {
			s.Budget = beyondAnyWindow
		}
	case e.Weighs(model):
		s.Keep = e.Keep
	}
	return s
}

// Scope returns the settings that a plan and a journal's entry depend on. Prices are not
// among them, so a change of prices in the catalogue does not make winnow discard a
// conversation's session. A change of the model's window can do so, because the budget
// may depend on the window.
func (s Settings) Scope() [4]any { return [4]any{s.Budget, s.Ratio, s.Recall, s.Keep} }
