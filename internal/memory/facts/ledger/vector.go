package ledger

import (
	"bytes"
	"context"
	"slices"

	"winnow/internal/memory/facts/search"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

// A vector's row holds the format byte, the hash of the model's name, and a
// byte for each component.

func (l *Ledger) applyVector(id string, payload []byte) {
	if quantised, ok := bytes.CutPrefix(payload, []byte(Hash(l.embeddingModel))); ok && l.unembedded[id] {
		l.index.SetVector(id, quantised)
		l.vectorBytes += rowOverhead + len(payload)
		delete(l.unembedded, id)
	}
}

// Unembedded returns at most n active facts that have no embedding.
func (l *Ledger) Unembedded(n int) (facts []*Fact) {
	l.copy.Read(func() {
		for id := range l.unembedded {
			if len(facts) == n {
				break
			}
			facts = append(facts, l.facts[id])
		}
	})
	return facts
}

// SetVectors stores the facts' embeddings. An empty one marks a fact that the
// model cannot embed.
func (l *Ledger) SetVectors(ctx context.Context, facts []*Fact, vectors [][]float32) error {
	header := append([]byte{replica.Format}, Hash(l.embeddingModel)...)
	return l.copy.Update(ctx, func() (rows []store.Row, _ error) {
		for i, fact := range facts {
			if l.unembedded[fact.ID] {
				rows = append(rows, store.Row{Key: vectorPrefix + fact.ID, Value: slices.Concat(header, search.Quantise(vectors[i]))})
			}
		}
		return rows, nil
	})
}
