// Package gemini is the wire format of Google's generateContent, on the Gemini
// API and on Vertex AI.
package gemini

import (
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
	"winnow/internal/wire"
)

// Format is generateContent.
type Format struct{}

// Name implements wire.Format.
func (Format) Name() string { return "gemini" }

// Key implements wire.Format.
func (Format) Key() string { return "contents" }

// Shorthand implements wire.Reader. The API accepts a single object in place of a list.
func (Format) Shorthand(value rawjson.Value) rawjson.Value {
	if !value.IsObject() {
		return nil
	}
	return value
}

// Options implements wire.Reader.
func (Format) Options(envelope rawjson.Indexed, count wire.Counter) (wire.Options, error) {
	options := wire.Options{Fixed: wire.ReplyFraming, FixedTools: true}
	constraints := &options.Constraints
	for name, value := range envelope.Members() {
		switch {
		case value.IsEmpty():
		case isName(name, "cachedContent"):
			// The API refuses tools and instructions in a request with cachedContent, so winnow
			// could add neither the recall tools nor a workspace's rules.
			return options, &wire.UnmanagedError{Reason: turn.HeldUpstream, Detail: "the request has cachedContent, so the provider holds the start of its history"}
		case isName(name, "continuationToken"):
			options.Continues = true
		case isName(name, "systemInstruction"):
			options.Fixed += wire.MessageFraming
			for _, part := range partsOf(value) {
				options.Fixed += count(part.Get("text"))
			}
		case name == "tools":
			options.Fixed += count(value)
			for _, tool := range asList(value) {
				for _, function := range asList(get(tool, "functionDeclarations")) {
					constraints.Tools = append(constraints.Tools, function.Get("name").Text())
				}
			}
		case isName(name, "toolConfig"):
			constraints.Choice = readChoice(get(value, "functionCallingConfig"))
		case isName(name, "generationConfig"):
			options.Fixed += count(get(value, "responseSchema")) + count(get(value, "responseJsonSchema"))
			constraints.JSON, constraints.Structured = get(value, "responseMimeType").Is("application/json"), isStructured(value)
		}
	}
	options.Offer = constraints.Offer()
	return options, nil
}

// readChoice converts a functionCallingConfig to a value of [wire.Constraints.Choice].
func readChoice(config rawjson.Value) string {
	mode, limited := strings.ToUpper(config.Get("mode").Text()), !get(config, "allowedFunctionNames").IsEmpty()
	switch {
	case mode == "ANY" && limited:
		return "forced"
	case mode == "ANY":
		return "required"
	case mode == "NONE", limited: // the model may write, but may call no recall tool
		return "none"
	}
	return "auto"
}

// isStructured reports whether a generationConfig asks for anything but one reply in plain text or JSON.
func isStructured(config rawjson.Value) bool {
	mimeType := get(config, "responseMimeType")
	notText := func(modality rawjson.Value) bool { return !strings.EqualFold(modality.Text(), "text") }
	return !mimeType.IsEmpty() && !mimeType.Is("text/plain") && !mimeType.Is("application/json") || !get(config, "responseFormat").IsEmpty() ||
		get(config, "candidateCount").Int() > 1 || slices.ContainsFunc(asList(get(config, "responseModalities")), notText)
}
