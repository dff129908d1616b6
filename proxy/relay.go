package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"winnow/internal/base/buffers"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/sse"
)

const (
	readBytes = 16 << 10
	// maxWatched bounds what is kept of a reply to read its usage and its text.
	maxWatched = 8 << 20
)

// A watcher reads a reply that passes unchanged.
type watcher struct {
	format   wire.Format
	header   http.Header
	wantText bool
	live     bool // a plain stream, read event by event

	parser sse.Parser
	copied []byte

	seen wire.Glance
	text strings.Builder
}

func (w *watcher) feed(piece []byte) {
	if w.live {
		_ = w.parser.Feed(piece, w.event) // an event too large to read still passes
	} else if len(w.copied) < maxWatched {
		w.copied = append(w.copied, piece...)
	}
}

func (w *watcher) event(event sse.Event) {
	glance := w.format.Glance(event.Data, w.seen.Usage, w.wantText)
	w.seen.Usage = glance.Usage
	if glance.Failure != nil {
		w.seen.Failure = bytes.Clone(glance.Failure)
	}
	if w.text.Len() < maxWatched {
		w.text.WriteString(glance.Text)
	}
	w.seen.Text, w.seen.Calls, w.seen.Last = w.text.String(), w.seen.Calls || glance.Calls, w.seen.Last || glance.Last
}

func (w *watcher) end() {
	if !w.live && !isPlain(w.header) {
		w.copied, _ = readReply(w.header, bytes.NewReader(w.copied)) // then there are no figures
	}
	if isStream(w.header) {
		_ = w.parser.Feed(w.copied, w.event)
	} else {
		w.event(sse.Event{Data: w.copied})
	}
	w.copied = nil
}

// errorEvent ends the stream, after any event that was cut short.
func (w *watcher) errorEvent(failure *apierror.Error) []byte {
	if w.parser.Partial() {
		return append([]byte("\n\n"), w.format.Failure(failure)...)
	}
	return w.format.Failure(failure)
}

// relay passes a reply on byte for byte, as it arrives. It calls conclude before
// the client can see the end.
func (x *exchange) relay(c *call, format wire.Format, conclude func(wire.Glance)) error {
	x.reply.plan(c.StatusCode, c.Header)
	w := &watcher{format: format, header: c.Header, wantText: x.workspace != "", live: isStream(c.Header) && isPlain(c.Header)}
	w.seen.Usage = c.peeked
	if w.live {
		x.reply.errorEvent = w.errorEvent
		x.reply.write(nil, true)
	}
	buffer := buffers.Get(readBytes)[:readBytes]
	defer buffers.Put(buffer)
	defer func() {
		if w.seen.Failure != nil && c.StatusCode == http.StatusOK {
			x.faults.noteHiddenError()
		}
	}()
	read, concluded := int64(0), false
	for !x.reply.failed() {
		n, err := c.Body.Read(buffer)
		read += int64(n)
		w.feed(buffer[:n])
		ended := errors.Is(err, io.EOF) || read == c.ContentLength
		if !concluded && (ended || w.seen.Last) {
			w.end()
			concluded, c.round.Usage = true, w.seen.Usage
			conclude(w.seen)
		}
		if id := w.seen.Usage.ResponseID; id != "" && x.onReplyID != nil && c.StatusCode == http.StatusOK {
			x.onReplyID(id)
			x.onReplyID = nil
		}
		if n > 0 || ended {
			x.reply.write(buffer[:n], !ended)
		}
		if ended || err != nil && concluded {
			return nil
		}
		if err != nil {
			return brokenOff(err)
		}
	}
	if concluded {
		return nil
	}
	return errClientGone
}
