package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"winnow/internal/memory/facts/dates"
	"winnow/internal/memory/facts/search"
	"winnow/internal/memory/facts/words"
	"winnow/internal/memory/replica"
	"winnow/internal/store"
)

// A Status says whether a fact is in use.
type Status string

// Only active facts are found. Of a deleted one, no text is left.
const (
	Active     Status = "active"
	Superseded Status = "superseded"
	Deleted    Status = "deleted"
)

// An Origin is a turn that a fact comes from.
type Origin struct {
	Conversation string `json:"conversation"` // from [ConversationKey]
	Turn         string `json:"turn"`         // a [Turn]'s key
	Message      string `json:"message,omitempty"`
}

// A Fact does not change once it is in a ledger: a new value takes its place.
type Fact struct {
	ID     string    `json:"id"`
	Order  int       `json:"order"`
	Status Status    `json:"status"`
	Text   string    `json:"text,omitempty"`
	Tokens int       `json:"tokens,omitempty"`
	Time   time.Time `json:"time,omitzero"`    // when it was said
	Source string    `json:"source,omitempty"` // as posted, or the ids of its messages

	Date     string   `json:"date,omitempty"` // when it happened, in ISO 8601
	Keywords []string `json:"keywords,omitempty"`
	Entities []string `json:"entities,omitempty"`

	Owner   Owner    `json:"owner,omitempty"`   // who said it, or for whom it was posted
	Person  Person   `json:"person,omitzero"`   // empty in facts that earlier releases stored
	Origins []Origin `json:"origins,omitempty"` // none if it was posted
	// Digest is shared by written facts that say the same, and survives deletion.
	Digest   string   `json:"digest,omitempty"`
	Merges   []string `json:"merges,omitempty"`   // the fragments that it contains
	Replaces []string `json:"replaces,omitempty"` // the facts that it makes outdated
	Echoes   []string `json:"echoes,omitempty"`   // as in [Turn]
}

func (f *Fact) row() store.Row { return replica.Encode(factPrefix+f.ID, f) }

// twinKey keeps end users apart, as thousands of them may say the same.
func (f *Fact) twinKey() string {
	if f.Owner.isEndUser() {
		return f.Digest + string(f.Owner)
	}
	return f.Digest
}

func (f *Fact) from(conversation string) bool {
	return slices.ContainsFunc(f.Origins, func(o Origin) bool { return o.Conversation == conversation })
}

func (f *Fact) document() search.Document {
	d := search.Document{ID: f.ID, Group: f.group(), Text: f.Text, Time: f.Time, Tokens: f.Tokens, Keywords: f.Keywords, Entities: f.Entities}
	if len(f.Origins) > 0 {
		d.Thread = f.Origins[0].Conversation
	}
	for _, mention := range dates.Find(words.Split(f.Date), f.Time) {
		d.Dates = append(d.Dates, mention.Span)
	}
	return d
}

func newID() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return hex.EncodeToString(random[:])
}

// Hash returns a key for a list of strings.
func Hash(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:12])
}

// ConversationKey names a conversation without showing whose it is.
func ConversationKey(ref store.Ref) string { return Hash(ref.Tenant, ref.Conversation) }

func digest(text string) string {
	return Hash(strings.Fields(strings.ToLower(strings.TrimRight(text, ". ")))...)
}
