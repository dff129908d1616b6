package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

func eachDialect(t *testing.T, test func(*testing.T, Dialect)) {
	t.Helper()
	for _, dialect := range Dialects {
		t.Run(dialect.Name(), func(t *testing.T) {
			t.Parallel()
			test(t, dialect)
		})
	}
}

func streamed(prompt Prompt) Prompt {
	prompt.Stream = true
	return prompt
}

// pausing returns a reply that stops after the event that holds mark, and calls
// pause before it sends the rest.
func pausing(dialect Dialect, reply Reply, mark string, pause func(*http.Request)) Reply {
	stream := dialect.Render(reply, "paused", true)
	at := bytes.Index(stream, []byte(mark))
	at += bytes.Index(stream[at:], []byte("\n\n")) + 2
	return Reply{Handler: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(stream[:at])
		_ = http.NewResponseController(w).Flush()
		pause(r)
		_, _ = w.Write(stream[at:])
	}}
}

// readUntil reads a stream up to the line that holds mark.
func readUntil(t *testing.T, stream *bufio.Reader, mark string) []byte {
	t.Helper()
	var read []byte
	for !bytes.Contains(read, []byte(mark)) {
		line, err := stream.ReadBytes('\n')
		if read = append(read, line...); err != nil {
			t.Fatalf("%v before %q in:\n%s", err, mark, read)
		}
	}
	return read
}

// The upstream goes on only once the client has the text, so buffering would hang.
func TestTextArrivesAsItIsMade(t *testing.T) {
	eachDialect(t, func(t *testing.T, dialect Dialect) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for _, prompt := range []Prompt{ToolRun(1, 1), ToolRun(20, 30), TextRun(20, 30)} {
			seen := make(chan struct{})
			answer := pausing(dialect, Reply{Text: "Hey! And the rest."}, "Hey!", func(*http.Request) { <-seen })
			upstream.SetModel(Script(answer))
			if len(prompt.Messages) > 4 {
				upstream.SetModel(asking(func(r *Request) Reply { return Search(r, "step 2") }, answer))
			}
			reply := w.Open(t.Context(), http.MethodPost, Route(dialect, Prompt{Stream: true}), dialect.Encode(streamed(prompt)))
			stream := bufio.NewReader(reply.Body)
			start := readUntil(t, stream, "Hey!")
			close(seen)
			rest, _ := io.ReadAll(stream)
			_ = reply.Body.Close()
			if got, err := dialect.Assemble(slices.Concat(start, rest), true); err != nil || got.Text != "Hey! And the rest." {
				t.Errorf("got %q, %v", got.Text, err)
			}
		}
	})
}

func TestCommentsCoverASilentRound(t *testing.T) {
	eachDialect(t, func(t *testing.T, dialect Dialect) {
		seen := make(chan struct{})
		upstream := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "step 2") }, Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
			<-seen
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(w, "{\n\"error\": {\"message\": \"slow down\", \"status\": \"RATE\"}}")
		}}))
		reply := Start(t, upstream, Budget(3000)).Open(t.Context(), http.MethodPost, Route(dialect, Prompt{Stream: true}), dialect.Encode(streamed(ToolRun(20, 30))))
		defer reply.Body.Close()
		stream := bufio.NewReader(reply.Body)
		keepAlive := ": keep-alive"
		if dialect == (Gemini{}) {
			keepAlive = "\n" // Google's SDKs fail on a comment
		}
		start := readUntil(t, stream, keepAlive)
		close(seen)
		rest, _ := io.ReadAll(stream)
		_, err := dialect.Assemble(slices.Concat(start, rest), true)
		if failure, ok := errors.AsType[*APIError](err); !ok || failure.Message != "slow down" {
			t.Errorf("the stream ends with %v:\n%s", err, rest)
		}
	})
}

func TestErrorOfALaterRoundKeepsItsStatusUntilTheFirstByte(t *testing.T) {
	const failure = `{"error":{"message":"slow down","code":"rate"}}`
	eachMode(t, func(t *testing.T, m mode) {
		upstream := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "step 2") }, Raw(429, "application/json", failure)))
		reply := Start(t, upstream, Budget(3000)).Post(m.Dialect, m.run(20, 30))
		// On a slow machine a comment may have begun the stream.
		begun := reply.Status == 200 && bytes.Contains(reply.Body, []byte("slow down"))
		if (reply.Status != 429 || string(reply.Body) != failure) && !begun {
			t.Errorf("status %d: %s", reply.Status, reply.Body)
		}
	})
}

