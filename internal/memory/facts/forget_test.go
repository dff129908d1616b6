package facts_test

import (
	"net/http"
	"strings"
	"testing"

	"winnow/internal/testkit/proxytest"
)

func TestDeletedFactDoesNotComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.chat("a", "I keep bees.")
	s.settle(2)
	s.delete("user: I keep bees.")
	s.chat("a", "I keep bees.", "ok", "And hens.")
	s.chat("a fork", "I keep bees.", "ok", "And goats.")
	s.settle(8)
	s.wantNowhere("bees")

	s.chat("said anew", "I keep bees.")
	s.settle(10)
	if got := s.search("bees"); len(got) == 0 || got[0] != "user: I keep bees." {
		t.Errorf("found %q, want what a new conversation said", got)
	}
}

func TestModelNeitherSeesNorRewritesADeletedFact(t *testing.T) {
	t.Parallel()
	m := newScribe(t, func(w http.ResponseWriter, _ *http.Request, _ int, shown window) {
		sayFacts(w, draft{Text: "The user keeps bees.", Sources: []int{shown.Turns[0].N}})
	})
	s := newSite(t, m.chats)
	s.chat("a", "I keep bees.")
	s.settle(2)
	s.delete("The user keeps bees.")
	s.chat("a", "I keep bees.", "ok", "And hens.")
	s.settle(4)
	s.wantNowhere("bees")
	if last := m.seen()[1]; len(last.Known) != 0 || len(last.Earlier) != 1 || last.Earlier[0].Text != "ok" {
		t.Errorf("the model was shown %+v", last)
	}
}

func TestDeletionReachesMergedFacts(t *testing.T) {
	t.Parallel()
	conversation := func(id string) func(*site) {
		return func(s *site) { s.must(http.MethodDelete, "/winnow/conversations/"+id, "") }
	}
	fact := func(text string) func(*site) { return func(s *site) { s.delete(text) } }
	tests := []struct {
		name, second, gone string
		delete             func(*site)
		want               []string
	}{
		{"a fragment", "merge: Ann takes oat coffee", "coffee", fact("Ann takes coffee"), nil},
		{"the merged fact", "merge: Ann takes oat coffee", "coffee", fact("Ann takes oat coffee"), nil},
		{"the fragment's conversation", "merge: Ann takes oat coffee", "coffee", conversation("0"), nil},
		{"the merging conversation", "merge: Ann takes oat coffee", "oat", conversation("1"), []string{"Ann takes coffee"}},
		{"a replaced fact", "replace: Ann takes tea", "coffee", conversation("0"), []string{"Ann takes tea"}},
		{"its replacement", "replace: Ann takes tea", "tea", fact("Ann takes tea"), nil},
		{"a fact that two conversations gave", "Ann takes coffee", "coffee", fact("Ann takes coffee"), nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, newScribe(t, revising).chats)
			s.tell("Ann takes coffee", tt.second)
			tt.delete(s)
			s.wantActive(tt.want...)
			s.wantNowhere(tt.gone)
			if got := siteOn(t, s.Store).search("What does Ann take?"); len(got) != len(tt.want) {
				t.Errorf("another replica finds %q, want %q", got, tt.want)
			}
		})
	}
}

func TestDeletionReachesAReplyThatRepeatedTheFact(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("The user's dog is a beagle called Biscuit, and is afraid of thunder.")
	s.reply("Your dog is called Biscuit.")
	s.chat("a", "What is my dog called?")
	s.settle(2)
	s.delete("The user's dog is a beagle called Biscuit, and is afraid of thunder.")
	s.reply("ok")
	s.chat("a", "What is my dog called?", "Your dog is called Biscuit.", "Thanks.")
	s.settle(4)
	s.wantNowhere("Biscuit")
}

func TestDeletingAConversationClearsItsQueue(t *testing.T) {
	t.Parallel()
	s := newSite(t, newScribe(t, copying).chats, neverIdle)
	s.chat("a", "I keep bees.")
	s.chat("b", "I keep goats.")
	s.awaitPending(4)
	s.Do(http.MethodDelete, "/winnow/conversations/b", nil, "Authorization", "Bearer a-stranger")
	s.must(http.MethodDelete, "/winnow/conversations/a", "")
	if got := s.totals().PendingTurns; got != 2 {
		t.Errorf("%d turns are pending, want those of b", got)
	}
	s.chat("a", "I keep bees.", "ok", "And hens.")
	s.awaitPending(4)
	s.wantNowhere("bees")
}

func TestDeletionDuringAModelCall(t *testing.T) {
	t.Parallel()
	deletions := map[string]func(*site){
		"of the conversation":    func(s *site) { s.must(http.MethodDelete, "/winnow/conversations/a", "") },
		"of a fact it was shown": func(s *site) { s.delete("Ann keeps bees") },
		"of the workspace":       func(s *site) { s.must(http.MethodDelete, home, ""); s.must(http.MethodPut, home, `{"facts":true}`) },
	}
	for name, remove := range deletions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			called, deleted, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
			s := newSite(t, newScribe(t, func(w http.ResponseWriter, _ *http.Request, n int, _ window) {
				if n == 0 {
					sayFacts(w, draft{Text: "Ann keeps bees"})
					return
				} else if n > 1 {
					sayFacts(w)
					return
				}
				close(called)
				<-deleted
				sayFacts(w, draft{Text: "Ann keeps bees and hens", Merges: []int{1}})
				close(answered)
			}).chats)
			s.tell("Ann keeps bees")
			s.chat("a", "Ann keeps hens too.")
			<-called
			remove(s)
			close(deleted)
			<-answered
			s.chat("later", "Hello.")
			s.eventually("the later chat is written", func() bool { totals := s.totals(); return totals.Turns > 0 && totals.PendingTurns == 0 })
			s.Stop()
			s.wantNowhere("hens")
		})
	}
}

func TestDeletionDuringTheConversationsOwnRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.upstream.SetModel(func(*proxytest.Request) proxytest.Reply {
		s.Do(http.MethodDelete, "/winnow/conversations/a", nil)
		return proxytest.Reply{Text: "ok"}
	})
	s.chat("a", "I keep bees.")
	s.settle(2)
	s.wantNowhere("bees")
}

func TestDeletionReachesOpenConversations(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.post("The gate code is in the shed.", "The gate is green.")
	if sent := s.chat("a", "Tell me about the gate.").Text(); !strings.Contains(sent, "shed") {
		t.Fatalf("the fact was not attached:\n%s", sent)
	}
	s.delete("The gate code is in the shed.")
	sent := siteOn(t, s.Store).chat("a", "Tell me about the gate.", "ok", "And its code?")
	if strings.Contains(sent.Text(), "shed") || !strings.Contains(sent.Messages[0].Text, "green") {
		t.Errorf("want the other fact alone:\n%s", sent.Text())
	}
}
