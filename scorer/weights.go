// Package scorer predicts which parts of a history a model will need again.
//
// Its scorers are logistic regressions. They call no model, and the same
// history always gets the same scores. They learn from finished runs, which
// label themselves: see [Trainer].
package scorer

import (
	_ "embed"
	"strings"
	"sync"

	"winnow/internal/history"
	"winnow/scorer/internal/chat"
	"winnow/scorer/internal/logit"
	"winnow/scorer/internal/unit"
	"winnow/scorer/need"
)

// Weights is a full set of scorers. It does not change, and is safe for
// concurrent use.
type Weights struct {
	runs  int // that it was trained on
	units logit.Model
	chat  *chat.Model
	needs need.Models
}

// NOTICE.md credits the runs that these weights were trained on.
//
//go:embed weights.json
var shippedFile []byte

var shipped = sync.OnceValues(func() (*Weights, error) { return parse(shippedFile, nil) })

// Shipped returns the weights that are built in.
func Shipped() *Weights {
	w, err := shipped()
	if err != nil {
		panic("the embedded weights do not fit this build: " + err.Error())
	}
	return w
}

// ScoreUnits returns, for each unit of an agent's run, the chance that it
// introduces an identifier on which later units depend.
func (w *Weights) ScoreUnits(h *history.History) []float64 {
	chances := make([]float64, len(h.Units))
	for u, example := range unit.Examples(h) {
		chances[u] = logit.Sigmoid(w.units.Logit(&example))
	}
	return chances
}

// ScoreChat returns, for each message of a chat, the chance that a later answer
// draws on it. The operator's messages get zero.
func (w *Weights) ScoreChat(h *history.History) []float64 {
	chances := make([]float64, len(h.Messages))
	for i, m := range h.Messages {
		if m.Role != history.Operator && strings.TrimSpace(m.Text()) != "" {
			chances[i] = logit.Sigmoid(w.chat.Logit(chat.Turn{Text: m.Text(), Index: i, Of: len(h.Messages)}))
		}
	}
	return chances
}

// Needs returns the scorers of what a model would have to fetch again.
func (w *Weights) Needs() *need.Models { return &w.needs }
