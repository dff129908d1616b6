package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Clouds is the clouds' own endpoints for those formats.
var Clouds = []Dialect{Vertex{}, Bedrock{}, Gemini{OnVertex: true}}

// A routed is a Dialect whose path says something about the request.
type routed interface {
	// route returns the whole path of a prompt.
	route(Prompt) string
	// readRoute takes what a decoded path says, and reports whether the path is the dialect's.
	readRoute(path string, into *Prompt) bool
}

// Route returns the path, with any query, to which a client of winnow sends a prompt.
func Route(dialect Dialect, prompt Prompt) string {
	if d, ok := dialect.(routed); ok {
		return d.route(prompt)
	}
	return "/v1" + dialect.Path()
}

// readRoute reports whether a path at the upstream is a dialect's.
func readRoute(dialect Dialect, path string, into *Prompt) bool {
	if d, ok := dialect.(routed); ok {
		return d.readRoute(path, into)
	}
	return strings.HasSuffix(path, dialect.Path()) && !strings.Contains(path, "/threads/")
}

// StreamType returns the Content-Type of a dialect's streams.
func StreamType(dialect Dialect) string {
	if dialect == (Bedrock{}) {
		return "application/vnd.amazon.eventstream"
	}
	if dialect == (Gemini{OnVertex: true}) {
		return "application/json"
	}
	return "text/event-stream"
}

// IsMessages reports whether a dialect is Anthropic's format, on any endpoint.
func IsMessages(dialect Dialect) bool {
	return dialect == Messages{} || dialect == Vertex{} || dialect == Bedrock{}
}

// encodeForCloud returns a body that has the API's version in place of the model.
func encodeForCloud(p Prompt, version string) []byte {
	p.Model = "m"
	return bytes.Replace(Messages{}.Encode(p), []byte(`"model":"m"`), fmt.Appendf(nil, `"anthropic_version":%q`, version), 1)
}

// decodeForCloud leaves the version out of Extra, where no prompt has it.
func decodeForCloud(r *Request) error {
	err := Messages{}.decode(r)
	r.Extra = strings.Trim(strings.Replace(","+r.Extra, fmt.Sprintf(`,"anthropic_version":%q`, r.options.Version), "", 1), ",")
	if r.options.MaxTokens == 1024 {
		r.Extra = strings.TrimPrefix(strings.TrimPrefix(r.Extra, defaultMaxTokens), ",")
	}
	return err
}

// checkForCloud refuses the members that belong in the path.
func checkForCloud(r *Request, inPath ...string) error {
	var members map[string]json.RawMessage
	if err := decode(r.Body, &members); err != nil {
		return err
	}
	for _, name := range inPath {
		if members[name] != nil {
			return errors.New(name + ": Extra inputs are not permitted")
		}
	}
	if r.options.Version == "" { // newer SDKs send the version of Anthropic's own API
		return errors.New("anthropic_version: Field required")
	}
	return Messages{}.check(r)
}

// Vertex is Claude on Google's Vertex AI.
type Vertex struct{ Messages }

const vertexVersion = "vertex-2023-10-16"

var vertexPath = regexp.MustCompile(`/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(.+):(rawPredict|streamRawPredict)$`)

// Name implements Dialect.
func (Vertex) Name() string { return "vertex" }

// Encode implements Dialect.
func (Vertex) Encode(p Prompt) []byte { return encodeForCloud(p, vertexVersion) }

func (Vertex) route(p Prompt) string {
	method := map[bool]string{false: "rawPredict", true: "streamRawPredict"}[p.Stream]
	return "/v1/projects/p/locations/global/publishers/anthropic/models/" + cmp.Or(p.Model, "gpt-4o") + ":" + method
}

func (Vertex) readRoute(path string, into *Prompt) bool {
	match := vertexPath.FindStringSubmatch(path)
	if match == nil || match[1] == "count-tokens" {
		return false
	}
	into.Model = match[1]
	return true
}

func (Vertex) decode(r *Request) error { return decodeForCloud(r) }

func (Vertex) check(r *Request) error { return checkForCloud(r, "model") }

// Bedrock is Claude on Amazon Bedrock's InvokeModel.
type Bedrock struct{ Messages }

const bedrockVersion = "bedrock-2023-05-31"

var bedrockPath = regexp.MustCompile(`/model/(.+)/invoke(-with-response-stream)?$`)

// Name implements Dialect.
func (Bedrock) Name() string { return "bedrock" }

// Encode implements Dialect.
func (Bedrock) Encode(p Prompt) []byte {
	p.Stream = false
	return encodeForCloud(p, bedrockVersion)
}

// Render implements Dialect. Bedrock sends no pings.
func (Bedrock) Render(reply Reply, id string, stream bool) []byte {
	body := Messages{}.Render(reply, id, stream)
	if !stream {
		return body
	}
	var out []byte
	data, _ := events(body)
	for _, event := range data {
		if event != `{"type":"ping"}` {
			out = append(out, ChunkFrame(event)...)
		}
	}
	return out
}

// Assemble implements Dialect. An exception frame gives an *APIError.
func (Bedrock) Assemble(body []byte, stream bool) (Answer, error) {
	if !stream {
		return Messages{}.Assemble(body, false)
	}
	asEvents, broken := framesAsEvents(body)
	answer, err := Messages{}.Assemble(asEvents, true)
	return answer, cmp.Or(broken, err)
}

func (Bedrock) route(p Prompt) string {
	method := map[bool]string{false: "/invoke", true: "/invoke-with-response-stream"}[p.Stream]
	return "/model/" + url.PathEscape(cmp.Or(p.Model, "gpt-4o")) + method
}

func (Bedrock) readRoute(path string, into *Prompt) bool {
	match := bedrockPath.FindStringSubmatch(path)
	if match != nil {
		into.Model, into.Stream = match[1], match[2] != ""
	}
	return match != nil
}

func (Bedrock) decode(r *Request) error { return decodeForCloud(r) }

func (Bedrock) check(r *Request) error { return checkForCloud(r, "model", "stream") }
