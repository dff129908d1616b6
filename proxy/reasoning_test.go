package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

// playReasoning plays an agent that sends each output item back as it came. The
// model recalls at every fifth step. It returns the first request of each step.
func playReasoning(t *testing.T, model string) (sent []*Request) {
	t.Helper()
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) { c.Budget, c.TokenRatio, c.RecallRounds = 5000, 1, 1 })
	items := []string{`{"role":"user","content":"Find out why the build fails."}`}
	for step := 1; step <= 25; step++ {
		recalls := step%5 == 0
		upstream.SetModel(func(r *Request) Reply {
			reply := Reply{Calls: ToolStep(step, 0)[0].Calls}
			if recalls && r.OffersRecall() {
				reply, recalls = Search(r, "v919_31"), false
			}
			reply.Reasoning = fmt.Sprintf("thought %d.", step)
			return reply
		})
		reply := w.Do(http.MethodPost, "/v1/responses", fmt.Appendf(nil,
			`{"model":%q,"store":false,"tools":[{"type":"function","name":"read"}],"input":[%s]}`, model, strings.Join(items, ",")))
		var response struct{ Output []json.RawMessage }
		if err := json.Unmarshal(reply.Body, &response); err != nil || reply.Status != http.StatusOK {
			t.Fatalf("step %d: %s", step, reply.Body)
		}
		for _, item := range response.Output {
			items = append(items, string(item))
		}
		items = append(items, fmt.Sprintf(`{"type":"function_call_output","call_id":"call_%d","output":%q}`, step, Output(step, 30)))
		sent = append(sent, upstream.Take()[0])
	}
	return sent
}

// The upstream fails the test if it has to drop any reasoning.
func TestBoundReasoningGoesAtACompactionAndLaterReasoningStays(t *testing.T) {
	t.Parallel()
	for model, binds := range map[string]bool{"gpt-6.2-sol": true, "gpt-7": true, "gpt-6.1": false} {
		sent, compactions := playReasoning(t, model), 0
		for i := 1; i < len(sent); i++ {
			compacted := !sent[i].Extends(sent[i-1])
			if compacted {
				compactions++
			}
			if has := count(sent[i], fmt.Sprintf("thought %d.", i)) > 0; !has && (!binds || !compacted) {
				t.Errorf("%s: step %d lacks the reasoning of the step before", model, i+1)
			}
		}
		if compactions == 0 || compactions > 8 {
			t.Errorf("%s: %d compactions", model, compactions)
		}
	}
}

func TestRulesStandWhereTheModelCachesThem(t *testing.T) {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, nil)
	const rule = "Answer with one table."
	w.Do(http.MethodPost, "/winnow/workspaces/sales/rules", []byte(`{"key":"layout","category":"output","status":"confirmed","text":"`+rule+`"}`))
	for model, leads := range map[string]bool{"gpt-6.2-sol": true, "gpt-6.1": false} {
		prompt := Prompt{Model: model, Messages: []Message{{Role: "user", Text: "Sum it up."}}, Extra: `"instructions":"Be brief."`}
		w.Ask(Responses{}, prompt, "X-Winnow-Workspace", "sales")
		r := upstream.Last()
		first := r.Elements[0]
		if got := bytes.Contains(first, []byte(rule)) && bytes.Contains(first, []byte(`"developer"`)); got != leads || count(r, rule) != 1 {
			t.Errorf("%s got %s", model, r.Body)
		}
	}
}
