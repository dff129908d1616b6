package endpoint

import (
	"net/url"
	"regexp"

	"winnow/internal/wire/anthropic"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/converse"
	"winnow/internal/wire/gemini"
	"winnow/internal/wire/responses"
)

// roots lists the first segments of the paths that winnow forwards to the upstream.
var roots = []root{
	{path: "/v1", replaced: true},
	{path: "/v1beta", replaced: true},  // Gemini
	{path: "/v1beta1", replaced: true}, // Gemini on Vertex AI
	{path: "/v1alpha", replaced: true},
	// Azure's clients send the upstream's whole path, which begins with /openai.
	{path: "/openai"},
	{path: "/model"}, // Bedrock
	{path: "/inference-profiles", host: controlHost},
	{path: "/foundation-models", host: controlHost},
}

// table lists the endpoints that winnow knows. If an endpoint has a Format, winnow
// parses its requests and may shorten them. Otherwise winnow only forwards the requests.
// The first row that matches a request applies.
var table = []*Endpoint{
	{path: ending(`/chat/completions`), Format: chat.Format{}, Maker: "openai"},
	{path: ending(`/responses`), Format: responses.Format{}, Maker: "openai"},
	messages,
	// winnow only forwards these calls, but it reads the usage in their replies to price
	// them.
	{path: ending(`/(?:embeddings|completions)`), Watcher: chat.Format{}, Maker: "openai"},
	{path: ending(`/responses/compact`), Watcher: responses.Format{}, Maker: "openai"},
	{ // Claude on Vertex AI.
		path: ending(`/publishers/anthropic/models/([^/]+):(?:rawPredict|streamRawPredict)`), Format: anthropic.Format{}, Maker: "anthropic",
		streamed: ":streamRawPredict", unstreamed: ":rawPredict", framing: func(*url.URL) Framing { return SSE{Strict: true} },
		notModel: "count-tokens", Ends: true,
	},
	{ // Bedrock's InvokeModel. The model may be an ARN, which has slashes.
		path: ending(`/model/(.+)/invoke(?:-with-response-stream)?`), Format: anthropic.Format{}, Maker: "aws.bedrock",
		streamed: "/invoke-with-response-stream", unstreamed: "/invoke", framing: bedrockFrames,
		Requires: "anthropic_version", Ends: true, writeError: writeAWSError,
	},
	{
		path: ending(`/model/(.+)/converse(?:-stream)?`), Watcher: converse.Watcher{}, Maker: "aws.bedrock",
		streamed: "/converse-stream", unstreamed: "/converse", framing: bedrockFrames, Ends: true, writeError: writeAWSError,
	},
	{ // Gemini, on Google's API and on Vertex AI.
		path: ending(`/(?:models|tunedModels|endpoints)/([^/]+):(?:generateContent|streamGenerateContent)`), Format: gemini.Format{}, Maker: "gcp.gemini",
		streamed: ":streamGenerateContent", unstreamed: ":generateContent", framing: googleFraming, keyHeader: "X-Goog-Api-Key", Ends: true,
	},
	{ // These requests pass unchanged. winnow picks the upstream by the model in the path.
		path: ending(`/models/([^/]+):(?:countTokens|embedContent|batchEmbedContents)`), keyHeader: "X-Goog-Api-Key", writeError: writeGoogleError,
	},
}

// The variable "messages" is Anthropic's own route. Microsoft Foundry, Bedrock Mantle and
// Bedrock's Messages API use the same route. The pattern includes /v1 so that it does not
// match other paths that end in /messages, such as the path of an OpenAI thread.
var messages = &Endpoint{path: ending(`/v1/messages`), Format: anthropic.Format{}, Maker: "anthropic", keyHeader: "X-Api-Key"}

// billedUnseen matches the other paths on which providers charge for a POST.
// winnow cannot tell what those calls cost, and counts them as unpriced.
var billedUnseen = ending(`/(?:images/\w+|audio/\w+|videos|batches|rerank|ocr|runs|fine_tuning/jobs)|:(?:predict|rawPredict|streamRawPredict|embedContent|batchEmbedContents|batchGenerateContent)`)

func ending(pattern string) *regexp.Regexp { return regexp.MustCompile(pattern + `/?$`) }
