package proxy

import (
	"io"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"winnow/internal/base/buffers"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// maxTightenings bounds the retries after an upstream says that a prompt is too long.
const maxTightenings = 4

// A call is one round's reply while it is being read.
type call struct {
	*http.Response
	round *turn.Round
	span  trace.Span
}

// converse calls the upstream until it gives a reply that is for the client.
func (x *exchange) converse() {
	var joiner wire.Joiner
	for tightenings, more := 0, true; more; {
		c, err := x.send()
		if err != nil {
			x.fail(joiner, x.upstream.unreachable(err))
			return
		}
		if joiner == nil && c.StatusCode == http.StatusOK && !x.untouched() && x.view.Offer() != plan.NoRecall {
			joiner = x.format.Join(x.request, x.view.Offer())
		}
		more = func() bool {
			defer x.endCall(c)
			switch {
			case c.StatusCode == http.StatusOK && joiner != nil:
				return x.join(c, joiner)
			case tightenings < maxTightenings && x.tighten(c):
				tightenings++
				return true
			case x.client.restart():
				x.relay(c)
			default:
				x.relayAsEvent(c, joiner)
			}
			return false
		}()
	}
}

// send makes one call with the present view.
func (x *exchange) send() (*call, error) {
	done := x.work()
	header, body := endToEnd(x.r.Header), x.body.take()
	if body == nil || !x.untouched() {
		buffers.Put(body)
		body = x.view.Body()
		dropBodyHeaders(header)
		// A provider would answer a second body under the same key with the first reply.
		if key := header.Get("Idempotency-Key"); key != "" {
			header.Set("Idempotency-Key", shortHash(append([]byte(key), body...)))
		}
	}
	x.upstream.prepare(header)
	if x.view != nil {
		acceptReadable(header, x.record.Stream)
	}
	x.record.Rounds = append(x.record.Rounds, turn.Round{Sent: x.sent()})
	c := &call{round: &x.record.Rounds[len(x.record.Rounds)-1], span: x.tracer.round(x.ctx, &x.record, x.upstream.base, header)}
	done()

	var err error
	c.Response, err = x.upstream.post(x.ctx, x.upstream.target(x.path, x.r.URL.RawQuery), header, body) //nolint:bodyclose // endCall does
	if err != nil {
		x.archiveUnlessRefused(0)
		endRoundSpan(c.span, *c.round)
		return nil, err
	}
	c.round.Status = c.StatusCode
	x.archiveUnlessRefused(c.StatusCode)
	return c, nil
}

func (x *exchange) endCall(c *call) {
	_ = c.Body.Close() // nothing more is wanted from it
	x.record.UpstreamFault = x.record.UpstreamFault || isFault(c.StatusCode)
	endRoundSpan(c.span, *c.round)
}

// drain reads past a stream's last event, so that its connection can be used
// again, without waiting long for a server that leaves it open.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(20*time.Millisecond, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, 4096) // the reply is already complete
}

// noteUsage records what the upstream reported for a round.
func (x *exchange) noteUsage(c *call, usage turn.Usage) {
	if c.round.Usage = usage; x.page != nil {
		x.view.Learn(usage)
	}
}

// fail ends the request with an error: a status if none was sent, else an event.
func (x *exchange) fail(joiner wire.Joiner, failure *apierror.Error) {
	if x.client.restart() {
		x.settle()
		x.failUpstream(failure)
	} else if !x.clientGone() {
		x.record.UpstreamFault, x.fault = true, failure.Code+": "+failure.Message
		x.endStream(joiner.Fail(failure.Body()))
	}
}

// failUpstream answers with an error for an upstream's fault, unless the fault
// is only that the client hung up.
func (x *exchange) failUpstream(failure *apierror.Error) {
	if !x.clientGone() {
		x.record.UpstreamFault = true
		x.describe(x.client.w.Header())
		x.refuse(failure)
	}
}

// endStream writes a stream's last events.
func (x *exchange) endStream(events []byte) {
	x.settle()
	x.client.close()
	x.client.write(events, true)
}
