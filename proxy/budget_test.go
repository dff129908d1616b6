package proxy_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

var evicting = []string{"recent", "mask", "lre", "excerpt"}

func TestRolesAlternateAndTheLatestTaskSurvivesAtEveryBudget(t *testing.T) {
	t.Parallel()
	parallel := Message{Role: "assistant", Calls: []Call{{ID: "a", Name: "read", Arguments: "{}"}, {ID: "b", Name: "read", Arguments: "{}"}}}
	prompt := ToolRun(4, 12).With(Message{Role: "assistant", Text: "Done."}, Message{Role: "user", Text: "Now do B."}).
		With(parallel, Message{Role: "tool", CallID: "a", Text: Output(7, 20)}, Message{Role: "tool", CallID: "b", Text: Output(8, 20)}).
		With(ToolRun(12, 12).Messages[18:]...).
		With(Message{Role: "assistant", Text: "Thinking."}, Message{Role: "user", Text: "<reminder>Keep going.</reminder>"}).With(ToolStep(13, 12)...)
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, nil)
	for budget := 150; budget < 2400; budget += 53 {
		for _, policy := range evicting {
			answer := w.Ask(Chat{}, prompt, "X-Winnow-Budget", fmt.Sprint(budget), "X-Winnow-Policy", policy)
			sent := upstream.Take()[0]
			for i, m := range sent.Messages[2:] {
				if m.Role == "user" && sent.Messages[i+1].Role != "assistant" {
					t.Fatalf("%s at %d: a user message follows the %s", policy, budget, sent.Messages[i+1].Role)
				}
			}
			if sent.Tokens() > budget && answer.Header.Get("X-Winnow-Over-Budget") == "" || budget > 800 && strings.Count(sent.Text(), "Now do B.") != 1 {
				t.Fatalf("%s at %d: %d tokens:\n%s", policy, budget, sent.Tokens(), sent.Text())
			}
		}
	}
}

func TestPinsThatAreTooLargeAreFlagged(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(1000))
	for _, steps := range []int{0, 5} {
		prompt := ToolRun(steps, 40)
		prompt.Messages[0].Text = Output(0, 100)
		answer := w.Ask(Chat{}, prompt)
		sent := upstream.Last()
		if answer.Header.Get("X-Winnow-Over-Budget") == "" || sent.Messages[0].Text != Output(0, 100) || len(sent.Messages) != 2+min(steps, 1)*2 {
			t.Errorf("%d steps: %d messages, %v", steps, len(sent.Messages), answer.Header)
		}
	}
}

func TestARequestThatNoPlanCanShrinkGoesOnByteForByte(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(100))
	for _, dialect := range Dialects {
		compact := dialect.Encode(Prompt{Messages: []Message{{Role: "system", Text: Output(0, 40)}, {Role: "user", Text: "Hello."}}})
		for _, body := range [][]byte{compact, bytes.ReplaceAll(compact, []byte(`{"role"`), []byte(` {"role"`))} {
			reply := w.Do(http.MethodPost, Route(dialect, Prompt{}), body)
			if got := upstream.Last().Body; reply.Header.Get("X-Winnow-Over-Budget") != "true" || !bytes.Equal(got, body) {
				t.Errorf("%s: sent %s as %s", dialect.Name(), body, got)
			}
		}
	}
}

func TestLargeHeadStillLeavesThePrefixStillMostTurns(t *testing.T) {
	t.Parallel()
	for _, policy := range evicting {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, func(c *config.Config) { c.Budget, c.Policy = 10000, policy })
		prompt, moves := ToolRun(0, 0), 0
		prompt.Messages[0].Text = Output(0, 480) // 70% of the budget
		for step := 1; step <= 50; step++ {
			prompt = prompt.With(ToolStep(step, 10)...)
			w.Ask(Chat{}, prompt)
		}
		sent := upstream.Take()
		for i, r := range sent[1:] {
			if before := sent[i].Elements; len(r.Elements) < len(before) || !reflect.DeepEqual(r.Elements[:len(before)], before) {
				moves++
			}
		}
		if moves == 0 || moves > 8 {
			t.Errorf("%s: the prefix moved %d times in 50 turns", policy, moves)
		}
	}
}

