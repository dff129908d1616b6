package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	openai "github.com/sashabaranov/go-openai"

	"winnow/internal/memory/client"
	"winnow/internal/memory/model"
	"winnow/internal/testkit/locomo"
)

const answerInstructions = `Answer the question from the facts. Use as few words as you can, in the facts' own words. Write dates like "8 May 2023". Reply with JSON only: {"answer": "..."}`

// measureAnswers has the model write facts from the turns, and then answer each
// question from what a search finds.
func measureAnswers(ctx context.Context, w *winnow, conversations []locomo.Conversation, out io.Writer) error {
	answerer := model.New(w.config, nil)
	var results []result
	for i, c := range conversations {
		workspace := fmt.Sprint("locomo-", i)
		if err := w.converse(ctx, workspace, c.Turns); err != nil {
			return err
		}
		for _, q := range c.Questions {
			found, size, err := w.search(ctx, workspace, q.Question)
			if err != nil {
				return err
			}
			var prompt strings.Builder
			for _, fact := range found {
				fmt.Fprintln(&prompt, fact.Text)
			}
			answer, err := ask(ctx, answerer, prompt.String()+"\nQuestion: "+q.Question)
			if err != nil {
				return err
			}
			results = append(results, result{i, q.Category, []float64{f1(answer, plain(q.Answer)), float64(size)}})
		}
	}
	fmt.Fprintf(out, "Answer F1 at %d tokens, with %s\n", w.config.Memory.MaxTokens, w.config.Memory.Model)
	return report(out, results, "F1", "tokens")
}

// converse sends the turns as a chat. A request cannot set its own time, so each
// turn says when it was.
func (w *winnow) converse(ctx context.Context, workspace string, turns []locomo.Text) error {
	chat := openai.ChatCompletionRequest{Model: "none"}
	for _, turn := range turns {
		chat.Messages = append(chat.Messages, openai.ChatCompletionMessage{Role: "user", Content: turn.Time.Format("(Said on Monday 2 January 2006) ") + turn.Text})
	}
	if err := w.turnOn(ctx, workspace); err != nil {
		return err
	}
	if _, err := client.Send[struct{}](ctx, &w.caller, http.MethodPost, "/w/"+workspace+"/v1/chat/completions", chat); err != nil {
		return err
	}
	return w.settle(ctx, workspace)
}

// ask scores a malformed reply as no answer, and waits out a busy endpoint.
func ask(ctx context.Context, answerer *model.Client, prompt string) (string, error) {
	var reply struct {
		Answer json.RawMessage `json:"answer"`
	}
	for pause := time.Second; ; pause *= 2 {
		err := answerer.Ask(ctx, model.Question{System: answerInstructions, User: prompt, Needs: "answer"}, &reply)
		if err == nil || errors.Is(err, model.ErrMalformed) {
			return plain(reply.Answer), nil
		}
		refusal, ok := errors.AsType[*model.StatusError](err)
		if !ok || refusal.Status != http.StatusTooManyRequests && refusal.Status < http.StatusInternalServerError || pause > time.Minute {
			return "", err
		}
		select {
		case <-time.After(max(pause, refusal.RetryAfter)):
		case <-ctx.Done():
		}
	}
}

// plain returns a JSON string's text, or any other value as it is written.
func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// f1 compares bags of words, without case, punctuation and articles.
func f1(answer, truth string) float64 {
	bag := func(text string) []string {
		split := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return slices.DeleteFunc(split, func(word string) bool { return word == "a" || word == "an" || word == "the" })
	}
	given, wanted := bag(answer), bag(truth)
	total, shared := len(given)+len(wanted), 0
	for _, word := range given {
		if at := slices.Index(wanted, word); at >= 0 {
			wanted = slices.Delete(wanted, at, at+1)
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(total, 1))
}
