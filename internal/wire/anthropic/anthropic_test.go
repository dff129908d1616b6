package anthropic_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/anthropic"
)

var format anthropic.Format

// expand spells out 5m and 1h as cache markers.
var expand = strings.NewReplacer(`5m`, `"cache_control":{"type":"ephemeral"}`, `1h`, `"cache_control":{"type":"ephemeral","ttl":"1h"}`).Replace

func parse(t *testing.T, members string, messages ...string) *wire.Request {
	t.Helper()
	request, err := wire.Parser{}.Parse(format, []byte(expand(`{`+members+`"messages":[`+strings.Join(messages, ",")+`]}`)))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// assemble applies a letter to each message: k keeps it, s stubs it, n adds a note, d drops it.
func assemble(request *wire.Request, fates string, still int) rawjson.Value {
	prompt := wire.Prompt{Request: request, Still: still}
	for i, m := range request.History.Messages {
		text := rawjson.String("[x]")
		raw := map[byte]rawjson.Value{'k': m.Raw, 's': format.Replace(m.Raw, text), 'n': format.Append(m.Raw, text)}[fates[i]]
		if raw != nil {
			prompt.Parts = append(prompt.Parts, wire.Part{Raw: raw, Of: m, At: i})
		}
	}
	return rawjson.Value(format.Assemble(prompt).Bytes()).Get("messages")
}

const (
	task  = `{"role":"user","content":"Go."}`
	calls = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"sh","input":{"cmd":"ls"}},{"type":"tool_use","id":"b","name":"sh","input":{}}]}`
	mixed = `{"role":"user", "x":1,"content":[{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"no"}, {"type":"tool_result","tool_use_id":"a"},` +
		`{"type":"text","text":"<system-reminder>r</system-reminder>\n"},{"type":"text","text":"Stop."},{"type":"image","source":{"type":"url","url":"u"}}]}`
)

func TestElementSplitsByOriginAndAssemblesAsItWas(t *testing.T) {
	request := parse(t, "", task, calls, mixed)
	h := request.History
	var roles []history.Role
	for _, m := range h.Messages {
		roles = append(roles, m.Role)
	}
	if fmt.Sprintf("%v", roles) != "[user assistant tool tool user user]" || len(h.Elements()) != 3 || !h.Messages[2].Failed || h.Causes(0)[2].Values() != "ls" {
		t.Fatalf("the parts are %v", roles)
	}
	if got := assemble(request, "kkkkkk", 0); string(got) != "["+task+","+calls+","+mixed+"]" {
		t.Errorf("assembled again it is %s", got)
	}
	edited := assemble(request, "kkskdk", 0).Elements()
	if blocks := edited[2].Get("content").Elements(); len(edited) != 3 || len(blocks) != 4 || edited[2].Get("x") == nil || !blocks[0].Get("is_error").IsTrue() {
		t.Errorf("edited it is %s", edited[2])
	}
}

func TestSpellingChangesNeitherIDNorView(t *testing.T) {
	plain := parse(t, "", `{"role":"user","content":"hi"}`)
	marked := parse(t, "", `{"role":"user","content":[{"type":"text","text":"hi",1h}]}`)
	if plain.History.ID(0) != marked.History.ID(0) || plain.History.Tokens() != marked.History.Tokens() || marked.CacheTTL != time.Hour {
		t.Error("a marker changes the message")
	}
	if a, b := assemble(plain, "n", 0), assemble(marked, "n", 0); string(a) != strings.Replace(string(b), expand(",1h"), "", 1) {
		t.Errorf("with a note they are %s and %s", a, b)
	}
	thinks := parse(t, "", task, `{"role":"assistant","content":[{"type":"redacted_thinking","data":"x"},{"type":"text","text":"hi"}]}`)
	if thinks.History.ID(1) != parse(t, "", task, `{"role":"assistant","content":"hi"}`).History.ID(1) {
		t.Error("thinking changes the id")
	}
}

func TestMarkers(t *testing.T) {
	say := func(role, marker string) string {
		return fmt.Sprintf(`{"role":%q,"content":[{"type":"text","text":"t"%s}]}`, role, marker)
	}
	const system = `"system":[{"type":"text","text":"s",1h}],`
	for _, tt := range []struct {
		name, members, markers, fates string
		still                         int
		want                          string
	}{
		{"a client without any gets none", "", "-----", "kkkkk", 3, "-----"},
		{"a stub keeps its own", "", "----5", "kkkks", 0, "----5"},
		{"a dropped one moves back", "", "--h-5", "kddkk", 0, "h-5"},
		{"two that meet are one", "", "h-5--", "kddkk", 0, "h--"},
		{"spare ones mark the head and the compacted part", system, "----5", "kkkkk", 3, "5-5-5"},
		{"they keep the lifetimes in order", system, "----h", "kkkkk", 3, "h-h-h"},
		{"the head comes before the compacted part", system + `"tools":[{"name":"t",1h}],`, "----5", "kkkkk", 3, "5---5"},
		{"there are never five", system, "-h-h5", "kkkks", 3, "-h-h5"},
		{"the request's own counts", `5m,` + system, "---5-", "kkkkk", 3, "5--5-"},
		{"a client that marks only its system prompt", system, "-----", "kkkkk", 3, "h-h--"},
	} {
		var messages []string
		for i, letter := range tt.markers {
			messages = append(messages, say([]string{"user", "assistant"}[i%2], map[rune]string{'5': ",5m", 'h': ",1h"}[letter]))
		}
		got := ""
		for _, message := range assemble(parse(t, tt.members, messages...), tt.fates, tt.still).Elements() {
			got += []string{"-", "5", "h", "?"}[strings.Count(string(message), "ephemeral")+strings.Count(string(message), "ttl")]
		}
		if got != tt.want {
			t.Errorf("%s: %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestHostedCallStaysWithItsResultAndCanBeRecalled(t *testing.T) {
	h := parse(t, "", task,
		`{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"code_execution","input":{}},{"type":"tool_use","id":"a","name":"sh","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"}]}`,
		`{"role":"assistant","content":[{"type":"code_execution_tool_result","tool_use_id":"s","content":{"stdout":"total 42"}}]}`, task).History
	if len(h.Units) != 1 || !strings.Contains(h.Messages[3].Recallable(), "total 42") {
		t.Errorf("the units are %v, and the result reads %q", h.Units, h.Messages[3].Recallable())
	}
}

func TestUsageIsMergedAcrossEvents(t *testing.T) {
	const start = `{"type":"message_start","message":{"id":"m","usage":{"input_tokens":3,"cache_read_input_tokens":60000,` +
		`"cache_creation_input_tokens":7,"cache_creation":{"ephemeral_1h_input_tokens":5},"output_tokens":1}}}`
	for delta, input := range map[string]int{
		`{"output_tokens":9}`: 60010,
		`{"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":9}`:     60010,
		`{"input_tokens":13,"cache_read_input_tokens":null,"output_tokens":9}`: 60020,
	} {
		var seen wire.Seen
		format.Read(rawjson.Value(start), &seen)
		format.Read(rawjson.Value(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":`+delta+`}`), &seen)
		want := turn.Usage{Reported: true, CacheReported: true, Input: input, Output: 9, CacheRead: 60000, CacheWrite: 7, CacheWriteHour: 5, ResponseID: "m", Finish: "end_turn"}
		if !reflect.DeepEqual(seen.Usage, want) {
			t.Errorf("%s: %+v", delta, seen.Usage)
		}
	}
}

