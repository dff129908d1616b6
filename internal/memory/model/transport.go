package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"winnow/internal/base/rawjson"
)

const (
	maxErrorBody    = 64 << 10
	maxErrorMessage = 500
)

// A replyLimit bounds what decoding a reply can cost: "{}," becomes a whole struct.
type replyLimit struct{ bytes, values int }

var chatReply, embeddingReply = replyLimit{2 << 20, 20_000}, replyLimit{16 << 20, EmbedBatch * 10_000}

func (l replyLimit) read(from io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(from, int64(l.bytes)+1))
	if len(body) > l.bytes || rawjson.CountValues(body) > l.values {
		return nil, fmt.Errorf("%w: it is over %d MiB or %d JSON values", ErrMalformed, l.bytes>>20, l.values)
	}
	return body, err
}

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
	if reply.StatusCode >= http.StatusBadRequest {
		return nil, t.refusal(reply) // go-openai's own errors drop the headers
	}
	limit := chatReply
	if strings.HasSuffix(r.URL.Path, "/embeddings") {
		limit = embeddingReply
	}
	body, err := limit.read(reply.Body)
	_ = reply.Body.Close()
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, err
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

func (t transport) refusal(reply *http.Response) *StatusError {
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBody)) // the status alone will do
	message := string(body)
	var usual openai.ErrorResponse
	if json.Unmarshal(body, &usual) == nil && usual.Error != nil {
		message = usual.Error.Message
	}
	if t.key != "" {
		message = strings.ReplaceAll(message, t.key, "[key]")
	}
	return &StatusError{reply.StatusCode, fmt.Sprintf("%.*s", maxErrorMessage, message), retryAfter(reply.Header.Get("Retry-After"))}
}
