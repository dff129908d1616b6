package proxy_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

func TestPartsAreCountedBySizeAndImagesByTheModel(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 2880, 1800))); err != nil {
		t.Fatal(err)
	}
	encoded := func(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }
	screenshot := `{"type":"image_url","image_url":{"detail":"original","url":"data:image/png;base64,` + encoded(file.String()) + `"}}`
	words := strings.Repeat(" word", 20_000)
	tests := []struct {
		model, part string
		want        int
	}{
		{"gpt-4o", screenshot, 1105},
		{"gpt-4o-mini", screenshot, 2833 + 6*5667},
		{"gpt-5.5", screenshot, 5130},
		{"gpt-4o", `{"type":"search_result","hits":[{"body":"` + words + `"}]}`, 20_000},
		{"gpt-4o", `{"type":"blob","data":"` + strings.Repeat("AAAA", 20_000) + `"}`, 20_000},
		{"gpt-4o", `{"type":"file","file":{"file_data":"data:text/plain;base64,` + encoded(words) + `"}}`, 20_000},
		{"gpt-4o", `{"type":"file","file":{"file_data":"` + encoded("%PDF-1.4 /Type /Pages"+strings.Repeat("<</Type /Page>>", 10)) + `"}}`, 11_050},
		{"gpt-4o", `{"type":"file","file":{"file_id":"file-1"}}`, 1105},
		{"gpt-4o", `{"type":"input_audio","input_audio":{"data":"` + strings.Repeat("AAAA", 20_000) + `"}}`, 1105},
	}
	w := Start(t, NewUpstream(t, nil), Budget(1_000_000))
	for _, tt := range tests {
		body := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":[%s]}]}`, tt.model, tt.part)
		if got := w.Do(http.MethodPost, chatPath, []byte(body)).Number("X-Winnow-Tokens-In"); got < tt.want || got > tt.want*5/4 {
			t.Errorf("%s: %.60s counts %d, want about %d", tt.model, tt.part, got, tt.want)
		}
	}
}

func TestBudgetHoldsAsTheUpstreamCounts(t *testing.T) {
	t.Parallel()
	const budget, thought = 8000, 600
	times := func(ratio float64) func(*Request) int {
		return func(r *Request) int { return int(ratio * float64(r.Tokens())) }
	}
	withReasoning := func(r *Request) int { return r.Tokens() + bytes.Count(r.Body, []byte(" hmm")) }
	tests := []struct {
		name     string
		counts   func(*Request) int
		window   int // past which the server drops text in silence
		thinking bool
	}{
		{"twice as many", times(2), 0, false},
		{"a tenth more", times(1.1), 0, false},
		{"half as many", times(0.5), 0, false},
		{"reasoning ignored", times(1), 0, true},
		{"reasoning ignored, and a third more", times(1.3), 0, true},
		{"reasoning counted", withReasoning, 0, true},
		{"truncated", times(1), 2000, false},
		{"truncated near the budget", times(1), 6500, false},
		{"truncated, with reasoning", withReasoning, 2000, true},
	}
	for _, tt := range tests {
		upstream := NewUpstream(t, func(r *Request) Reply {
			if tt.window > 0 {
				return Reply{Text: "ok", PromptTokens: min(tt.counts(r), tt.window)}
			}
			return Reply{Text: "ok", PromptTokens: tt.counts(r)}
		})
		// Excerpts leave room empty where there is nothing worth quoting, as here.
		w := Start(t, upstream, func(c *config.Config) { c.Budget, c.Policy = budget, "mask" })
		prompt, moves := ToolRun(0, 0), 0
		var before *Request
		for step := 1; step <= 70; step++ {
			prompt = prompt.With(ToolStep(step, 20)...)
			if tt.thinking {
				prompt.Messages[len(prompt.Messages)-2].Reasoning = strings.Repeat(" hmm", thought)
			}
			answer := w.Ask(Chat{}, prompt)
			sent := upstream.Take()[0]
			if tt.counts(sent) > budget || answer.Header.Get("X-Winnow-Over-Budget") != "" {
				t.Fatalf("%s, step %d: %d tokens, %v", tt.name, step, tt.counts(sent), answer.Header)
			}
			if before != nil && (len(sent.Elements) < len(before.Elements) || !reflect.DeepEqual(sent.Elements[:len(before.Elements)], before.Elements)) {
				if moves++; tt.counts(before) < budget*3/4 {
					t.Fatalf("%s, step %d: compacted at %d tokens", tt.name, step, tt.counts(before))
				}
			}
			before = sent
		}
		if moves == 0 {
			t.Errorf("%s: never compacted", tt.name)
		}
	}
}

func TestFirstReplyCorrectsTheNextRequest(t *testing.T) {
	upstream := NewUpstream(t, func(r *Request) Reply { return Reply{Text: "ok", PromptTokens: 4 * r.Tokens()} })
	w := Start(t, upstream, Budget(8000))
	w.Ask(Responses{}, ToolRun(10, 30))
	if answer := w.Ask(Responses{}, ToolRun(11, 30)); answer.PromptTokens > 8000 {
		t.Errorf("the second request has %d tokens", answer.PromptTokens)
	}
}

func TestWhatHostedToolsReadIsNoPartOfThePrompt(t *testing.T) {
	const searched = `{"id":"r","output":[{"type":"web_search_call","id":"w"}],"usage":{"input_tokens":90000}}`
	upstream := NewUpstream(t, Script(Raw(200, "application/json", searched)))
	w := Start(t, upstream, Budget(8000))
	w.Post(Responses{}, ToolRun(10, 30))
	if w.Post(Responses{}, ToolRun(11, 30)); !bytes.Equal(upstream.Last().Body, Responses{}.Encode(ToolRun(11, 30))) {
		t.Error("a request that fits was compacted")
	}
}
