package proxy

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"winnow/internal/history/plan"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/proxy/endpoint"
)

const (
	// keepAliveEvery is the longest silence on a stream that winnow joins.
	keepAliveEvery = 2 * time.Second
	// stallLimit ends a reply whose client has stopped reading.
	stallLimit = 10 * time.Minute
	maxHeld    = 1 << 20
)

// A replier writes one reply. It sends the status as late as it can, so that an
// upstream's error in a later round can still reach the client with its own status.
type replier struct {
	w       http.ResponseWriter
	r       *http.Request
	route   endpoint.Route
	control *http.ResponseController
	own     http.Header // winnow's headers, for whatever the reply turns out to be
	// errorEvent returns the bytes that end a failed stream which has already begun. If
	// it is nil, such a reply is aborted, so that no client can take it for a whole one.
	errorEvent func(*apierror.Error) []byte
	aborted    bool
	events     int // how many events with data the client has been given

	mu        sync.Mutex // guards what follows, and w, against the timer
	status    int        // zero until it is sent
	header    http.Header
	planned   int    // the status to send with header
	held      []byte // framing that waits for the status
	lastWrite time.Time
	deadline  time.Time
	timer     *time.Timer
	err       error
}

func newReplier(w http.ResponseWriter, r *http.Request, route endpoint.Route) *replier {
	return &replier{w: w, r: r, route: route, control: http.NewResponseController(w), own: http.Header{}}
}

// plan sets the status and the upstream's header that the first write will send.
func (c *replier) plan(status int, header http.Header) {
	header = endToEnd(header)
	if _, typed := header["Content-Type"]; !typed {
		header["Content-Type"] = nil // or Go would guess one
	}
	maps.Copy(header, c.own)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planned, c.header = status, header
}

// restart discards the bytes that wait, so that a different reply can be sent. It
// reports false if the status has already been sent.
func (c *replier) restart() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == 0 {
		c.held, c.errorEvent, c.events = nil, nil, 0
		c.stopTimer()
	}
	return c.status == 0
}

// fail sends an error as the whole reply. If the reply has begun, it ends the reply
// with the error.
func (c *replier) fail(failure *apierror.Error) {
	switch {
	case c.restart():
		c.status = failure.Status
		maps.Copy(c.w.Header(), c.own)
		endpoint.WriteError(c.w, c.r, failure)
	case c.errorEvent != nil:
		c.end(c.errorEvent(failure))
	default:
		c.aborted = true
	}
}

// failWith sets the joiner that writes the error event if the stream fails. joiner is
// nil for a stream that passes unchanged.
func (c *replier) failWith(joiner wire.Joiner) {
	c.errorEvent = func(failure *apierror.Error) []byte {
		event := wire.Event{Kind: wire.Fatal, Data: c.route.Watcher.ErrorBody(failure)}
		if c.route.Format == nil {
			return c.frame(nil, event)
		}
		if joiner == nil {
			joiner = c.route.Format.Join(&wire.Request{}, plan.NoRecall)
		}
		joiner.Fail(event)
		return c.ending(joiner)
	}
}

// count notes an event that the client gets. A framing needs the count, as it may write
// the first event differently from the rest.
func (c *replier) count(event wire.Event) {
	if event.Data != nil {
		c.events++
	}
}

// frame appends events as the client is to get them.
func (c *replier) frame(out []byte, events ...wire.Event) []byte {
	for _, event := range events {
		out = c.route.Framing.Append(out, event, c.events)
		c.count(event)
	}
	return out
}

// ending returns a joiner's last events, and the end of the stream.
func (c *replier) ending(joiner wire.Joiner) []byte {
	events, _ := joiner.Take()
	out := c.frame(nil, events...)
	return c.route.Framing.End(out, c.events)
}

// deliver sends the bytes in out, and empties it. If now is false and the reply has
// not begun, the bytes are held until it does.
func (c *replier) deliver(out *[]byte, now bool) error {
	if now {
		c.write(*out, true)
	} else {
		c.hold(*out)
	}
	if *out = (*out)[:0]; c.failed() {
		return errClientGone
	}
	return nil
}

// end writes a stream's last events.
func (c *replier) end(events []byte) {
	c.close()
	c.write(events, true)
}

// flush sends a complete reply without waiting for the handler to return. It skips a
// reply with no Content-Length, because net/http can still add one if nothing has been
// flushed.
func (c *replier) flush() {
	c.close()
	if !c.aborted && c.status != 0 && c.w.Header().Get("Content-Length") != "" {
		c.write(nil, true)
	}
}

// hold keeps data until the reply begins. It writes the data at once if the reply has
// begun, or if more than maxHeld bytes would be waiting.
func (c *replier) hold(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == 0 && len(c.held)+len(data) <= maxHeld {
		c.held = append(c.held, data...)
	} else if len(data) > 0 {
		c.writeLocked(data, true)
	}
}

func (c *replier) write(data []byte, flush bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeLocked(data, flush)
}

func (c *replier) writeLocked(data []byte, flush bool) {
	c.lastWrite = time.Now()
	if c.deadline.Sub(c.lastWrite) < stallLimit/2 {
		c.deadline = c.lastWrite.Add(stallLimit)
		_ = c.control.SetWriteDeadline(c.deadline) // not every writer has deadlines
	}
	if c.status == 0 {
		c.status = c.planned
		maps.Copy(c.w.Header(), c.header)
		c.w.WriteHeader(c.status)
		if len(c.held) > 0 {
			data, c.held = append(c.held, data...), nil
		}
	}
	if c.err == nil && len(data) > 0 {
		_, c.err = c.w.Write(data)
	}
	if c.err == nil && flush {
		c.err = c.control.Flush()
	}
}

// keepOpen sends filler, which may be empty, whenever the stream has been silent for
// keepAliveEvery. The first filler also sends the status, since clients time out
// waiting for that too.
func (c *replier) keepOpen(filler []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		return
	}
	c.timer = time.AfterFunc(keepAliveEvery, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timer == nil {
			return
		}
		if time.Since(c.lastWrite) >= keepAliveEvery {
			c.writeLocked(filler, true)
		}
		c.timer.Reset(keepAliveEvery - time.Since(c.lastWrite))
	})
}

func (c *replier) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

func (c *replier) failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err != nil
}

// close stops the filler of keepOpen. The timer does not touch the writer afterwards.
func (c *replier) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopTimer()
}