func TestBrokenStreamEndsWithAnError(t *testing.T) {
	eachDialect(t, func(t *testing.T, dialect Dialect) {
		reset := pausing(dialect, Reply{Text: "Hey! More."}, "Hey!", func(*http.Request) { panic(http.ErrAbortHandler) })
		half, _, _ := strings.Cut(string(dialect.Render(Reply{Text: "Hey! More."}, "cut", true)), " Mor")
		cut := Raw(200, "text/event-stream", half)
		talking := func(r *Request) Reply {
			ask := Search(r, "step 2")
			ask.Text = "Hey!"
			return ask
		}
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, Budget(3000))
		for name, tt := range map[string]struct {
			steps int
			model Model
		}{
			"untouched, reset":    {1, Script(reset)},
			"compacted, reset":    {20, Script(reset)},
			"compacted, cut":      {20, Script(cut)},
			"second round, HTML":  {20, asking(talking, Raw(502, "text/html", "<h1>Bad\ngateway</h1>"))},
			"second round, whole": {20, asking(talking, Raw(200, "application/json", "{}"))},
		} {
			upstream.SetModel(tt.model)
			reply := w.Post(dialect, streamed(ToolRun(tt.steps, 30)))
			_, err := dialect.Assemble(reply.Body, true)
			if _, ok := errors.AsType[*APIError](err); !ok || !bytes.Contains(reply.Body, []byte("Hey!")) {
				t.Errorf("%s: %v after\n%s", name, err, reply.Body)
			}
		}
	})
}

