package provider

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func start(t *testing.T, model Model) (*Upstream, Client) {
	t.Helper()
	upstream := &Upstream{Model: model}
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	return upstream, NewClient(server.URL, "key")
}

func TestMessagesRules(t *testing.T) {
	spell := strings.NewReplacer("U(", `{"role":"user","content":[`, "A(", `{"role":"assistant","content":[`, "S(", `{"role":"system","content":[`, ")", "]}",
		"TEXT", `{"type":"text","text":"hi"}`, "BLANK", `{"type":"text","text":" "}`, "THINK", `{"type":"thinking","thinking":"","signature":"unbound"}`,
		"CALL", `{"type":"tool_use","id":"a","name":"f","input":{}}`, "RESULT", `{"type":"tool_result","tool_use_id":"a","content":"out"}`,
		"SHORT", `{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}}`, "LONG", `{"type":"text","text":"hi","cache_control":{"type":"ephemeral","ttl":"1h"}}`)
	for messages, want := range map[string]string{
		"U(LONG),U(SHORT),S(TEXT),A(THINK,TEXT,CALL),U(RESULT,TEXT),S(TEXT),S(TEXT)": "",
		"A(TEXT),U(TEXT)":                             "first message",
		"U(TEXT),A(TEXT)":                             "last message",
		"U(TEXT),A(THINK),U(TEXT)":                    "end with thinking",
		"U(TEXT),A(TEXT),S(TEXT)":                     "follow a user",
		"U(TEXT),S(TEXT),U(TEXT)":                     "precede an assistant",
		"U(BLANK)":                                    "non-whitespace",
		"U(TEXT),A(),U(TEXT)":                         "no content",
		"U(RESULT)":                                   "no tool_use",
		"U(TEXT),A(CALL),U(TEXT,RESULT)":              "no tool_result",
		"U(TEXT),A(CALL),U(RESULT),A(CALL),U(RESULT)": "unique id",
		"U(SHORT,SHORT,SHORT,SHORT,SHORT)":            "maximum of 4",
		"U(SHORT,LONG)":                               "must not come after",
	} {
		r, err := Decode(Messages{}, []byte(`{"max_tokens":1,"messages":[`+spell.Replace(messages)+`]}`))
		if err == nil {
			err = r.Check()
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: error %v, want %q", messages, err, want)
		}
	}
}

func TestThinkingIsBoundToItsPrefix(t *testing.T) {
	_, client := start(t, func(r *Request) Reply {
		return Reply{Reasoning: fmt.Sprint("thought ", len(r.Messages)), Text: "on", Calls: []Call{{ID: fmt.Sprint("c", len(r.Messages)), Name: "f", Arguments: `{"a":1}`}}}
	})
	run := Prompt{Tools: []string{"f"}, Cache: "5m"}.With(say("system", "rules"), say("user", "task"))
	for step := range 3 {
		run.Stream = step == 1
		answer, err := client.Ask(t.Context(), Messages{}, run)
		if err != nil {
			t.Fatal(err)
		}
		run = run.With(answer.Message, result(answer.Calls[0].ID, "out"))
	}
	if signed, err := (Messages{}).Signed(run); err != nil || !reflect.DeepEqual(signed, run) {
		t.Errorf("Signed = %+v, %v; want what the upstream signed", signed, err)
	}
	tests := []struct {
		name  string
		edit  func(*Prompt)
		valid bool
	}{
		{"other spelling", func(p *Prompt) { p.Cache, p.Messages[1].Parts, p.Messages[3].Parts = "", true, true }, true},
		{"the oldest omitted", func(p *Prompt) { p.Messages[2].Reasoning = "" }, true},
		{"the newest omitted", func(p *Prompt) { p.Messages[6].Reasoning = "" }, true},
		{"the last result changed", func(p *Prompt) { p.Messages[7].Text = "stub" }, true},
		{"a gap", func(p *Prompt) { p.Messages[4].Reasoning = "" }, false},
		{"a thought changed", func(p *Prompt) { p.Messages[6].Reasoning = "other" }, false},
		{"a result changed", func(p *Prompt) { p.Messages[5].Text = "stub" }, false},
		{"the system prompt changed", func(p *Prompt) { p.Messages[0].Text = "other" }, false},
		{"a tool added", func(p *Prompt) { p.Tools = []string{"f", "g"} }, false},
		{"an older model", func(p *Prompt) { p.Messages[5].Text, p.Extra = "stub", `"thinking":{"type":"enabled"}` }, true},
	}
	for _, tt := range tests {
		edited := run
		edited.Messages = slices.Clone(run.Messages)
		tt.edit(&edited)
		r, _ := Decode(Messages{}, Messages{}.Encode(edited))
		if err := r.Check(); (err == nil) != tt.valid || err != nil && !errors.Is(err, ErrBound) {
			t.Errorf("%s: error %v", tt.name, err)
		}
	}
}

func TestTheCacheKeepsAPrefixUntilItExpires(t *testing.T) {
	for _, dialect := range []Dialect{Chat{}, Responses{}, Messages{}} {
		var cached Cached
		upstream, client := start(t, func(r *Request) Reply {
			cached = r.Cached
			return Reply{Text: "ok"}
		})
		upstream.Cache.TTL = time.Hour
		prompt := Prompt{Cache: "1h"}.With(say("user", strings.Repeat("word ", 2000)))
		after := func(pause time.Duration, turns int) Cached {
			upstream.Cache.Advance(pause)
			for range turns {
				prompt = prompt.With(say("assistant", "ok"), say("user", "more"))
			}
			answer, err := client.Ask(t.Context(), dialect, prompt)
			if err != nil || answer.PromptTokens != cached.Read+cached.Write+3 {
				t.Fatalf("%s: %d tokens, of which %+v; %v", dialect.Name(), answer.PromptTokens, cached, err)
			}
			return cached
		}
		first, second, renewed, late, far := after(0, 0), after(50*time.Minute, 1), after(50*time.Minute, 1), after(61*time.Minute, 1), after(0, 11)
		marked := dialect == Messages{}
		if first.Read != 0 || second.Read != first.Write || renewed.Read != second.Read+second.Write || late.Read != 0 ||
			(far.Read == 0) != marked || (first.WriteHour == first.Write) != marked {
			t.Errorf("%s: %+v", dialect.Name(), []Cached{first, second, renewed, late, far})
		}
	}
}

func TestABrokenMessagesStreamIsRefused(t *testing.T) {
	stream := string(Messages{}.Render(Reply{Reasoning: "hm", Text: "hi", Calls: []Call{{ID: "a", Name: "f", Arguments: "{}"}}}, "r", true))
	for _, edit := range [][2]string{
		{`"index":1`, `"index":2`}, {"event: ping", "event: pong"}, {"message_stop", "ping"}, {`"text_delta"`, `"thinking_delta"`},
		{`"stop_reason":"tool_use"`, `"stop_reason":"end_turn"`}, {"content_block_stop", "ping"},
	} {
		if _, err := (Messages{}).Assemble([]byte(strings.ReplaceAll(stream, edit[0], edit[1])), true); err == nil {
			t.Errorf("with %s for %s the stream passes", edit[1], edit[0])
		}
	}
}
