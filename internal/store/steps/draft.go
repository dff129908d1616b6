package steps

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// A Draft is what a step keeps of its prompts, while its request is still open.
type Draft struct {
	// Additions is what a workspace adds to the request.
	Additions turn.Additions

	request *wire.Request
	bodies  []history.Body
}

// Begin takes the request as the client sent it.
func Begin(request *wire.Request) *Draft { return &Draft{request: request} }

// Sent notes a round's body.
func (d *Draft) Sent(body history.Body) { d.bodies = append(d.bodies, body) }

// maxUser bounds an end user's id, which the caller chooses.
const maxUser = 256

// Encode returns a finished request's step as the store takes it. The draft is
// nil for a record whose history is not stored, such as a side request's.
func Encode(record *turn.Record, d *Draft) store.EncodedStep {
	user := record.Caller.User
	step := Saved{Version: version, Record: *record, User: strings.ToValidUTF8(user[:min(len(user), maxUser)], "")}
	if record.Aside { // deleting the conversation would not delete this step, so it keeps no text
		step.Questions, step.Rounds = nil, slices.Clone(step.Rounds)
		for i := range step.Rounds {
			step.Rounds[i].Error = ""
		}
	}
	encoded := store.EncodedStep{ID: store.NewStepID(record.Start)}
	if h := record.History; h != nil {
		step.Fingerprint = h.Fingerprints()[len(h.Messages)]
	}
	if d != nil {
		encoded.History, encoded.Pieces = &store.Snapshot{Format: record.Format, Messages: d.request.History.Elements()}, d.pieces(&step)
	}
	encoded.Summary, _ = json.Marshal(step) // cannot fail: its floating-point numbers are finite
	return encoded
}

// pieces cuts the envelope and the bodies, and notes their lengths in the step.
func (d *Draft) pieces(step *Saved) []store.Piece {
	envelope := d.request.Envelope
	// The envelope is split between the brackets of its empty history. A body is split
	// at the same place, so the two share their pieces.
	start, _ := envelope.Find(d.request.Format.Key())
	opening, closing := envelope.Value[:start+1], envelope.Value[start+1:]

	room := 2 * (2 + len(envelope.Value)/minPiece)
	for _, body := range d.bodies {
		room += len(body)
	}
	pieces := cut(cut(make([]store.Piece, 0, room), opening), closing)
	step.Lengths = []int{len(pieces)}
	withhold := withholder(d.Additions)
	for _, body := range d.bodies {
		before := len(pieces)
		for _, segment := range body {
			switch from := segment.From; {
			case from != nil && bytes.Equal(segment.Bytes, from.Raw): // at once, if both are the same memory
				pieces = append(pieces, store.Piece{Bytes: from.Raw, Sum: from.RawSum})
			case from != nil && len(segment.Bytes) <= len(from.Raw)+minPiece: // a longer one has notes, which recur in part
				text := withhold(segment.Bytes)
				pieces = append(pieces, store.Piece{Bytes: text, Sum: sha256.Sum256(text), EditOf: from})
			default:
				pieces = cut(pieces, withhold(segment.Bytes))
			}
		}
		step.Lengths = append(step.Lengths, len(pieces)-before)
	}
	return pieces
}
