package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Gemini is Google's generateContent.
type Gemini struct {
	// OnVertex is the format's other manner: Vertex AI's paths, calls and results
	// without ids, and a stream that is one JSON array.
	OnVertex bool
}

type geminiContent struct {
	Role  string       `json:"role,omitzero"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text      *string         `json:"text,omitzero"`
	Thought   bool            `json:"thought,omitzero"`
	Inline    *geminiFile     `json:"inlineData,omitzero"`
	File      *geminiFile     `json:"fileData,omitzero"`
	Call      *geminiFunction `json:"functionCall,omitzero"`
	Result    *geminiFunction `json:"functionResponse,omitzero"`
	Signature string          `json:"thoughtSignature,omitzero"`
}

type geminiFile struct {
	Type string `json:"mimeType"`
	Data string `json:"data,omitzero"`
	URI  string `json:"fileUri,omitzero"`
}

type geminiFunction struct {
	ID       string          `json:"id,omitzero"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitzero"`
	Response json.RawMessage `json:"response,omitzero"`
	Parts    []geminiPart    `json:"parts,omitzero"`
}

type geminiTool struct {
	Functions []Definition `json:"functionDeclarations"`
}

// Name implements Dialect.
func (g Gemini) Name() string {
	if g.OnVertex {
		return "gemini-vertex"
	}
	return "gemini"
}

// Path implements Dialect. The real path names the model: see [Route].
func (Gemini) Path() string { return ":generateContent" }

func (g Gemini) route(p Prompt) string {
	base, method := "/v1beta", ":streamGenerateContent?alt=sse"
	if g.OnVertex {
		base, method = "/v1beta1/projects/p/locations/global/publishers/google", ":streamGenerateContent"
	}
	if !p.Stream {
		method = ":generateContent"
	}
	return base + "/models/" + cmp.Or(p.Model, "gpt-4o") + method
}

var geminiPath = regexp.MustCompile(`/models/([^/]+):(generateContent|streamGenerateContent)$`)

func (g Gemini) readRoute(path string, into *Prompt) bool {
	match := geminiPath.FindStringSubmatch(path)
	if match == nil || g.OnVertex != strings.Contains(path, "/projects/p/") {
		return false
	}
	into.Model, into.Stream = match[1], match[2] != "generateContent"
	return true
}

// idInArguments is where a call without an id keeps the one by which tests know it.
var idInArguments = regexp.MustCompile(`^\{"known_as":"([^"]*)",?`)

func (g Gemini) toParts(m Message) (parts []geminiPart) {
	if m.Reasoning != "" {
		parts = append(parts, geminiPart{Text: &m.Reasoning, Thought: true})
	}
	if m.Role != "tool" && (m.Text != "" || len(m.Calls) == 0 && m.Image == "") {
		parts = append(parts, geminiPart{Text: &m.Text})
	}
	if kind, data, inline := strings.Cut(strings.TrimPrefix(m.Image, "data:"), ";base64,"); inline {
		parts = append(parts, geminiPart{Inline: &geminiFile{Type: kind, Data: data}})
	} else if m.Image != "" {
		parts = append(parts, geminiPart{File: &geminiFile{Type: "image/png", URI: m.Image}})
	}
	for _, call := range m.Calls {
		function := geminiFunction{ID: call.ID, Name: call.Name, Args: asObject(call.Arguments)}
		if g.OnVertex {
			function.ID, function.Args = "", bytes.Replace(fmt.Appendf(nil, `{"known_as":%q,%s`, call.ID, []byte(function.Args[1:])), []byte(`",}`), []byte(`"}`), 1)
		}
		parts = append(parts, geminiPart{Call: &function})
	}
	if len(m.Calls) > 0 {
		parts[len(parts)-len(m.Calls)].Signature = cmp.Or(m.Signature, standIn)
	} else if m.Signature != "" {
		parts[len(parts)-1].Signature = m.Signature
	}
	return parts
}

// addPart takes a part that is no result into a message.
func (m *Message) addPart(part geminiPart) {
	if part.Signature != standIn {
		m.Signature = cmp.Or(part.Signature, m.Signature)
	}
	switch {
	case part.Text != nil && part.Thought:
		m.Reasoning += *part.Text
	case part.Text != nil:
		m.add(block{Text: part.Text})
	case part.Inline != nil:
		m.Image = "data:" + part.Inline.Type + ";base64," + part.Inline.Data
	case part.File != nil:
		m.Image = part.File.URI
	case part.Call != nil:
		call := Call{ID: part.Call.ID, Name: part.Call.Name, Arguments: string(part.Call.Args)}
		if match := idInArguments.FindStringSubmatch(call.Arguments); match != nil {
			call.ID, call.Arguments = cmp.Or(call.ID, match[1]), "{"+call.Arguments[len(match[0]):]
		}
		m.Calls = append(slices.Clip(m.Calls), call)
	}
}

