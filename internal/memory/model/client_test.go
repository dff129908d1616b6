package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/turn"
)

type colour struct {
	Colour string `json:"colour"`
}

var question = Question{Purpose: "test", System: "Answer in JSON.", User: "Which colour?", Needs: "colour"}

func answerWith(w http.ResponseWriter, content string) {
	quoted, _ := json.Marshal(content)
	_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"content":%s}}],
		"usage":{"prompt_tokens":30,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":10}}}`, quoted)
}

func serve(t *testing.T, handler http.HandlerFunc) config.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return config.Config{Upstream: server.URL + "/v1", UpstreamKey: "upstream-key", Memory: config.Memory{Model: "m", EmbeddingModel: "e"}}
}

func TestUpstreamKeyGoesOnlyToTheUpstream(t *testing.T) {
	var seen string
	record := func(w http.ResponseWriter, r *http.Request) {
		seen = r.URL.RequestURI() + "|" + r.Header.Get("Authorization") + "|" + r.Header.Get("Api-Key")
		answerWith(w, `{"colour":"red"}`)
	}
	cfg, other := serve(t, record), serve(t, record).Upstream
	tests := []struct{ name, base, key, want string }{
		{"default", "", "", "/v1/chat/completions|Bearer upstream-key|"},
		{"the upstream by name", cfg.Upstream + "/", "", "/v1/chat/completions|Bearer upstream-key|"},
		{"own key", "", "own", "/v1/chat/completions|Bearer own|"},
		{"elsewhere", other, "", "/v1/chat/completions||"},
		{"azure", other + "?api-version=1", "own", "/v1/chat/completions?api-version=1||own"},
	}
	for _, tt := range tests {
		cfg.Memory.BaseURL, cfg.Memory.Key = tt.base, tt.key
		if err := New(cfg, nil).Ask(t.Context(), question, &colour{}); err != nil || seen != tt.want {
			t.Errorf("%s: sent %q (%v), want %q", tt.name, seen, err, tt.want)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.Upstream, http.StatusTemporaryRedirect)
	})
	if err := New(cfg, nil).Ask(t.Context(), question, &colour{}); err == nil || !strings.Contains(err.Error(), "redirects") {
		t.Errorf("Ask = %v, want an error that names the redirect", err)
	}
}

func TestRefusedResponseFormatIsDroppedForGood(t *testing.T) {
	var formats []bool
	client := New(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		formats = append(formats, strings.Contains(string(body), "response_format"))
		if formats[len(formats)-1] {
			http.Error(w, `{"error":"unknown field"}`, http.StatusBadRequest)
			return
		}
		answerWith(w, `{"colour":"red"}`)
	}), nil)
	for range 2 {
		if err := client.Ask(t.Context(), question, &colour{}); err != nil {
			t.Fatal(err)
		}
	}
	if want := []bool{true, false, false}; !slices.Equal(formats, want) {
		t.Errorf("response_format sent: %v, want %v", formats, want)
	}
}

func TestRefusalKeepsItsWaitAndLosesTheKey(t *testing.T) {
	err := New(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		http.Error(w, `{"error":{"message":"upstream-key is over its limit"}}`, http.StatusTooManyRequests)
	}), nil).Ask(t.Context(), question, &colour{})
	want := StatusError{Status: 429, Message: "[key] is over its limit", RetryAfter: 7 * time.Second}
	if got, ok := errors.AsType[*StatusError](err); !ok || !reflect.DeepEqual(*got, want) {
		t.Errorf("Ask = %#v, want %#v", err, want)
	}
}

func TestMalformedReplyIsStillCounted(t *testing.T) {
	var got Call
	cfg := serve(t, func(w http.ResponseWriter, _ *http.Request) { answerWith(w, "red") })
	err := New(cfg, func(_ context.Context, call Call) { got = call }).Ask(t.Context(), question, &colour{})
	usage := turn.Usage{Reported: true, Input: 30, Output: 7, CacheRead: 10, CacheReported: true}
	if want := (Call{"test", "m", usage, got.Duration, true}); !errors.Is(err, ErrMalformed) || !reflect.DeepEqual(got, want) {
		t.Errorf("Ask = %v and reported %+v, want ErrMalformed and %+v", err, got, want)
	}
}

func TestEmbeddingsComeInTheOrderOfTheirTexts(t *testing.T) {
	client := New(serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Input) > EmbedBatch {
			t.Errorf("got %d inputs (%v)", len(request.Input), err)
		}
		var items []string
		for i, text := range slices.Backward(request.Input) {
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%s]}`, i, text))
		}
		_, _ = fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
	}), nil)
	var texts []string
	var want [][]float32
	for i := range EmbedBatch {
		texts, want = append(texts, strconv.Itoa(i)), append(want, []float32{float32(i)})
	}
	if got, err := client.Embed(t.Context(), "test", texts); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("Embed = %v, %v; want %v", got, err, want)
	}
	if _, err := client.Embed(t.Context(), "test", []string{"1", "1,2"}); !errors.Is(err, ErrMalformed) {
		t.Errorf("vectors of two lengths gave %v, want ErrMalformed", err)
	}
}

func TestNoModel(t *testing.T) {
	client := New(config.Config{}, nil)
	_, embedErr := client.Embed(t.Context(), "test", []string{"a"})
	if askErr := client.Ask(t.Context(), question, &colour{}); !errors.Is(askErr, ErrNotConfigured) || !errors.Is(embedErr, ErrNotConfigured) {
		t.Errorf("got %v and %v, want ErrNotConfigured", askErr, embedErr)
	}
}

func TestASchemaIsAskedForUntilItIsRefused(t *testing.T) {
	var asked []string
	client := New(serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Format struct{ Type string } `json:"response_format"`
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		asked = append(asked, request.Format.Type)
		if request.Format.Type == "json_schema" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"{}"}}]}`)
	}), nil)
	for range 2 {
		if err := client.Ask(t.Context(), Question{Schema: `{"type":"object"}`}, &struct{}{}); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Join(asked, " "); got != "json_schema json_object json_object" {
		t.Errorf("asked for %s", got)
	}
}

func TestAReplyOfEmptyObjectsIsNotDecoded(t *testing.T) {
	client := New(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices":[%s{}]}`, strings.Repeat("{},", chatReply.values+1))
	}), nil)
	if err := client.Ask(t.Context(), question, &colour{}); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), "JSON values") {
		t.Errorf("got %v, want the limit named", err)
	}
}
