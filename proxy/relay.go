package proxy

import (
	"errors"
	"io"
	"net/http"

	"winnow/internal/wire"
)

// relay passes the rest of a reply to the client, byte for byte and as it arrives. It
// calls watch(false) before the client gets each event, and watch(true) once, before
// the client can see the end.
func (x *exchange) relay(c *call, watch func(ended bool)) error {
	x.reply.plan(c.StatusCode, c.Header)
	if c.plainStream() {
		x.reply.failWith(nil)
	}
	c.idle = func() error {
		if len(c.out) == 0 && !c.streams {
			return nil
		}
		return x.reply.deliver(&c.out, true)
	}
	ended := false
	for event := range c.events {
		x.reply.count(event)
		if !ended {
			ended = event.Kind == wire.Last
			watch(ended)
		}
	}
	err := c.err
	// Read the rest of the body, so that it reaches the client even if winnow cannot
	// decode it.
	if !c.plainStream() {
		_, err = io.Copy(io.Discard, c)
	}
	// On Bedrock's InvokeModel, a stream with no response id is from a model that is not
	// Anthropic's. winnow cannot tell whether such a stream is complete.
	foreign := x.route.Requires != "" && c.seen.Begun && c.seen.Usage.ResponseID == ""
	if x.route.Ends && c.streams && !foreign && errors.Is(err, io.EOF) && c.seen.Failure == nil && c.seen.Usage.Finish == "" {
		err = errUnfinished
	}
	if c.seen.Failure != nil && c.StatusCode == http.StatusOK {
		x.faults.noteHiddenError()
	}
	if !ended && err != nil && !errors.Is(err, io.EOF) {
		if c.plainStream() {
			x.reply.write(c.out, false)
		}
		return brokenOff(err)
	}
	if !ended {
		watch(true)
	}
	x.reply.write(c.out, false)
	return nil
}
