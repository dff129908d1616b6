// Package ledger is one workspace's facts, and the turns that are to become facts.
//
// Both are rows of one table, so the write that adds facts also marks their
// turns as done. Whatever fails, no turn is lost and none is written twice.
package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"winnow/internal/memory/facts/search"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

// TablePrefix and a workspace's ID name its table.
const TablePrefix = "facts/"

const (
	factPrefix   = "f/" // and the fact's ID
	vectorPrefix = "v/" // likewise
	turnPrefix   = "t/" // and the conversation's key, a slash and the turn's key
	// conversationPrefix and a key mark that the ledger has had that conversation.
	conversationPrefix = "c/"
)

// What a row costs in memory, beyond its text; a fact's text is also indexed.
const (
	factOverhead  = 1100
	indexedFactor = 6
	rowOverhead   = 250
)

// A Ledger is safe for concurrent use. Methods without a context read the copy
// in memory, which [Ledger.Sync] and every write bring up to date.
type Ledger struct {
	copy           *replica.Copy
	embeddingModel string

	facts         map[string]*Fact
	ordered       []string            // the IDs in facts, oldest first
	twins         map[string][]string // the IDs that have a digest
	unembedded    map[string]bool
	index         *search.Index
	conversations map[string]*conversation
	forgotten     map[string]bool // the keys of turns, in any conversation
	order         int             // the highest Order so far
	size          int
}

// New returns a workspace's ledger, not yet loaded. It ignores embeddings that
// another model made.
func New(tables store.Tables, workspaceID, embeddingModel string) *Ledger {
	l := &Ledger{embeddingModel: embeddingModel}
	l.reset()
	l.copy = replica.New(tables, TablePrefix+workspaceID, l.apply)
	return l
}

// Sync reads what has changed in the store.
func (l *Ledger) Sync(ctx context.Context) error { return l.copy.Sync(ctx) }

// Size estimates the bytes that the ledger holds.
func (l *Ledger) Size() (size int) {
	l.copy.Read(func() { size = l.size })
	return size
}

func (l *Ledger) reset() {
	l.facts, l.ordered, l.twins, l.unembedded = map[string]*Fact{}, nil, map[string][]string{}, map[string]bool{}
	l.index, l.conversations, l.forgotten = search.New(), map[string]*conversation{}, map[string]bool{}
	l.order, l.size = 0, 0
}

func (l *Ledger) apply(changes store.Changes) error {
	var facts []*Fact
	var rest []func()
	for _, row := range changes.Rows {
		var err error
		if strings.HasPrefix(row.Key, factPrefix) && row.Value != nil {
			var fact *Fact
			fact, err = replica.Decode[Fact](row)
			facts = append(facts, fact)
		} else if id, ok := strings.CutPrefix(row.Key, vectorPrefix); ok && row.Value != nil {
			var payload []byte
			payload, err = replica.Payload(row)
			rest = append(rest, func() { l.applyVector(id, payload) })
		} else if keys, ok := strings.CutPrefix(row.Key, turnPrefix); ok {
			var turn *Turn
			turn, err = replica.Decode[Turn](row)
			rest = append(rest, func() { l.applyTurn(keys, turn) })
		}
		if err != nil {
			return err
		}
	}
	if changes.Reset {
		l.reset()
	}
	slices.SortFunc(facts, func(a, b *Fact) int { return cmp.Compare(a.Order, b.Order) })
	for _, fact := range facts {
		l.applyFact(fact)
	}
	for _, apply := range rest {
		apply()
	}
	return nil
}

func (l *Ledger) applyFact(fact *Fact) {
	old := l.facts[fact.ID]
	l.facts[fact.ID] = fact
	l.order = max(l.order, fact.Order)
	if old == nil {
		l.ordered = append(l.ordered, fact.ID)
		l.size += factOverhead + indexedFactor*len(fact.Text)
		if fact.Digest != "" {
			l.twins[fact.Digest] = append(l.twins[fact.Digest], fact.ID)
		}
	}
	switch {
	case fact.Status != Active:
		l.index.Remove(fact.ID)
		delete(l.unembedded, fact.ID)
	case old == nil || old.Status != Active:
		l.index.Add(fact.document())
		if l.embeddingModel != "" {
			l.unembedded[fact.ID] = true
		}
	}
}

// Has reports whether a workspace has had a conversation, without loading its ledger.
func Has(ctx context.Context, tables store.Tables, workspaceID, conversation string) (bool, error) {
	values, _, err := tables.Read(ctx, TablePrefix+workspaceID, conversationPrefix+conversation)
	return err == nil && values[0] != nil, err
}
