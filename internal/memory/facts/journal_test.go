package facts_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

func TestARecallStoresNoFactAndNoRule(t *testing.T) {
	t.Parallel()
	s := newSite(t, proxytest.Budget(3000))
	s.post("The gate code is in the shed.")
	s.must(http.MethodPost, home+"/rules", `{"key":"k","category":"task","status":"confirmed","text":"Never climb the gate."}`)
	prompt := proxytest.ToolRun(30, 30)
	prompt.Messages[1].Text = "Paint the gate."
	s.Ask(proxytest.Chat{}, proxytest.Prompt{Tools: prompt.Tools, Messages: prompt.Messages[:2]}, inHome("a")...)
	s.upstream.SetModel(func(r *proxytest.Request) (reply proxytest.Reply) {
		if strings.Contains(r.Last().Text, "Paint the gate.") {
			return proxytest.Reply{Text: "ok"}
		}
		for i, role := range []history.Role{history.Operator, history.User} {
			m := &history.Message{Role: role, Content: history.Plain(r.Messages[i].Text)}
			m.Seal()
			id := history.New([]*history.Message{m}, 0, nil).ID(0)
			reply.Calls = append(reply.Calls, proxytest.Call{ID: role.String(), Name: "_recall", Arguments: `{"id":"` + id + `"}`})
		}
		return reply
	})
	s.Ask(proxytest.Chat{}, prompt, inHome("a")...)
	if sent := s.upstream.Last().Text(); !strings.Contains(sent, "shed") || !strings.Contains(sent, "Never climb") {
		t.Fatalf("the workspace added nothing:\n%s", sent)
	}
	s.Stop()
	tenants, _ := s.Store.Tenants(t.Context())
	notes, err := s.Store.AllNotes(t.Context(), store.Ref{Tenant: tenants[0], Conversation: "a"}, "journal")
	journal := fmt.Sprintf("%s", notes)
	if err != nil || !strings.Contains(journal, "Paint the gate") || strings.Contains(journal, "shed") || strings.Contains(journal, "Never climb") {
		t.Errorf("want a journal with the person's words alone, got %v:\n%s", err, journal)
	}
}

func TestAReplySaysThatItsWorkspaceDoesNotExist(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, want := range map[string]string{"home": "", "hóme": `workspace "h\u00f3me" does not exist, so no rules or facts were added`} {
		got := s.Do(http.MethodPost, "/w/"+name+"/v1/chat/completions", proxytest.Chat{}.Encode(dialogue("Hi")))
		if warning := got.Header.Get("X-Winnow-Warning"); got.Status != http.StatusOK || warning != want {
			t.Errorf("%s gave %d and the warning %q, want %q", name, got.Status, warning, want)
		}
	}
}

func TestErasedTextLeavesTheFile(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := siteOn(t, storetest.Open(t, filepath.Join(folder, "store"), cache.Options{NoSync: true}))
	stored := func(word string) (found bool) {
		files, _ := filepath.Glob(filepath.Join(folder, "*"))
		for _, file := range files {
			content, _ := os.ReadFile(file)
			found = found || bytes.Contains(content, []byte(word))
		}
		return found
	}
	s.must(http.MethodPost, home+"/rules", `{"key":"k","category":"task","status":"confirmed","text":"Mind the zebra."}`)
	s.must(http.MethodPost, home+"/artifacts", `{"name":"a","content":"print(walrus)","contract":{"tables":[{"name":"t","columns":[{"name":"n"}]}]}}`)
	fact := s.post("The gate is magenta.")[0]
	for word, path := range map[string]string{"zebra": "/rules/k?purge=true", "walrus": "/artifacts/a", "magenta": "/facts/" + fact.ID} {
		before := stored(word)
		s.must(http.MethodDelete, home+path, "")
		if !before || stored(word) {
			t.Errorf("%q was in the file: %t; after DELETE %s: %t", word, before, path, stored(word))
		}
	}
}
