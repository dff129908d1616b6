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
	// keepAliveEvery is the longest that a client's stream stays silent while winnow joins
	// several rounds into one reply.
	keepAliveEvery = 2 * time.Second
	// stallLimit ends a reply whose client has stopped reading.
	stallLimit = 10 * time.Minute
	maxHeld    = 1 << 20
)

// A replier writes one reply. It sends the status as late as it can, so that an
// upstream's error in a later round can still reach the client with the error's own
// status.
type replier struct {
	w       http.ResponseWriter
	r       *http.Request
	route   endpoint.Route
	control *http.ResponseController
	// The field "own" holds winnow's own headers, which are sent with a success and with an
	// error alike.
	own http.Header
	// errorEvent returns the bytes with which to end a stream that fails after it has
	// begun. If errorEvent is nil, the connection is aborted, so that no client can
	// mistake the partial reply for a complete one.
	errorEvent func(*apierror.Error) []byte
	aborted    bool
	events     int // how many events with data the client has been given

	// mu guards w and the fields below, which the keep-alive timer uses too.
	mu     sync.Mutex
	status int // zero until it is sent
	header http.Header
	// planned is the status that the first write will send.
	planned int
	// held holds bytes of the stream that are kept back until the status is sent.
	held      []byte
	lastWrite time.Time
	deadline  time.Time
	timer     *time.Timer
	err       error
}

func newReplier(w http.ResponseWriter, r *http.Request, route endpoint.Route) *replier {
	return &replier{w: w, r: r, route: route, control: http.NewResponseController(w), own: http.Header{}}
}

// The method "plan" sets the status and the upstream's headers that the first write will
// send.
func (c *replier) plan(status int, header http.Header) {
	header = endToEnd(header)
	if _, typed := header["Content-Type"]; !typed {
		// A nil value stops Go from guessing a Content-Type.
		header["Content-Type"] = nil
	}
	maps.Copy(header, c.own)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planned, c.header = status, header
}

// restart discards the bytes that have been kept back, so that a different reply can be
// sent. It reports false if the status has already been sent.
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

// failWith sets the joiner that writes the error event if the stream fails. The joiner
// is nil for a stream that passes unchanged.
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

// The method "count" increases c.events for an event that is sent to the client. A
// framing needs that number, since a framing may write the first event differently from
// the rest.
func (c *replier) count(event wire.Event) {
	if event.Data != nil {
		c.events++
	}
}

// frame appends events to the given bytes, in the framing that the client expects.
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

// deliver sends the bytes in *out, and empties *out. If the argument "now" is false and
// the reply has not begun, the bytes are kept back until the reply begins.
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

// flush sends a complete reply without waiting for the handler to return. It does not
// flush a reply that has no Content-Length, because net/http can add that header only if
// nothing has been flushed.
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

// keepOpen sends the given filler, which may be empty, whenever the stream has been
// silent for keepAliveEvery. The status is sent with the first filler, since clients
// also time out while they wait for a status.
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

// close stops the timer that keepOpen started. The timer does not touch the writer
// afterwards.
func (c *replier) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopTimer()
}