func TestCacheMarkersSurviveAndChangeNoID(t *testing.T) {
	const marker = `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(2000))
	prompt := ToolRun(1, 400)
	w.Ask(Chat{}, prompt)
	id := IDs(upstream.Last().Text())[0]
	prompt.Messages[3].Parts = true
	body := bytes.Replace(Chat{}.Encode(prompt), []byte(`[{"type":"text",`), []byte(`[{"own":1.50,`+marker+`,"type":"text",`), 1)
	w.Do(http.MethodPost, chatPath, body)
	if sent := upstream.Last(); IDs(sent.Text())[0] != id || !bytes.Contains(sent.Body, []byte(`"own":1.50,`+marker)) {
		t.Errorf("the stub of %s became %s", id, sent.Elements[3])
	}
}

func TestWhatIsCounted(t *testing.T) {
	t.Parallel()
	w := Start(t, NewUpstream(t, nil), Budget(10_000_000))
	count := func(change func(*Prompt)) int {
		prompt := ToolRun(1, 1)
		change(&prompt)
		return w.Ask(Chat{}, prompt).Number("X-Winnow-Tokens-In")
	}
	base := count(func(*Prompt) {})
	tests := []struct {
		name      string
		change    func(*Prompt)
		low, high int
	}{
		{"an argument", func(p *Prompt) { p.Messages[2].Calls[0].Arguments = strings.Repeat(" word", 1000) }, 980, 1000},
		{"reasoning", func(p *Prompt) { p.Messages[2].Reasoning = strings.Repeat(" word", 1000) }, 1000, 1000},
		{"schemas", func(p *Prompt) { p.Tools = strings.Fields(strings.Repeat("tool ", 100)) }, 1500, 2500},
		{"an image", func(p *Prompt) {
			p.Messages[1].Image = "data:image/png;base64," + base64.StdEncoding.EncodeToString(make([]byte, 3<<20))
		}, 85, 2000},
		{"a special token", func(p *Prompt) { p.Messages[1].Text += "<|endoftext|>" }, 5, 8},
		{"no spaces", func(p *Prompt) { p.Model, p.Messages[3].Text = "unheard-of", strings.Repeat("ab", 300_000) }, 100_000, 300_000},
	}
	for _, tt := range tests {
		if added := count(tt.change) - base; added < tt.low || added > tt.high {
			t.Errorf("%s adds %d tokens, want %d to %d", tt.name, added, tt.low, tt.high)
		}
	}
}

func TestBudgetsByModel(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) {
		c.Models = []config.Model{{Name: "small-*", Window: 4000}, {Name: "dense", Budget: 6000, TokenRatio: 2}}
	})
	for model, fits := range map[string]bool{"small-1": false, "dense": false, "gpt-4o": true} {
		prompt := ToolRun(10, 30)
		prompt.Model = model
		if w.Ask(Chat{}, prompt); upstream.Last().Tokens() > 3000 != fits {
			t.Errorf("%s was sent %d tokens", model, upstream.Last().Tokens())
		}
	}
}

func TestOverflowIsAnsweredByCompactingHarder(t *testing.T) {
	wordings := map[string]string{
		"OpenAI":    `{"error":{"message":"This model's maximum context length is WINDOW tokens. However, your messages resulted in PROMPT tokens.","code":"context_length_exceeded"}}`,
		"no figure": `{"error":{"message":"Your input exceeds the context window of this model.","code":"context_length_exceeded"}}`,
		"vLLM":      `{"object":"error","message":"This model's maximum context length is WINDOW tokens. However, your request has PROMPT input tokens.","code":400}`,
		"llama.cpp": `{"error":{"code":400,"type":"exceed_context_size_error","n_ctx":WINDOW,"n_prompt_tokens":PROMPT}}`,
		"Anthropic": `{"error":{"message":"prompt is too long: PROMPT tokens > WINDOW maximum"}}`,
	}
	for name, wording := range wordings {
		upstream := NewUpstream(t, func(r *Request) Reply {
			if counted := 4 * r.Tokens(); counted > 8192 {
				return Raw(400, "application/json", strings.NewReplacer("WINDOW", "8192", "PROMPT", fmt.Sprint(counted)).Replace(wording))
			}
			return Reply{Text: "ok"}
		})
		w := Start(t, upstream, nil)
		w.Ask(Chat{}, streamed(ToolRun(20, 30)))
		if rounds := len(upstream.Take()); rounds < 2 || rounds > 2 && name != "no figure" {
			t.Errorf("%s: %d rounds", name, rounds)
		}
		if w.Ask(Chat{}, ToolRun(20, 30).With(ToolStep(21, 3)...)); len(upstream.Take()) != 1 {
			t.Errorf("%s: the next turn overflowed again", name)
		}
	}
}

func TestOverflowThatCannotBeHelpedReachesTheClient(t *testing.T) {
	const failure = `{"error": {"code": "context_length_exceeded"}}`
	upstream := NewUpstream(t, Script(Raw(400, "application/json", failure)))
	w := Start(t, upstream, nil)
	for policy, most := range map[string]int{"excerpt": 5, "full": 1} {
		reply := w.Post(Chat{}, ToolRun(100, 30), "X-Winnow-Policy", policy)
		if rounds := len(upstream.Take()); reply.Status != 400 || string(reply.Body) != failure || rounds > most {
			t.Errorf("%s: %d %s after %d rounds", policy, reply.Status, reply.Body, rounds)
		}
	}
	// Any eviction can void a signed block; that is the upstream's to say.
	upstream.SetModel(Script(Raw(400, "application/json", `{"error":{"message":"thinking block is bound to another prefix"}}`)))
	if reply := w.Post(Chat{}, ToolRun(100, 30), "X-Winnow-Budget", "3000"); len(upstream.Take()) != 1 || !strings.HasPrefix(reply.Failure().Message, "thinking") {
		t.Errorf("got %s", reply.Body)
	}
}

func TestObserveModeChangesNothing(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) { c.Budget, c.Observe = 3000, true })
	answer := w.Ask(Chat{}, ToolRun(20, 30))
	if !bytes.Equal(upstream.Last().Body, Chat{}.Encode(ToolRun(20, 30))) || answer.Number("X-Winnow-Tokens-Sent") != answer.Number("X-Winnow-Tokens-In") {
		t.Errorf("the request was changed: %v", answer.Header)
	}
	if w.Stop(); !strings.Contains(w.Log(), `"observed":true`) || strings.Contains(w.Log(), `"tokens_saved":0`) {
		t.Errorf("the log says:\n%s", w.Log())
	}
}
