package history

import "io"

// A Segment is some bytes of a request's body. They never change.
type Segment struct {
	Bytes []byte
	// From is the client's element that Bytes is, or was edited from. It may be nil.
	From *Element
}

// A Body is a request as a list of segments, most of which are the messages' own
// bytes. A request is sent and stored in this form, so it is never copied whole.
type Body []Segment

// Len returns the number of bytes in the body.
func (b Body) Len() (size int) {
	for i := range b {
		size += len(b[i].Bytes)
	}
	return size
}

// Reader returns a new reader of the body.
func (b Body) Reader() io.Reader { return &bodyReader{rest: b} }

type bodyReader struct {
	unread []byte // of the segment before rest
	rest   Body
}

func (r *bodyReader) Read(buffer []byte) (n int, _ error) {
	for n < len(buffer) {
		if len(r.unread) == 0 {
			if len(r.rest) == 0 {
				return n, io.EOF
			}
			r.unread, r.rest = r.rest[0].Bytes, r.rest[1:]
		}
		copied := copy(buffer[n:], r.unread)
		r.unread, n = r.unread[copied:], n+copied
	}
	return n, nil
}

// Bytes returns a copy of the body in one piece.
func (b Body) Bytes() []byte {
	joined := make([]byte, 0, b.Len())
	for i := range b {
		joined = append(joined, b[i].Bytes...)
	}
	return joined
}
