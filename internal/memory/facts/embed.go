package facts

import (
	"context"
	"time"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/queue"
	"winnow/internal/memory/facts/words"
	"winnow/internal/memory/model"
)

// embedBytes keeps a text inside the 512 tokens that small models read.
const embedBytes = 1500

// wantEmbeddings queues a job if the target's workspace has facts without one.
func (s *Service) wantEmbeddings(ctx context.Context, l *ledger.Ledger, target queue.Target) error {
	if len(l.Unembedded(1)) == 0 {
		return nil
	}
	target.Conversation = ""
	defer signal(s.wake)
	now := time.Now()
	return s.queue.Push(ctx, target, now, now)
}

func (s *Service) embedAll(ctx context.Context, l *ledger.Ledger) error {
	for facts := l.Unembedded(model.EmbedBatch); len(facts) > 0; facts = l.Unembedded(model.EmbedBatch) {
		texts := make([]string, len(facts))
		for i, fact := range facts {
			texts[i] = words.Opening(fact.Text, embedBytes)
		}
		vectors, err := s.options.Model.Embed(ctx, "embedding", texts)
		if model.RefusedInput(err) {
			vectors, err = s.embedSingly(ctx, texts)
		}
		if err != nil {
			return err
		}
		if err := l.SetVectors(ctx, facts, vectors); err != nil {
			return err
		}
	}
	return nil
}

// embedSingly leaves out the texts that the model refuses, unless it refuses any
// text at all: then the settings are at fault, and the facts must wait.
func (s *Service) embedSingly(ctx context.Context, texts []string) ([][]float32, error) {
	if _, err := s.options.Model.Embed(ctx, "embedding", []string{"test"}); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(texts))
	for i := range texts {
		one, err := s.options.Model.Embed(ctx, "embedding", texts[i:i+1])
		switch {
		case model.RefusedInput(err):
			s.fault(ctx, "embedding_refused", "a fact has no embedding", err)
		case err != nil:
			return nil, err
		default:
			vectors[i] = one[0]
		}
	}
	return vectors, nil
}