// Encode implements Dialect. The format has no operator's messages within the
// history, so those become the user's.
func (g Gemini) Encode(p Prompt) []byte {
	var system geminiContent
	var contents []geminiContent
	names := map[string]string{} // of the tools, by their calls
	for i, m := range p.Messages {
		switch parts := g.toParts(m); {
		case m.fromOperator() && contents == nil:
			system.Parts = append(system.Parts, parts...)
		case m.Role == "assistant":
			contents = append(contents, geminiContent{"model", parts})
			for _, call := range m.Calls {
				names[call.ID] = call.Name
			}
		case m.Role == "tool":
			if i == 0 || p.Messages[i-1].Role != "tool" {
				contents = append(contents, geminiContent{Role: "user"})
			}
			result := geminiFunction{Name: names[m.CallID], Response: fmt.Appendf(nil, `{"output":%s}`, encode(m.Text)), Parts: parts}
			if !g.OnVertex {
				result.ID = m.CallID
			}
			contents[len(contents)-1].Parts = append(contents[len(contents)-1].Parts, geminiPart{Result: &result})
		default:
			contents = append(contents, geminiContent{"user", parts})
		}
	}
	body := fmt.Appendf(nil, `{"contents":%s`, encode(contents))
	if system.Parts != nil {
		body = fmt.Appendf(body, `,"systemInstruction":%s`, encode(system))
	}
	if len(p.Tools) > 0 {
		body = fmt.Appendf(body, `,"tools":[%s]`, encode(geminiTool{each(p.Tools, p.definition)}))
	}
	if p.Extra != "" {
		body = append(append(body, ','), p.Extra...)
	}
	return append(body, '}')
}

func (Gemini) decode(r *Request) error {
	var rawSystem json.RawMessage
	if err := r.open("contents", map[string]*json.RawMessage{"systemInstruction": &rawSystem}); err != nil {
		return err
	}
	var tools []geminiTool
	_ = decode(r.RawTools, &tools) // there may be none
	for _, tool := range tools {
		for _, function := range tool.Functions {
			r.Prompt = r.WithTool(function)
		}
	}
	var system geminiContent
	if decode(rawSystem, &system) == nil {
		for i, part := range system.Parts {
			r.Messages = append(r.Messages, Message{Role: "system"})
			r.Messages[i].addPart(part)
		}
	}
	apart, err := decodeEach[geminiContent](r.Elements)
	var contents []geminiContent
	for _, content := range apart { // Python's SDK keeps each chunk of a turn as a content
		if last := len(contents) - 1; last >= 0 && content.Role == "model" && contents[last].Role == "model" {
			contents[last].Parts = append(contents[last].Parts, content.Parts...)
		} else {
			contents = append(contents, content)
		}
	}
	var open []Call
	for i, content := range contents {
		m, results, speaks := Message{Role: strings.Replace(content.Role, "model", "assistant", 1)}, 0, false
		for p, part := range content.Parts {
			if part.Result == nil {
				speaks = true
				m.addPart(part)
				continue
			}
			if slices.ContainsFunc(content.Parts[:p], func(earlier geminiPart) bool {
				return earlier.Result != nil && earlier.Result.ID != "" && earlier.Result.ID == part.Result.ID
			}) {
				continue // Gemini CLI repeats each result in a session that it has resumed
			}
			// Results pair with calls by their order, and ids only confirm that.
			result := part.Result.message()
			if results < len(open) && open[results].Name == part.Result.Name && (result.CallID == "" || open[results].ID == "") {
				result.CallID = open[results].ID
			}
			r.Messages, results = append(r.Messages, result), results+1
		}
		if speaks {
			r.Messages = append(r.Messages, m)
		}
		if results != len(open) {
			err = cmp.Or(err, fmt.Errorf("contents[%d]: %d function responses follow %d calls", i, results, len(open)))
		}
		open = m.Calls
	}
	r.contents = contents
	return err
}

func (f *geminiFunction) message() Message {
	m := Message{Role: "tool", CallID: f.ID, Text: string(f.Response)}
	var texts map[string]string
	if decode(f.Response, &texts) == nil && len(texts) == 1 {
		for _, m.Text = range texts {
			break
		}
	}
	for _, part := range f.Parts {
		m.addPart(part)
	}
	return m
}

