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
	// The row holds its owner.
	conversationPrefix = "c/"
	ownerPrefix        = "o/" // and an owner whom the ledger has had
	namesUsersPrefix   = "n/" // and a key that has named end users
)

// A Ledger is safe for concurrent use. Methods without a context read the copy
// in memory, which [Ledger.Sync] and every write bring up to date.
type Ledger struct {
	copy           *replica.Copy
	embeddingModel string

	facts             map[string]*Fact
	ordered           []string            // the IDs in facts, oldest first
	twins             map[string][]string // the IDs, by twinKey
	mentions          map[string][]string // by a fact's ID, the facts that merge, repeat or replace it, or once did
	unembedded        map[string]bool
	index             *search.Index
	conversations     map[string]*conversation
	forgotten         map[string]bool // the keys of turns, in any conversation
	namesUsers        map[Owner]bool
	order             int // the highest Order so far
	size, vectorBytes int
	sizeOf            map[Owner]int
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

func (l *Ledger) reset() {
	l.facts, l.ordered, l.twins, l.unembedded = map[string]*Fact{}, nil, map[string][]string{}, map[string]bool{}
	l.index, l.conversations, l.forgotten = search.New(), map[string]*conversation{}, map[string]bool{}
	l.namesUsers, l.sizeOf, l.mentions = map[Owner]bool{}, map[Owner]int{}, map[string][]string{}
	l.order, l.size, l.vectorBytes = 0, 0, 0
}

func (l *Ledger) apply(changes store.Changes) error {
	var facts []*Fact
	var marks, rest []func()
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
		} else if key, ok := strings.CutPrefix(row.Key, conversationPrefix); ok {
			var owner []byte
			owner, err = replica.Payload(row)
			marks = append(marks, func() { l.conversation(key).owner = Owner(owner) })
		} else if key, ok := strings.CutPrefix(row.Key, namesUsersPrefix); ok {
			marks = append(marks, func() { l.namesUsers[Owner(key)] = true })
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
	for _, apply := range slices.Concat(marks, rest) {
		apply()
	}
	return nil
}

func (l *Ledger) applyFact(fact *Fact) {
	old := l.facts[fact.ID]
	l.facts[fact.ID] = fact
	l.order = max(l.order, fact.Order)
	for _, id := range slices.Concat(fact.Merges, fact.Echoes, fact.Replaces) {
		if old == nil || !slices.Contains(l.mentions[id], fact.ID) {
			l.mentions[id] = append(l.mentions[id], fact.ID)
		}
	}
	l.charge(fact.Owner, fact.cost())
	if old == nil {
		l.enter(fact)
	} else {
		l.charge(old.Owner, -old.cost())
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

func (l *Ledger) enter(fact *Fact) {
	l.ordered = append(l.ordered, fact.ID)
	if fact.Digest != "" {
		l.twins[fact.twinKey()] = append(l.twins[fact.twinKey()], fact.ID)
	}
	for _, origin := range fact.Origins {
		c := l.conversation(origin.Conversation)
		if len(c.facts) == 0 || c.facts[len(c.facts)-1] != fact.ID {
			c.facts = append(c.facts, fact.ID)
			c.noteSpeaker(fact)
		}
	}
}

// HasConversation reports whether a workspace has had a conversation, without loading its ledger.
func HasConversation(ctx context.Context, tables store.Tables, workspaceID, conversation string) (bool, error) {
	return has(ctx, tables, workspaceID, conversationPrefix+conversation)
}

// HasOwner is [HasConversation] for an owner.
func HasOwner(ctx context.Context, tables store.Tables, workspaceID string, owner Owner) (bool, error) {
	return has(ctx, tables, workspaceID, ownerPrefix+string(owner))
}

func has(ctx context.Context, tables store.Tables, workspaceID, key string) (bool, error) {
	values, _, err := tables.Read(ctx, TablePrefix+workspaceID, key)
	return err == nil && values[0] != nil, err
}
