package wire

import (
	"crypto/sha256"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A ContentShape reads and edits a message's content, which is a string or a list of parts.
// All the providers use content of this shape.
type ContentShape struct {
	TextType string // the type of a part that holds a prompt's text
	// Estimate returns the tokens of a part that is not text. If Estimate is nil, [PartTokens]
	// is used.
	Estimate func(part rawjson.Value, encoding *tokens.Encoding) int
}

// cacheMarkers are the members of a part that only tell the provider where to cache. They
// are not content.
var cacheMarkers = []string{"cache_control", "prompt_cache_breakpoint"}

// Read sets m's text and media from the content, and adds their tokens to m.Tokens.
func (c ContentShape) Read(m *history.Message, content rawjson.Value, encoding *tokens.Encoding) error {
	switch {
	case content.IsString():
		c.ReadParts(m, []rawjson.Value{content}, encoding)
	case content.IsArray(), content.IsNull():
		c.ReadParts(m, content.Elements(), encoding)
	default:
		return NotUnderstood("the content is neither text nor a list of parts")
	}
	return nil
}

// ReadParts is like [ContentShape.Read], but takes the parts of a list. The message m keeps
// pointers into the parts, so the caller must not change the parts' bytes.
func (c ContentShape) ReadParts(m *history.Message, parts []rawjson.Value, encoding *tokens.Encoding) {
	var texts []rawjson.Value
	var sums []byte
	if c.Estimate == nil {
		c.Estimate = PartTokens
	}
	for _, part := range parts {
		if lifetime := CacheLifetime(part.Get("prompt_cache_breakpoint")); lifetime != 0 {
			m.SetRare().CacheTTL = lifetime
		}
		if text := partText(part); text.IsString() {
			texts = append(texts, text)
			continue
		}
		m.Media = append(m.Media, part)
		m.MediaTokens += c.Estimate(part, encoding)
		sums = append(sums, partSum(part)...)
	}
	if sums != nil {
		m.SetRare().Opaque = string(sums)
	}
	m.Content = history.Quoted(texts...)
	m.TextTokens = encoding.Count(m.Text())
	m.Tokens += m.TextTokens + m.MediaTokens
}

func partText(part rawjson.Value) rawjson.Value {
	switch {
	case part.IsString():
		return part
	case part.Get("type").Is("refusal"):
		return part.Get("refusal")
	}
	return part.Get("text")
}

// partSum hashes the strings in a part. The hash does not depend on the strings' order, on
// how they are escaped in JSON, or on cache markers.
func partSum(part rawjson.Value) []byte {
	for _, marker := range cacheMarkers {
		part = part.Without(marker)
	}
	var total history.Sum
	for text := range part.Strings() {
		for i, b := range sha256.Sum256([]byte(text)) {
			total[i] += b
		}
	}
	return total[:]
}

func (c ContentShape) part(text rawjson.Value) rawjson.Value {
	return rawjson.Object().WithText("type", c.TextType).With("text", text)
}

// Replace returns content that holds only the given text, and the old content's cache
// markers.
func (c ContentShape) Replace(content, text rawjson.Value) rawjson.Value {
	if !content.IsArray() {
		return text
	}
	parts := content.Elements()
	replacement := c.part(text)
	for _, part := range parts {
		if part.Get("type").Is(c.TextType) {
			replacement = part.With("text", text) // keeps the part's other members
		}
	}
	for _, part := range parts {
		for _, name := range cacheMarkers {
			if marker := part.Get(name); marker != nil {
				replacement = replacement.With(name, marker)
			}
		}
	}
	return rawjson.Array(replacement)
}

// Append returns the content with the given text added at its end.
func (c ContentShape) Append(content, text rawjson.Value) rawjson.Value {
	// A client may send the same message as a string in one request and as a single text part
	// in the next, depending on where it puts its cache marker. Both forms must give the same
	// prompt, so the text is joined to the single part.
	if parts := content.Elements(); len(parts) == 1 && parts[0].Get("type").Is("text") {
		return rawjson.Array(parts[0].With("text", parts[0].Get("text").Join(text)))
	}
	if content.IsArray() {
		return content.Extend(c.part(text))
	}
	return content.Join(text)
}

// Show returns the content with the given images or files added at its end.
func (c ContentShape) Show(content rawjson.Value, media [][]byte) rawjson.Value {
	if !content.IsArray() {
		content = rawjson.Array(c.part(rawjson.String("").Join(content)))
	}
	for _, part := range media {
		bare := rawjson.Value(part)
		for _, marker := range cacheMarkers {
			// Providers allow only a few cache markers in a request.
			bare = bare.Without(marker)
		}
		content = content.Extend(bare)
	}
	return content
}
