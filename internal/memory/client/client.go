// Package client calls a running winnow's workspace routes, for subcommands.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"winnow/config"
	"winnow/internal/base/plainjson"
	"winnow/internal/web/apierror"
	"winnow/internal/web/caller"
	"winnow/internal/web/local"
)

// timeout leaves room for a route that waits for a slow model.
const timeout = 15 * time.Minute

// maxAnswer is well over the largest export.
const maxAnswer = 256 << 20

// A Client is one caller of one winnow. Empty fields come from the environment.
type Client struct {
	URL  string
	Key  string
	User string // the end user for whom it acts, if any
}

// Flags registers --url and --key. Their defaults are resolved at each call, so
// that --help never prints a key.
func (c *Client) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.URL, "url", "", "where winnow listens (default: $WINNOW_URL, else http://"+config.Default().Listen+")")
	flags.StringVar(&c.Key, "key", "", "the key that your agent sends (default: $WINNOW_KEY, else $OPENAI_API_KEY)")
}

// Path returns the path of a workspace, or of something in it.
func Path(workspace string, parts ...string) string {
	path := "/winnow/workspaces/" + url.PathEscape(workspace)
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// Get returns a route's JSON answer. The path may carry a query.
func Get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return Decode[Out](c.Do(ctx, http.MethodGet, path, "", nil))
}

// Send sends JSON and returns the JSON answer.
func Send[Out, In any](ctx context.Context, c *Client, method, path string, in In) (Out, error) {
	return Decode[Out](c.Do(ctx, method, path, "application/json", bytes.NewReader(plainjson.Line(in))))
}

// Delete removes what is at the path.
func (c *Client) Delete(ctx context.Context, path string) error {
	_, err := c.Do(ctx, http.MethodDelete, path, "", nil)
	return err
}

// Decode reads what [Client.Do] returns as JSON.
func Decode[Out any](body []byte, err error) (Out, error) {
	var out Out
	if err != nil || len(body) == 0 {
		return out, err
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, fmt.Errorf("the answer is not winnow's; check --url: %w", err)
	}
	return out, nil
}

// Do returns the body of the answer. A refusal gives an [apierror.Error] as well.
func (c *Client) Do(ctx context.Context, method, path, contentType string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	server := local.Find(c.base())
	request, err := http.NewRequestWithContext(ctx, method, server.URL+path, body)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	// For an agent that sends no key, the admin token takes the key's place.
	if key := cmp.Or(c.Key, os.Getenv("WINNOW_KEY"), os.Getenv("OPENAI_API_KEY"), server.Token); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	if c.User != "" {
		request.Header.Set(caller.UserHeader, c.User)
	}
	response, err := server.Client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from winnow at %s (is winnow serve running? see --url): %w", request.URL.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("reading winnow's answer: %w", err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return answer, refusal(response, answer)
	}
	return answer, nil
}

// base also accepts the base URL that an agent is given.
func (c *Client) base() string {
	base := cmp.Or(c.URL, os.Getenv("WINNOW_URL"), config.Default().Listen)
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	base, agents := strings.CutSuffix(strings.TrimRight(base, "/"), "/v1")
	if parent := base[:strings.LastIndexByte(base, '/')+1]; agents && strings.HasSuffix(parent, "/w/") {
		return strings.TrimSuffix(parent, "/w/")
	}
	return base
}

func refusal(response *http.Response, answer []byte) error {
	var body struct {
		Error struct{ Code, Message string }
	}
	if json.Unmarshal(answer, &body) != nil || body.Error.Message == "" {
		return apierror.New(response.StatusCode, "", "%s answered %s; check --url", response.Request.URL.Host, response.Status)
	}
	return apierror.New(response.StatusCode, body.Error.Code, "%s", strings.TrimPrefix(body.Error.Message, "winnow: "))
}
