package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// A setting is a policy at a budget.
type setting struct {
	policy string
	budget int
}

// An exchange is one request of a client, and the upstream calls that it leads to.
type exchange struct {
	*subject
	setting
	conversation string
	entries      int
	stream       bool
	model        func(view prompt) turn

	original prompt
	body     string
	said     turn // by the model, in its last round
	largest  int  // of the prompts that the upstream got
	tally    *tally
}

func (x *exchange) fault(kind counter, err error) {
	if err != nil {
		x.tally.fault(kind, fmt.Sprintf("%s, %d entries, %s at %d, stream %t: %v", x.name, x.entries, x.policy, x.budget, x.stream, err))
	}
}

// A bench is a client and an upstream, on either side of winnow.
type bench struct {
	proxyURL string
	client   *http.Client

	mu      sync.Mutex // guards the two below
	waiting map[string]*exchange
	sent    int
}

func newBench() *bench {
	return &bench{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}, waiting: map[string]*exchange{}}
}

const exchangeHeader = "X-Sweep-Exchange"

// send makes an exchange and returns what the client heard. Only a failure to
// reach winnow is an error: the rest goes into the tally.
func (b *bench) send(ctx context.Context, x *exchange) (turn, error) {
	x.original, x.body = x.request(x.entries, x.stream)
	b.mu.Lock()
	b.sent++
	number := strconv.Itoa(b.sent)
	b.waiting[number] = x
	b.mu.Unlock()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.proxyURL+x.reader.dialect.path(), strings.NewReader(x.body))
	if err != nil {
		return turn{}, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Authorization": {"Bearer sweep"}, exchangeHeader: {number},
		"X-Winnow-Conversation": {x.conversation}, "X-Winnow-Policy": {x.policy}, "X-Winnow-Budget": {strconv.Itoa(x.budget)},
	}
	response, err := b.client.Do(request)
	if err != nil {
		return turn{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	b.mu.Lock()
	delete(b.waiting, number)
	b.mu.Unlock()
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d: %.300s", response.StatusCode, reply)
	}
	x.fault(wrongReplies, err)
	return x.conclude(string(reply), response.Header.Get("X-Winnow-Over-Budget") != "", err == nil), ctx.Err()
}

func (x *exchange) conclude(reply string, flagged, served bool) turn {
	x.tally.counts[requests]++
	if flagged {
		x.tally.counts[flaggedOver]++
	}
	switch least := smallestView(x.original); {
	case x.largest > x.budget && !flagged:
		x.fault(overBudget, fmt.Errorf("%d tokens, and not flagged", x.largest))
	case flagged && least <= x.budget:
		x.fault(overBudget, fmt.Errorf("flagged with %d tokens, though %d would do", x.largest, least))
	}
	heard, err := x.reader.dialect.heard(reply, x.stream)
	if err == nil && !heard.equal(x.said) {
		err = fmt.Errorf("the client heard %.200q, but the model said %.200q", heard.recallable(), x.said.recallable())
	}
	if served {
		x.fault(wrongReplies, err)
	}
	return heard
}

// ServeHTTP is the upstream.
func (b *bench) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	x := b.waiting[r.Header.Get(exchangeHeader)]
	b.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	if x == nil || err != nil {
		http.Error(w, "no client is waiting for this", http.StatusBadRequest)
		return
	}
	view, err := x.reader.read(string(body))
	if err != nil {
		x.fault(invalid, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	x.check(string(body), view)
	x.said = x.model(view)
	w.Header().Set("Content-Type", "application/json")
	if x.stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = io.WriteString(w, x.reader.dialect.reply(x.said, view.tokens(), x.stream)) // the client notices
}

func (x *exchange) check(body string, view prompt) {
	x.tally.counts[upstreamCalls]++
	x.largest = max(x.largest, view.tokens())
	if body == x.body {
		x.tally.counts[untouched]++
		return
	}
	if x.original.tokens() <= x.budget {
		x.fault(changed, errors.New("it fitted, and was changed"))
	}
	x.fault(invalid, checkValid(view.entries, x.original.entries))
	x.fault(unfaithful, errors.Join(checkFaithful(view.entries, x.original.entries, x.ids), checkFields(view.fields, x.original.fields)))
}
