package endpoint

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"winnow/internal/wire"
)

const (
	// MaxEvent is the size of the largest event, or whole reply, that winnow reads.
	MaxEvent = 64 << 20
	// readBytes is the first size of the read buffer, which grows with the events.
	readBytes = 4 << 10
)

// ErrTooLarge reports an event over MaxEvent.
var ErrTooLarge = errors.New("a stream event is larger than 64 MiB")

var errTorn = errors.New("the stream ended inside an event")

// A Framing is the way in which a stream marks off its events. It has no state.
type Framing interface {
	// ContentType returns the media type of a stream in this framing. The type
	// distinguishes a stream from a reply that is not streamed.
	ContentType() string
	// Events returns a function that reads the next event, and gives io.EOF after the
	// last. The function must not read from the body while it already holds a complete
	// event. The Raw fields of all the events, joined, must equal the stream's bytes. The
	// function sets an event's Kind only if the framing itself marks the event as Fatal.
	Events(body io.Reader) (next func() (wire.Event, error))
	// Append adds a framed event to dst. The argument "before" is the number of events with
	// data that the client has had so far. An event with neither Data nor Raw becomes
	// filler that only keeps the stream alive.
	Append(dst []byte, event wire.Event, before int) []byte
	// End appends the bytes that close a stream after its last event. It is used when
	// winnow itself ends the stream.
	End(dst []byte, before int) []byte
}

// Streams reports whether a reply is a stream in the route's framing.
func (r Route) Streams(reply *http.Response) bool {
	return reply.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(reply.Header.Get("Content-Type")), r.Framing.ContentType())
}

// newScanner returns a scanner that cuts a stream into events of up to MaxEvent bytes.
func newScanner(body io.Reader, cut bufio.SplitFunc) *bufio.Scanner {
	scanner := bufio.NewScanner(body)
	scanner.Buffer(make([]byte, readBytes), MaxEvent)
	scanner.Split(cut)
	return scanner
}

// whyStopped returns the reason that a scanner has no more events. At the normal end of
// the stream, it returns io.EOF.
func whyStopped(scanner *bufio.Scanner) error {
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return ErrTooLarge
	}
	return cmp.Or(scanner.Err(), io.EOF)
}
