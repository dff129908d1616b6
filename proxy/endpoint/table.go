package endpoint

import (
	"regexp"

	"winnow/internal/wire/anthropic"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/responses"
)

// roots lists how the paths that belong to the upstream begin.
var roots = []root{
	{path: "/v1", replaced: true},
	{path: "/openai"}, // Azure's clients name the whole path from here on
}

// table lists the endpoints that winnow manages. The first that matches counts.
var table = []*Endpoint{
	{path: ending(`/chat/completions`), Format: chat.Format{}, Maker: "openai"},
	{path: ending(`/responses`), Format: responses.Format{}, Maker: "openai"},
	messages,
}

// The version in this path tells it from other routes that end alike, such as a thread's messages.
var messages = &Endpoint{path: ending(`/v1/messages`), Format: anthropic.Format{}, Maker: "anthropic", keyHeader: "X-Api-Key"}

func ending(pattern string) *regexp.Regexp { return regexp.MustCompile(pattern + `/?$`) }
