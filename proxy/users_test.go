package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"winnow/config"

	. "winnow/internal/testkit/proxytest"
)

const conversationHeader = "X-Winnow-Conversation"

// chat returns a history in which a person says the texts, and the model "ok".
func chat(texts ...string) Prompt {
	prompt := Prompt{Messages: []Message{{Role: "system", Text: "Help our customers."}}}
	for i, text := range texts {
		if i > 0 {
			prompt = prompt.With(Message{Role: "assistant", Text: "ok"})
		}
		prompt = prompt.With(Message{Role: "user", Text: text})
	}
	return prompt
}

func withExtra(prompt Prompt, extra string) Prompt {
	prompt.Extra = extra
	return prompt
}

// send returns the id of the prompt's conversation, once it is stored there.
func send(t *testing.T, w *Winnow, prompt Prompt, header ...string) string {
	t.Helper()
	id := w.Ask(Chat{}, prompt, header...).Header.Get(conversationHeader)
	awaitStored(t, w, id, prompt, header...)
	return id
}

func conversationPath(id string) string { return "/winnow/conversations/" + url.PathEscape(id) }

func twoArms(c *config.Config) {
	c.Experiment = config.Experiment{Name: "e", Arms: []config.Arm{{Name: "a", Weight: 1, Eviction: c.Eviction}, {Name: "b", Weight: 1, Eviction: c.Eviction}}}
}

func TestEveryWayToNameAnEndUser(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, nil)
	claude := func(id string) string {
		quoted, _ := json.Marshal(id)
		return `"metadata":{"user_id":` + string(quoted) + `}`
	}
	people := map[string][]string{
		"":    {``, `"user":null`, `"user":" "`, `"metadata":{}`},
		"ann": {`"user":"ann"`, `"safety_identifier":"ann","user":"bob"`, `"safety_identifier":"","user":"ann"`, claude("ann")},
		"42":  {`"user":42`, `"user":"42"`},
		"d1":  {claude(`{"device_id":"d1","account_uuid":"","session_id":"s1"}`), claude(`{"device_id":"d1","account_uuid":"","session_id":"s2"}`), claude("user_d1_account__session_5e")},
		"a-1": {claude(`{"device_id":"d1","account_uuid":"a-1","session_id":"s1"}`), claude("user_d2_account_a-1_session_5e")},

		strings.Repeat("x", 300) + "1": nil,
		strings.Repeat("x", 300) + "2": nil,
	}
	owners := map[string]string{}
	for user, extras := range people {
		want := send(t, w, chat("Hi"), conversationHeader, "support", "X-Winnow-User", user)
		if other, taken := owners[want]; taken {
			t.Errorf("%q and %q share %s", user, other, want)
		}
		owners[want] = user
		if got := upstream.Last().Header.Get("X-Winnow-User"); got != "" {
			t.Errorf("the upstream got the header %q", got)
		}
		for _, extra := range extras {
			if got := send(t, w, withExtra(chat("Hi"), extra), conversationHeader, "support"); got != want {
				t.Errorf("{%s} is in %s, want %s", extra, got, want)
			}
		}
		if got := send(t, w, withExtra(chat("Hi"), `"user":"bob"`), conversationHeader, want, "X-Winnow-User", user); user != "" && got != want {
			t.Errorf("the id %s, sent back beside the header, became %s", want, got)
		}
	}
}

func TestEndUsersHaveTheirOwnConversationsAndArms(t *testing.T) {
	w := Start(t, NewUpstream(t, nil), twoArms)
	ids, arms := map[string]bool{}, map[string]int{}
	for n := range 40 {
		answer := w.Ask(Chat{}, withExtra(chat("Hi"), fmt.Sprintf(`"user":"u%d"`, n)))
		ids[answer.Header.Get(conversationHeader)] = true
		arms[answer.Header.Get("X-Winnow-Arm")]++
	}
	if len(ids) != 40 || arms["a"] < 10 || arms["b"] < 10 {
		t.Errorf("40 people have %d conversations, in the arms %v", len(ids), arms)
	}
}

func TestRoutesFindAnEndUsersConversation(t *testing.T) {
	w := Start(t, NewUpstream(t, nil), nil)
	score := func(id string, header ...string) int {
		return w.Do(http.MethodPost, "/winnow/outcomes", fmt.Appendf(nil, `{"conversation":%q,"score":1}`, id), header...).Status
	}
	read := func(id string, header ...string) Response {
		return w.Do(http.MethodGet, conversationPath(id), nil, header...)
	}

	ann := send(t, w, withExtra(chat("from ann"), `"user":"ann"`), conversationHeader, "c1")
	if !strings.Contains(string(read("c1").Body), "from ann") || score("c1") != 200 || score(ann) != 200 {
		t.Error("neither the name that only she used nor the id may need her")
	}
	bob := send(t, w, withExtra(chat("from bob"), `"user":"bob"`), conversationHeader, "c1")
	if reply := read("c1"); reply.Failure().Code != "conversation_ambiguous" || w.Do(http.MethodDelete, conversationPath("c1"), nil).Status != 409 {
		t.Errorf("a name that two have used gives %s", reply.Body)
	}
	asBob := []string{"X-Winnow-User", "bob"}
	if list := listed(t, w, asBob...); len(list) != 1 || list[0].ID != bob || len(listed(t, w)) != 2 {
		t.Errorf("bob is shown %v", list)
	}
	if !strings.Contains(string(read("c1", asBob...).Body), "from bob") || read(ann, asBob...).Status != 404 || score(ann, asBob...) != 404 {
		t.Error("the header does not keep bob to his own")
	}
	if w.Do(http.MethodDelete, conversationPath(bob), nil).Status != 204 || read(ann).Status != 200 {
		t.Error("deleting his touched hers")
	}
}
