package proxy

import (
	"net/http"
	"sync"
	"time"

	"winnow/internal/web/apierror"
)

const (
	// keepAliveEvery is the longest silence on a stream that winnow joins.
	keepAliveEvery = 2 * time.Second
	// stallLimit ends a reply whose client has stopped reading.
	stallLimit = 10 * time.Minute
)

var keepAlive = []byte(": keep-alive\n\n")

// A clientWriter writes one reply. It sends no status until it must, so that an
// upstream's error in a later round can still reach the client as it was.
type clientWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController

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

func newClientWriter(w http.ResponseWriter) *clientWriter {
	return &clientWriter{w: w, control: http.NewResponseController(w)}
}

// plan sets the status and the header that the first write will send.
func (c *clientWriter) plan(status int, header http.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planned, c.header = status, header
}

// restart drops what was held, for a reply of another kind. It reports false if
// it is too late for that.
func (c *clientWriter) restart() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == 0 {
		c.held = nil
		c.stopTimer()
	}
	return c.status == 0
}

// refuse makes an error the whole reply, unless one has begun.
func (c *clientWriter) refuse(failure *apierror.Error) {
	if c.restart() {
		c.status = failure.Status
		apierror.Write(c.w, failure)
	}
}

// hold writes data only once the reply has begun.
func (c *clientWriter) hold(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == 0 {
		c.held = append(c.held, data...)
	} else if len(data) > 0 {
		c.writeLocked(data, true)
	}
}

func (c *clientWriter) write(data []byte, flush bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeLocked(data, flush)
}

func (c *clientWriter) writeLocked(data []byte, flush bool) {
	if c.lastWrite = time.Now(); c.deadline.Sub(c.lastWrite) < stallLimit/2 {
		c.deadline = c.lastWrite.Add(stallLimit)
		_ = c.control.SetWriteDeadline(c.deadline) // not every writer has deadlines
	}
	if c.status == 0 {
		c.status = c.planned
		for name, values := range c.header {
			c.w.Header()[name] = values
		}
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

// keepOpen sends a comment whenever the stream has been silent for a while. The
// first one begins the reply, since clients also time out waiting for that.
func (c *clientWriter) keepOpen() {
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
			c.writeLocked(keepAlive, true)
		}
		c.timer.Reset(keepAliveEvery - time.Since(c.lastWrite))
	})
}

func (c *clientWriter) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

func (c *clientWriter) failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err != nil
}

// close ends the comments. Nothing touches the writer afterwards.
func (c *clientWriter) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopTimer()
}
