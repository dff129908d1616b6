package proxy_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/base/rawjson"
	. "winnow/internal/testkit/proxytest"
)

// A claude is an agent that speaks Messages in raw blocks, and echoes each reply.
type claude struct {
	t        *testing.T
	upstream *Upstream
	w        *Winnow
	extra    string // members of the request, each with a comma
	tools    string // more tools, each after a comma
	marker   string // for the last block
	header   []string
	messages []rawjson.Value
	steps    int
}

const hourMarker = `{"type":"ephemeral","ttl":"1h"}`

func startClaude(t *testing.T, change func(*config.Config)) *claude {
	t.Helper()
	c := &claude{t: t, upstream: NewUpstream(t, nil), header: []string{"X-Claude-Code-Session-Id", "s1"}}
	c.w = Start(t, c.upstream, func(settings *config.Config) {
		settings.Budget, settings.TokenRatio = 4000, 1
		if change != nil {
			change(settings)
		}
	})
	c.add("user", textBlock("Find out why the build fails."))
	return c
}

func textBlock(text string) string {
	return fmt.Sprintf(`{"type":"text","text":%s}`, rawjson.String(text))
}

func resultBlock(id, text string) string {
	return fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%s}`, id, rawjson.String(text))
}

func (c *claude) add(role string, blocks ...string) {
	c.messages = append(c.messages, fmt.Appendf(nil, `{"role":%q,"content":[%s]}`, role, strings.Join(blocks, ",")))
}

func (c *claude) editBlocks(message int, edit func([]rawjson.Value) []rawjson.Value) {
	c.messages[message] = c.messages[message].With("content", rawjson.Array(edit(c.messages[message].Get("content").Elements())...))
}

func (c *claude) body() []byte {
	sent := claude{messages: slices.Clone(c.messages)}
	if c.marker != "" {
		sent.editBlocks(len(c.messages)-1, func(blocks []rawjson.Value) []rawjson.Value {
			blocks[len(blocks)-1] = blocks[len(blocks)-1].With("cache_control", rawjson.Value(c.marker))
			return blocks
		})
	}
	extra := cmp.Or(c.extra, `"thinking":{"type":"adaptive"},"system":"You are a careful agent.",`)
	return fmt.Appendf(nil, `{"model":"claude-opus-5-6","max_tokens":99,%s"tools":[{"name":"read","input_schema":{"type":"object"}}%s],"messages":%s}`,
		extra, c.tools, rawjson.Array(sent.messages...))
}

func (c *claude) post() Response {
	return c.w.Do(http.MethodPost, "/v1/messages?beta=true", c.body(), c.header...)
}

// ask has the model give the replies, echoes what came, and returns what the upstream got.
func (c *claude) ask(replies ...func(*Request) Reply) (Response, []*Request) {
	c.t.Helper()
	c.upstream.Take()
	c.upstream.SetModel(func(r *Request) Reply {
		reply := replies[0](r)
		replies = replies[min(1, len(replies)-1):]
		return reply
	})
	reply := c.post()
	if reply.Status != http.StatusOK {
		c.t.Fatalf("status %d: %s", reply.Status, reply.Body)
	}
	c.messages = append(c.messages, rawjson.Value(`{"role":"assistant"}`).With("content", rawjson.Value(reply.Body).Get("content")))
	return reply, c.upstream.Take()
}

// reads is the model's next step: it thinks, and reads a file.
func (c *claude) reads(*Request) Reply {
	c.steps++
	return Reply{Reasoning: fmt.Sprintf("thought %d.", c.steps), Calls: ToolStep(c.steps, 0)[0].Calls}
}

func (c *claude) result() string {
	return resultBlock(fmt.Sprint("call_", c.steps), Output(c.steps, 30))
}

// step takes one step, after any hidden rounds, and returns the first request of it.
func (c *claude) step(hidden ...func(*Request) Reply) *Request {
	c.t.Helper()
	_, requests := c.ask(append(hidden, c.reads)...)
	c.add("user", c.result())
	return requests[0]
}

// stepUntilCompacted returns the first request that does not go on from the one before.
func (c *claude) stepUntilCompacted() *Request {
	c.t.Helper()
	for before := 0; c.steps < 100; {
		r := c.step()
		if r.Tokens() < before {
			return r
		}
		before = r.Tokens()
	}
	c.t.Fatal("nothing was compacted")
	return nil
}

// searches is a hidden round that thinks first.
func searches(text string) func(*Request) Reply {
	return func(r *Request) Reply {
		reply := Search(r, "v919_31")
		reply.Reasoning, reply.Text = "hidden thought.", text
		return reply
	}
}

func count(r *Request, text string) int { return bytes.Count(r.Body, []byte(text)) }

// kinds returns the types of a message's blocks, with the names of its calls.
func kinds(message []byte) string {
	var found []string
	for _, block := range rawjson.Value(message).Get("content").Elements() {
		found = append(found, cmp.Or(block.Get("name").Text(), block.Get("type").Text()))
	}
	return strings.Join(found, " ")
}

func lastKinds(r *Request, messages int) string {
	var found []string
	for _, element := range r.Elements[len(r.Elements)-messages:] {
		found = append(found, kinds(element))
	}
	return strings.Join(found, " | ")
}

func TestCompactionRemovesEarlierThinkingAndKeepsLater(t *testing.T) {
	c := startClaude(t, nil)
	if r := c.stepUntilCompacted(); count(r, `"signature"`) > 0 || !slices.Equal(r.Tools, []string{"read", "_recall", "_recall_meta"}) {
		t.Fatalf("the compacted request is %s", r.Body)
	}
	own := fmt.Sprintf("thought %d.", c.steps)
	if r := c.step(); count(r, `"signature"`) != 1 || count(r, own) != 1 {
		t.Errorf("the next request is %s", r.Body)
	}
}

func TestOlderModelsKeepTheirThinking(t *testing.T) {
	c := startClaude(t, nil)
	c.extra = `"thinking":{"type":"enabled","budget_tokens":50},`
	if got := lastKinds(c.stepUntilCompacted(), 2); got != "thinking read | tool_result" {
		t.Errorf("the view ends with %s", got)
	}
}

func TestThinkingAloneCanBeAllThatGoes(t *testing.T) {
	c := startClaude(t, nil)
	for range 6 {
		_, requests := c.ask(func(r *Request) Reply {
			reply := c.reads(r)
			reply.Reasoning = Output(c.steps, 80)
			return reply
		})
		c.add("user", resultBlock(fmt.Sprint("call_", c.steps), "ok"))
		if r := requests[0]; r.Tokens() > 4000 || count(r, `"tool_use"`) != c.steps-1 {
			t.Fatalf("step %d has %d tokens and %d calls", c.steps, r.Tokens(), count(r, `"tool_use"`))
		}
	}
}

func TestTurnOfOnlyThinkingGoesWholeAndSystemMessagesStayValid(t *testing.T) {
	c := startClaude(t, nil)
	c.add("system", textBlock("Plan mode is on."))
	c.add("assistant", `{"type":"thinking","thinking":"cut off","signature":"unbound"}`)
	c.add("user", textBlock("Go on."))
	for range 12 {
		c.add("assistant", fmt.Sprintf(`{"type":"tool_use","id":"call_%d","name":"read","input":{}}`, c.steps+1))
		c.steps++
		c.add("user", c.result())
	}
	if r := c.step(); count(r, "cut off") > 0 || count(r, "Plan mode is on.") != 1 {
		t.Errorf("the view is %s", r.Body)
	}
}

func TestHiddenRoundIsReplayedWithItsTextOnce(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	reply, _ := c.ask(searches("Let me look."), c.reads)
	if got := kinds(reply.Body); got != "thinking text thinking read" {
		t.Errorf("the client got %s", got)
	}
	c.add("user", c.result())
	r := c.step()
	if got := lastKinds(r, 4); got != "thinking text _recall_meta | tool_result | thinking read | tool_result" || count(r, "Let me look.") != 1 {
		t.Errorf("the view ends with %s, and has the text %d times", got, count(r, "Let me look."))
	}
	if reply, _ = c.ask(searches(""), c.reads); kinds(reply.Body) != "thinking read" || bytes.Contains(reply.Body, []byte("hidden thought")) {
		t.Errorf("the client got %s", reply.Body)
	}
}

func TestRecallBesideACallIsRestoredInPlace(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	reply, _ := c.ask(func(r *Request) Reply {
		mixed := searches("")(r)
		mixed.Calls = append(mixed.Calls, c.reads(r).Calls...)
		return mixed
	})
	c.add("user", c.result(), textBlock("Never push."))
	r := c.step()
	if got := lastKinds(r, 2); kinds(reply.Body) != "thinking read" || got != "thinking _recall_meta read | tool_result tool_result text" {
		t.Errorf("the client got %s, and the view ends with %s", kinds(reply.Body), got)
	}
}

func TestAlteredEchoStillMatchesTheJournal(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	c.ask(searches("Let me look.  "), c.reads)
	c.editBlocks(len(c.messages)-1, func(blocks []rawjson.Value) []rawjson.Value {
		return []rawjson.Value{blocks[0], blocks[2], rawjson.Value(textBlock("Let me look.")), blocks[3].With("input", rawjson.Value(`{"all":false}`))}
	})
	c.add("user", c.result())
	if r := c.step(); count(r, "hidden thought.") != 1 || !strings.HasPrefix(lastKinds(r, 4), "thinking text _recall_meta") {
		t.Errorf("the view ends with %s", lastKinds(r, 4))
	}
}

func TestClientThatStripsItsThinkingGetsNoneReplayed(t *testing.T) {
	for _, later := range []int{0, 1} {
		c := startClaude(t, nil)
		c.stepUntilCompacted()
		c.step(searches(""))
		for range later {
			c.step()
		}
		for i := range c.messages {
			c.editBlocks(i, func(blocks []rawjson.Value) []rawjson.Value {
				return slices.DeleteFunc(blocks, func(b rawjson.Value) bool { return b.Get("type").Is("thinking") })
			})
		}
		if r := c.step(); count(r, `"signature"`) > 0 || count(r, `"name":"_recall_meta"`) != 2 {
			t.Errorf("the view is %s", r.Body)
		}
		c.step()
	}
}

func TestLastRecallKeepsTheToolsAndForbidsCalls(t *testing.T) {
	c := startClaude(t, func(settings *config.Config) { settings.RecallRounds = 2 })
	c.stepUntilCompacted()
	_, requests := c.ask(searches(""), searches(""), func(*Request) Reply { return Reply{Reasoning: "so.", Text: "Done."} })
	if last := requests[2]; !bytes.Equal(last.RawTools, requests[0].RawTools) || count(last, `"tool_choice":{"type":"none"}`) != 1 {
		t.Errorf("the last round is %s", last.Body)
	}
	c.add("user", textBlock("Go on."))
	if r := c.step(); count(r, "tool_choice") > 0 {
		t.Error("calls are still forbidden on the next turn")
	}
}

func TestLineAnsweredInAnEarlierResultVoidsThinkingUnrefused(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	_, requests := c.ask(func(*Request) Reply { return Reply{Reasoning: "hm.", Text: "_recall_meta v919_31"} }, c.reads)
	if len(requests) != 2 || len(requests[1].Found()) == 0 {
		t.Errorf("%d rounds, the last %s", len(requests), requests[len(requests)-1].Body)
	}
	c.add("user", c.result())
	c.step()
}

func TestRunawayRecallIsBounded(t *testing.T) {
	t.Parallel()
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	_, requests := c.ask(func(r *Request) Reply { return Search(r, strings.Repeat("again ", 9000)) }, c.reads)
	if requests[1].Tokens() > 4000 {
		t.Errorf("the next round has %d tokens", requests[1].Tokens())
	}

	c.upstream.SetModel(Script(Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, err := fmt.Fprint(w, `data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","name":"_recall"}}`+"\n\n")
		for piece := strings.Repeat("x", 1<<20); err == nil; {
			_, err = fmt.Fprintf(w, `data: {"type":"content_block_delta","index":0,"delta":{"partial_json":"%s"}}`+"\n\n", piece)
		}
	}}))
	if reply := c.w.Post(Messages{}, streamed(ToolRun(20, 30))); !bytes.Contains(reply.Body, []byte("longer than 64 MiB")) {
		t.Errorf("status %d: %.300s", reply.Status, reply.Body)
	}
}

