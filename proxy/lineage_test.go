package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

func TestHistoriesWithNoIDPartWhereTheyDiffer(t *testing.T) {
	greeted := func(text string) Prompt {
		return Prompt{Messages: []Message{{Role: "assistant", Text: "Welcome!"}, {Role: "user", Text: text}}}
	}
	masked := func(steps int) Prompt {
		prompt := ToolRun(steps, 2)
		for i := range prompt.Messages[:len(prompt.Messages)-2] {
			if prompt.Messages[i].Role == "tool" {
				prompt.Messages[i].Text = "[cleared]"
			}
		}
		return prompt
	}
	otherResult := ToolRun(3, 2)
	otherResult.Messages[3].Text = "another customer's orders"
	for name, tt := range map[string]struct {
		prompts []Prompt
		want    string // a letter for each prompt's conversation
	}{
		"retries":                {[]Prompt{chat("Hi"), chat("Hi"), chat("Hi", "x"), chat("Hi", "x"), chat("Hi", "x", "y")}, "aaaaa"},
		"edits of the last turn": {[]Prompt{chat("Hi"), chat("Hi", "x"), chat("Hi", "x"), chat("Hi", "x", "y"), chat("Hi", "x", "z"), chat("Hi", "x", "y"), chat("Hi", "x", "y", "w")}, "aaaaaaa"},
		"an earlier edit":        {[]Prompt{chat("Hi"), chat("Hi", "x"), chat("Hi", "x", "y"), chat("Hi", "z"), chat("Hi", "x", "y", "w")}, "aaaba"},
		"an edit that goes on":   {[]Prompt{chat("Hi"), chat("Hi", "x"), chat("Hi", "y"), chat("Hi", "y", "1"), chat("Hi", "x", "1")}, "aaaab"},
		"two in step":            {[]Prompt{chat("Hi"), chat("Hi"), chat("Hi", "x"), chat("Hi", "y"), chat("Hi", "y", "1"), chat("Hi", "x", "1")}, "aaabba"},
		"one after another":      {[]Prompt{chat("Hi"), chat("Hi", "menu"), chat("Hi", "menu", "x"), chat("Hi"), chat("Hi", "menu"), chat("Hi", "menu", "y"), chat("Hi", "menu", "x", "1")}, "aaabbca"},
		"first seen halfway":     {[]Prompt{chat("Hi", "x", "1"), chat("Hi", "y", "1"), chat("Hi", "y", "2"), chat("Hi", "x", "1", "2", "3")}, "abca"},
		"the model greets":       {[]Prompt{greeted("x"), greeted("y"), greeted("x")}, "aba"},
		"examples come first":    {[]Prompt{chat("example", "x"), chat("example", "y"), chat("example", "z"), chat("example", "w")}, "abcd"},
		"only a result differs":  {[]Prompt{ToolRun(3, 2), otherResult, ToolRun(4, 2)}, "aba"},
		"old results are masked": {[]Prompt{chat(Head()[1].Text, "x"), masked(1), masked(2), masked(3), masked(4)}, "abbbb"},
	} {
		for replicas, start := range map[string]func(*testing.T, *Upstream) func() *Winnow{
			"one replica": func(t *testing.T, upstream *Upstream) func() *Winnow {
				w := Start(t, upstream, twoArms)
				return func() *Winnow { return w }
			},
			"a new replica each time": func(t *testing.T, upstream *Upstream) func() *Winnow {
				kept, w := storetest.File(t), &Winnow{Stop: func() {}}
				return func() *Winnow {
					w.Stop()
					w = StartOn(t, kept, upstream, twoArms)
					return w
				}
			},
		} {
			t.Run(name+"/"+replicas, func(t *testing.T) {
				next := start(t, &Upstream{URL: lenientUpstream(t)})
				letters, arms, got := map[string]rune{}, map[string]bool{}, ""
				for _, prompt := range tt.prompts {
					answer := next().Ask(Chat{}, prompt)
					id := answer.Header.Get(conversationHeader)
					if letters[id] == 0 {
						letters[id] = 'a' + rune(len(letters))
					}
					got, arms[answer.Header.Get("X-Winnow-Arm")] = got+string(letters[id]), true
				}
				if got != tt.want || len(arms) != 1 {
					t.Errorf("the conversations are %s, want %s; the arms are %v", got, tt.want, arms)
				}
			})
		}
	}
}

func TestCustomersWhoAllSayHiShareNoText(t *testing.T) {
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		w := StartOn(t, kept, NewUpstream(t, nil), nil)
		const customers = 12
		ids := make([]string, customers)
		histories := make([]Prompt, customers)
		var group sync.WaitGroup
		for n := range customers {
			group.Go(func() {
				said := []string{"Hi", fmt.Sprint("topic ", rand.New(rand.NewPCG(1, uint64(n))).IntN(3)), fmt.Sprintf("secret-%d.", n), "thanks"}
				for turn := range said {
					histories[n] = chat(said[:turn+1]...)
					id := w.Post(Chat{}, histories[n]).Header.Get(conversationHeader)
					if turn == 3 && id != ids[n] {
						t.Errorf("customer %d moved from %s to %s after parting from the others", n, ids[n], id)
					}
					ids[n] = id
				}
			})
		}
		group.Wait()
		tenants, _ := kept.Tenants(t.Context())
		for n, id := range ids {
			awaitStored(t, w, id, histories[n])
			branches, err := kept.Branches(t.Context(), store.Ref{Tenant: tenants[0], Conversation: id})
			if text := fmt.Sprintf("%s", branches); err != nil || strings.Count(text, "secret-") != strings.Count(text, fmt.Sprintf("secret-%d.", n)) {
				t.Errorf("customer %d's conversation holds %s, %v", n, text, err)
			}
			// The later ones are still to be read, and to go on under their ids.
			if got := send(t, w, histories[n].With(Message{Role: "assistant", Text: "ok"}, Message{Role: "user", Text: "bye"})); got != id {
				t.Errorf("customer %d moved from %s to %s when others were deleted", n, id, got)
			}
			if status := w.Do(http.MethodDelete, conversationPath(id), nil).Status; status != 204 {
				t.Errorf("deleting gives %d", status)
			}
		}
	})
}

// lenientUpstream takes any request.
func lenientUpstream(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(Chat{}.Render(Reply{Text: "ok"}, "r", false))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}
