package responses_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/responses"
)

func TestItemsOfOneTurnFormOneUnit(t *testing.T) {
	items := map[rune]string{
		'u': `{"role":"user","content":"Go."}`,
		'm': `{"role":"assistant","content":"Done."}`,
		'r': `{"type":"reasoning","encrypted_content":"x"}`,
		'a': `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`,
		'b': `{"type":"custom_tool_call","call_id":"b","name":"g","input":"ls"}`,
		'A': `{"type":"function_call_output","call_id":"a","output":"1"}`,
		'B': `{"type":"custom_tool_call_output","call_id":"b","output":"2"}`,
	}
	for shape, want := range map[string][]int{
		"urmaAraAmu": {1, 5, 8},
		"uabAmBm":    {1, 6},
		"uabAAmBm":   {1, 7}, // a second result for one call does not answer another
		"uaum":       {1, 3},
	} {
		var elements []rawjson.Value
		for _, letter := range shape {
			elements = append(elements, rawjson.Value(items[letter]))
		}
		h, err := wire.FromMessages(responses.Format{}, elements)
		if err != nil {
			t.Fatal(err)
		}
		var starts []int
		for _, unit := range h.Units {
			starts = append(starts, unit.Start)
		}
		if !slices.Equal(starts, want) {
			t.Errorf("%s: units begin at %v, want %v", shape, starts, want)
		}
	}
}

func TestHistoryAtTheProviderIsLeftAlone(t *testing.T) {
	for _, member := range []string{`"previous_response_id":"r"`, `"conversation":{"id":"c"}`, `"background":true`} {
		_, err := wire.Parser{}.Parse(responses.Format{}, []byte(`{"input":"Go.",`+member+`}`))
		if unmanaged, ok := errors.AsType[*wire.UnmanagedError](err); !ok || unmanaged.Reason != turn.HeldUpstream {
			t.Errorf("%s: the error is %v", member, err)
		}
	}
}

func TestRulesFollowTheInstructionsAndAreCounted(t *testing.T) {
	request, err := wire.Parser{}.Parse(responses.Format{}, []byte(`{"instructions":"Be brief.","input":"Go."}`))
	if err != nil {
		t.Fatal(err)
	}
	rules := strings.Repeat("rule ", 50)
	added, err := wire.Parser{}.Add(request, turn.Additions{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	if got := added.Envelope.Get("instructions").Text(); got != "Be brief.\n\n"+rules || added.History.Tokens() < request.History.Tokens()+50 {
		t.Errorf("%d tokens with the instructions %q", added.History.Tokens(), got)
	}
}
