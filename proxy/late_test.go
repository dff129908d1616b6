package proxy_test

import (
	"context"
	"testing"
	"time"

	"winnow/internal/store"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// A lateStore takes longer over a note than an ordinary reply waits.
type lateStore struct{ store.Store }

func (s lateStore) PutNotes(ctx context.Context, notes ...store.Note) error {
	time.Sleep(300 * time.Millisecond)
	return s.Store.PutNotes(ctx, notes...)
}

// The upstream fails the test if it refuses the thinking that followed the hidden rounds.
func TestSignedThinkingSurvivesALateJournalOnAnotherReplica(t *testing.T) {
	t.Parallel()
	seek := Seeker("step 2 line 3")
	upstream := NewUpstream(t, func(r *Request) Reply {
		reply := seek(r)
		reply.Reasoning = "Hm."
		return reply
	})
	kept := lateStore{storetest.File(t)}
	first, second := StartOn(t, kept, upstream, Budget(6000)), StartOn(t, kept, upstream, Budget(6000))
	prompt := ToolRun(20, 30)
	prompt.Messages[2].Reasoning = "Let me read."
	answer := first.Ask(Messages{}, prompt)
	upstream.SetModel(nil)
	second.Ask(Messages{}, prompt.With(answer.Message, Message{Role: "user", Text: "Go on."}))
	if messages := upstream.Last().Messages; answer.Report.Rounds == 0 || messages[len(messages)-2].Signature != answer.Signature {
		t.Errorf("after %d hidden rounds the thinking did not come back", answer.Report.Rounds)
	}
}
