// Package proxytest runs a whole winnow in a test, between the client and the
// upstream of package provider.
package proxytest

import "winnow/internal/testkit/provider"

// The provider's names, so that a test needs one import.
type (
	Answer    = provider.Answer
	APIError  = provider.APIError
	Bedrock   = provider.Bedrock
	Vertex    = provider.Vertex
	Call      = provider.Call
	Chat      = provider.Chat
	Dialect   = provider.Dialect
	Gemini    = provider.Gemini
	Message   = provider.Message
	Messages  = provider.Messages
	Cached    = provider.Cached
	Model     = provider.Model
	Prompt    = provider.Prompt
	Reply     = provider.Reply
	Report    = provider.Report
	Request   = provider.Request
	Response  = provider.Response
	Responses = provider.Responses
)

const UncheckedHeader = provider.UncheckedHeader

var (
	Clouds   = provider.Clouds
	Dialects = provider.Dialects
	ErrBound = provider.ErrBound
	IDs      = provider.IDs
	Raw      = provider.Raw
	Recall   = provider.Recall
	Route    = provider.Route
	Search   = provider.Search
	Seeker   = provider.Seeker
)
