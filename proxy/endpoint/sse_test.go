package endpoint_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"winnow/internal/wire"
	"winnow/proxy/endpoint"
)

// readAll reads a stream that arrives in pieces of a size. It returns the events
// that have data, and the bytes of all events.
func readAll(framing endpoint.Framing, stream []byte, size int) (events []string, raw []byte, err error) {
	var pieces []io.Reader
	for piece := range slices.Chunk(stream, size) {
		pieces = append(pieces, bytes.NewReader(piece))
	}
	next := framing.Events(io.MultiReader(pieces...))
	for {
		event, err := next()
		if err != nil {
			return events, raw, err
		}
		if raw = append(raw, event.Raw...); len(event.Data) > 0 {
			events = append(events, event.Name+"|"+string(event.Data))
		}
	}
}

func TestSSEWithEveryLineEnding(t *testing.T) {
	stream := "\ufeffdata: a\n\n: note\n\nevent: e\r\ndata:b\r\n: note\r\ndata:  c\r\n\r\ndata: d\r\rdata: last"
	want := []string{"|a", "e|b\n c", "|d", "|last"}
	for size := 1; size <= len(stream); size++ {
		if got, _, _ := readAll(endpoint.SSE{}, []byte(stream), size); !slices.Equal(got, want) {
			t.Fatalf("in pieces of %d: %q, want %q", size, got, want)
		}
	}
}

func TestSSEThatBreaksOffGivesOnlyWholeEvents(t *testing.T) {
	next := endpoint.SSE{}.Events(io.MultiReader(strings.NewReader(": alive\ndata: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	for _, want := range []string{": alive\n", "data: a\n\n"} {
		if event, err := next(); err != nil || string(event.Raw) != want {
			t.Fatalf("got %q and %v, want %q", event.Raw, err, want)
		}
	}
	if event, err := next(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q and %v", event.Raw, err)
	}
}

func TestNothingBreaksOutOfItsSSEEvent(t *testing.T) {
	stream := endpoint.SSE{}.Append(nil, wire.Event{Name: "e\n\ndata: 1", Data: []byte("{\r\n\n\"a\":1}")}, 0)
	if got, _, _ := readAll(endpoint.SSE{}, stream, 99); !slices.Equal(got, []string{`|{"a":1}`}) {
		t.Errorf("got %q", got)
	}
}

func FuzzSSEKeepsEveryByteHoweverItIsCut(f *testing.F) {
	f.Add([]byte("data: a\r\n\r\nevent: x\rdata\n\n\n:c"), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		whole, _, _ := readAll(endpoint.SSE{}, stream, len(stream)+1)
		cut, raw, err := readAll(endpoint.SSE{}, stream, int(size)+1)
		if !slices.Equal(whole, cut) || !bytes.Equal(raw, stream) || !errors.Is(err, io.EOF) {
			t.Fatalf("whole %q, cut %q, bytes %q, %v", whole, cut, raw, err)
		}
	})
}
