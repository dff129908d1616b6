package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"winnow/internal/base/buffers"
	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
	"winnow/proxy/internal/admission"
)

const (
	// uploadLimit ends a request whose body never arrives.
	uploadLimit = 5 * time.Minute
	// A client can claim any Content-Length, so the buffer grows only as bytes arrive. The
	// buffer starts at firstRead bytes. Each time the buffer is full, its size is
	// multiplied by at most the constant "trust".
	firstRead = 32 << 10
	trust     = 16
)

var (
	errBusy       = apierror.New(http.StatusServiceUnavailable, "too_busy", "the requests in progress have used up max_in_flight; try again")
	errSlowUpload = unreadable(fmt.Errorf("it did not arrive within %v", uploadLimit))
)

// A requestBody is a body in memory, counted against the limit on bytes in flight.
type requestBody struct {
	// The field "sent" is the body as the client sent it.
	sent []byte
	// decoded is the decompressed body, or nil if winnow does not know the body's
	// encoding.
	decoded []byte
	plain   bool // the body is not compressed, so sent and decoded are the same bytes

	maxBody int64
	// limit is the most bytes to read. For Claude Code it is larger than maxBody: see
	// checkSize.
	limit int64
	share *admission.Share
	held  int64
}

func (p *Proxy) newBody(x *exchange) *requestBody {
	maxBody := int64(p.options.Config.MaxBody)
	limit := maxBody
	if claudeSession(x.r.Header) != "" {
		limit += maxBody / 4 // see checkSize
	}
	_ = x.reply.control.SetReadDeadline(time.Now().Add(uploadLimit)) // not every writer has deadlines
	interrupt := func() { _ = x.reply.control.SetReadDeadline(time.Now()) }
	return &requestBody{maxBody: maxBody, limit: limit, share: p.inFlight.Open(x.caller.Tenant, interrupt)}
}

func (b *requestBody) readFrom(x *exchange) error {
	if x.r.ContentLength > b.limit {
		return b.tooLarge()
	}
	sent, err := b.read(x.r.Body, x.r.ContentLength)
	if !b.share.Arrived() {
		err = errBusy
	}
	if errors.Is(err, errBusy) || errors.Is(err, errSlowUpload) {
		// When a read times out, net/http cancels the context as if the client had hung up.
		// The client is still there, and must get the error.
		x.ctx = context.WithoutCancel(x.ctx)
	}
	if err != nil {
		return err
	}
	_ = x.reply.control.SetReadDeadline(time.Time{})
	b.sent = sent
	if isPlain(x.r.Header) {
		b.decoded, b.plain = sent, true
		return nil
	}
	return b.decode(x.r.Header)
}

// decode decompresses the body. The decoder's working memory (zstd's "window") counts as
// bytes in flight too, because a tiny body can ask for a large window.
func (b *requestBody) decode(header http.Header) error {
	window := windowOf(header, b.sent)
	if window > uint64(max(b.limit, usualWindow)) {
		return apierror.New(http.StatusRequestEntityTooLarge, "request_too_large",
			"the zstd body asks for a window of %d MiB, which is more than max_body; compress it with a smaller one", window>>20)
	}
	if err := b.hold(int64(window)); err != nil {
		return err
	}
	decoder, err := decode(header, bytes.NewReader(b.sent), window)
	if errors.Is(err, errUnknownEncoding) {
		return nil
	} else if err != nil {
		return unreadable(err)
	}
	defer decoder.Close()
	b.decoded, err = b.read(decoder, 4*int64(len(b.sent)))
	if err != nil {
		return err
	}
	return b.hold(-int64(window))
}

func (b *requestBody) read(from io.Reader, expected int64) ([]byte, error) {
	var data []byte
	for {
		if len(data) == cap(data) {
			have := int64(len(data))
			size := max(2*have, firstRead)
			if expected >= have {
				// The buffer gets one byte more than the body's expected size. The last read can
				// then report io.EOF without the buffer growing again.
				size = min(max(trust*have, firstRead), expected+1)
			}
			size = min(size, b.limit+1)
			if err := b.hold(size - have); err != nil {
				return nil, err
			}
			grown := append(buffers.Get(int(size)), data...)
			buffers.Put(data)
			data = grown
		}
		n, err := from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case int64(len(data)) > b.limit:
			return nil, b.tooLarge()
		case errors.Is(err, io.EOF):
			return data, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, errSlowUpload
		case err != nil:
			return nil, unreadable(err)
		}
	}
}

// hold counts more bytes as in flight.
func (b *requestBody) hold(more int64) error {
	if !b.share.Resize(b.held + more) {
		return errBusy
	}
	b.held += more
	return nil
}

// admitValues refuses a large body that has too many JSON values. It also counts each
// value as at least valueBytes against max_in_flight, since a tiny value takes far more
// memory once it is parsed.
func (b *requestBody) admitValues(maxMessages int) error {
	const large, valueBytes, valuesPerMessage = 1 << 20, 192, 5
	if len(b.decoded) < large {
		return nil
	}
	values := rawjson.CountValues(b.decoded)
	if err := b.hold(max(valueBytes*int64(values)-int64(len(b.decoded)), 0)); err != nil {
		return err
	}
	// CountValues counts commas, so a malformed body can give a high count too. In valid
	// JSON, each value takes at least two bytes with its comma. So if the count is over
	// the limit but the body has at most 2*limit bytes, the body must be malformed. Such a
	// body is let through here, so that the parser reports the real fault.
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
		"the prompt is too long: the request body is larger than max_body, which is %d bytes (%.4g MiB); compact the conversation or raise max_body",
		b.maxBody, float64(b.maxBody)/(1<<20))
}

// checkSize refuses a body that is over max_body, and warns of a body that is near
// max_body. A side request (see isAside) may be a quarter larger. The reason is that,
// when Claude Code's request is refused, Claude Code asks for a summary in a side
// request that holds the whole history. That side request must get through.
func (b *requestBody) checkSize(aside bool) (warning string, err error) {
	size := int64(len(b.decoded))
	switch {
	case size > b.maxBody && !aside:
		return "", b.tooLarge()
	case size > b.maxBody*3/4:
		return fmt.Sprintf("the request has %d%% of max_body; compact the conversation or raise max_body", 100*size/b.maxBody), nil
	}
	return "", nil
}

func unreadable(err error) error {
	return apierror.New(http.StatusBadRequest, "unreadable_body", "the request body cannot be read: %v", err)
}

// release frees the bytes of a request that has been parsed, since the parsed request
// can reproduce them. The freed bytes still count as in flight. A compressed body keeps
// its compressed bytes, so that it can be forwarded as it came.
func (b *requestBody) release() {
	buffers.Put(b.decoded)
	b.decoded = nil
	if b.plain {
		b.sent = nil
	}
}