func TestDeferredToolMovesNothingAndCountsWhereItIsLoaded(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	before, sent := c.ask(c.reads)
	c.tools = fmt.Sprintf(`,{"name":"late","defer_loading":true,"description":%q,"input_schema":{"type":"object"}}`, Output(0, 20))
	c.add("user", fmt.Sprintf(`{"type":"tool_result","tool_use_id":"call_%d","content":[{"type":"tool_reference","tool_name":"late"}]}`, c.steps))
	after, next := c.ask(c.reads)
	c.add("user", c.result())
	grown := after.Number("X-Winnow-Tokens-Sent") - before.Number("X-Winnow-Tokens-Sent")
	if !slices.EqualFunc(sent[0].Elements, next[0].Elements[:len(sent[0].Elements)], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) || grown < 250 || grown > 450 {
		t.Errorf("the prefix moved, or the view grew by %d tokens", grown)
	}
	c.stepUntilCompacted()
	if r := c.stepUntilCompacted(); count(r, `"tool_reference"`) != 1 {
		t.Error("the result that loads the tool is gone")
	}
}

func TestTheRecallToolsLeaveTheHeadCachedWhereTheClientAddsToolsLate(t *testing.T) {
	const placeholder = `,{"name":"placeholder","defer_loading":true,"input_schema":{"type":"object"}}`
	for _, tt := range []struct {
		beta, tools string
		late        bool
	}{
		{"effort-2025-11-24,mid-conversation-tool-changes-2026-07-01", placeholder, true},
		{"inline-tools-2026-09-15", placeholder, true},
		{"inline-tools-2026-09-15", "", true},
		{"effort-2025-11-24", placeholder, false},
	} {
		c := startClaude(t, nil)
		c.upstream.Cache.Minimum = 1
		c.header, c.tools, c.marker = append(c.header, "Anthropic-Beta", tt.beta), tt.tools, hourMarker
		c.add("system", textBlock("Today is Monday."))
		head := c.step().Tokens() - 3
		first := c.stepUntilCompacted()
		if first.Cached.Read >= head != tt.late || count(first, `"tool_addition"`) == 2 != tt.late || first.Tokens() > 4000 {
			t.Errorf("%+v: %d tokens were read of a head of %d in %s", tt, first.Cached.Read, head, first.Body)
		}
		// Thinking from here on is bound to the tools' place, so the upstream would refuse a move.
		c.tools += `,{"name":"another","defer_loading":true,"input_schema":{"type":"object"}}`
		if next := c.step(searches("")); !next.Extends(first) {
			t.Errorf("%+v: the prefix moved", tt)
		}
		for _, r := range []*Request{c.step(), c.stepUntilCompacted()} {
			if count(r, `"tool_addition"`) == 2 != tt.late || r.Cached.Read < head {
				t.Errorf("%+v: %d tokens were read in %s", tt, r.Cached.Read, r.Body)
			}
		}
	}
}

