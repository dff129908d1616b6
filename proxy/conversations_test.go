package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

// awaitStored waits until a conversation's latest history is the prompt's. On a
// busy machine the write may outlast the reply.
func awaitStored(t *testing.T, w *Winnow, id string, prompt Prompt, header ...string) {
	t.Helper()
	want := Chat{}.Encode(Prompt{Messages: prompt.Messages})
	want = bytes.Replace(want, []byte(`"model":"gpt-4o",`), nil, 1)
	var reply Response
	for range 1000 {
		if reply = w.Do(http.MethodGet, "/winnow/conversations/"+url.PathEscape(id), nil, header...); bytes.Equal(reply.Body, want) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatalf("status %d: %.500s", reply.Status, reply.Body)
}

func listed(t *testing.T, w *Winnow, header ...string) []store.Conversation {
	t.Helper()
	var list struct{ Conversations []store.Conversation }
	if reply := w.Do(http.MethodGet, "/winnow/conversations", nil, header...); json.Unmarshal(reply.Body, &list) != nil || list.Conversations == nil {
		t.Fatalf("status %d: %s", reply.Status, reply.Body)
	}
	return list.Conversations
}

func TestConversationsBelongToTheirTenant(t *testing.T) {
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		const id = "team/a {b} 100%"
		w := StartOn(t, kept, NewUpstream(t, nil), Budget(3000))
		path := "/winnow/conversations/" + url.PathEscape(id)
		w.Ask(Chat{}, ToolRun(20, 30), "X-Winnow-Conversation", id)
		awaitStored(t, w, id, ToolRun(20, 30))
		w.Ask(Chat{}, TextRun(2, 3), "X-Winnow-Conversation", id)
		awaitStored(t, w, id, TextRun(2, 3))
		if list := listed(t, w); len(list) != 1 || list[0].ID != id {
			t.Errorf("listed %+v", list)
		}
		for _, other := range [][]string{{"Authorization", "Bearer other"}, {"Api-Key", "other"}} {
			if len(listed(t, w, other...)) > 0 || w.Do(http.MethodGet, path, nil, other...).Status != 404 || w.Do(http.MethodDelete, path, nil, other...).Status != 404 {
				t.Errorf("%v reached the conversation", other)
			}
		}
		if w.Do(http.MethodDelete, path, nil).Status != 204 || w.Do(http.MethodGet, path, nil).Status != 404 || len(listed(t, w)) > 0 {
			t.Error("the conversation is not gone")
		}
	})
}

func TestRefusedKeyStoresNothing(t *testing.T) {
	upstream := NewUpstream(t, Script(Raw(401, "application/json", `{"error":{"message":"bad key"}}`)))
	w := Start(t, upstream, nil)
	if reply := w.Post(Chat{}, ToolRun(1, 1)); reply.Status != 401 || reply.Failure().Message != "bad key" {
		t.Errorf("status %d: %s", reply.Status, reply.Body)
	}
	w.Stop()
	if tenants, err := w.Store.Tenants(t.Context()); len(tenants) > 0 || err != nil {
		t.Errorf("stored for %v, %v", tenants, err)
	}
}

func TestConversationKeepsItsNameWhenThePastChanges(t *testing.T) {
	w := Start(t, NewUpstream(t, nil), Budget(3000))
	name := func(prompt Prompt, header ...string) string {
		return w.Ask(Chat{}, prompt, header...).Header.Get("X-Winnow-Conversation")
	}
	first := name(ToolRun(0, 0))
	changed := ToolRun(20, 30)
	changed.Messages[0].Text, changed.Messages[1].Parts, changed.Tools = "Today is Friday.", true, []string{"read", "write"}
	if got := name(changed); got != first {
		t.Errorf("the name changed from %s to %s", first, got)
	}
	changed.Extra = `"prompt_cache_key":"k"`
	otherTask := ToolRun(0, 0)
	otherTask.Messages[1].Text = "Another task."
	if name(changed) == first || name(otherTask) == first || name(changed, "X-Session-Id", "s") != "s" {
		t.Error("conversations that differ share a name")
	}
}

func TestFailingStoreFailsNoRequest(t *testing.T) {
	for name, fail := range map[string]func(*storetest.Faulty){"down": (*storetest.Faulty).Fail, "hung": (*storetest.Faulty).Hang} {
		t.Run(name, func(t *testing.T) {
			faulty := storetest.NewFaulty(storetest.File(t))
			upstream := NewUpstream(t, Seeker("step 2 line 3"))
			w := StartOn(t, faulty, upstream, Budget(3000))
			fail(faulty)
			if answer := w.Ask(Chat{}, streamed(ToolRun(20, 30)), "X-Winnow-Conversation", "c"); answer.Text != Output(2, 30) || upstream.Last().Tokens() > 3000 {
				t.Errorf("got %q", answer.Text)
			}
			faulty.Heal()
			w.Ask(Chat{}, ToolRun(21, 30), "X-Winnow-Conversation", "c")
			awaitStored(t, w, "c", ToolRun(21, 30))
			if w.Stop(); !strings.Contains(w.Log(), `"archive_missed":true`) {
				t.Errorf("the log says:\n%s", w.Log())
			}
		})
	}
}

// All runs share an opening, a name and their calls; only their results differ.
func TestConcurrentTenantsAndBranchesShareNoText(t *testing.T) {
	upstream := NewUpstream(t, func(r *Request) Reply {
		owner := r.Header.Get("X-Owner")
		if strings.Count(string(r.Body), "owner") != strings.Count(string(r.Body), "owner"+owner) {
			t.Errorf("%s was sent another's text:\n%s", owner, r.Text())
		}
		if r.Last().CallID == "" || strings.HasPrefix(r.Last().CallID, "call") {
			ask := Search(r, "step 1")
			ask.Reasoning = "owner" + owner
			return ask
		}
		return Reply{Calls: []Call{{ID: "call_next", Name: "read", Arguments: "{}"}}}
	})
	w := Start(t, upstream, Budget(3000))
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			owner, prompt := fmt.Sprint(n), ToolRun(12, 30)
			for step := range 5 {
				prompt = prompt.With(Message{Role: "assistant", Calls: []Call{{ID: "call_next", Name: "read", Arguments: "{}"}}},
					Message{Role: "tool", CallID: "call_next", Text: "owner" + owner + "\n" + Output(step, 20)})
				reply := w.Post(Chat{}, prompt, "Authorization", fmt.Sprint("Bearer key", n%2), "X-Owner", owner)
				if body := strings.ReplaceAll(string(reply.Body), "owner"+owner, ""); reply.Status != 200 || strings.Contains(body, "owner") {
					t.Errorf("%s got %s", owner, reply.Body)
				}
			}
		})
	}
	group.Wait()
}
