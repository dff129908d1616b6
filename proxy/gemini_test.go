package proxy_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/provider"
	. "winnow/internal/testkit/proxytest"
)

const geminiModel = "gemini-4-argon"

var onVertex = Gemini{OnVertex: true}

func geminiRun(steps, lines int) Prompt {
	prompt := ToolRun(steps, lines)
	prompt.Model, prompt.Stream = geminiModel, true
	return prompt
}

func TestGeminiStreamThatGoesWrongEndsWithItsCause(t *testing.T) {
	t.Parallel()
	const failure = "{\n \"error\": {\"code\": 503, \"message\": \"The model is overloaded.\", \"status\": \"UNAVAILABLE\"}\n}"
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for dialect, beforeEvent := range map[Gemini]string{{}: "data: ", onVertex: ",\r\n"} {
		torn, _, _ := strings.Cut(string(dialect.Render(Reply{Text: "Hey! More."}, "r", true)), " Mor")
		begun := torn[:strings.LastIndex(torn, beforeEvent)]
		streams := map[string]string{torn: "ended inside an event", begun: "ended before its last event", begun + failure + "\n": "overloaded"}
		if dialect.OnVertex {
			streams = map[string]string{torn: "ended inside an event", begun: "ended inside", begun + "," + failure + "]": "overloaded", begun + "<html>": "not a JSON array"}
		}
		for stream, want := range streams {
			upstream.SetModel(Script(Raw(200, provider.StreamType(dialect), stream)))
			for _, steps := range []int{1, 20} { // untouched, and watched for recalls
				body := bytes.ReplaceAll(w.Post(dialect, geminiRun(steps, 30)).Body, []byte(failure), []byte(strings.ReplaceAll(failure, "\n", "")))
				answer, err := dialect.Assemble(body, true)
				if got, ok := errors.AsType[*APIError](err); !ok || !strings.Contains(got.Message, want) || got.Type != "UNAVAILABLE" || answer.Text != "Hey!" {
					t.Errorf("%s, %d steps: got %q and %v, want an error with %q", dialect.Name(), steps, answer.Text, err, want)
				}
				// Gemini CLI's SDK takes an error after "data:" for an empty chunk.
				if bytes.Contains(body, []byte(`data: {"error"`)) {
					t.Errorf("the error is not bare: %s", body)
				}
			}
		}
	}
}

func TestGeminiRepliesWithoutAnAnswerPass(t *testing.T) {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(3000))
	for _, body := range []string{
		`{"promptFeedback":{"blockReason":"SAFETY"}}`,
		`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`,
		`{"usageMetadata":{"promptTokenCount":900}}`,
	} {
		for _, steps := range []int{1, 20} {
			for _, stream := range []bool{false, true} {
				prompt, reply := geminiRun(steps, 30), Raw(200, "application/json", body)
				want := body
				if prompt.Stream = stream; stream {
					want = "data: " + body + "\n\n"
					reply = Raw(200, "text/event-stream", want)
				}
				upstream.SetModel(Script(reply))
				got := w.Post(Gemini{}, prompt)
				if cut := stream && !strings.Contains(body, "Reason"); cut != strings.Contains(string(got.Body), "broke off") || !cut && (string(got.Body) != want || got.Err != nil) {
					t.Errorf("%d steps: %q became %q, %v", steps, want, got.Body, got.Err)
				}
			}
		}
	}
}

func TestOwnErrorsHaveGooglesShape(t *testing.T) {
	t.Parallel()
	w := Start(t, NewUpstream(t, nil), nil)
	reply := w.Do(http.MethodPost, Route(Gemini{}, Prompt{}), []byte(`{"contents":[`))
	if got := reply.Failure(); got.Type != "INVALID_ARGUMENT" || got.Code != "invalid_json" || !bytes.HasPrefix(reply.Body, []byte(`{"error":{"code":400,`)) {
		t.Errorf("got %s", reply.Body)
	}
	if reply = w.Do(http.MethodPost, "/u/none/v1beta/models/m:countTokens", []byte(`{}`)); reply.Failure().Type != "NOT_FOUND" {
		t.Errorf("got %s", reply.Body)
	}
}

func TestGeminiGoesToItsModelsUpstreamWithTheHeldKey(t *testing.T) {
	t.Parallel()
	general, google := NewUpstream(t, nil), NewUpstream(t, nil)
	w := Start(t, general, func(c *config.Config) {
		c.Clients = []config.Client{{Name: "a", Keys: []string{Key}}}
		c.Upstreams = []config.Upstream{{Name: "google", URL: strings.TrimSuffix(google.URL, "/v1") + "/v1beta", Key: "held", Models: []string{"gemini-*"}}}
	})
	for _, path := range []string{"/v1beta/models/" + geminiModel + ":generateContent", "/v1beta/models/" + geminiModel + ":countTokens"} {
		if reply := w.Do(http.MethodPost, path, Gemini{}.Encode(ToolRun(1, 1)), "Authorization", "", "X-Goog-Api-Key", Key); reply.Status != http.StatusOK {
			t.Fatalf("%s", reply.Body)
		}
		if sent := google.Last(); sent.URI != path || sent.Header.Get("X-Goog-Api-Key") != "held" {
			t.Errorf("the upstream got %s with %v", sent.URI, sent.Header)
		}
	}
}

