// Package model makes winnow's own calls to an OpenAI-compatible endpoint.
// Nothing that winnow forwards passes through it.
package model

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"winnow/config"
	"winnow/internal/turn"
)

var (
	// ErrNotConfigured means that the settings name no model for the job.
	ErrNotConfigured = errors.New("no model is configured")
	// ErrMalformed means that the model answered, but not as it was asked to.
	ErrMalformed = errors.New("malformed reply")
	// ErrTooSlow means that a call ran out of time, as when a model never stops writing.
	ErrTooSlow = errors.New("the model took too long")
)

// callTimeout ends a call whose context would let it hang for ever.
const callTimeout = 5 * time.Minute

// A Call is one finished request to the endpoint, successful or not.
type Call struct {
	Purpose  string // a short constant, fit for a metric's label
	Model    string
	Usage    turn.Usage
	Duration time.Duration
	Failed   bool // a malformed reply fails, and still has its usage
}

// A Client is safe for concurrent use.
type Client struct {
	api       atomic.Pointer[openai.Client]
	chat      string
	embedding string
	report    func(context.Context, Call)

	// refusedFormats counts the kinds of response_format, from the strictest, that the endpoint has refused.
	refusedFormats atomic.Int32
}

// New returns a client for cfg.Memory. It calls report, unless that is nil,
// after each request and on the caller's goroutine.
func New(cfg config.Config, report func(context.Context, Call)) *Client {
	if report == nil {
		report = func(context.Context, Call) {}
	}
	c := &Client{chat: cfg.Memory.Model, embedding: cfg.Memory.EmbeddingModel, report: report}
	c.SetKeys(cfg)
	return c
}

// SetKeys applies cfg's key to every call from now on.
func (c *Client) SetKeys(cfg config.Config) {
	address, key := endpoint(cfg)
	base, query, _ := strings.Cut(address, "?")
	settings := openai.DefaultConfig(key)
	settings.BaseURL = base
	settings.HTTPClient = newTransport(query, key)
	c.api.Store(openai.NewClientWithConfig(settings))
}

// endpoint never pairs the upstream's key with another address.
func endpoint(cfg config.Config) (address, key string) {
	address, key = cfg.Memory.BaseURL, cfg.Memory.Key
	if address == "" {
		address = cfg.Upstream
	}
	if key == "" && strings.TrimRight(address, "/") == strings.TrimRight(cfg.Upstream, "/") {
		key = cfg.UpstreamKey
	}
	return address, key
}

// CanChat reports whether [Client.Ask] has a model.
func (c *Client) CanChat() bool { return c.chat != "" }

// EmbeddingModel names the model of [Client.Embed]; it is empty if there is none.
func (c *Client) EmbeddingModel() string { return c.embedding }

// call runs one request and reports it.
func (c *Client) call(ctx context.Context, purpose, name string, do func(context.Context) (openai.Usage, error)) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	start := time.Now()
	usage, err := do(limited)
	c.report(ctx, Call{Purpose: purpose, Model: name, Usage: convert(usage), Duration: time.Since(start), Failed: err != nil})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return ErrTooSlow
	}
	return err
}

func convert(u openai.Usage) turn.Usage {
	usage := turn.Usage{Reported: u.PromptTokens+u.CompletionTokens > 0, Input: u.PromptTokens, Output: u.CompletionTokens}
	if u.PromptTokensDetails != nil {
		usage.CacheReported, usage.CacheRead = true, u.PromptTokensDetails.CachedTokens
	}
	return usage
}
