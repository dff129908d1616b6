package proxy

import (
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
)

// A call is one round while its reply is being read.
type call struct {
	*reader
	round *turn.Round
	span  trace.Span
}

// A subject is what a call is about. It is empty for an unmanaged request.
type subject struct {
	model, conversation string
	stream              bool
	tokens              int
}

// call begins a round. After an error, the round has ended with a status of zero.
func (x *exchange) call(header http.Header, body history.Body, about subject) (*call, error) {
	x.upstream.Prepare(x.route, header)
	x.rounds = append(x.rounds, turn.Round{Sent: about.tokens})
	c := &call{round: &x.rounds[len(x.rounds)-1], span: x.tracer.round(x.ctx, about, x.route.Maker, x.upstream.Base, header)}
	reply, err := x.upstream.Post(x.ctx, x.upstream.Target(x.path, x.r.URL.RawQuery), header, body) //nolint:bodyclose // endCall does
	if err != nil {
		endRoundSpan(c.span, *c.round)
		return c, x.upstream.Unreachable(err)
	}
	c.reader, c.round.Status = newReader(x.route, reply), reply.StatusCode
	c.seen.WantText = x.workspace != ""
	return c, nil
}

func (x *exchange) endCall(c *call) {
	_ = c.Body.Close() // nothing more is wanted from it
	c.round.Usage = c.seen.Usage
	x.faults.upstream = x.faults.upstream || isFault(c.StatusCode)
	endRoundSpan(c.span, *c.round)
}

func brokenOff(err error) *apierror.Error {
	return apierror.New(http.StatusBadGateway, "upstream_broke_off", "the upstream's reply broke off: %v", err)
}

func isFault(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