func TestStreamedTurnHasSplitSignaturesAndCitationsWhole(t *testing.T) {
	joiner := format.Join(nil, plan.ByTool)
	for _, event := range []string{
		`"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}`,
		`"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}`,
		`"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"ab"}`,
		`"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"cd"}`,
		`"content_block_start","index":1,"content_block":{"type":"text","text":"\n"}`,
		`"content_block_start","index":2,"content_block":{"type":"text","text":"So"}`,
		`"content_block_delta","index":2,"delta":{"type":"citations_delta","citation":{"n":1}}`,
		`"content_block_start","index":3,"content_block":{"type":"tool_use","id":"r","name":"_recall","input":{}}`,
		`"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"id\":"}`,
		`"message_delta","delta":{"stop_reason":"max_tokens"}`,
	} {
		joiner.Event(wire.Event{Data: []byte(`{"type":` + event + `}`)})
	}
	const want = `{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"abcd"},` +
		`{"type":"text","text":"So","citations":[{"n":1}]},{"type":"tool_use","id":"r","name":"_recall","input":{}}]}`
	if reply := joiner.End(); !reply.Hidden() || string(reply.Turn[0]) != want {
		t.Errorf("the turn is %s", reply.Turn)
	}
}

func TestRecognises(t *testing.T) {
	for body, want := range map[string]bool{
		`{"messages":[` + task + `]}`:                               false,
		`{"system":"s","messages":[` + task + `]}`:                  true,
		`{"messages":[` + task + `,` + calls + `]}`:                 true,
		`{"system":"s","messages":[{"role":"tool","content":"x"}]}`: false,
	} {
		if anthropic.Recognises(rawjson.Value(body)) != want {
			t.Errorf("%s: want %t", body, want)
		}
	}
}