// Python's SDK keeps each chunk of a reply as a content, and mixes the two spellings of names.
func TestGeminiInEverySpellingIsTrimmed(t *testing.T) {
	t.Parallel()
	contents := []string{`{"parts":{"text":"Find the fault."}}`}
	for step := range 20 {
		contents = append(contents,
			`{"role":"model","parts":[{"text":"I will "}]},{"role":"MODEL","parts":[{"text":"read."}]}`,
			fmt.Sprintf(`{"role":"model","parts":[{"function_call":{"id":"a%d","name":"read","args":{"n":%[1]d}},"thought_signature":"c2ln"},{"function_call":{"name":"list"}}]}`, step),
			fmt.Sprintf(`{"role":"function","parts":[{"function_response":{"id":"made-up","name":"list","response":{"files":[1,2],"text":%q}}},`+
				`{"function_response":{"name":"read","response":{"result":%q}}}]}`, Output(100+step, 10), Output(step, 30)))
	}
	body := `{"system_instruction":{"parts":{"text":"Be careful."}},"tools":[{"google_search":{}},{"function_declarations":[{"name":"read"},{"name":"list"}]}],` +
		`"tool_config":{"function_calling_config":{"stream_function_call_arguments":true}},"contents":[` + strings.Join(contents, ",") + `]}`
	upstream := NewUpstream(t, nil)
	reply := Start(t, upstream, Budget(1500)).Do(http.MethodPost, Route(Gemini{}, Prompt{Model: geminiModel}), []byte(body), UncheckedHeader, "1")
	sent := string(upstream.Last().Body)
	count := func(text string) int { return strings.Count(sent, text) }
	if reply.Number("X-Winnow-Tokens-Sent") > 1500 || len(sent) > len(body)/3 || count(`"function_call"`) != count(`"function_response"`) || count("I will ") != count(`"read."`) ||
		count("c2ln")+count("stream_function")+count("functionDeclarations")+count("thoughtSignature") > 0 || count(`{"name":"list"},{"name":"_recall"`) != 1 {
		t.Errorf("the upstream got %s", sent)
	}
}

func TestGeminiWithHistoryAtTheProviderPassesUntouched(t *testing.T) {
	t.Parallel()
	upstream, prompt := NewUpstream(t, nil), geminiRun(20, 30)
	prompt.Extra = `"cachedContent":"cachedContents/abc"`
	if Start(t, upstream, Budget(3000)).Ask(Gemini{}, prompt); !bytes.Equal(upstream.Last().Body, Gemini{}.Encode(prompt)) {
		t.Errorf("the upstream got %s", upstream.Last().Body)
	}
}

func TestGeminiContinuationGetsTheSameView(t *testing.T) {
	t.Parallel()
	upstream, prompt := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "step 2") }, Reply{Text: "The first half"})), geminiRun(20, 30)
	w := Start(t, upstream, Budget(3000))
	w.Ask(Gemini{}, prompt)
	first := upstream.Last()
	upstream.SetModel(nil)
	prompt.Extra = `"continuationToken":"dG9rZW4="`
	if w.Ask(Gemini{}, prompt); !slices.EqualFunc(upstream.Last().Elements, first.Elements, slices.Equal) || upstream.Last().Extra != prompt.Extra {
		t.Errorf("after\n%s\nthe upstream got\n%s", first.Body, upstream.Last().Body)
	}
}

func TestHiddenRoundSurvivesIDsThatTheClientMakesUp(t *testing.T) {
	t.Parallel()
	calls := ToolStep(21, 3)[0].Calls
	upstream, prompt := NewUpstream(t, asking(func(r *Request) Reply { return Search(r, "step 2") }, Reply{Calls: calls})), geminiRun(18, 30)
	w := Start(t, upstream, Budget(8000))
	next := prompt.With(w.Ask(onVertex, prompt).Message, ToolStep(21, 3)[1])
	last := upstream.Last()
	upstream.SetModel(nil)
	body := bytes.Replace(onVertex.Encode(next), []byte(`"name":"read","args":{"known_as":"call_21"`), []byte(`"id":"made-up","name":"read","args":{"known_as":"call_21"`), 1)
	if w.Do(http.MethodPost, Route(onVertex, next), body); !upstream.Last().Extends(last) {
		t.Errorf("after\n%s\nthe upstream got\n%s", last.Body, upstream.Last().Body)
	}
}

