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

// A Draft collects the bodies that a request sends upstream. When the request has
// ended, [Encode] puts them in the request's step.
type Draft struct {
	// Additions is what a workspace adds to the request.
	Additions turn.Additions

	request *wire.Request
	bodies  []history.Body
}

// Begin returns an empty Draft for a request, which must be as the client sent it.
func Begin(request *wire.Request) *Draft { return &Draft{request: request} }

// Sent adds the body that one round sent upstream.
func (d *Draft) Sent(body history.Body) { d.bodies = append(d.bodies, body) }

// maxUser is the most bytes of an end user's id that a step keeps. The client chooses
// the id, so it may be of any length.
const maxUser = 256

// Encode returns the step of a finished request, ready for the store. The draft is nil
// if the request's history is not stored. That is the case for a side request, such as
// one that asks for a title.
func Encode(record *turn.Record, d *Draft) store.EncodedStep {
	user := record.Caller.User
	step := Saved{Version: version, Record: *record, User: strings.ToValidUTF8(user[:min(len(user), maxUser)], "")}
	// A side request's step is not deleted with the conversation that it served, so the
	// step must keep no text.
	if record.Aside {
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
	// Marshal cannot fail, because the step's floating-point numbers are all finite.
	encoded.Summary, _ = json.Marshal(step)
	return encoded
}

// pieces cuts the envelope and each body into pieces. It writes the number of pieces of
// each to step.Lengths.
func (d *Draft) pieces(step *Saved) []store.Piece {
	envelope := d.request.Envelope
	// The envelope has an empty list, [], in place of the history, and is split between
	// those two brackets. A body is split at the start and the end of its history too,
	// so the envelope and the body have pieces in common.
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
			// The segment is an unchanged message. The comparison takes no time if both
			// slices are the same memory.
			case from != nil && bytes.Equal(segment.Bytes, from.Raw):
				pieces = append(pieces, store.Piece{Bytes: from.Raw, Sum: from.RawSum})
			// The segment is an edited message, and becomes one piece. A segment that
			// has grown by more than minPiece goes to the default case and is cut up,
			// because parts of the text that winnow added will recur in other steps.
			case from != nil && len(segment.Bytes) <= len(from.Raw)+minPiece:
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