func TestWordsBesideAResultStayWhenItIsStubbed(t *testing.T) {
	c := startClaude(t, func(settings *config.Config) { settings.Policy = "mask" })
	c.ask(c.reads)
	c.add("user", c.result(), textBlock("Never push."))
	r := c.stepUntilCompacted()
	message := r.Elements[2]
	if kinds(message) != "tool_result text" || bytes.Contains(message, []byte("step 1 line 15 ")) || r.Messages[4].Text != "Never push." || r.Messages[4].Role != "user" {
		t.Errorf("the message is %s", message)
	}
}

func TestRemindersLeaveWithTheirUnitsButSettingsStay(t *testing.T) {
	c := startClaude(t, nil)
	c.add("system", textBlock("The head's reminder."))
	c.step()
	c.messages = append(c.messages, rawjson.Value(`{"role":"system","content":[],"output_config":{"effort":"low"}}`))
	var r *Request
	for step := range 30 {
		r = c.step()
		c.add("system", textBlock("Reminder: the list of things to do has not changed for a while. Update it if that helps. It reads:\n"+strings.Repeat("[done] a step\n", 6+step%7)))
		for _, m := range r.Messages {
			if m.Role != "tool" && strings.Contains(m.Text, "holds the value") {
				t.Fatalf("a %s message has a tool's text: %s", m.Role, m.Text)
			}
		}
	}
	if count(r, "The head's reminder.") != 1 || count(r, `"effort":"low"`) != 1 || count(r, "Reminder: the list") > 15 {
		t.Errorf("the view is %s", r.Body)
	}
}

