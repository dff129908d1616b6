package chat_test

import (
	"errors"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

var format chat.Format

func parse(t *testing.T, body string) *wire.Request {
	t.Helper()
	request, err := wire.Parser{}.Parse(format, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func assemble(request *wire.Request) string {
	prompt := wire.Prompt{Request: request}
	for _, m := range request.History.Messages {
		prompt.Parts = append(prompt.Parts, wire.Part{Raw: m.Raw, Of: m})
	}
	return string(format.Assemble(prompt).Bytes())
}

const run = `{"model":"gpt-4o", "x":1.0,"messages":[{"role":"developer","content":"Be brief."},{"role":"user","content":"Go."},` +
	`{"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"read","arguments":"{\"path\":\"a.go\"}"}},{"id":"b","custom":{"name":"sh","input":"ls"}}]},` +
	`{"role":"tool","tool_call_id":"b","content":"a.go"},{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"package a"}]}]}`

func TestResultsFindTheirCallsByID(t *testing.T) {
	request := parse(t, run)
	h := request.History
	if h.Head != 2 || len(h.Units) != 1 || h.Messages[0].Role != history.Operator || h.Messages[4].Text() != "package a" {
		t.Fatalf("head %d, units %v", h.Head, h.Units)
	}
	if causes := h.Causes(0); causes[1].Name != "sh" || causes[2].Values() != "a.go" {
		t.Errorf("the causes are %v and %v", causes[1], causes[2])
	}
	if got := assemble(request); got != run {
		t.Errorf("assembled again it is %s", got)
	}
}

// Archives, journals and facts hold these ids.
func TestIDsAreThoseOfTheFirstRelease(t *testing.T) {
	h := parse(t, run).History
	if got := h.ID(1) + h.ID(2) + h.ID(4); got != "§bad34171§d971143b§6ca37fe1" {
		t.Errorf("the ids are %s", got)
	}
}

func TestOfferLeavesTheModelFreeToObeyTheRequest(t *testing.T) {
	const tools = `"tools":[{"type":"function","function":{"name":"read"}}],`
	for options, want := range map[string]plan.Offer{
		``:                              plan.ByLine,
		tools:                           plan.ByTool,
		tools + `"tool_choice":"none",`: plan.ByLine,
		tools + `"tool_choice":{"type":"function","function":{"name":"read"}},`: plan.NoRecall,
		tools + `"n":2,`: plan.NoRecall,
		`"response_format":{"type":"json_object"},`:                    plan.NoRecall,
		`"tools":[{"type":"function","function":{"name":"_recall"}}],`: plan.ByLine,
	} {
		if got := parse(t, `{`+options+`"messages":[{"role":"user","content":"Go."}]}`).Offer; got != want {
			t.Errorf("%s: offer %d, want %d", options, got, want)
		}
	}
}

func TestStubKeepsCacheMarkersAndUnknownMembers(t *testing.T) {
	message := rawjson.Value(`{"role":"tool","x":1,"content":[{"type":"text","text":"a","y":2},{"type":"image_url","cache_control":{"ttl":"1h"}}]}`)
	const want = `{"role":"tool","x":1,"content":[{"type":"text","text":"stub","y":2,"cache_control":{"ttl":"1h"}}]}`
	if got := format.Replace(message, rawjson.String("stub")); string(got) != want {
		t.Errorf("the stub is %s", got)
	}
}

func TestUnknownRoleIsLeftToTheUpstream(t *testing.T) {
	_, err := wire.Parser{}.Parse(format, []byte(`{"messages":[{"role":"critic","content":"No."}]}`))
	if unmanaged, ok := errors.AsType[*wire.UnmanagedError](err); !ok || unmanaged.Reason != turn.NotUnderstood {
		t.Errorf("the error is %v", err)
	}
}

func TestUsageIsMergedAcrossChunks(t *testing.T) {
	var seen wire.Seen
	for _, chunk := range []string{
		`{"id":"r","model":"m","choices":[{"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_cache_hit_tokens":4}}`,
		`[DONE]`,
	} {
		format.Read(rawjson.Value(chunk), &seen)
	}
	if usage := seen.Usage; usage.Input != 9 || usage.Output != 2 || usage.CacheRead != 4 || usage.Finish != "stop" || usage.ResponseID != "r" {
		t.Errorf("the usage is %+v", usage)
	}
}

func TestWorkspaceAdditionsMoveNoMessage(t *testing.T) {
	additions := turn.Additions{Rules: "Rule.", Attachments: []turn.Attachment{{Message: 0, Text: "Fact."}}}
	request := parse(t, `{"messages":[{"role":"user","content":"Go."}]}`)
	added, err := wire.Parser{}.Add(request, additions)
	if err != nil {
		t.Fatal(err)
	}
	sent := parse(t, `{"messages":[`+string(added.Preface)+`,`+string(added.History.Messages[0].Raw)+`]}`).History
	if len(added.History.Messages) != 1 || sent.Messages[0].Text() != "Rule." || sent.Messages[1].Text() != "Go.\n\nFact." || sent.Tokens() != added.History.Tokens() {
		t.Errorf("%d tokens for %s and %s", added.History.Tokens(), added.Preface, added.History.Messages[0].Raw)
	}
	if request.History.Messages[0].Text() != "Go." {
		t.Error("the client's history changed")
	}
}
