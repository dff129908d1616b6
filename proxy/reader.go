package proxy

import (
	"bytes"
	"io"
	"net/http"

	"winnow/internal/wire"
	"winnow/proxy/endpoint"
)

const (
	// maxOpening bounds the memory for events that are read ahead. It is large because, in
	// the Responses API, a stream's first events repeat the instructions and the tools.
	maxOpening = 2 << 20
	eventBytes = 80 // the size of a wire.Event
)

// A reader turns an upstream's reply into events. It passes each event once to the
// watcher. The watcher records the usage and any failure in the reader's field "seen". A
// reply that is not streamed is one event.
type reader struct {
	*http.Response
	watcher wire.Watcher
	streams bool
	source  func() (wire.Event, error)

	seen wire.Seen
	// unread holds the events that readAhead has read. [reader.events] yields them first.
	unread []wire.Event
	err    error // why there are no more events; io.EOF after the last

	// If the field "keeps" is true, the reader collects the reply's own bytes in the field
	// "out". From an uncompressed stream it collects only whole events, so that an error
	// event can follow at any time.
	keeps bool
	// The field "out" holds the bytes that have yet to be sent to the client.
	out []byte
	// The function "idle", if set, runs before each wait for the upstream. If it returns an
	// error, reading ends.
	idle func() error

	read    int64 // bytes of the body, before decoding
	bodyErr error
}

func newReader(route endpoint.Route, reply *http.Response) *reader {
	r := &reader{Response: reply, watcher: route.Watcher, streams: route.Streams(reply)}
	r.seen.Usage.Regional = route.Regional
	if r.plainStream() {
		// With a fixed length, winnow could not append an error event.
		reply.Header.Del("Content-Length")
	}
	// The decoder is made at the first event, because making a decoder may already read
	// from the body.
	r.source = func() (wire.Event, error) {
		body, err := decode(r.Header, r, usualWindow)
		switch {
		case err != nil:
			return wire.Event{}, err
		case r.streams:
			r.source = route.Framing.Events(body)
			return r.source()
		}
		r.source = func() (wire.Event, error) { return wire.Event{}, io.EOF }
		data, err := readWhole(body)
		return wire.Event{Data: data}, err
	}
	return r
}

// plainStream reports whether the reply is an uncompressed stream.
func (r *reader) plainStream() bool { return r.streams && isPlain(r.Header) }

// events yields the events that were read ahead, and then the rest.
func (r *reader) events(yield func(wire.Event) bool) {
	for _, event := range r.unread {
		if !yield(event) {
			return
		}
	}
	for event, ok := r.next(); ok && yield(event); {
		event, ok = r.next()
	}
}

// readAhead reads past the events that merely open a stream. The first event after
// them shows whether the upstream has really accepted the request.
func (r *reader) readAhead() {
	for size := 0; !r.seen.Begun && size < maxOpening; {
		event, ok := r.next()
		if !ok {
			return
		}
		if r.streams {
			event.Data, event.Raw = bytes.Clone(event.Data), bytes.Clone(event.Raw)
		}
		r.unread, size = append(r.unread, event), size+len(event.Raw)+eventBytes
	}
}

// next reads an event, or reports that there is none.
func (r *reader) next() (event wire.Event, ok bool) {
	if r.err == nil {
		event, r.err = r.source()
	}
	if r.err != nil {
		return event, false
	}
	if r.keeps && r.plainStream() {
		r.out = append(r.out, event.Raw...)
	}
	switch {
	case event.Kind == wire.Fatal || r.StatusCode >= http.StatusBadRequest:
		r.seen.Fail(event.Data)
	case len(bytes.TrimSpace(event.Data)) == 0:
		event.Data = nil
	default:
		event.Kind = r.watcher.Read(event.Data, &r.seen)
	}
	r.seen.Begun = r.seen.Begun || event.Kind > wire.Opening
	return event, true
}

// Read reads the body for the decoder.
func (r *reader) Read(buffer []byte) (n int, _ error) {
	if r.bodyErr == nil && r.idle != nil {
		r.bodyErr = r.idle()
	}
	if r.bodyErr != nil {
		return 0, r.bodyErr
	}
	n, r.bodyErr = r.Body.Read(buffer)
	// Read returns io.EOF together with the last bytes, and not in a further call. A
	// further call would run r.idle, which would send the last bytes to the client before
	// winnow has finished its writes to the store.
	if r.read += int64(n); r.read == r.ContentLength {
		r.bodyErr = io.EOF
	}
	if r.keeps && !r.plainStream() {
		r.out = append(r.out, buffer[:n]...)
	}
	return n, r.bodyErr
}