// maskAsGeminiCLI replaces all but the newest results, once enough of them can go.
func maskAsGeminiCLI(messages []Message) (masked bool) {
	const spared, batch = 11, 7
	var whole []int
	for i, m := range messages {
		if m.Role == "tool" && !strings.HasPrefix(m.Text, "<tool_output_masked>") {
			whole = append(whole, i)
		}
	}
	if len(whole) < spared+batch {
		return false
	}
	for _, i := range whole[:len(whole)-spared] {
		messages[i].Text = fmt.Sprintf("<tool_output_masked>\n%.100s\n\nFull output available at: /tmp/%d.txt\n</tool_output_masked>", messages[i].Text, i)
	}
	return true
}

// playMasked plays a run in which the client may mask, and returns how often the
// upstream's prefix moved and how often the client masked.
func playMasked(t *testing.T, change func(*config.Config), mask func([]Message) bool) (moves, maskings int) {
	t.Helper()
	upstream := NewUpstream(t, nil)
	upstream.Cache.TTL, upstream.Cache.Minimum = time.Hour, 1
	upstream.Expect(ErrBound)
	w, prompt := Start(t, upstream, change), geminiRun(0, 0)
	var previous *Request
	conversations := map[string]bool{}
	for step := 1; step <= 60; step++ {
		masked, next := mask(prompt.Messages), ToolStep(step, 30)
		upstream.SetModel(Script(Reply{Calls: next[0].Calls}))
		answer := w.Ask(Gemini{}, prompt)
		rounds := upstream.Take()
		if previous != nil && (len(rounds) > 1 || !rounds[0].Extends(previous)) {
			if moves++; !masked && (len(rounds) > 1 || answer.Header.Get("X-Winnow-Compacted") == "") {
				t.Errorf("step %d: the prefix moved for no reason, in %d rounds", step, len(rounds))
			}
		}
		if masked {
			maskings++
		}
		conversations[answer.Header.Get("X-Winnow-Conversation")] = true
		previous, prompt = rounds[len(rounds)-1], prompt.With(answer.Message, next[1])
	}
	if len(conversations) != 1 {
		t.Errorf("the run became %d conversations", len(conversations))
	}
	return moves, maskings
}

func TestClientsOwnMaskingMovesThePrefixOnlyWhenItHappens(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*config.Config){"budget": Budget(7000), "automatic": func(c *config.Config) { c.Keep = 2000 }} {
		usual, _ := playMasked(t, change, func([]Message) bool { return false })
		moves, maskings := playMasked(t, change, maskAsGeminiCLI)
		// A masking moves the prefix once, and may bring the next compaction forward.
		if maskings == 0 || moves > usual+2*maskings {
			t.Errorf("%s: %d moves with %d maskings, and %d with none", name, moves, maskings, usual)
		}
	}
}

func TestSignatureRefusedInMidReplyIsNotSentAgain(t *testing.T) {
	t.Parallel()
	const refused = `data: {"candidates":[{"content":{"parts":[{"text":"Hm.","thought":true}]}}]}` + "\n\n" +
		`{"error":{"code":400,"message":"Invalid thought signature.","status":"INVALID_ARGUMENT"}}` + "\n"
	for _, steps := range []int{1, 20} {
		next := ToolStep(21, 3)
		upstream := NewUpstream(t, Script(Reply{Calls: next[0].Calls}, Raw(200, "text/event-stream", refused), Reply{Text: "ok"}))
		w, prompt := Start(t, upstream, Budget(4000)), geminiRun(steps, 30)
		turn := w.Ask(Gemini{}, prompt).Message
		prompt = prompt.With(turn, next[1])
		for _, wanted := range []bool{true, false} {
			if w.Post(Gemini{}, prompt); bytes.Contains(upstream.Last().Body, []byte(turn.Signature)) != wanted {
				t.Errorf("%d steps: the signature must be sent: %t", steps, wanted)
			}
		}
	}
}

func TestGatewaysSignaturesOfGeminiGetTheStandIn(t *testing.T) {
	t.Parallel()
	upstream, prompt := NewUpstream(t, nil), geminiRun(20, 30)
	w := Start(t, upstream, Budget(1000)) // which compacts at every step
	for old, signed := range map[string]string{
		`"type":"function","function":{"name":"read","a`: `"provider_specific_fields":{"thought_signature":"c2ln"},`,
		`"tool_calls"`: `"reasoning_details":[{"type":"reasoning.encrypted","format":"google-gemini-v1","data":"c2ln"}],`,
	} {
		w.Do(http.MethodPost, Route(Chat{}, prompt), bytes.ReplaceAll(Chat{}.Encode(prompt), []byte(old), []byte(signed+old)), UncheckedHeader, "1")
		if sent := string(upstream.Last().Body); strings.Contains(sent, "c2ln") || !strings.Contains(sent, strings.Replace(signed, "c2ln", "skip_thought_signature_validator", 1)) {
			t.Errorf("the upstream got %s", sent)
		}
	}
}
