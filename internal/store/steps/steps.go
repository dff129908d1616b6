// Package steps keeps, beside a conversation's histories, the rest of each of its
// requests: the envelope, what the upstream was sent, and what it reported.
//
// A body is kept as a list of pieces. Most are messages that the archive has
// anyway, and the others recur from step to step, so a step costs what is new.
package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"winnow/internal/store"
	"winnow/internal/turn"
)

var errDamaged = errors.New("a stored step is damaged")

// A Step is one managed request. Its JSON is a stored format.
type Step struct {
	Time     time.Time     `json:"-"`
	Duration time.Duration `json:"duration"`
	Format   string        `json:"format"`
	Model    string        `json:"model"`
	TokensIn int           `json:"tokens_in"`
	Rounds   []Round       `json:"rounds"`
	Recalls  []Recall      `json:"recalls,omitempty"`
	// Lengths says how many pieces the envelope has, and then each round's body.
	Lengths []int `json:"lengths"`

	stored store.StoredStep
}

// A Round is one call to the upstream.
type Round struct {
	Sent   int // by winnow's count
	Status int
	Hidden bool
	Usage  turn.Usage // its figures alone
}

// members gives a round's fields the names under which they are stored.
func (r *Round) members() any {
	u := &r.Usage
	return &struct {
		Sent          *int  `json:"sent"`
		Status        *int  `json:"status"`
		Hidden        *bool `json:"hidden"`
		Reported      *bool `json:"reported"`
		Input         *int  `json:"input"`
		Output        *int  `json:"output"`
		CacheReported *bool `json:"cache_reported"`
		Read          *int  `json:"read"`
		Write         *int  `json:"write"`
		WriteHour     *int  `json:"write_hour"`
		Hosted        *bool `json:"hosted"`
	}{&r.Sent, &r.Status, &r.Hidden, &u.Reported, &u.Input, &u.Output, &u.CacheReported, &u.CacheRead, &u.CacheWrite, &u.CacheWriteHour, &u.Hosted}
}

// MarshalJSON implements json.Marshaler.
func (r Round) MarshalJSON() ([]byte, error) { return json.Marshal(r.members()) }

// UnmarshalJSON implements json.Unmarshaler.
func (r *Round) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, r.members()) }

// A Recall is a question that the model asked in reply to a round.
type Recall struct {
	Round    int    `json:"round"` // from 0
	Question string `json:"question"`
	Found    bool   `json:"found"`
}

// Read returns a conversation's steps on every branch, oldest first.
func Read(ctx context.Context, archive store.Archive, ref store.Ref) ([]Step, error) {
	stored, err := archive.Steps(ctx, ref)
	if err != nil {
		return nil, err
	}
	steps := make([]Step, len(stored))
	for i, s := range stored {
		steps[i] = Step{Time: s.Time, stored: s}
		if err := json.Unmarshal(s.Summary, &steps[i]); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return steps, nil
}

// Request returns what the client sent: its body with an empty history, and the
// history. Steps share their messages' bytes.
func (s Step) Request() (envelope []byte, messages [][]byte, err error) {
	texts, err := s.texts()
	if err != nil {
		return nil, nil, err
	}
	transcript, err := s.stored.History()
	return bytes.Join(texts[0], nil), transcript.Messages, err
}

// Bodies returns what the upstream was sent in each round, and how many holes
// erased rules and facts have left there.
func (s Step) Bodies(ctx context.Context, lookup Lookup) (bodies [][]byte, holes int, err error) {
	texts, err := s.texts()
	if err != nil {
		return nil, 0, err
	}
	for _, pieces := range texts[1:] {
		body, missing, err := restore(ctx, bytes.Join(pieces, nil), lookup)
		if err != nil {
			return nil, 0, err
		}
		bodies, holes = append(bodies, body), holes+missing
	}
	return bodies, holes, nil
}

// texts returns the pieces of the envelope, and then of each body.
func (s Step) texts() (texts [][][]byte, err error) {
	pieces, err := s.stored.Pieces()
	if err != nil {
		return nil, err
	}
	for _, length := range s.Lengths {
		if length < 0 || length > len(pieces) {
			return nil, errDamaged
		}
		texts, pieces = append(texts, pieces[:length]), pieces[length:]
	}
	if len(texts) == 0 {
		return nil, errDamaged
	}
	return texts, nil
}
