package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/cache"
	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

// twoProcesses returns two winnows, each with its own connection to one store.
func twoProcesses(t *testing.T, location string, upstream *Upstream) (first, second *Winnow) {
	start := func() *Winnow {
		return StartOn(t, storetest.Open(t, location, cache.Options{NoSync: true}), upstream, Budget(3000))
	}
	return start(), start()
}

func TestADeletionHoldsAgainstARequestOpenInAnotherProcess(t *testing.T) {
	for _, tt := range []struct{ name, deleted, open string }{
		{"a conversation", "/winnow/conversations/old", "old"},
		{"an end user", "/winnow/users/ann", "old"},
		{"an end user whose new conversation is not stored yet", "/winnow/users/ann", "new"},
		{"an end user whose new conversation has no name", "/winnow/users/ann", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			storetest.EachLocation(t, func(t *testing.T, location string) {
				upstream := NewUpstream(t, nil)
				deleting, serving := twoProcesses(t, location, upstream)
				send(t, deleting, chat("Hi"), conversationHeader, "old", "X-Winnow-User", "ann")
				bobs := send(t, deleting, chat("Hi"), conversationHeader, "other", "X-Winnow-User", "bob")

				upstream.SetModel(func(*Request) Reply {
					if reply := deleting.Do(http.MethodDelete, tt.deleted, nil); reply.Status != http.StatusNoContent {
						t.Errorf("the deletion gives %d: %s", reply.Status, reply.Body)
					}
					return Reply{Text: "ok"}
				})
				serving.Ask(Chat{}, ToolRun(20, 30), conversationHeader, tt.open, "X-Winnow-User", "ann")
				serving.Stop() // waits for its writes
				if left := listed(t, deleting); len(left) != 1 || left[0].ID != bobs {
					t.Errorf("the store has %v, want only %s", left, bobs)
				}

				upstream.SetModel(nil)
				send(t, deleting, chat("I am back"), conversationHeader, "old", "X-Winnow-User", "ann")
			})
		})
	}
}

func TestRecalledTextIsNotSentAgainAfterAnotherProcessDeletedIt(t *testing.T) {
	calls := []Call{{ID: "hidden", Name: "_recall_meta", Arguments: `{"page":1}`}, {ID: "own", Name: "read", Arguments: "{}"}}
	upstream := NewUpstream(t, Script(Reply{Calls: calls}, Reply{Text: "ok"}))
	deleting, serving := twoProcesses(t, storetest.Path(t), upstream)
	answer := serving.Ask(Responses{}, ToolRun(20, 30), conversationHeader, "c")
	chained := Prompt{Messages: []Message{{Role: "tool", CallID: "own", Text: "x"}}, Extra: fmt.Sprintf(`"previous_response_id":%q`, answer.ID)}
	sendsRecalledText := func() bool {
		serving.Ask(Responses{}, chained)
		return strings.Contains(string(upstream.Last().Body), "[page 1/")
	}
	if !sendsRecalledText() {
		t.Fatalf("before the deletion, the upstream got %.600s", upstream.Last().Body)
	}
	eventually(t, func() bool {
		return deleting.Do(http.MethodDelete, conversationPath("c"), nil).Status == http.StatusNoContent
	})
	eventually(t, func() bool { return !sendsRecalledText() })
}

// sendsHiddenRoundAgain has the model recall, and reports whether that round is
// in the conversation's next request.
func sendsHiddenRoundAgain(w *Winnow, upstream *Upstream, between func()) bool {
	upstream.SetModel(Script(Reply{Calls: []Call{{ID: "hidden-call", Name: "_recall_meta", Arguments: `{"page":1}`}}}, Reply{Text: "ok"}))
	prompt := ToolRun(20, 30)
	w.Ask(Chat{}, prompt, conversationHeader, "c")
	between()
	w.Ask(Chat{}, prompt.With(Message{Role: "assistant", Text: "ok"}, Message{Role: "user", Text: "More."}), conversationHeader, "c")
	return strings.Contains(string(upstream.Last().Body), "hidden-call")
}

func TestAHiddenRoundStaysWithNoStore(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := StartOn(t, storetest.Open(t, config.NoStore, cache.Options{}), upstream, func(c *config.Config) { c.Store, c.Budget = config.NoStore, 3000 })
	if !sendsHiddenRoundAgain(w, upstream, func() {}) {
		t.Error("the round was dropped")
	}
}

func TestAHiddenRoundIsNotSentAgainUnlessTheStoreConfirmsIt(t *testing.T) {
	for _, fails := range []bool{false, true} {
		// On a busy machine the round's write may still be under way, and winnow then goes on from memory.
		eventually(t, func() bool {
			upstream, kept := NewUpstream(t, nil), storetest.File(t)
			faulty := storetest.NewFaulty(kept)
			deleting, serving := StartOn(t, kept, upstream, Budget(3000)), StartOn(t, faulty, upstream, Budget(3000))
			return !sendsHiddenRoundAgain(serving, upstream, func() {
				eventually(t, func() bool {
					return deleting.Do(http.MethodDelete, conversationPath("c"), nil).Status == http.StatusNoContent
				})
				if fails {
					faulty.Fail()
				}
			})
		})
	}
}

func TestRecalledTextIsNotSentAgainWhileTheStoreFails(t *testing.T) {
	calls := []Call{{ID: "hidden", Name: "_recall_meta", Arguments: `{"page":1}`}, {ID: "own", Name: "read", Arguments: "{}"}}
	upstream, faulty := NewUpstream(t, Script(Reply{Calls: calls}, Reply{Text: "ok"})), storetest.NewFaulty(storetest.File(t))
	w := StartOn(t, faulty, upstream, Budget(3000))
	answer := w.Ask(Responses{}, ToolRun(20, 30))
	faulty.Fail()
	w.Ask(Responses{}, Prompt{Messages: []Message{{Role: "tool", CallID: "own", Text: "x"}}, Extra: fmt.Sprintf(`"previous_response_id":%q`, answer.ID)})
	if sent := string(upstream.Last().Body); strings.Contains(sent, "[page 1/") || !strings.Contains(sent, "no longer stored") {
		t.Errorf("the upstream got %.600s", sent)
	}
}
