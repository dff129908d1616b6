package sse

import (
	"slices"
	"testing"
)

func parse(stream []byte, size int) (events []string) {
	var p Parser
	take := func(e Event) { events = append(events, string(e.Name)+"|"+string(e.Data)) }
	for piece := range slices.Chunk(stream, size) {
		_ = p.Feed(piece, take)
	}
	p.Flush(take)
	return events
}

func TestEveryLineEnding(t *testing.T) {
	stream := "\ufeffdata: a\n\n: note\n\nevent: e\r\ndata:b\r\ndata:  c\r\n\r\ndata: d\r\rdata: last"
	want := []string{"|a", "|", "e|b\n c", "|d", "|last"}
	for size := 1; size <= len(stream); size++ {
		if got := parse([]byte(stream), size); !slices.Equal(got, want) {
			t.Fatalf("in pieces of %d: %q, want %q", size, got, want)
		}
	}
}

func TestDataCannotBreakOutOfItsEvent(t *testing.T) {
	if got := parse(Append(nil, "e", []byte("{\r\n\n\"a\":1}")), 99); !slices.Equal(got, []string{`e|{"a":1}`}) {
		t.Errorf("got %q", got)
	}
}

func FuzzPiecesChangeNothing(f *testing.F) {
	f.Add([]byte("data: a\r\n\r\nevent: x\rdata\n\n\n:c"), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		if whole, cut := parse(stream, len(stream)+1), parse(stream, int(size)+1); !slices.Equal(whole, cut) {
			t.Fatalf("whole %q, cut %q", whole, cut)
		}
	})
}
