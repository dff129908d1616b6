package demo

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/sashabaranov/go-openai"

	"winnow/internal/tokens"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

// A round is one request as the upstream received it, and its reply.
type round struct {
	prompt []message
	tokens int
	reply  message
}

// An upstream serves the scripted model as Chat Completions.
type upstream struct {
	mu     sync.Mutex // guards rounds
	rounds []round
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, promptTokens, err := readRequest(r)
	if err != nil || request.Stream {
		apierror.Write(w, apierror.New(http.StatusBadRequest, "scripted_upstream", "the demo's upstream answers only chat completions that are not streamed"))
		return
	}
	reply := respond(request.Messages)
	u.mu.Lock()
	u.rounds = append(u.rounds, round{request.Messages, promptTokens, reply})
	u.mu.Unlock()

	finish, written := openai.FinishReasonStop, reply.Content
	for _, call := range reply.ToolCalls {
		finish, written = openai.FinishReasonToolCalls, written+call.Function.Arguments
	}
	replyTokens := tokens.O200k().Count(written)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{ // a caller who left needs no answer
		ID: "chatcmpl-demo", Object: "chat.completion", Model: request.Model,
		Choices: []openai.ChatCompletionChoice{{Message: reply, FinishReason: finish}},
		Usage:   openai.Usage{PromptTokens: promptTokens, CompletionTokens: replyTokens, TotalTokens: promptTokens + replyTokens},
	})
}

func readRequest(r *http.Request) (request openai.ChatCompletionRequest, promptTokens int, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return request, 0, err
	}
	parsed, err := wire.Parser{}.Parse(chat.Format{}, body)
	if err != nil {
		return request, 0, err
	}
	err = json.Unmarshal(body, &request)
	return request, parsed.History.Tokens(), err
}

// take returns the rounds since it was last called.
func (u *upstream) take() (rounds []round) {
	u.mu.Lock()
	defer u.mu.Unlock()
	rounds, u.rounds = u.rounds, nil
	return rounds
}
