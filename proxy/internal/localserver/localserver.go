// Package localserver asks Ollama, llama.cpp, LM Studio or vLLM for the window with
// which it serves a model. That window is often far smaller than the largest that the
// model supports.
package localserver

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	answerTime = 2 * time.Second
	// loadTime is how long to wait for a model to load. Ollama itself has the same limit.
	loadTime    = 5 * time.Minute
	answerBytes = 4 << 20
)

// A Server is an upstream that may turn out to be one of these local servers.
type Server struct {
	Base      url.URL // ends in /v1
	Header    http.Header
	Transport http.RoundTripper
}

// Window returns the size of a model's window in tokens, or 0 if the server does not
// report it.
func (s Server) Window(ctx context.Context, model string) int {
	if window, isOllama := s.ollama(ctx, model); isOllama {
		if window == 0 {
			// Ollama sets the window when it loads a model. A request with no prompt makes
			// it load the model.
			body, _ := json.Marshal(map[string]any{"model": model, "stream": false}) // cannot fail
			s.call(ctx, loadTime, http.MethodPost, "/api/generate", nil, body, &struct{}{})
			window, _ = s.ollama(ctx, model)
		}
		return window
	}
	if window := s.llamaCpp(ctx, model); window > 0 {
		return window
	}
	if window := s.listed(ctx, "/api/v0/models", model); window > 0 {
		return window
	}
	return s.listed(ctx, "/v1/models", model)
}

func (s Server) ollama(ctx context.Context, model string) (window int, isOllama bool) {
	var running struct {
		Models []struct {
			Model  string `json:"model"`
			Window int    `json:"context_length"`
		} `json:"models"`
	}
	s.call(ctx, answerTime, http.MethodGet, "/api/ps", nil, nil, &running)
	for _, loaded := range running.Models {
		if strings.EqualFold(loaded.Model, model) || strings.EqualFold(loaded.Model, model+":latest") {
			return max(loaded.Window, 0), true
		}
	}
	return 0, running.Models != nil
}

// llamaCpp returns the window of one of llama.cpp's slots. That server divides its
// context among slots, and each request runs in one slot.
func (s Server) llamaCpp(ctx context.Context, model string) int {
	var properties struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	s.call(ctx, answerTime, http.MethodGet, "/props", url.Values{"model": {model}}, nil, &properties)
	return properties.Slot.Window
}

func (s Server) listed(ctx context.Context, path, model string) int {
	var list struct {
		Data []struct {
			ID       string `json:"id"`
			LMStudio int    `json:"loaded_context_length"`
			VLLM     int    `json:"max_model_len"`
		} `json:"data"`
	}
	s.call(ctx, answerTime, http.MethodGet, path, nil, nil, &list)
	for _, entry := range list.Data {
		if entry.ID == model {
			return max(entry.LMStudio, entry.VLLM, 0)
		}
	}
	return 0
}

// The method "call" sends a request, and decodes the reply into the argument "answer". It
// ignores any failure, because each kind of server lacks the routes of the other kinds.
func (s Server) call(ctx context.Context, patience time.Duration, method, path string, query url.Values, body []byte, answer any) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	target := s.Base
	target.Path, target.RawPath = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), "/v1")+path, ""
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header = s.Header
	reply, err := s.Transport.RoundTrip(request)
	if err != nil {
		return
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(reply.Body, answerBytes)).Decode(answer)
	}
}