func TestMarkersFollowTheViewAndKeepItCached(t *testing.T) {
	c := startClaude(t, nil)
	c.extra, c.marker = `"system":[{"type":"text","text":"Be careful.","cache_control":`+hourMarker+`}],`, hourMarker
	compacted := c.stepUntilCompacted()
	_, rounds := c.ask(searches(""), c.reads)
	c.add("user", c.result())
	previous := compacted
	for i, r := range append(rounds, c.step()) {
		still, last := r.Elements[len(compacted.Elements)-1], r.Elements[len(r.Elements)-1]
		if !bytes.Contains(last, []byte(hourMarker)) || !bytes.Contains(still, []byte(hourMarker)) || count(r, "cache_control") != count(r, hourMarker) {
			t.Errorf("request %d is %s", i, r.Body)
		}
		if want := previous.Cached.Read + previous.Cached.Write; r.Cached.Read < want || want == 0 {
			t.Errorf("request %d read %d tokens from the cache, of %d", i, r.Cached.Read, want)
		}
		previous = r
	}
}

func TestUsageIsTheWholePromptOfTheLastRound(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(settings *config.Config) { settings.Budget, settings.TokenRatio = 4000, 1 })
	upstream.SetModel(func(r *Request) Reply {
		if len(r.Found()) > 0 {
			return Reply{Text: "Done.", PromptTokens: 60003, Cached: Cached{Read: 60000}}
		}
		return searches("Let me look.")(r)
	})
	answer := w.Ask(Messages{}, streamed(ToolRun(20, 30)))
	w.Stop()
	if answer.PromptTokens != 60003 || !bytes.Contains(answer.Body, []byte(`"input_tokens":3,`)) || !strings.Contains(w.Log(), `"upstream_tokens":60003`) {
		t.Errorf("the client was told of %d tokens; the log is %s", answer.PromptTokens, w.Log())
	}
}

