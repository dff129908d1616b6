package wire

import (
	"crypto/sha256"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A ContentShape reads and edits content that is a string or a list of typed parts,
// as all the providers have it.
type ContentShape struct {
	TextType string // the type of a part that holds a prompt's text
	// Estimate counts a part that is not text. Nil means [PartTokens].
	Estimate func(part rawjson.Value, encoding *tokens.Encoding) int
}

// cacheMarkers are members of a part that say where to cache, not what it means.
var cacheMarkers = []string{"cache_control", "prompt_cache_breakpoint"}

// Read fills a message's text and media, and adds their tokens to its count.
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

// ReadParts is [ContentShape.Read] for the parts of a list. The message keeps their bytes.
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

// partSum hashes a part's strings in a way that ignores their order and spelling.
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

// Replace returns content that holds only text, with the old cache markers.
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

// Append returns content with text after it.
func (c ContentShape) Append(content, text rawjson.Value) rawjson.Value {
	// Clients switch between a string and a lone text part as their cache marker moves.
	// Both forms must give the same prompt, so the text joins the lone part.
	if parts := content.Elements(); len(parts) == 1 && parts[0].Get("type").Is("text") {
		return rawjson.Array(parts[0].With("text", parts[0].Get("text").Join(text)))
	}
	if content.IsArray() {
		return content.Extend(c.part(text))
	}
	return content.Join(text)
}

// Show returns content with media parts after it.
func (c ContentShape) Show(content rawjson.Value, media [][]byte) rawjson.Value {
	if !content.IsArray() {
		content = rawjson.Array(c.part(rawjson.String("").Join(content)))
	}
	for _, part := range media {
		bare := rawjson.Value(part)
		for _, marker := range cacheMarkers {
			bare = bare.Without(marker) // providers allow only a few
		}
		content = content.Extend(bare)
	}
	return content
}
