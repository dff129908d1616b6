package formats_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/formats"
)

func alike(a, b *history.Message) bool {
	return a.Sum == b.Sum && a.Element.RawSum == b.Element.RawSum && a.Tokens == b.Tokens && a.Text() == b.Text()
}

func FuzzParse(f *testing.F) {
	prompt := proxytest.ToolRun(2, 1).With(proxytest.Message{Role: "user", Image: "data:image/png;base64,AAAA"})
	for _, dialect := range proxytest.Dialects {
		f.Add(dialect.Encode(prompt))
	}
	f.Add([]byte(`{"input":"hi","messages":[{"role":"user","content":["a",{"text":1}]}]}`))
	f.Add([]byte(`{"input":[{"type":"x_output","output":{"image_url":"u"}},{"id":"r"},{"type":"x"}]}`))
	f.Add([]byte(`{"messages":[{"role":"user","content":"a"}, {"role":"user","content":"b"}]}`))
	f.Add([]byte(`{"tools":{"function_declarations":{"name":"f"}},"contents":{"parts":[{"text":"a"},{"function_response":{"response":{"a":1},"parts":{}}}]}}`))
	memo := wire.NewMemo(1 << 20)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, format := range formats.All {
			request, err := wire.Parser{}.Parse(format, body)
			if _, malformed := errors.AsType[*wire.MalformedError](err); malformed == json.Valid(body) {
				t.Fatalf("%s: %v", format.Name(), err)
			}
			for range 2 {
				warm, warmErr := wire.Parser{Memo: memo}.Parse(format, body)
				if (err == nil) != (warmErr == nil) || err == nil && (!reflect.DeepEqual(warm.Options, request.Options) || !slices.EqualFunc(warm.History.Messages, request.History.Messages, alike)) {
					t.Fatalf("%s: the memo changes the result: %v, %v", format.Name(), err, warmErr)
				}
			}
			if err != nil {
				continue
			}
			if spelt := request.Body().Bytes(); !bytes.Equal(spelt, body) {
				t.Fatalf("%s spells it as %s", format.Name(), spelt)
			}
			request.LateTools = len(body)%2 == 0
			prompt := wire.Prompt{Request: request, RecallTools: true}
			for _, m := range request.History.Messages {
				text := rawjson.String("x")
				for _, edited := range []rawjson.Value{m.Raw, format.Replace(m.Raw, text), format.Append(m.Raw, text), format.Show(m.Raw, m.Media)} {
					prompt.Parts = append(prompt.Parts, wire.Part{Raw: edited, Of: m})
				}
			}
			if made := format.Assemble(prompt).Bytes(); !json.Valid(made) {
				t.Fatalf("%s made %s", format.Name(), made)
			}
		}
	})
}

func TestALongNewHistoryKeepsItsOrderAndItsFirstError(t *testing.T) {
	prompt := proxytest.ToolRun(200, 3)
	request, err := wire.Parser{}.Parse(chat.Format{}, proxytest.Chat{}.Encode(prompt))
	if err != nil || !slices.EqualFunc(request.History.Messages, prompt.Messages, func(got *history.Message, sent proxytest.Message) bool { return got.Text() == sent.Text }) {
		t.Fatalf("the messages differ, %v", err)
	}
	prompt.Messages[150].Role, prompt.Messages[151].Role = "narrator", "chorus"
	if _, err := (wire.Parser{}).Parse(chat.Format{}, proxytest.Chat{}.Encode(prompt)); err == nil || !strings.HasPrefix(err.Error(), "messages[150]") {
		t.Errorf("got %v", err)
	}
}

func TestTheMemoKeepsARunInUseAndFreesTheRest(t *testing.T) {
	parser := wire.Parser{Memo: wire.NewMemo(200 << 10)}
	last := func(prompt proxytest.Prompt) *history.Message {
		request, err := parser.Parse(chat.Format{}, proxytest.Chat{}.Encode(prompt))
		if err != nil {
			t.Fatal(err)
		}
		return request.History.Messages[len(request.History.Messages)-1]
	}
	inUse := proxytest.ToolRun(3, 5)
	// The run in use leads to this message, which no later request has.
	abandoned, kept := weak.Make(last(inUse.With(proxytest.Message{Role: "user", Text: "once"}))), last(inUse)
	for n := range 100 {
		last(proxytest.Prompt{Messages: []proxytest.Message{{Role: "user", Text: proxytest.Output(n, 40)}}})
		if last(inUse) != kept {
			t.Fatalf("the run was parsed again after %d others", n)
		}
	}
	runtime.GC()
	if abandoned.Value() != nil {
		t.Error("a message that the memo dropped is still in memory")
	}
	runtime.KeepAlive(parser)
}

func TestRequestsStayWholeWhileTheMemoDropsTheirMessages(t *testing.T) {
	parser := wire.Parser{Memo: wire.NewMemo(16 << 10)}
	var requests sync.WaitGroup
	for n := range 4 {
		requests.Go(func() {
			for steps := range 12 {
				body := proxytest.Chat{}.Encode(proxytest.ToolRun(steps, 1+n%2))
				if request, err := parser.Parse(chat.Format{}, body); err != nil || string(request.Body().Bytes()) != string(body) {
					t.Errorf("a request of %d steps did not come back as it was sent (%v)", steps, err)
				}
			}
		})
	}
	requests.Wait()
}

func TestIDFollowsMeaningNotSpelling(t *testing.T) {
	sum := func(message string) history.Sum {
		h, err := wire.FromMessages(chat.Format{}, [][]byte{[]byte(message)})
		if err != nil {
			t.Fatal(err)
		}
		return h.Messages[0].Sum
	}
	plain := sum(`{"role":"user","content":"é"}`)
	if plain != sum(`{ "content":[{"text":"\u00e9","type":"text","cache_control":{"type":"ephemeral"}}], "role":"user" }`) {
		t.Error("another spelling has another id")
	}
	image := func(url string) history.Sum {
		return sum(`{"role":"user","content":[{"type":"text","text":"é"},{"type":"image_url","image_url":{"url":"` + url + `"}}]}`)
	}
	if plain == sum(`{"role":"tool","content":"é"}`) || plain == image("a") || image("a") == image("b") {
		t.Error("another meaning has the same id")
	}
}