func TestSubagentsAndSideRequestsLeaveTheSessionAlone(t *testing.T) {
	c := startClaude(t, nil)
	c.marker = hourMarker
	c.stepUntilCompacted()
	c.step(searches(""))
	c.step()
	stored := c.w.Do(http.MethodGet, "/winnow/conversations/s1", nil)

	subagent, title, question := *c, *c, *c
	subagent.messages, subagent.header = c.messages[:1:1], append(slices.Clip(c.header), "X-Claude-Code-Agent-Id", "a1")
	question.messages, question.marker = slices.Clone(c.messages), ""
	question.editBlocks(len(c.messages)-1, func(blocks []rawjson.Value) []rawjson.Value {
		return []rawjson.Value{blocks[0].With("cache_control", rawjson.Value(hourMarker)), rawjson.Value(textBlock("By the way?"))}
	})
	says := func(*Request) Reply { return Reply{Reasoning: "aside.", Text: "Well."} }
	own, _ := subagent.ask(says)
	asked, requests := question.ask(says)
	titled := title.w.Do(http.MethodPost, "/v1/messages", []byte(`{"model":"claude-haiku-5-5","max_tokens":9,"messages":[{"role":"user","content":"Name it."}]}`), c.header...)
	names := []string{own.Header.Get("X-Winnow-Conversation"), asked.Header.Get("X-Winnow-Conversation"), titled.Header.Get("X-Winnow-Conversation")}
	if !slices.Equal(names, []string{"s1.a1", "s1.aside", "s1.aside"}) || count(requests[0], "hidden thought.") != 1 {
		t.Errorf("the conversations are %q, and the question's view is %s", names, requests[0].Body)
	}
	if now := c.w.Do(http.MethodGet, "/winnow/conversations/s1", nil); now.Status != http.StatusOK || bytes.Contains(now.Body, []byte("By the way")) || len(now.Body) < len(stored.Body) {
		t.Errorf("the session's history is now %s", now.Body)
	}
	if r := c.step(); count(r, "hidden thought.") != 1 {
		t.Error("the session lost its hidden round")
	}
}

func TestOtherRoutesAndThreadsPassUntouched(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	whole := c.body()
	for path, body := range map[string][]byte{
		"/v1/messages/count_tokens": whole,
		"/v1/threads/t1/messages":   whole,
		"/v1/messages":              rawjson.Value(whole).With("thread", rawjson.Value(`{"type":"create"}`)),
	} {
		c.w.Do(http.MethodPost, path, body, UncheckedHeader, "1")
		if r := c.upstream.Last(); r.URI != path || !bytes.Equal(r.Body, body) {
			t.Errorf("%s was changed", path)
		}
	}
}

