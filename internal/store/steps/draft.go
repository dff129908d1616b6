package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A Draft is a step whose request is still open.
type Draft struct {
	// Additions is what a workspace adds to the request.
	Additions turn.Additions

	request  *wire.Request
	elements []*history.Element
	// The envelope, parted between the brackets of its empty history.
	opening, closing []byte

	bodies  [][]store.Piece // a piece with no sum is text that has yet to be cut
	recalls []Recall
}

// Begin takes the request as the client sent it.
func Begin(request *wire.Request) *Draft {
	start, _ := request.Envelope.Find(request.Format.Key())
	return &Draft{
		request: request, elements: request.History.Elements(),
		opening: request.Envelope.Value[:start+1], closing: request.Envelope.Value[start+1:],
	}
}

// Sent notes a round's body.
func (d *Draft) Sent(body history.Body) {
	pieces := make([]store.Piece, len(body))
	for i, segment := range body {
		pieces[i] = store.Piece{Sum: segment.Sum, Bytes: segment.Bytes}
	}
	d.bodies = append(d.bodies, pieces)
}

// Recalled notes a question in the reply to the last round.
func (d *Draft) Recalled(question string, found bool) {
	d.recalls = append(d.recalls, Recall{Round: len(d.bodies) - 1, Question: question, Found: found})
}

// Save stores the step of a finished request, whose history has been saved.
func (d *Draft) Save(ctx context.Context, archive store.Archive, ref store.Ref, start, end time.Time, rounds []turn.Round) error {
	step := Step{
		Duration: end.Sub(start), Format: d.request.Format.Name(), Model: d.request.Model[:min(len(d.request.Model), maxModel)],
		TokensIn: d.request.History.Tokens(), Recalls: d.recalls,
	}
	for _, round := range rounds {
		step.Rounds = append(step.Rounds, Round{Sent: round.Sent, Status: round.Status, Hidden: round.Hidden, Usage: round.Usage})
	}
	pieces := d.pieces(&step)
	summary, err := json.Marshal(step)
	if err != nil {
		return err
	}
	snapshot := store.Snapshot{Format: step.Format, Messages: d.elements, Time: start}
	return archive.SaveStep(ctx, ref, store.Step{Snapshot: snapshot, Summary: summary, Pieces: pieces})
}

const maxModel = 256

// pieces cuts the envelope and the bodies, and notes their lengths in the step.
func (d *Draft) pieces(step *Step) []store.Piece {
	withhold, opening, closing := withholder(d.Additions), cut(nil, d.opening), cut(nil, d.closing)
	pieces := slices.Concat(opening, closing)
	step.Lengths = []int{len(pieces)}
	for _, body := range d.bodies {
		before := len(pieces)
		for _, piece := range body {
			switch {
			case piece.Sum != history.Sum{}:
				pieces = append(pieces, piece)
			case bytes.Equal(piece.Bytes, d.opening):
				pieces = append(pieces, opening...)
			case bytes.Equal(piece.Bytes, d.closing):
				pieces = append(pieces, closing...)
			default:
				pieces = cut(pieces, withhold(piece.Bytes))
			}
		}
		step.Lengths = append(step.Lengths, len(pieces)-before)
	}
	return pieces
}
