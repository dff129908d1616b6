package provider

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// A Client calls an API. Its methods take headers as pairs of name and value.
type Client struct {
	URL  string // without /v1
	Key  string
	HTTP *http.Client
}

// NewClient returns a client that neither asks for compression nor undoes it.
func NewClient(url, key string) Client {
	return Client{url, key, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}}
}

// Open sends a request to a path, or to a whole URL, and leaves the reply unread.
func (c Client) Open(ctx context.Context, method, path string, body []byte, header ...string) (*http.Response, error) {
	if strings.HasPrefix(path, "/") {
		path = c.URL + path
	}
	request, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	request.Header.Set("Content-Type", "application/json")
	if strings.HasSuffix(request.URL.Path, Messages{}.Path()) {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return c.HTTP.Do(request)
}

// A Response is a reply that has been read.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	Err    error // of reading the body
}

// Read reads a reply and closes it.
func Read(reply *http.Response) Response {
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return Response{Status: reply.StatusCode, Header: reply.Header, Body: body, Err: err}
}

// Number returns a header's value, or 0.
func (r Response) Number(name string) int {
	number, _ := strconv.Atoi(r.Header.Get(name))
	return number
}

// Failure returns the error in the body, which is zero if there is none.
func (r Response) Failure() APIError {
	var google struct{ Error *geminiError }
	if decode(r.Body, &google) == nil && google.Error != nil && google.Error.Status != "" {
		return *google.Error.plain()
	}
	var body struct{ Error APIError }
	_ = decode(r.Body, &body)
	return body.Error
}

// Post is Do with the method POST.
func (c Client) Post(ctx context.Context, path string, body []byte, header ...string) (Response, error) {
	return c.Do(ctx, http.MethodPost, path, body, header...)
}

// Do sends a request, and fails unless a whole reply with a status of success comes.
func (c Client) Do(ctx context.Context, method, path string, body []byte, header ...string) (Response, error) {
	opened, err := c.Open(ctx, method, path, body, header...)
	if err != nil {
		return Response{}, err
	}
	reply := Read(opened)
	if reply.Status >= http.StatusMultipleChoices {
		return reply, fmt.Errorf("%s answered %s: %.300s", path, opened.Status, bytes.TrimSpace(reply.Body))
	}
	return reply, reply.Err
}

// Ask sends a prompt, and fails unless a well-formed answer comes.
func (c Client) Ask(ctx context.Context, dialect Dialect, prompt Prompt, header ...string) (answer Answer, err error) {
	reply, err := c.Post(ctx, Route(dialect, prompt), dialect.Encode(prompt), header...)
	if err == nil {
		answer, err = dialect.Assemble(reply.Body, prompt.Stream)
	}
	answer.Response = reply
	return answer, err
}

// An Answer is a model's reply as a client has assembled it.
type Answer struct {
	Message
	Response
	ID           string
	PromptTokens int
	Report       Report
	Comments     int // in the stream
}

// A Report is the member that winnow adds to a reply with hidden rounds.
type Report struct {
	Rounds           int `json:"recall_rounds"`
	PromptTokens     int `json:"hidden_prompt_tokens"`
	CompletionTokens int `json:"hidden_completion_tokens"`
}

// An APIError is the error in a reply.
type APIError struct{ Message, Type, Code string }

func (f *APIError) Error() string { return f.Code + ": " + f.Message }
