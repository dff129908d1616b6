package proxy_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

// automatic leaves the trigger to prices and pauses, at a size that tests reach quickly.
func automatic(c *config.Config) { c.Budget, c.Keep = 0, 1500 }

// expiring is automatic, and takes the cache for expired at every request.
func expiring(c *config.Config) {
	automatic(c)
	c.CacheTTL = time.Nanosecond
}

// send posts a prompt that the test has edited as JSON, and returns the last request that the upstream got.
func (c *claude) send(body []byte) *Request {
	c.t.Helper()
	if reply := c.w.Do(http.MethodPost, "/v1/messages", body, c.header...); reply.Status != http.StatusOK {
		c.t.Fatalf("status %d: %s", reply.Status, reply.Body)
	}
	return c.upstream.Last()
}

func TestThinkingIsDroppedWhateverMadeWinnowForget(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*claude){
		"a fork":       func(c *claude) { c.header = []string{"X-Claude-Code-Session-Id", "s2"} },
		"a lost store": func(c *claude) { c.w = Start(c.t, c.upstream, automatic) },
		"a deletion":   func(c *claude) { c.w.Do(http.MethodDelete, "/winnow/conversations/s1", nil) },
		"a new key":    func(c *claude) { c.header = append(c.header, "Authorization", "Bearer another") },
		"policy full":  func(c *claude) { c.header = append(c.header, "X-Winnow-Policy", "full") },
	} {
		c := startClaude(t, expiring)
		c.stepUntilCompacted()
		forget(c)
		c.upstream.Expect(ErrBound)
		if reply, requests := c.ask(c.reads); len(requests) != 2 || reply.Header.Get("X-Winnow-Thinking-Dropped") != "true" {
			t.Errorf("after %s: %d requests, and the header %v", name, len(requests), reply.Header)
		}
		c.upstream.Expect(nil) // one refusal must be enough
		c.add("user", c.result())
		c.step()
	}
}

func TestNoMarkerLandsOnASystemMessageThatLastsOneTurn(t *testing.T) {
	t.Parallel()
	c := startClaude(t, nil)
	c.extra = `"system":[{"type":"text","text":"Be careful.","cache_control":` + hourMarker + `}],`
	remind := func() {
		c.messages = append(c.messages, []byte(`{"role":"system","clear_at":"next_user_message","content":"Mind the tests."}`))
	}
	remind()
	var last *Request
	for range 16 {
		last = c.step()
		remind()
	}
	if !last.OffersRecall() || count(last, "cache_control") < 3 {
		t.Errorf("the view was not compacted, or lacks its markers: %s", last.Body)
	}
}

func TestContinuationRepeatsTheViewThatItContinues(t *testing.T) {
	t.Parallel()
	const resume, credit = `"resumption":{"type":"enabled","token":%q},`, `"fallback_credit_token":%q,`
	for _, tt := range []struct {
		name, member, model string
		partial             bool // the reply so far is sent too
		change              func(*config.Config)
	}{
		{"a paused turn", resume, "claude-opus-5-6", true, nil},
		{"a paused turn, in automatic mode", resume, "claude-opus-5-6", true, expiring},
		{"a fallback", credit, "claude-haiku-4-5", false, expiring},
		{"a fallback with the words so far", credit, "claude-haiku-4-5", true, expiring},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := startClaude(t, func(settings *config.Config) {
				if settings.RecallRounds = 2; tt.change != nil {
					tt.change(settings)
				}
			})
			stops := func(*Request) Reply { return Reply{Text: Output(99, 150)} }
			for step := range 16 {
				replies := []func(*Request) Reply{stops}
				if step >= 11 {
					replies = []func(*Request) Reply{searches(""), searches(""), stops}[step%3:]
				}
				_, requests := c.ask(replies...)
				before := len(c.messages) - 1
				if !tt.partial {
					c.messages = c.messages[:before]
				}
				body := bytes.Replace(c.body(), []byte(`"claude-opus-5-6",`), fmt.Appendf(nil, "%q,"+tt.member, tt.model, requests[len(requests)-1].Token()), 1)
				c.upstream.SetModel(nil)
				if r := c.send(body); count(r, `token":`) != 1 {
					t.Fatalf("step %d lost its token", step)
				}
				if step == 15 { // a round after the continuation is a new request
					c.upstream.SetModel(asking(searches(""), Reply{Text: "Done."}))
					c.send(body)
				}
				c.messages = c.messages[:before]
				c.step()
			}
		})
	}
}

func TestTurnThatAHostedToolPausedKeepsItsTools(t *testing.T) {
	t.Parallel()
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	_, before := c.ask(c.reads)
	c.messages = c.messages[:len(c.messages)-1]
	c.add("assistant", `{"type":"server_tool_use","id":"srv_1","name":"web_search","input":{"query":"build"}}`)
	if r := c.send(c.body()); !r.Extends(before[0]) {
		t.Errorf("the prefix moved: %s", r.Body)
	}
}

func TestViewBeginsAtTheProvidersOwnCompaction(t *testing.T) {
	t.Parallel()
	for _, beta := range []string{"none", "inline-tools-2026-09-15"} {
		c := startClaude(t, nil)
		c.header, c.marker = append(c.header, "Anthropic-Beta", beta), hourMarker
		c.stepUntilCompacted()
		c.add("assistant", `{"type":"compaction","content":"The build fails on an import."}`, textBlock("Shall I go on?"))
		c.add("user", textBlock("Yes."))
		body := c.body()
		reply, requests := c.ask(c.reads)
		if !bytes.Equal(requests[0].Body, body) || reply.Number("X-Winnow-Tokens-In") > 200 {
			t.Errorf("%s: what the API ignores was edited, or counted as %d tokens", beta, reply.Number("X-Winnow-Tokens-In"))
		}
		c.add("user", c.result())
		first := c.steps
		r := c.stepUntilCompacted()
		if !r.OffersRecall() || r.Tokens() > 4000 || !strings.Contains(r.Text(), "[winnow: ") || count(r, "fails on an import") != 1 {
			t.Errorf("%s: the API reads %d tokens: %s", beta, r.Tokens(), r.Text())
		}
		c.upstream.SetModel(Seeker(fmt.Sprintf("step %d line 17", first)))
		if got := c.post(); !bytes.Contains(got.Body, fmt.Appendf(nil, "step %d line 17 holds", first)) {
			t.Errorf("%s: the model recalled %s", beta, got.Body)
		}
	}
}

// A view may outgrow the budget while the upstream counts less of it. When that
// ends, the compaction must be made at the request under way, not at an earlier one.
func TestCompactionIsNeverBackdated(t *testing.T) {
	t.Parallel()
	const limit = 4000
	c := startClaude(t, func(settings *config.Config) {
		settings.Budget, settings.TokenRatio, settings.ReplyReserve = 0, 0, 1-limit/1e6
	})
	for passed := false; !passed && c.steps < 30; c.add("user", c.result()) {
		c.ask(func(r *Request) Reply {
			reply := c.reads(r)
			if passed = r.Tokens() > limit; !passed {
				reply.PromptTokens = r.Tokens() / 2
			}
			return reply
		})
	}
	if reply, _ := c.ask(c.reads); reply.Header.Get("X-Winnow-Compacted") != "window" || c.steps > 30 {
		t.Errorf("after %d steps the header is %v", c.steps, reply.Header)
	}
}
