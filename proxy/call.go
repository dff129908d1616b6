package proxy

import (
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"winnow/internal/history"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
)

// The type "call" holds the state of one round while its reply is being read.
type call struct {
	*reader
	round *turn.Round
	span  trace.Span
	sent  http.Header
}

// A subject describes a call to the upstream, for the call's span and record. For an
// unmanaged request, the subject has no conversation and no count of tokens.
type subject struct {
	model, conversation string
	stream              bool
	tokens              int
}

// The method "call" begins a round. If it returns an error, the round has ended with a
// status of zero.
func (x *exchange) call(header http.Header, body history.Body, about subject) (*call, error) {
	x.upstream.Prepare(x.route, header)
	x.rounds = append(x.rounds, turn.Round{Sent: about.tokens})
	c := &call{sent: header, round: &x.rounds[len(x.rounds)-1], span: x.tracer.round(x.ctx, about, x.route.Maker, x.upstream.Base, header)}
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
	// An error in closing does not matter, since the reply has been read.
	_ = c.Body.Close()
	c.round.Usage, c.round.Error = c.seen.Usage, errorText(c.seen.Failure, c.sent)
	x.faults.upstream = x.faults.upstream || isFault(c.StatusCode)
	endRoundSpan(c.span, *c.round)
}

// maxErrorText bounds an upstream's error in a record.
const maxErrorText = 2000

// errorText returns an upstream's error in a form that is safe to store. It masks the
// request's credentials, because some gateways quote the key that they were sent, and
// the store must hold no keys.
func errorText(failure []byte, sent http.Header) string {
	if len(failure) == 0 {
		return ""
	}
	text := string(failure[:min(len(failure), 32*maxErrorText)])
	for name, values := range sent {
		for _, value := range values {
			// The key is the last word, after a scheme such as Bearer. A key of under 8
			// bytes is a dummy, and replacing it would garble the text.
			if key := value[strings.LastIndexByte(value, ' ')+1:]; len(key) >= 8 && caller.IsCredential(name) {
				text = strings.ReplaceAll(text, key, "xxxxx")
			}
		}
	}
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText)], "")
}

func brokenOff(err error) *apierror.Error {
	return apierror.New(http.StatusBadGateway, "upstream_broke_off", "the upstream's reply broke off: %v", err)
}

func isFault(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