func TestBrokenWholeReplyIsNoSuccess(t *testing.T) {
	upstream := NewUpstream(t, Script(Reply{Handler: func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"choices":[`)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}}))
	w := Start(t, upstream, Budget(3000))
	for _, steps := range []int{1, 20} {
		if reply := w.Post(Chat{}, ToolRun(steps, 30)); reply.Err == nil && reply.Status != http.StatusBadGateway {
			t.Errorf("%d steps: status %d, %s", steps, reply.Status, reply.Body)
		}
	}
}

func TestHangingUpCancelsTheUpstreamCall(t *testing.T) {
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, steps := range []int{1, 20} {
		cancelled := make(chan struct{})
		upstream.SetModel(Script(pausing(Chat{}, Reply{Text: "Hey! More."}, "Hey!", func(r *http.Request) {
			<-r.Context().Done()
			close(cancelled)
		})))
		ctx, hangUp := context.WithCancel(t.Context())
		reply := w.Open(ctx, http.MethodPost, "/v1/chat/completions", Chat{}.Encode(streamed(ToolRun(steps, 30))))
		readUntil(t, bufio.NewReader(reply.Body), "Hey!")
		hangUp()
		_ = reply.Body.Close()
		<-cancelled
	}
	if w.Stop(); strings.Count(w.Log(), `"status":499`) != 2 {
		t.Errorf("the log says:\n%s", w.Log())
	}
}

func chunks(data ...string) Reply {
	return Raw(200, "text/event-stream", "data: "+strings.Join(data, "\n\ndata: ")+"\n\n")
}

func delta(members string) string {
	return `{"id":"x","choices":[{"index":0,"delta":{` + members + `}}]}`
}

const (
	begin = `{"id":"x","choices":[{"index":0,"delta":{"role":"assistant"}}]}`
	stop  = `{"id":"x","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`
)

func TestIrregularCallDeltas(t *testing.T) {
	const search = `"function":{"name":"_recall_meta","arguments":"{\"query\":\"step\"}"}`
	const read = `"function":{"name":"read","arguments":"{}"}`
	own := []Call{{ID: "b", Name: "read", Arguments: "{}"}}
	calls := func(list string) string { return delta(`"tool_calls":[` + list + `]`) }
	tests := []struct {
		name   string
		deltas []string
		want   []Call // nil: the round is hidden
	}{
		{"no index", []string{calls(`{"id":"a",` + search + `}`), calls(`{"id":"b",` + read + `}`)}, own},
		{"index 0 twice", []string{calls(`{"index":0,"id":"a",` + search + `}`), calls(`{"index":0,"id":"b",` + read + `}`)}, own},
		{"one chunk", []string{calls(`{"index":0,"id":"a",` + search + `},{"index":1,"id":"b",` + read + `}`)}, own},
		{"no ids", []string{calls(`{` + search + `}`), calls(`{` + read + `}`)}, []Call{{Name: "read", Arguments: "{}"}}},
		{"split name", []string{
			calls(`{"index":0,"id":"a"}`), calls(`{"index":0,"function":{"name":"_re"}}`), calls(`{"index":0,"function":{"name":"call"}}`),
			calls(`{"index":0,"function":{"name":"_meta","arguments":"{\"pa"}}`), calls(`{"index":0,"function":{"arguments":"ge\":1}"}}`),
		}, nil},
		{"repeated name", []string{
			calls(`{"index":0,"id":"a","function":{"name":"_recall_meta","arguments":"{"}}`),
			calls(`{"index":0,"id":"a","function":{"name":"_recall_meta","arguments":"}"}}`),
		}, nil},
		{"a name that only begins alike", []string{calls(`{"index":3,"id":"b","function":{"name":"_rec","arguments":"{}"}}`)}, []Call{{ID: "b", Name: "_rec", Arguments: "{}"}}},
		{"late signature", []string{
			calls(`{"index":0,"id":"a",` + search + `},{"index":1,"id":"b",` + read + `}`),
			calls(`{"index":0,"extra_content":{"google":{"thought_signature":"sig"}}}`),
		}, []Call{{ID: "b", Name: "read", Arguments: "{}", Signature: "sig"}}},
	}
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, tt := range tests {
		upstream.SetModel(Script(chunks(slices.Concat([]string{begin}, tt.deltas, []string{stop, "[DONE]"})...), Reply{Text: "ok"}))
		answer := w.Ask(Chat{}, streamed(ToolRun(20, 30)))
		if !slices.Equal(answer.Calls, tt.want) || (answer.Text == "ok") != (tt.want == nil) || bytes.Contains(answer.Body, []byte("_recall")) {
			t.Errorf("%s: the client got\n%s", tt.name, answer.Body)
		}
	}
}

func TestOddChunksPass(t *testing.T) {
	t.Parallel()
	odd := chunks(`{"id":"","choices":[],"prompt_filter_results":[]}`, begin, `{"id":"x","choices":[{"index":0,"content_filter_results":{}}]}`,
		delta(`"content":"`+strings.Repeat("a", 4<<20)+`"`), stop, "[DONE]")
	upstream := NewUpstream(t, Script(odd))
	w := Start(t, upstream, Budget(3000))
	untouched, compacted := w.Post(Chat{}, streamed(ToolRun(1, 1))), w.Post(Chat{}, streamed(ToolRun(20, 30)))
	if !bytes.Equal(untouched.Body, bytes.ReplaceAll(compacted.Body, []byte(": keep-alive\n\n"), nil)) || len(untouched.Body) < 4<<20 {
		t.Errorf("the streams differ: %.600s", compacted.Body)
	}
	if bytes.Contains(upstream.Last().Body, []byte("stream_options")) {
		t.Error("winnow asked for usage")
	}
}

func TestSignedReasoningGoesBackWholeAndNotToTheClient(t *testing.T) {
	details := func(members string) string {
		return delta(`"reasoning_details":[{"type":"reasoning.text","index":0,` + members + `}]`)
	}
	upstream := NewUpstream(t, Script(chunks(begin, details(`"text":"I need ","format":"f"`), details(`"text":"it","format":"f"`), details(`"signature":"SIG"`),
		delta(`"vendor_state":{"a":1.50}`), delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"_recall_meta","arguments":"{}"}}]`), stop, "[DONE]"), Reply{Text: "ok"}))
	answer := Start(t, upstream, Budget(3000)).Ask(Chat{}, streamed(ToolRun(20, 30)))
	const want = `"reasoning_details":[{"type":"reasoning.text","index":0,"text":"I need it","format":"f","signature":"SIG"}],"vendor_state":{"a":1.50}`
	if sent := upstream.Last().Body; !bytes.Contains(sent, []byte(want)) || bytes.Contains(answer.Body, []byte("SIG")) {
		t.Errorf("the upstream got %s\nthe client got %s", sent[len(sent)-1500:], answer.Body)
	}
}

func TestErrorUnderAStatusOfSuccessPasses(t *testing.T) {
	const failure = `{"error":{"message":"provider down","code":502}}`
	upstream := NewUpstream(t, Script(Raw(200, "application/json", failure), chunks(begin, failure, stop, "[DONE]")))
	w := Start(t, upstream, Budget(3000))
	if reply := w.Post(Chat{}, ToolRun(20, 30)); string(reply.Body) != failure {
		t.Errorf("got %s", reply.Body)
	}
	if reply := w.Post(Chat{}, streamed(ToolRun(20, 30))); !strings.HasSuffix(string(reply.Body), failure+"\n\n") {
		t.Errorf("got %s", reply.Body)
	}
}
