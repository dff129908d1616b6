package model

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const (
	maxReply        = 64 << 20
	maxErrorMessage = 500
)

// A StatusError is the endpoint's refusal. It never holds the key.
type StatusError struct {
	Status     int
	Message    string
	RetryAfter time.Duration // zero when the endpoint named no time
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the model's endpoint answered %d: %s", e.Status, e.Message)
}

// RefusedInput reports whether the endpoint objected to the request's content,
// so that sending the same again is of no use.
func RefusedInput(err error) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && (refusal.Status == http.StatusBadRequest ||
		refusal.Status == http.StatusRequestEntityTooLarge || refusal.Status == http.StatusUnprocessableEntity)
}

// retryAfterKey carries a *time.Duration, as go-openai's errors drop headers.
type retryAfterKey struct{}

// A transport adds what go-openai has no setting for.
type transport struct {
	client *http.Client
	query  string // of the base URL, such as Azure's api-version
	key    string
}

func newTransport(query, key string) transport {
	// A redirect could carry the key to another host.
	refuse := func(*http.Request, []*http.Request) error {
		return errors.New("the endpoint redirects; configure its final address")
	}
	return transport{client: &http.Client{CheckRedirect: refuse}, query: query, key: key}
}

func (t transport) Do(r *http.Request) (*http.Response, error) {
	r.URL.RawQuery = t.query
	if t.key != "" && r.URL.Query().Has("api-version") {
		r.Header.Del("Authorization")
		r.Header.Set(openai.AzureAPIKeyHeader, t.key)
	}
	reply, err := t.client.Do(r)
	if err != nil {
		return nil, fmt.Errorf("calling %s: %w", r.URL.Host, errors.Unwrap(err)) // without the URL, whose query may hold a key
	}
	if wait, ok := r.Context().Value(retryAfterKey{}).(*time.Duration); ok {
		*wait = retryAfter(reply.Header.Get("Retry-After"))
	}
	reply.Body = http.MaxBytesReader(nil, reply.Body, maxReply)
	return reply, nil
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// describe turns go-openai's two kinds of refusal into one.
func (c *Client) describe(err error, wait time.Duration) error {
	refusal := &StatusError{RetryAfter: wait}
	if request, ok := errors.AsType[*openai.RequestError](err); ok {
		refusal.Status, refusal.Message = request.HTTPStatusCode, string(request.Body)
	} else if api, ok := errors.AsType[*openai.APIError](err); ok {
		refusal.Status, refusal.Message = api.HTTPStatusCode, api.Message
	} else {
		return err
	}
	if c.key != "" {
		refusal.Message = strings.ReplaceAll(refusal.Message, c.key, "[key]")
	}
	refusal.Message = strings.ToValidUTF8(refusal.Message[:min(len(refusal.Message), maxErrorMessage)], "")
	return refusal
}
