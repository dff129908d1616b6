package proxy_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/storetest"

	. "winnow/internal/testkit/proxytest"
)

const (
	claudeAsks    = "CRITICAL: Respond with TEXT ONLY. Your task is to create a detailed summary of the conversation so far."
	claudeSummary = "This session is being continued from a previous conversation that ran out of context. Summary: "
	codexAsks     = "You are performing a CONTEXT CHECKPOINT COMPACTION. Create a handoff summary."
	codexSummary  = "Another language model started to solve this problem and produced a summary of its thinking process. "
)

// withNote returns a run in which the model has been told something.
func withNote(run Prompt, note string) Prompt {
	return run.With(Message{Role: "assistant", Text: "What next?"}, Message{Role: "user", Text: note})
}

// summarised returns the history that a client sends after its own compaction.
func summarised(summary string) Prompt {
	prompt := ToolRun(0, 0)
	prompt.Messages[len(prompt.Messages)-1].Text = summary
	return prompt
}

// seek has the model search for words, and returns what it found.
func seek(w *Winnow, upstream *Upstream, dialect Dialect, prompt Prompt, words string, header ...string) string {
	upstream.SetModel(func(r *Request) Reply {
		if !r.OffersRecall() {
			return Reply{Text: "no recall is offered"}
		}
		if strings.Contains(r.Last().Text, "matching messages") || strings.Contains(r.Last().Text, "[error") {
			return Reply{Text: r.Last().Text}
		}
		return Search(r, words)
	})
	defer upstream.SetModel(nil)
	return w.Ask(dialect, prompt, header...).Text
}

func TestWhatAClientHasSummarisedCanBeRecalled(t *testing.T) {
	for _, dialect := range Dialects {
		for asks, opening := range map[string]string{claudeAsks: claudeSummary, codexAsks: codexSummary} {
			upstream := NewUpstream(t, nil)
			w := Start(t, upstream, nil)
			other := StartOn(t, w.Store, upstream, nil)
			named := []string{conversationHeader, "task"}

			w.Ask(dialect, withNote(withNote(ToolRun(3, 5), "The vault is called heron-41."), asks), named...)
			first := summarised(opening + "Some files were read.")
			if got := seek(other, upstream, dialect, first, "vault", named...); !strings.Contains(got, "heron-41") {
				t.Errorf("%s, after one summary: %s", dialect.Name(), got)
			}

			w.Ask(dialect, withNote(withNote(first, "The queue is called otter-7."), asks), named...)
			second := summarised(opening + "More was done.")
			for words, want := range map[string]string{"vault": "heron-41", "queue": "otter-7"} {
				if got := seek(w, upstream, dialect, second, words, named...); !strings.Contains(got, want) {
					t.Errorf("%s, after two summaries: %s", dialect.Name(), got)
				}
			}
			if got := seek(w, upstream, dialect, first, "queue", named...); strings.Contains(got, "otter-7") {
				t.Errorf("%s: a history that was rewound to the first summary reaches what came later: %s", dialect.Name(), got)
			}
		}
	}
}

func TestRecallNeverReachesWhatNoSummaryReplaced(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, nil)
	session := []string{"X-Claude-Code-Session-Id", "s"}
	after := summarised(claudeSummary + "Some files were read.")
	untouched := func(why string, prompt Prompt, header ...string) {
		t.Helper()
		w.Ask(Messages{}, prompt, header...)
		if !bytes.Equal(upstream.Last().Body, Messages{}.Encode(prompt)) {
			t.Errorf("%s, but the request was changed: %s", why, upstream.Last().Body)
		}
	}

	w.Ask(Messages{}, withNote(ToolRun(3, 5), "The password is swordfish."), session...)
	untouched("winnow saw no request for this summary", after, session...)

	// The person rewinds past the password, and then compacts.
	asking := append(slices.Clone(session), "X-Claude-Code-Request-Class", "compaction")
	w.Ask(Messages{}, withNote(withNote(ToolRun(3, 5), "The colour is teal."), claudeAsks), asking...)
	untouched("another task uses the same name", ToolRun(1, 1), session...)
	untouched("the summary is in another conversation", after, "X-Claude-Code-Session-Id", "other")
	untouched("the summary is another end user's", after, append(slices.Clone(session), "X-Winnow-User", "bob")...)
	untouched("the summary is another tenant's", after, append(slices.Clone(session), "X-Winnow-Key", "another")...)
	if got := seek(w, upstream, Messages{}, after, "password colour", session...); strings.Contains(got, "swordfish") || !strings.Contains(got, "teal") {
		t.Errorf("the search gives %s", got)
	}
	untouched("the request for a summary has been used up", summarised(claudeSummary+"Something else."), session...)

	if reply := w.Do(http.MethodDelete, "/winnow/conversations/s", nil); reply.Status != http.StatusNoContent {
		t.Fatal(reply.Status)
	}
	if got := seek(w, upstream, Messages{}, after, "colour", session...); strings.Contains(got, "teal") {
		t.Errorf("after a deletion the search gives %s", got)
	}
}

