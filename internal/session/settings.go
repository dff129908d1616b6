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
	Ratio  float64 // the upstream's tokens for each of winnow's; 0 to learn it
	Recall bool
	// Guessed means that nothing is known of the model's window, and nobody set a budget.
	Guessed bool
	// Automatic means that nobody set a budget or a window, and no server told its window.
	Automatic bool
	// Replaced is set if the client has replaced earlier messages with a summary, and
	// winnow has stored those messages. It returns them, and is called only at a recall.
	Replaced func(context.Context) []*history.Message

	// Imagined means that the model never gets the view, as in replay and observe mode.
	Imagined bool

	Keep     int // above 0 only in automatic mode
	Model    models.Model
	CacheTTL time.Duration  // the operator's; 0 to go by the request and the model
	KeepWarm *time.Duration // the operator's; nil to ping while that pays
	Now      time.Time      // when the request came; zero counts the cache as warm
}

// NewSettings returns the settings for a model, as [config.Config.ForModel] and
// [config.Config.Model] describe it, and for a request that allows the given offer of recall.
func NewSettings(e config.Eviction, model models.Model, offer plan.Offer) Settings {
	s := Settings{Budget: e.BudgetFor(model), Ratio: e.TokenRatio, Recall: e.Recall, Automatic: e.Automatic(), Model: model, CacheTTL: e.CacheTTL}
	s.Guessed = s.Automatic && model.Window == 0
	switch {
	case offer == plan.NoRecall && e.Recall:
		// What the model cannot recall is evicted only to meet a limit: never to save
		// money, and never for a guess. If the upstream refuses the prompt, that is the limit.
		if s.Guessed {
			s.Budget = beyondAnyWindow
		}
	case e.Weighs(model):
		s.Keep = e.Keep
	}
	return s
}

// Scope returns the settings that a plan and a journal's entry depend on. Prices are
// not among them, so a new catalogue does not change a conversation's view.
func (s Settings) Scope() [4]any { return [4]any{s.Budget, s.Ratio, s.Recall, s.Keep} }
