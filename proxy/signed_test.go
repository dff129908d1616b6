package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/base/rawjson"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// bindingGateway is Chat Completions in front of a model that binds its thinking,
// which travels in a list under the given name.
func bindingGateway(name string, refusals *int) Model {
	return func(r *Request) Reply {
		prefix := sha256.New()
		prefix.Write(r.RawTools)
		for i, m := range r.Messages {
			for _, block := range rawjson.Value(r.Elements[i]).Get(name).Elements() {
				if !block.Get("signature").Is(fmt.Sprintf("%x", prefix.Sum(nil))) {
					*refusals++
					return Raw(http.StatusBadRequest, "application/json", `{"error":{"message":"The block is bound to a different conversation."}}`)
				}
			}
			fmt.Fprintln(prefix, m.Role, m.Text, m.Calls)
		}
		call := Call{ID: fmt.Sprintf("c%x", prefix.Sum(nil)[:4]), Name: "read", Arguments: "{}"}
		if last := r.Last().Text; r.OffersRecall() && strings.HasPrefix(last, "step 12 ") {
			call = Search(r, "v919_31").Calls[0]
		}
		return Raw(http.StatusOK, "application/json", fmt.Sprintf(`{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","content":"On it.",`+
			`%q:[{"type":"thinking","thinking":"hm","signature":"%x"}],"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]}}]}`,
			name, prefix.Sum(nil), call.ID, call.Name, call.Arguments))
	}
}

func TestSignedThinkingSurvivesChatCompletions(t *testing.T) {
	for _, tt := range []struct {
		model, list string
		refusals    int
	}{
		{"anthropic/claude-opus-5.6", "reasoning_details", 0},
		{"house-model", "thinking_blocks", 0},
		{"gpt-alias", "thinking_blocks", 1}, // its name misleads, so one refusal must teach
	} {
		refusals := 0
		w := Start(t, NewUpstream(t, bindingGateway(tt.list, &refusals)), Budget(4000))
		messages := []rawjson.Value{rawjson.Value(`{"role":"user","content":"Go."}`)}
		for step := range 25 {
			reply := w.Do(http.MethodPost, "/v1/chat/completions", fmt.Appendf(nil,
				`{"model":%q,"tools":[{"type":"function","function":{"name":"read"}}],"messages":%s}`, tt.model, rawjson.Array(messages...)))
			if reply.Status != http.StatusOK {
				t.Fatalf("%s, step %d: %s", tt.model, step, reply.Body)
			}
			message := rawjson.Value(reply.Body).Get("choices").Elements()[0].Get("message")
			id := message.Get("tool_calls").Elements()[0].Get("id")
			messages = append(messages, message, rawjson.Value(`{"role":"tool"}`).With("tool_call_id", id).WithText("content", Output(step, 30)))
		}
		if refusals != tt.refusals {
			t.Errorf("%s: %d refusals", tt.model, refusals)
		}
	}
}

func TestTextBeforeARecallIsSeenOnceOnLaterTurns(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, asking(func(r *Request) Reply {
			reply := Search(r, "v919_31")
			reply.Text = "Let me look.\n" + reply.Text
			return reply
		}, Reply{Text: "It is the import."}))
		w := Start(t, upstream, Budget(6000))
		prompt := m.run(20, 30)
		answer := w.Ask(m.Dialect, prompt)
		upstream.SetModel(nil)
		w.Ask(m.Dialect, prompt.With(answer.Message, Message{Role: "user", Text: "Fix it."}))
		seen := upstream.Last().Text()
		if !strings.HasPrefix(answer.Text, "Let me look.") || strings.Count(seen, "Let me look.") != 1 || strings.Count(seen, "It is the import.") != 1 {
			t.Errorf("the client got %q, and the next view ends with %s", answer.Text, seen[len(seen)-900:])
		}
	})
}

func TestPrefixMovesAtMostOnceWhileReplicasLackTheStore(t *testing.T) {
	for _, healAt := range []int{3, 6, 99} {
		upstream := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "v919_31") }, Reply{Text: "Found."}))
		kept := storetest.NewFaulty(storetest.File(t))
		change := func(c *config.Config) { c.Budget = 8000 }
		replicas := []*Winnow{StartOn(t, kept, upstream, change), StartOn(t, kept, upstream, change)}
		prompt := ToolRun(18, 30)
		prompt = prompt.With(replicas[0].Ask(Chat{}, prompt, "X-Winnow-Conversation", "c").Message)
		upstream.SetModel(nil)
		kept.Fail()
		moves := 0
		for turn := 1; turn <= 9; turn++ {
			if turn == healAt {
				kept.Heal()
			}
			before := upstream.Last().Messages
			prompt = prompt.With(Message{Role: "user", Text: fmt.Sprint("Question ", turn)})
			prompt = prompt.With(replicas[turn%2].Ask(Chat{}, prompt, "X-Winnow-Conversation", "c").Message)
			now := upstream.Last().Messages
			if len(now) < len(before) || !slices.EqualFunc(before, now[:len(before)], func(a, b Message) bool { return a.Text == b.Text }) {
				moves++
			}
		}
		if moves != 1 {
			t.Errorf("healed at turn %d, the prefix moved %d times", healAt, moves)
		}
	}
}

func TestReplicasThatLackTheStoreAreEachRefusedAtMostOnce(t *testing.T) {
	c, kept := startClaude(t, nil), storetest.NewFaulty(storetest.File(t))
	change := func(settings *config.Config) { settings.Budget, settings.TokenRatio = 12_000, 1 }
	replicas := []*Winnow{StartOn(t, kept, c.upstream, change), StartOn(t, kept, c.upstream, change)}
	c.w = replicas[0]
	c.stepUntilCompacted()
	kept.Fail()
	c.step(searches(""))
	c.upstream.Expect(ErrBound)
	refused := 0
	for turn := 1; turn <= 8; turn++ {
		c.w = replicas[turn%2]
		if reply, _ := c.ask(c.reads); reply.Header.Get("X-Winnow-Thinking-Dropped") != "" {
			refused++
		}
		c.add("user", c.result())
	}
	if refused == 0 || refused > len(replicas) {
		t.Errorf("%d turns were refused", refused)
	}
}
