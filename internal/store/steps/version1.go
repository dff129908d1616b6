package steps

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"winnow/internal/store"
	"winnow/internal/turn"
)

// Version 1 stored each record in two halves, which have the same start time. One half
// was the stored step, which held the rounds and the bodies. The other half held the
// remaining fields, and was in a [store.Note] of the kind version1Note. One such note
// held the halves of several steps.
const version1Note = "stats1.steps"

// A notedHalf is the half of a record that version 1 kept in a note.
type notedHalf struct {
	Saved
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
}

// readHalves reads the halves that version 1 kept in notes. It returns the half with
// the given id, or all halves if the id is empty.
func readHalves(ctx context.Context, notes store.Notes, ref store.Ref, id string) (all []notedHalf, err error) {
	rows, err := notes.AllNotes(ctx, ref, version1Note)
	for _, row := range rows {
		if !bytes.Contains(row.Value, []byte(id)) {
			continue
		}
		var halves []notedHalf
		if err := json.Unmarshal(row.Value, &halves); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		all = append(all, halves...)
	}
	return slices.DeleteFunc(all, func(half notedHalf) bool { return id != "" && half.ID != id }), err
}

// readBothVersions returns the step with the given id, or all steps if the id is empty.
// It joins each step of version 1 with its half from the notes. A half that has no
// stored step is returned as a step of its own.
func readBothVersions(ctx context.Context, archive store.Archive, ref store.Ref, id string) ([]Saved, error) {
	halves, err := readHalves(ctx, archive, ref, id)
	if err != nil {
		return nil, err
	}
	stored, err := archive.Steps(ctx, ref)
	if err != nil {
		return nil, err
	}
	steps, err := decode(slices.DeleteFunc(stored, func(s store.StoredStep) bool {
		return id != "" && s.ID != id && (len(halves) == 0 || !s.Time.Equal(halves[0].Time))
	}))
	if err != nil {
		return nil, err
	}
	byTime := map[int64]int{}
	for i := range steps {
		if steps[i].Version < version {
			byTime[steps[i].Start.UnixNano()] = i
			steps[i].readVersion1Rounds()
		}
	}
	for _, half := range halves {
		i, found := byTime[half.Time.UnixNano()]
		if !found {
			i, steps = len(steps), append(steps, Saved{})
		}
		s := &steps[i]
		s.ID, s.Start, s.Status, s.Policy, s.Budget, s.Verdict = half.ID, half.Time, half.Status, half.Policy, half.Budget, half.Verdict
		s.Fingerprint, s.Fates, s.Event, s.Figures = half.Fingerprint, half.Fates, half.Event, half.Figures
	}
	slices.SortStableFunc(steps, func(a, b Saved) int { return a.Start.Compare(b.Start) })
	return slices.DeleteFunc(steps, func(s Saved) bool { return !s.Storable() }), nil
}

// readVersion1Rounds sets the Kind of each round that version 1 marked as hidden. It
// also sets the step's status to that of the last round, in case the note with the
// step's own status was lost.
func (s *Saved) readVersion1Rounds() {
	var old struct {
		Rounds []struct {
			Hidden bool `json:"hidden"`
		} `json:"rounds"`
	}
	_ = json.Unmarshal(s.stored.Summary, &old) // it has been read once already
	for i, round := range old.Rounds {
		s.Status = s.Rounds[i].Status
		if round.Hidden {
			s.Rounds[i].Kind = turn.RecallRound
		}
	}
}
