// Package steps stores a step for each request of a conversation. A step is the
// request's record, its envelope (the client's body with an empty history), and the
// bodies that were sent upstream.
//
// A body is kept as a list of fragments, called pieces. Most pieces are messages that
// the store has anyway, and the other pieces recur from step to step. So a step takes
// room only for what is new in it.
package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"winnow/internal/store"
	"winnow/internal/turn"
)

// version is the format version of the steps that this release writes.
const version = 2

var (
	errDamaged = errors.New("a stored step is damaged")
	// ErrNotKept means that the store has a step's record, but not its history or its bodies.
	ErrNotKept = errors.New("the step's prompts were not kept")
)

// Saved is the record of one step, as it is stored. Its JSON is a stored format.
type Saved struct {
	ID      string `json:"-"`
	Version int    `json:"v"`
	turn.Record
	User string `json:"user,omitempty"` // the end user's id
	// Fingerprint is the last of the history's [history.History.Fingerprints].
	Fingerprint uint64 `json:"fingerprint,omitempty"`
	// Lengths[0] is the number of pieces in the envelope. Each further element is the
	// number of pieces in one round's body.
	Lengths []int `json:"lengths,omitempty"`

	stored store.StoredStep
}

// Read returns the records of a conversation's steps on every branch, oldest first.
func Read(ctx context.Context, archive store.Archive, ref store.Ref) ([]Saved, error) {
	return readBothVersions(ctx, archive, ref, "")
}

// Find returns the step with an id, or the latest step if the id is empty. It
// returns nil if there is no such step.
func Find(ctx context.Context, archive store.Archive, ref store.Ref, id string) (*Saved, error) {
	var ids []string
	if id != "" {
		ids = []string{id}
	}
	stored, err := archive.Steps(ctx, ref, ids...)
	if err != nil {
		return nil, err
	}
	steps, err := decode(stored[max(len(stored)-1, 0):])
	if err == nil && (len(steps) == 0 || steps[0].Version < version) {
		steps, err = readBothVersions(ctx, archive, ref, id)
	}
	for i, step := range slices.Backward(steps) {
		if step.ID == id || id == "" {
			return &steps[i], nil
		}
	}
	return nil, err
}

func decode(stored []store.StoredStep) ([]Saved, error) {
	steps := make([]Saved, len(stored))
	for i, s := range stored {
		steps[i] = Saved{ID: s.ID, Record: turn.Record{Start: s.Time}, stored: s}
		if err := json.Unmarshal(s.Summary, &steps[i]); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	return steps, nil
}

// HasPrompts reports whether the store kept the step's history and bodies. If not,
// Transcript, Envelope and Bodies give [ErrNotKept].
func (s *Saved) HasPrompts() bool { return s.stored.History != nil }

// Transcript returns the history that the client sent.
func (s *Saved) Transcript(ctx context.Context) (store.Transcript, error) {
	if !s.HasPrompts() {
		return store.Transcript{}, ErrNotKept
	}
	return s.stored.History(ctx)
}

// Envelope returns the client's body with an empty history.
func (s *Saved) Envelope(ctx context.Context) ([]byte, error) {
	texts, err := s.texts(ctx)
	if err != nil {
		return nil, err
	}
	return bytes.Join(texts[0], nil), nil
}

// Bodies returns the body that was sent upstream in each round. Each rule or fact that
// has been erased since then is replaced with a [Hole], and the result holes counts
// those replacements.
func (s *Saved) Bodies(ctx context.Context, lookup Lookup) (bodies [][]byte, holes int, err error) {
	texts, err := s.texts(ctx)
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
func (s *Saved) texts(ctx context.Context) (texts [][][]byte, err error) {
	if !s.HasPrompts() {
		return nil, ErrNotKept
	}
	pieces, err := s.stored.Pieces(ctx)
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
