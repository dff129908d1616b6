package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"winnow/internal/base/buffers"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

var errUnfinished = errors.New("the stream ended before its last event")

// join reads a round in which the model may recall. It reports whether another
// round must follow.
func (x *exchange) join(c *call, joiner wire.Joiner) (more bool) {
	reply, err := x.readRound(c, joiner)
	c.round.Usage = reply.Usage
	if err != nil {
		x.fail(joiner, brokenOff(err))
		return false
	}
	if reply.Outcome == wire.Failed {
		x.record.UpstreamFault, x.fault = true, "the upstream sent an error under a status of success"
		x.finishJoined(c, joiner, false)
		return false
	}

	x.noteUsage(c, reply.Usage)
	c.round.Hidden = reply.Hidden()
	if !reply.Line {
		x.said += reply.Text
	}
	hidden := hiddenCost(x.record.Rounds).rounds
	if hidden > x.maxRounds {
		x.fail(joiner, apierror.New(http.StatusBadGateway, "recall_limit",
			"the model was still recalling after %d rounds and would not answer; raise recall_rounds or the budget", x.maxRounds))
		return false
	}
	if reply.Turn != nil {
		if err := x.recall(reply, hidden == x.maxRounds); err != nil {
			x.fail(joiner, apierror.New(http.StatusBadGateway, "upstream_error", "%v", err))
			return false
		}
	}
	if reply.Hidden() {
		if isStream(c.Header) {
			x.client.hold(keepAlive)
		}
		return true
	}
	x.view.Conclude(x.said, reply)
	x.noteLink(joiner.ID(), reply.Usage.ResponseID)
	x.conclude(c, reply.Usage, x.said, len(reply.Calls) > 0)
	x.finishJoined(c, joiner, true)
	return false
}

func (x *exchange) readRound(c *call, joiner wire.Joiner) (wire.Reply, error) {
	if isStream(c.Header) {
		return x.readStream(c, joiner)
	}
	if !x.client.restart() {
		return wire.Reply{}, errors.New("a later round was not streamed")
	}
	body, err := readReply(c.Header, c.Body)
	if err != nil {
		return wire.Reply{}, err
	}
	return joiner.Whole(body), nil
}

// readStream passes on what the client may see of a round, as it arrives.
func (x *exchange) readStream(c *call, joiner wire.Joiner) (wire.Reply, error) {
	x.client.plan(c.StatusCode, x.joinedHeader(c))
	x.client.keepOpen()
	body, err := decode(c.Header, c.Body)
	if err != nil {
		return wire.Reply{}, err
	}
	defer body.Close()

	var parser sse.Parser
	var out []byte
	var substance, last bool
	take := func(event sse.Event) {
		var said bool
		out, said = joiner.Event(out, event)
		substance, last = substance || said, last || x.format.Glance(event.Data, false).Last
	}
	pass := func() {
		if substance {
			x.client.write(out, true)
		} else {
			x.client.hold(out)
		}
		out, substance = out[:0], false
	}
	buffer := buffers.Get(readBytes)[:readBytes]
	defer buffers.Put(buffer)
	for err == nil && !last && !x.client.failed() {
		var n int
		n, err = body.Read(buffer)
		err = errors.Join(err, parser.Feed(buffer[:n], take))
		if errors.Is(err, io.EOF) {
			parser.Flush(take)
		}
		pass()
	}
	if err == nil {
		drain(c.Body)
	}

	var reply wire.Reply
	out, substance, reply = joiner.End(out)
	pass()
	if reply.Outcome != wire.Broken {
		return reply, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = errUnfinished
	}
	return reply, err
}

func (x *exchange) joinedHeader(c *call) http.Header {
	header := x.replyHeader(c.Header)
	dropBodyHeaders(header)
	return header
}

// finishJoined ends the reply. A stream that failed has had its error event.
func (x *exchange) finishJoined(c *call, joiner wire.Joiner, complete bool) {
	var report rawjson.Value
	if hidden := hiddenCost(x.record.Rounds); hidden.rounds > 0 && complete {
		report = fmt.Appendf(nil, `{"recall_rounds":%d,"hidden_prompt_tokens":%d,"hidden_completion_tokens":%d,"estimated":%t}`,
			hidden.rounds, hidden.input, hidden.output, hidden.estimated)
	}
	switch {
	case !isStream(c.Header):
		x.settle()
		body, header := joiner.Finish(report), x.joinedHeader(c)
		header.Set("Content-Length", strconv.Itoa(len(body)))
		x.client.plan(c.StatusCode, header)
		x.client.write(body, false)
	case complete:
		x.endStream(joiner.Finish(report))
	default:
		x.endStream(nil)
	}
}

// recall answers the model's questions and puts them in the view.
func (x *exchange) recall(reply wire.Reply, last bool) error {
	defer x.work()()
	span := x.tracer.recall(x.ctx, reply)
	answers, err := x.view.Recall(reply, last)
	misses := 0
	for _, answer := range answers {
		if answer.Miss {
			misses++
		}
	}
	x.record.Recalls, x.record.RecallMisses = x.record.Recalls+len(answers), x.record.RecallMisses+misses
	x.noteView()
	endRecallSpan(span, len(answers), misses)
	return err
}
