package proxy

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"winnow/internal/base/buffers"
	"winnow/internal/turn"
	"winnow/internal/view/journal"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

// maxRoundBytes bounds a streamed round that may hold a recall, which winnow
// must keep until it ends.
const maxRoundBytes = 64 << 20

var (
	errUnfinished = errors.New("the stream ended before its last event")
	errEndless    = errors.New("the stream is longer than 64 MiB, the most for a reply that may hold a recall")
)

// join reads a round in which the model may recall. It reports whether another
// round must follow.
func (d *dialogue) join(c *call) (more bool, err error) {
	reply, err := d.readRound(c)
	c.round.Usage = reply.Usage
	if err != nil {
		return false, brokenOff(err)
	}
	if reply.Outcome == wire.Failed {
		d.faults.noteHiddenError()
		d.finishJoined(c, false)
		return false, nil
	}

	d.learn(c)
	c.round.Hidden = reply.Hidden()
	d.said += reply.Text
	hidden, limit := hiddenCost(d.rounds).Rounds, d.choice.RecallRounds
	if hidden > limit {
		return false, apierror.New(http.StatusBadGateway, "recall_limit",
			"the model was still recalling after %d rounds and would not answer; raise recall_rounds or the budget", limit)
	}
	if reply.Recalled() {
		if err := d.recall(reply, hidden == limit); err != nil {
			return false, apierror.New(http.StatusBadGateway, "upstream_error", "%v", err)
		}
	}
	if reply.Hidden() {
		if isStream(c.Header) {
			d.reply.hold(keepAlive)
		}
		return true, nil
	}
	d.answer = wire.Glance{Text: d.said, Calls: len(reply.Calls) > 0}
	d.view.Conclude(d.said, reply)
	d.noteLink(d.joiner.ID(), reply.Usage.ResponseID)
	d.finishJoined(c, true)
	return false, nil
}

func (d *dialogue) readRound(c *call) (wire.Reply, error) {
	if isStream(c.Header) {
		return d.readStream(c)
	}
	if !d.reply.restart() {
		return wire.Reply{}, errors.New("a later round was not streamed")
	}
	body, err := readReply(c.Header, c.Body)
	if err != nil {
		return wire.Reply{}, err
	}
	return d.joiner.Whole(body), nil
}

func (d *dialogue) beginStream(c *call) {
	d.reply.plan(c.StatusCode, joinedHeader(c))
	d.reply.errorEvent = func(failure *apierror.Error) []byte { return d.joiner.Fail(d.format.ErrorBody(failure)) }
	d.reply.keepOpen(keepAlive)
}

// readStream passes on what the client may see of a round, as it arrives.
func (d *dialogue) readStream(c *call) (wire.Reply, error) {
	d.beginStream(c)
	body, err := decode(c.Header, c.Body, usualWindow)
	if err != nil {
		return wire.Reply{}, err
	}
	defer body.Close()

	var parser sse.Parser
	var out []byte
	var substance, last bool
	take := func(event sse.Event) {
		var said bool
		out, said = d.joiner.Event(out, event)
		glance := d.format.Glance(event.Data, turn.Usage{}, false)
		substance, last = substance || said, last || glance.Last
		if glance.Failure != nil {
			d.faults.noteHiddenError()
		}
	}
	pass := func() {
		if substance {
			d.reply.write(out, true)
		} else {
			d.reply.hold(out)
		}
		out, substance = out[:0], false
	}
	buffer := buffers.Get(readBytes)[:readBytes]
	defer buffers.Put(buffer)
	for read := 0; err == nil && !last && !d.reply.failed(); {
		var n int
		n, err = body.Read(buffer)
		read += n
		if read > maxRoundBytes {
			return wire.Reply{}, errEndless
		}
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
	out, substance, reply = d.joiner.End(out)
	pass()
	if reply.Outcome != wire.Broken {
		return reply, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = errUnfinished
	}
	return reply, err
}

// drain reads past a stream's last event, so that its connection can be used
// again, without waiting long for a server that leaves it open.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(20*time.Millisecond, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, 4096) // the reply is already complete
}

func joinedHeader(c *call) http.Header {
	header := c.Header.Clone()
	dropBodyHeaders(header)
	return header
}

// finishJoined ends the reply. A stream that failed has had its error event.
func (d *dialogue) finishJoined(c *call, complete bool) {
	d.settle()
	var report rawjson.Value
	if hidden := hiddenCost(d.rounds); hidden.Rounds > 0 && complete {
		report, _ = json.Marshal(hidden) // numbers always encode
	}
	switch {
	case !isStream(c.Header):
		body, header := d.joiner.Finish(report), joinedHeader(c)
		header.Set("Content-Length", strconv.Itoa(len(body)))
		d.reply.plan(c.StatusCode, header)
		d.reply.write(body, false)
	case complete:
		d.reply.end(d.joiner.Finish(report))
	default:
		d.reply.end(nil)
	}
}

// relayAsEvent ends a stream that has begun with the upstream's error.
func (d *dialogue) relayAsEvent(c *call) error {
	body, _ := readReply(c.Header, c.Body) // the status is cause enough
	failure := rawjson.Value(body)
	if rawjson.Check(failure) != nil || !failure.Get("error").IsObject() {
		return apierror.New(http.StatusBadGateway, "upstream_error", "the upstream answered a recall round with %s: %s", c.Status, clip(string(body)))
	}
	d.faults.last = "upstream status " + c.Status + " after the stream began"
	d.settle()
	d.reply.end(d.joiner.Fail(failure.Compact()))
	return nil
}

// recall answers the model's questions and puts them in the view.
func (d *dialogue) recall(reply wire.Reply, last bool) error {
	defer d.work()()
	span := d.tracer.recall(d.ctx, reply)
	answers, err := d.view.Recall(reply, last)
	d.noteRecalls(reply, answers)
	misses := 0
	for _, answer := range answers {
		if answer.Miss {
			misses++
		}
	}
	d.recalls, d.misses = d.recalls+len(answers), d.misses+misses
	endRecallSpan(span, len(answers), misses)
	return err
}

// noteLink remembers how a client can chain from this reply, if its id alone
// would lead the provider to a recall without an answer.
func (d *dialogue) noteLink(shown, last string) {
	unread := d.view.Unread()
	if _, chains := d.format.(wire.Chainer); !chains || shown == "" || shown == last && len(unread) == 0 {
		return
	}
	link := journal.Link{Conversation: d.ref.Conversation, Target: last}
	for _, answer := range unread {
		link.Calls, link.Texts = append(link.Calls, answer.CallID), append(link.Texts, answer.Text)
	}
	d.archiver.note("store journal", d.archiver.journal.WriteLink(d.ref.Tenant, clip(shown), link))
}