func TestRefusedThinkingIsDroppedOnceAndForGood(t *testing.T) {
	for name, disturb := range map[string]func(*claude){
		"the journal is lost":       func(c *claude) { c.w = Start(c.t, c.upstream, Budget(4000)) },
		"the budget is raised":      func(c *claude) { c.w = StartOn(c.t, c.w.Store, c.upstream, Budget(90000)) },
		"the system prompt changes": func(c *claude) { c.extra = `"system":"You are a cheerful agent.",` },
	} {
		c := startClaude(t, nil)
		c.stepUntilCompacted()
		c.step(searches(""))
		disturb(c)
		c.upstream.Expect(ErrBound)
		reply, requests := c.ask(c.reads)
		if len(requests) != 2 || reply.Header.Get("X-Winnow-Thinking-Dropped") != "true" {
			t.Errorf("%s: %d requests, and the header %v", name, len(requests), reply.Header)
		}
		c.upstream.Expect(nil)
		c.add("user", resultBlock(fmt.Sprint("call_", c.steps), "ok"))
		if r := c.step(); count(r, `"signature"`) != 1 {
			t.Errorf("%s: the next request has %d thoughts", name, count(r, `"signature"`))
		}
	}
}

func TestRefusalThatWinnowDidNotCauseReachesTheClient(t *testing.T) {
	c := startClaude(t, nil)
	c.step()
	c.extra = `"system":"You are a cheerful agent.",`
	c.upstream.Expect(ErrBound)
	c.upstream.Take()
	if reply := c.post(); reply.Status != http.StatusBadRequest || !bytes.Contains(reply.Body, []byte("bound to a different")) || len(c.upstream.Take()) != 1 {
		t.Errorf("status %d: %s", reply.Status, reply.Body)
	}
}

func TestPlanThatMovesWithTheRequestDropsThinkingUnrefused(t *testing.T) {
	c := startClaude(t, nil)
	c.stepUntilCompacted()
	c.step()
	c.extra = `"system":"You are a careful agent.","tool_choice":{"type":"tool","name":"read"},` // no recall can be offered
	c.step()
	c.extra = ""
	c.step()
}

func TestOwnErrorsHaveAnthropicsShape(t *testing.T) {
	c := startClaude(t, func(settings *config.Config) {
		settings.Clients, settings.UpstreamKey = []config.Client{{Name: "team", Keys: []string{Key}}}, "upstream-key"
	})
	for kind, reply := range map[string]Response{
		"invalid_request_error": c.w.Do(http.MethodPost, "/v1/messages", []byte(`{"messages":`)),
		"authentication_error":  c.w.Do(http.MethodPost, "/v1/messages/count_tokens", c.body(), "Anthropic-Version", "2023-06-01", "Authorization", "wrong", "X-Api-Key", "wrong"),
		"not_found_error":       c.w.Do(http.MethodPost, "/messages", c.body(), "Anthropic-Version", "2023-06-01"),
	} {
		if body := rawjson.Value(reply.Body); !body.Get("type").Is("error") || !body.Get("error", "type").Is(kind) || body.Get("error", "message").IsEmpty() {
			t.Errorf("want %s, got %s", kind, body)
		}
	}
}

func TestSessionIsWarnedOfMaxBodyAndCanStillCompact(t *testing.T) {
	const limit = 64 << 10
	c := startClaude(t, func(settings *config.Config) { settings.MaxBody = limit })
	c.marker = hourMarker
	warned := false
	for len(c.body()) <= limit {
		size := len(c.body())
		reply, _ := c.ask(c.reads)
		c.add("user", c.result())
		if warned = reply.Header.Get("X-Winnow-Warning") != ""; warned != (size > limit*3/4) {
			t.Fatalf("at %d bytes the warning is %q", size, reply.Header.Get("X-Winnow-Warning"))
		}
	}
	if reply := c.post(); !warned || reply.Status != http.StatusRequestEntityTooLarge || !rawjson.Value(reply.Body).Get("error", "type").Is("request_too_large") {
		t.Fatalf("status %d: %s", reply.Status, reply.Body)
	}
	c.header = append(c.header, "X-Claude-Code-Request-Class", "compaction")
	c.ask(func(*Request) Reply { return Reply{Text: "A summary."} })
}
