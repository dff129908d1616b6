package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"winnow/internal/base/buffers"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

const (
	readBytes = 16 << 10
	// maxWatched bounds the copy of a reply that is kept only to read its usage.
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

	usage       turn.Usage
	text        strings.Builder
	calls, last bool
}

func (w *watcher) feed(piece []byte) {
	if w.live {
		_ = w.parser.Feed(piece, w.event) // an event too large to read still passes
	} else if len(w.copied) < maxWatched {
		w.copied = append(w.copied, piece...)
	}
}

func (w *watcher) event(event sse.Event) {
	glance := w.format.Glance(event.Data, w.wantText)
	w.usage.Update(glance.Usage)
	w.text.WriteString(glance.Text)
	w.calls, w.last = w.calls || glance.Calls, w.last || glance.Last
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

// relay passes a reply on byte for byte, as it arrives.
func (x *exchange) relay(c *call) {
	x.client.plan(c.StatusCode, x.replyHeader(c.Header))
	w := &watcher{format: x.format, header: c.Header, wantText: x.record.Workspace != "", live: isStream(c.Header) && isPlain(c.Header)}
	if w.live {
		x.client.write(nil, true)
	}
	buffer := buffers.Get(readBytes)[:readBytes]
	defer buffers.Put(buffer)
	for read, concluded := int64(0), false; !x.client.failed(); {
		n, err := c.Body.Read(buffer)
		read += int64(n)
		w.feed(buffer[:n])
		ended := errors.Is(err, io.EOF) || read == c.ContentLength
		if !concluded && (ended || w.last) {
			concluded = true
			w.end()
			x.conclude(c, w.usage, w.text.String(), w.calls)
		}
		if n > 0 || ended {
			x.client.write(buffer[:n], !ended)
		}
		if ended || err != nil && concluded {
			return
		}
		if err != nil {
			x.breakOff(w, brokenOff(err))
			return
		}
	}
	if !w.last {
		x.clientGone()
	}
}

// conclude takes note of the last round, before the client can see its end.
func (x *exchange) conclude(c *call, usage turn.Usage, text string, calls bool) {
	if x.noteUsage(c, usage); x.record.Workspace != "" {
		x.record.ReplyText, x.record.ReplyCalls = text, calls
	}
	x.settle()
}

// breakOff ends a relayed reply in a way that no client can take for success.
func (x *exchange) breakOff(w *watcher, failure *apierror.Error) {
	if x.client.restart() || x.clientGone() {
		x.failUpstream(failure)
		return
	}
	x.record.UpstreamFault, x.fault = true, failure.Code+": "+failure.Message
	if !w.live {
		panic(http.ErrAbortHandler)
	}
	if w.parser.Partial() {
		x.client.write([]byte("\n\n"), false)
	}
	x.endStream(x.format.Failure(failure))
}

// relayAsEvent ends a stream that has begun with the upstream's error.
func (x *exchange) relayAsEvent(c *call, joiner wire.Joiner) {
	body, _ := readReply(c.Header, c.Body) // the status is cause enough
	if failure := rawjson.Value(body); rawjson.Check(failure) == nil && failure.Get("error").IsObject() {
		x.fault = "upstream status " + c.Status + " after the stream began"
		x.endStream(joiner.Fail(failure.Compact()))
		return
	}
	x.fail(joiner, apierror.New(http.StatusBadGateway, "upstream_error", "the upstream answered a recall round with %s: %s", c.Status, clip(string(body))))
}
