package facts

import (
	"context"
	"encoding/hex"
	"strings"

	"winnow/internal/history"
	"winnow/internal/memory/facts/source"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

// A question is a person's messages at a point where a request could have ended.
type question struct {
	messages []int // facts are attached to the last
	key      string
	// answeredKey also covers the model's next message; it is empty if there is
	// none yet. Conversations that open alike share key, and mostly not this.
	answeredKey string
}

func questionsIn(h *history.History) []question {
	var questions []question
	output := source.ToolOutput(h)
	start := 0
	for units, sum := range h.Chain() {
		end := h.End(units)
		var q question
		for i := start; i < end; i++ {
			if h.Messages[i].Role == history.User && !output[i] && !h.Messages[i].Frozen && !h.Messages[i].Relayed && source.Spoken(h.Messages[i].Text()) != "" {
				q.messages = append(q.messages, i)
			}
		}
		if start = end; len(q.messages) == 0 {
			continue
		}
		q.key = hex.EncodeToString(sum[:16])
		if end < len(h.Messages) {
			q.answeredKey = q.key + hex.EncodeToString(h.Messages[end].Sum[:8])
		}
		questions = append(questions, q)
	}
	return questions
}

func (q question) text(h *history.History) string {
	parts := make([]string, len(q.messages))
	for i, message := range q.messages {
		parts[i] = source.Spoken(h.Messages[message].Text())
	}
	return strings.Join(parts, "\n")
}

// A note says which facts were attached to a question. It holds no text, so a
// deletion reaches the conversation's later turns.
type note struct {
	Facts []string `json:"facts"`
}

func noteKind(workspaceID string) string { return "facts/" + workspaceID }

// readNotes returns a note for each key, nil where there is none.
func (s *Service) readNotes(ctx context.Context, ref store.Ref, workspaceID string, keys []string) ([]*note, error) {
	values, err := s.options.Store.Notes(ctx, ref, noteKind(workspaceID), keys)
	if err != nil {
		return nil, err
	}
	notes := make([]*note, len(keys))
	for i, value := range values {
		if notes[i], err = replica.Decode[note](store.Row{Key: keys[i], Value: value}); err != nil {
			return nil, err
		}
	}
	return notes, nil
}
