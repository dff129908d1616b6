package proxy

import (
	"winnow/internal/view/journal"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

// noteLink remembers how a client can chain from this reply, if its id alone
// would lead the provider to a recall without an answer.
func (x *exchange) noteLink(shown, last string) {
	unread := x.view.Unread()
	if _, chains := x.format.(wire.Chainer); !chains || shown == "" || shown == last && len(unread) == 0 {
		return
	}
	link := journal.Link{Conversation: x.record.Conversation, Target: last}
	for _, answer := range unread {
		link.Calls, link.Texts = append(link.Calls, answer.CallID), append(link.Texts, answer.Text)
	}
	x.note(x.journal.WriteLink(x.record.Caller.Tenant, clip(shown), link))
}

// followLink mends an unmanaged request that chains from such a reply.
func (x *exchange) followLink() {
	chainer, chains := x.format.(wire.Chainer)
	if !chains || chainer.Previous(x.body.decoded) == "" {
		return
	}
	defer x.work()()
	link, err := x.journal.Link(x.ctx, x.record.Caller.Tenant, clip(chainer.Previous(x.body.decoded)))
	if x.noteStoreFault(err); link.Target == "" {
		return
	}
	var results []rawjson.Value
	for i, call := range link.Calls {
		results = append(results, x.format.Result(call, rawjson.String(link.Texts[i])))
	}
	x.body.sent = chainer.Rechain(x.body.decoded, link.Target, results)
	x.r.Header = x.r.Header.Clone()
	dropBodyHeaders(x.r.Header)
}
