package workspace

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
	"winnow/internal/tokens"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

type modelCall struct {
	openai.ChatCompletionRequest
	authorization string
}

type scriptedModel struct {
	url   string
	calls chan modelCall
}

func startModel(t *testing.T, reply string) scriptedModel {
	calls := make(chan modelCall, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := modelCall{authorization: r.Header.Get("Authorization")}
		if err := json.NewDecoder(r.Body).Decode(&call.ChatCompletionRequest); err != nil {
			t.Error(err)
		}
		calls <- call
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s}}]}`, encode(reply))
	}))
	t.Cleanup(server.Close)
	return scriptedModel{server.URL, calls}
}

// saveConversation stores texts that the person and the model say in turn.
func saveConversation(t *testing.T, st store.Store, tenant, id string, texts ...string) {
	t.Helper()
	var messages [][]byte
	for i, text := range texts {
		messages = append(messages, fmt.Appendf(nil, `{"role":%q,"content":%s,"reasoning_content":"musing"}`, []string{"user", "assistant"}[i%2], encode(text)))
	}
	h, err := wire.FromMessages(chat.Format{}, messages)
	if err == nil {
		err = st.Save(t.Context(), store.Ref{Tenant: tenant, Conversation: id}, store.Snapshot{Format: chat.Format{}.Name(), Messages: h.Elements(), Time: time.Now()})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func startProposing(t *testing.T, reply string, adjust func(*config.Config)) (*site, scriptedModel) {
	scripted, cfg := startModel(t, reply), team()
	cfg.Upstream, cfg.Memory.Model = scripted.url, "reader"
	adjust(&cfg)
	r := start(t, cfg, storetest.File(t))
	saveConversation(t, r.store, "client-ana", "c", "Report in euros.", "Done.")
	return r, scripted
}

func TestProposalsWaitForAPerson(t *testing.T) {
	r, scripted := startProposing(t, "```json\n"+`{"rules":[
		{"key":"the currency","category":"Output","text":"Use euros.","status":"confirmed"},
		{"key":"join","category":"schema","text":"Join on id."},
		{"key":"db","category":"tool","text":"Connect with password=hunter2"},
		{"key":"retry","category":"reasoning","text":"Try again."},
		{"key":"again","category":"task","text":"Already known."}]}`+"\n```", func(*config.Config) {})
	r.ok("PUT /sales/schema", `{"version":"v2"}`)
	r.rule("known", "Already known.", Confirmed)
	before := r.added()

	body := r.ok("POST /sales/proposals", "")
	got := decode[Proposals](t, body)
	if len(got.Proposed) != 2 || got.Proposed[0].Key != "the-currency" || got.Proposed[1].SchemaVersion != "v2" || !strings.HasSuffix(got.Proposed[0].Source, "conversation c") {
		t.Errorf("proposed %+v", got.Proposed)
	}
	if len(got.Skipped) != 3 || !strings.Contains(got.Skipped[0].Reason, "secret") || strings.Contains(body+r.ok("GET /sales/export", ""), "hunter2") {
		t.Errorf("skipped %+v", got.Skipped)
	}
	if r.added() != before {
		t.Errorf("a proposal entered the prompt:\n%s", r.added())
	}
	brief := (<-scripted.calls).Messages[1].Content
	if len(scripted.calls) > 0 || !strings.Contains(brief, "Report in euros.") || !strings.Contains(brief, "Already known.") || strings.Contains(brief, "musing") {
		t.Errorf("want one call, with the conversation and the rules and no reasoning; it read:\n%s", brief)
	}

	r.ok("DELETE /sales/rules/join?version=1", "")
	if again := decode[Proposals](t, r.ok("POST /sales/proposals", "")); len(again.Proposed) > 0 {
		t.Errorf("proposed again: %+v", again.Proposed)
	}
}

func TestTheCallersKeyGoesOnlyWhereItsChatsGo(t *testing.T) {
	for name, tt := range map[string]struct {
		adjust func(*config.Config)
		want   string
	}{
		"passed through": {func(*config.Config) {}, "Bearer ana"},
		"held by winnow": {func(c *config.Config) { c.UpstreamKey = "held" }, "Bearer held"},
		"other endpoint": {func(c *config.Config) { c.Memory.BaseURL = c.Upstream + "/other" }, ""},
	} {
		r, scripted := startProposing(t, `{"rules":[]}`, tt.adjust)
		r.ok("POST /sales/proposals", "")
		if got := (<-scripted.calls).authorization; got != tt.want {
			t.Errorf("%s: the model got %q, want %q", name, got, tt.want)
		}
	}
}

func TestProposingFailsCleanly(t *testing.T) {
	r, _ := startProposing(t, "I would rather not.", func(c *config.Config) { c.Memory.Key = "set" })
	r.refuses("sam", "POST /sales/proposals", `{"conversation":"c"}`, 404, "conversation_not_found")
	r.refuses("ana", "POST /sales/proposals", `{"model":"dear"}`, 400, "cannot be chosen")
	r.refuses("ana", "POST /sales/proposals", "", 502, "nothing was proposed")
	r.refuses("ana", "GET /sales", "", 404, "workspace_not_found")
}

func TestALongConversationIsReadWithinTheBudget(t *testing.T) {
	const budget = 2000
	r, scripted := startProposing(t, `{"rules":[]}`, func(c *config.Config) { c.Budget = budget })
	var texts []string
	for i := range 20 {
		texts = append(texts, fmt.Sprint("wish ", i, "."), strings.Repeat("a long \"answer\"\n", 300))
	}
	saveConversation(t, r.store, "client-ana", "long", texts...)
	got := decode[Proposals](t, r.ok("POST /sales/proposals", `{"conversation":"long"}`))
	messages := (<-scripted.calls).Messages
	if sent := tokens.O200k().Count(messages[0].Content + messages[1].Content); sent > budget || got.Unread == 0 || strings.Count(messages[1].Content, "wish") != 20 {
		t.Errorf("sent %d tokens with %d messages unread; want at most %d, with all that the person said", sent, got.Unread, budget)
	}
}
