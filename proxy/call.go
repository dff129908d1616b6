package proxy

import (
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"winnow/internal/history"
	"winnow/internal/turn"
)

// A call is one round's reply while it is being read.
type call struct {
	*http.Response
	round *turn.Round
	span  trace.Span
	// peeked is the usage in a stream's opening, which may reach the client before the relay begins.
	peeked turn.Usage
}

// A subject is what a call is about. An unmanaged request has only its format.
type subject struct {
	format, model, conversation string
	stream                      bool
	tokens                      int
}

// call begins a round. After an error, the round has ended
// with a status of zero.
func (x *exchange) call(header http.Header, body history.Body, about subject) (*call, error) {
	x.upstream.prepare(header)
	x.rounds = append(x.rounds, turn.Round{Sent: about.tokens})
	c := &call{round: &x.rounds[len(x.rounds)-1], span: x.tracer.round(x.ctx, about, x.upstream.base, header)}
	reply, err := x.upstream.post(x.ctx, x.upstream.target(x.path, x.r.URL.RawQuery), header, body) //nolint:bodyclose // endCall does
	if err != nil {
		endRoundSpan(c.span, *c.round)
		return c, x.upstream.unreachable(err)
	}
	c.Response, c.round.Status = reply, reply.StatusCode
	return c, nil
}

func (x *exchange) endCall(c *call) {
	_ = c.Body.Close() // nothing more is wanted from it
	x.faults.upstream = x.faults.upstream || isFault(c.StatusCode)
	endRoundSpan(c.span, *c.round)
}
