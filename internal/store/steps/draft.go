package steps

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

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

	bodies [][]store.Piece // a piece with no sum is text that has yet to be cut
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

// maxUser bounds an end user's id, which the caller chooses.
const maxUser = 256

// Encode returns a finished request's step as the store takes it. The draft is
// nil for a record whose history is not stored, such as a side request's.
func Encode(record *turn.Record, d *Draft) store.Step {
	user := record.Caller.User
	step := Step{Version: version, Record: *record, User: strings.ToValidUTF8(user[:min(len(user), maxUser)], "")}
	encoded := store.Step{ID: store.NewStepID(record.Start)}
	if h := record.History; h != nil {
		step.Fingerprint = h.Fingerprints()[len(h.Messages)]
	}
	if d != nil {
		encoded.History, encoded.Pieces = &store.Snapshot{Format: record.Format, Messages: d.elements}, d.pieces(&step)
	}
	encoded.Summary, _ = json.Marshal(step) // its only fraction, the verdict's progress, is finite
	return encoded
}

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