func TestTheOfferAfterASummaryOutlastsTheStore(t *testing.T) {
	upstream, faulty := NewUpstream(t, nil), storetest.NewFaulty(storetest.File(t))
	w := StartOn(t, faulty, upstream, nil)
	w.Ask(Chat{}, withNote(ToolRun(3, 5), claudeAsks), conversationHeader, "task")
	after := summarised(claudeSummary + "Some files were read.")
	w.Ask(Chat{}, after, conversationHeader, "task")
	before := upstream.Last()

	faulty.Fail()
	for _, replica := range []*Winnow{w, StartOn(t, faulty, upstream, nil)} {
		replica.Ask(Chat{}, after.With(ToolStep(1, 1)...), conversationHeader, "task")
		if now := upstream.Last(); !slices.Contains(now.Tools, "_recall") || !strings.HasPrefix(now.Text(), before.Text()) {
			t.Errorf("the prefix moved: %s", now.Body)
		}
	}
}

var jsonFormats = map[string]string{
	"chat":      `"response_format":{"type":"json_object"}`,
	"responses": `"text":{"format":{"type":"json_object"}}`,
	"anthropic": `"output_config":{"format":{"type":"json_schema","schema":{"type":"object"}}}`,
}

func TestAnAgentWithToolsAndAJSONFormatCanRecall(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, dialect := range Dialects {
		prompt := ToolRun(20, 30)
		prompt.Extra = jsonFormats[dialect.Name()]
		prompt.Messages[5].Text += "\nThe vault is called heron-41.\n" + Output(99, 30)
		if got := seek(w, upstream, dialect, prompt, "vault"); !strings.Contains(got, "heron-41") {
			t.Errorf("%s: %s", dialect.Name(), got)
		}
	}
}

func TestWhatCannotBeRecalledIsEvictedOnlyForALimit(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) { c.Keep = 2000 })
	prompt := TextRun(120, 30)
	if w.Ask(Chat{}, prompt); !upstream.Last().OffersRecall() {
		t.Fatal("the run is too short for a compaction to pay")
	}
	prompt.Extra = jsonFormats["chat"]
	if w.Ask(Chat{}, prompt); !bytes.Equal(upstream.Last().Body, Chat{}.Encode(prompt)) {
		t.Error("a request with no way to recall was trimmed to save money")
	}
	if w.Ask(Chat{}, prompt, "X-Winnow-Budget", "3000"); len(upstream.Last().Messages) >= len(prompt.Messages) {
		t.Error("the budget does not hold")
	}
}

func TestOneRecallIsEnough(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, func(c *config.Config) { c.Budget, c.Policy = 12000, "recent" })
	prompt := ToolRun(40, 30)
	prompt.Messages[5].Text = Output(1, 200) + "\nTo deploy:\n  1. tag the commit\n  2. wait for the image\n  3. run rollout --zone b\n" + Output(2, 200)
	if got := seek(w, upstream, Chat{}, prompt, "deploy"); !strings.Contains(got, "  3. run rollout --zone b\n") {
		t.Errorf("the search does not give the text around its match: %s", got)
	}

	upstream.SetModel(func(r *Request) Reply {
		switch last := r.Last().Text; {
		case strings.HasPrefix(last, "[page"):
			ids := IDs(last)
			return Reply{Calls: []Call{{ID: "several", Name: "_recall", Arguments: `{"id":["` + ids[1] + `","` + ids[3] + `","` + ids[5] + `","§00000000"]}`}}}
		case r.Last().CallID == "several":
			return Reply{Text: last}
		}
		return Reply{Calls: []Call{{ID: "list", Name: "_recall_meta", Arguments: `{"page":1}`}}}
	})
	wantInOrder(t, w.Ask(Chat{}, prompt).Text, prompt.Messages[3].Text, "recall it alone", prompt.Messages[7].Text, "does not exist")
}