func (Gemini) check(r *Request) error {
	for i, content := range r.contents {
		if !slices.ContainsFunc(content.Parts, func(part geminiPart) bool { return part.Text == nil || *part.Text != "" }) {
			return fmt.Errorf("contents[%d] is empty", i)
		}
		firstCall := slices.IndexFunc(content.Parts, func(part geminiPart) bool { return part.Call != nil })
		if firstCall >= 0 && content.Parts[firstCall].Signature == "" {
			return errUnsigned
		}
	}
	return cmp.Or(r.Valid(), r.checkThoughtSignatures())
}

// Render implements Dialect. As Gemini does, a stream signs a reply without calls
// in an empty text at its end.
func (g Gemini) Render(reply Reply, id string, stream bool) []byte {
	chunk := func(finish string, parts ...geminiPart) []byte {
		usage := fmt.Sprintf(`"promptTokenCount":%d`, reply.PromptTokens)
		if reply.Cached.Read > 0 {
			usage += fmt.Sprintf(`,"cachedContentTokenCount":%d`, reply.Cached.Read)
		}
		if finish != "" {
			finish, usage = `,"finishReason":"`+finish+`"`, usage+fmt.Sprintf(`,"candidatesTokenCount":%d`, reply.outputTokens())
		}
		return fmt.Appendf(nil, `{"candidates":[{"content":%s%s,"index":0}],"usageMetadata":{%s},"vendor":1.50,"modelVersion":%s,"responseId":%q}`,
			encode(geminiContent{"model", parts}), finish, usage, reply.model(), id)
	}
	parts := g.toParts(reply.message())
	if !stream {
		return chunk("STOP", parts...)
	}
	var chunks [][]byte
	last := geminiPart{Text: new("")}
	for _, part := range parts {
		if part.Text == nil {
			chunks = append(chunks, chunk("", part))
			continue
		}
		for _, piece := range pieces(*part.Text) {
			chunks = append(chunks, chunk("", geminiPart{Text: &piece, Thought: part.Thought}))
		}
		last.Signature = part.Signature
	}
	chunks = append(chunks, chunk("STOP", last))
	if g.OnVertex {
		return fmt.Appendf(nil, "[%s\n]", bytes.Join(chunks, []byte("\n,\r\n")))
	}
	return fmt.Appendf(nil, "data: %s\n\n", bytes.Join(chunks, []byte("\n\ndata: ")))
}

type geminiReply struct {
	ResponseID string
	Candidates []struct {
		Content      geminiContent
		FinishReason string
	}
	UsageMetadata struct{ PromptTokenCount int }
	Error         *geminiError
	Winnow        Report
}

type geminiError struct {
	Code            int
	Message, Status string
	Details         []struct{ Reason string }
}

func (e *geminiError) plain() *APIError {
	failure := &APIError{Message: e.Message, Type: e.Status}
	for _, detail := range e.Details {
		failure.Code = detail.Reason
	}
	return failure
}

// chunksIn cuts up a stream. Like Google's SDKs, it takes every line of
// server-sent events for JSON, so a comment is a fault.
func (g Gemini) chunksIn(stream []byte) (chunks []json.RawMessage, err error) {
	if g.OnVertex {
		return chunks, decode(stream, &chunks)
	}
	for line := range bytes.Lines(stream) {
		if data := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data: "))); len(data) > 0 {
			chunks = append(chunks, data)
		}
	}
	return chunks, nil
}

// Assemble implements Dialect.
func (g Gemini) Assemble(body []byte, stream bool) (answer Answer, err error) {
	answer.Role = "assistant"
	chunks, finished := []json.RawMessage{body}, false
	if stream {
		chunks, err = g.chunksIn(body)
	}
	for _, data := range chunks {
		var chunk geminiReply
		switch err := decode(data, &chunk); {
		case err != nil:
			return answer, fmt.Errorf("event %q: %w", data, err)
		case chunk.Error != nil:
			return answer, chunk.Error.plain()
		case finished && len(chunk.Candidates) > 0:
			return answer, errors.New("content follows the finish reason")
		case answer.ID != "" && chunk.ResponseID != answer.ID:
			return answer, fmt.Errorf("the id changes from %q to %q", answer.ID, chunk.ResponseID)
		}
		answer.ID, answer.PromptTokens, answer.Report = chunk.ResponseID, chunk.UsageMetadata.PromptTokenCount, chunk.Winnow
		for _, candidate := range chunk.Candidates {
			for _, part := range candidate.Content.Parts {
				answer.addPart(part)
			}
			finished = candidate.FinishReason != ""
		}
	}
	if err == nil && !finished {
		err = errors.New("the reply has no finish reason")
	}
	return answer, err
}
