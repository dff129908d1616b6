package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"winnow/internal/base/buffers"
	"winnow/internal/web/apierror"
	"winnow/internal/wire/rawjson"
)

const (
	// uploadLimit ends a request whose body never arrives.
	uploadLimit = 5 * time.Minute
	// A Content-Length is believed only so far: claiming one costs nothing.
	trustedLength = 8 << 20
)

// A requestBody is a body in memory, counted against the limit on bytes in flight.
type requestBody struct {
	sent    []byte // as the client sent it
	decoded []byte // nil if winnow does not know its encoding

	maxBody    int64
	limit      int64 // what is read at most
	inFlight   *semaphore.Weighted
	most, held int64 // of inFlight
}

func (p *Proxy) newBody(x *exchange) *requestBody {
	maxBody := int64(p.options.Config.MaxBody)
	limit := maxBody
	if claudeSession(x.r.Header) != "" {
		limit += maxBody / 4 // see checkSize
	}
	return &requestBody{maxBody: maxBody, limit: limit, inFlight: p.inFlight, most: int64(p.options.Config.MaxInFlight)}
}

func (b *requestBody) readFrom(x *exchange) error {
	if x.r.ContentLength > b.limit {
		return b.tooLarge()
	}
	_ = x.reply.control.SetReadDeadline(time.Now().Add(uploadLimit)) // not every writer has deadlines
	var err error
	b.sent, err = b.read(x.r.Body, x.r.ContentLength)
	if err != nil {
		return err
	}
	_ = x.reply.control.SetReadDeadline(time.Time{})

	if isPlain(x.r.Header) {
		b.decoded = b.sent
		return nil
	}
	decoder, err := decode(x.r.Header, bytes.NewReader(b.sent))
	if errors.Is(err, errUnknownEncoding) {
		return nil
	} else if err != nil {
		return unreadable(err)
	}
	defer decoder.Close()
	b.decoded, err = b.read(decoder, 4*int64(len(b.sent)))
	return err
}

func (b *requestBody) read(from io.Reader, expected int64) ([]byte, error) {
	var data []byte
	// One byte more than expected lets the end be seen without growing.
	size := min(max(expected, 512), trustedLength, b.limit) + 1
	for {
		if len(data) == cap(data) {
			size = max(size, min(2*int64(len(data)), b.limit+1))
			if expected >= int64(len(data)) {
				size = min(size, expected+1)
			}
			if err := b.hold(size - int64(len(data))); err != nil {
				return nil, err
			}
			data = append(buffers.Get(int(size)), data...)
		}
		n, err := from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case int64(len(data)) > b.limit:
			return nil, b.tooLarge()
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, unreadable(err)
		}
	}
}

// hold counts more bytes as in flight. One request alone is always served.
func (b *requestBody) hold(more int64) error {
	more = min(more, b.most-b.held)
	if !b.inFlight.TryAcquire(more) {
		return apierror.New(http.StatusServiceUnavailable, "too_busy", "the requests in progress have used up max_in_flight; try again")
	}
	b.held += more
	return nil
}

// admitValues bounds the JSON values in a large body, and counts tiny ones as
// what they take once parsed, which is far more than their bytes.
func (b *requestBody) admitValues(maxMessages int) error {
	const large, valueBytes, valuesPerMessage = 1 << 20, 96, 16
	if len(b.decoded) < large {
		return nil
	}
	values := rawjson.CountValues(b.decoded)
	if err := b.hold(max(valueBytes*int64(values)-int64(len(b.decoded)), 0)); err != nil {
		return err
	}
	// A shorter body with so many commas is not JSON, which the parser will say.
	if limit := max(valuesPerMessage*maxMessages, 1<<20); values > limit && len(b.decoded) > 2*limit {
		return tooLong(fmt.Errorf("more than %d JSON values", limit))
	}
	return nil
}

func tooLong(excess error) error {
	return apierror.New(http.StatusRequestEntityTooLarge, "too_many_messages", "the request has %v; max_messages sets this limit", excess)
}

func (b *requestBody) tooLarge() error {
	return apierror.New(http.StatusRequestEntityTooLarge, "request_too_large",
		"the prompt is too long: the request body is larger than max_body, which is %d bytes (%.4g MiB); compact the conversation or raise that",
		b.maxBody, float64(b.maxBody)/(1<<20))
}

// checkSize warns of a body that is near max_body. Claude Code compacts when it
// is refused, by a side request that holds the whole history, so that may be larger.
func (b *requestBody) checkSize(aside bool) (warning string, err error) {
	size := int64(len(b.decoded))
	switch {
	case size > b.maxBody && !aside:
		return "", b.tooLarge()
	case size > b.maxBody*3/4:
		return fmt.Sprintf("the request has %d%% of max_body; compact the conversation or raise that", 100*size/b.maxBody), nil
	}
	return "", nil
}

func unreadable(err error) error {
	return apierror.New(http.StatusBadRequest, "unreadable_body", "the request body cannot be read: %v", err)
}

// take hands over the bytes as they were sent. They still count as in flight,
// since the parsed history has them too.
func (b *requestBody) take() []byte {
	sent := b.sent
	b.sent, b.decoded = nil, nil
	return sent
}

func (b *requestBody) release() { b.inFlight.Release(b.held) }
