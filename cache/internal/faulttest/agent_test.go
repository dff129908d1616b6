//go:build unix

package faulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/redistest"
)

// An agent holds one conversation, which is over budget from its first turn.
type agent struct {
	name   string
	steps  int
	prompt proxytest.Prompt
}

func newAgent(name string) *agent {
	const opening = 8
	return &agent{name: name, steps: opening, prompt: proxytest.ToolRun(opening, 15)}
}

// A turn is a request whose reply has completed.
type turn struct {
	conversation string
	tokensIn     int // it rises with each turn, so it finds the turn's line in the log
	messages     []json.RawMessage
}

func (t turn) isLoggedBy(l line) bool {
	return l.Conversation == t.conversation && l.TokensIn == t.tokensIn
}

func (a *agent) send(method, url string, body []byte) (proxytest.Response, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return proxytest.Response{}, err
	}
	request.Header.Set("Authorization", "Bearer "+proxytest.Key)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Winnow-Conversation", a.name)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return proxytest.Response{}, err
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	return proxytest.Response{Status: reply.StatusCode, Header: reply.Header, Body: body}, err
}

func messagesOf(body []byte) []json.RawMessage {
	var parsed struct{ Messages []json.RawMessage }
	_ = json.Unmarshal(body, &parsed) // an error's body has none
	return parsed.Messages
}

// try takes one more step. Every other one is streamed.
func (a *agent) try(p *process) (turn, error) {
	a.steps++
	a.prompt = a.prompt.With(proxytest.ToolStep(a.steps, 15)...)
	a.prompt.Stream = a.steps%2 == 0
	body := proxytest.Chat{}.Encode(a.prompt)
	reply, err := a.send(http.MethodPost, p.url+"/v1/chat/completions", body)
	if err != nil {
		return turn{}, err
	}
	if answer, err := (proxytest.Chat{}).Assemble(reply.Body, a.prompt.Stream); err != nil || reply.Status != http.StatusOK || answer.Text != "ok" {
		return turn{}, fmt.Errorf("the reply is %d %s", reply.Status, reply.Body)
	}
	return turn{a.name, reply.Number("X-Winnow-Tokens-In"), messagesOf(body)}, nil
}

// step takes a step that must be served, and returns its line in the log.
func (a *agent) step(p *process) (turn, line) {
	p.t.Helper()
	taken, err := a.try(p)
	if err != nil {
		p.t.Fatalf("step %d of %s failed: %v", a.steps, a.name, err)
	}
	return taken, p.await("the request is logged", taken.isLoggedBy)
}

func (a *agent) fetch(p *process) proxytest.Response {
	p.t.Helper()
	reply, err := a.send(http.MethodGet, p.url+"/winnow/conversations/"+a.name, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	return reply
}

// stored reports whether the stored history is the turn's, byte for byte, or a
// later one of the same agent.
func (a *agent) stored(p *process, t turn) bool {
	p.t.Helper()
	got := messagesOf(a.fetch(p).Body)
	equal := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	return len(got) >= len(t.messages) && slices.EqualFunc(got[:len(t.messages)], t.messages, equal)
}

// stepToBeStored checks that the first step to reach the store makes the archive
// whole. On a starved machine the breaker may be open at any time.
func (a *agent) stepToBeStored(p *process) (taken turn) {
	p.t.Helper()
	redistest.Eventually(p.t, "a write is tried", func() bool {
		var logged line
		taken, logged = a.step(p)
		return !strings.Contains(logged.StoreFault, "store unavailable")
	})
	redistest.Eventually(p.t, "the history of "+a.name+" is stored", func() bool { return a.stored(p, taken) })
	return taken
}
