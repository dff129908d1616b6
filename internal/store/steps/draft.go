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
	"winnow/internal/wire/rawjson"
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
		opening: request.Envelope[:start+1], closing: request.Envelope[start+1:],
	}
}

// Sent notes a round's body, and does not keep it. As the request waits, it only
// finds the client's own messages there, and leaves all hashing to Save.
func (d *Draft) Sent(body []byte) {
	pieces := make([]store.Piece, 0, min(2*len(d.elements)+1, len(body)/256)) // a view may hold few of them
	taken := 0
	takeText := func(end int) {
		pieces, taken = append(pieces, store.Piece{Bytes: d.keep(body[taken:end])}), end
	}
	rawjson.WalkObject(body, rawjson.SkipSpace(body, 0), func(name rawjson.Value, _, start int) int {
		if !name.Is(d.request.Format.Key()) || body[start] != '[' {
			return rawjson.SkipValue(body, start)
		}
		takeText(start + 1)
		unsent := d.elements
		end := rawjson.WalkArray(body, start, func(at int) int {
			end, found := findElement(body, at, unsent)
			if found >= 0 {
				takeText(at)
				pieces = append(pieces, store.Piece{Sum: unsent[found].RawSum, Bytes: unsent[found].Raw})
				taken, unsent = end, unsent[found+1:]
			}
			return end
		})
		takeText(max(end-1, taken))
		return -1
	})
	takeText(len(body))
	d.bodies = append(d.bodies, pieces)
}

// findElement returns where the value at an offset ends, and which of the
// elements it is, or -1. Most often it is the first, and needs no scan.
func findElement(body []byte, at int, elements []*history.Element) (end, found int) {
	if len(elements) > 0 && bytes.HasPrefix(body[at:], elements[0].Raw) {
		return at + len(elements[0].Raw), 0
	}
	end = rawjson.SkipValue(body, at)
	return end, slices.IndexFunc(elements, func(e *history.Element) bool { return len(e.Raw) == end-at && bytes.HasPrefix(body[at:], e.Raw) })
}

var separators = [][]byte{[]byte(","), []byte(", ")}

// keep returns text in memory that outlasts the body.
func (d *Draft) keep(text []byte) []byte {
	for _, known := range [...][]byte{separators[0], separators[1], d.opening, d.closing} {
		if bytes.Equal(text, known) {
			return known
		}
	}
	return bytes.Clone(text)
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
