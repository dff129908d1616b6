package wire

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/tokens"
)

// PartTokens estimates a part of some content that is not plain text.
func PartTokens(part rawjson.Value, encoding *tokens.Encoding) int {
	kind := part.Get("type").Text()
	is := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	if thinking := part.Get("thinking"); thinking != nil {
		return CountValue(encoding, thinking)
	}
	// Providers differ on where a part has its data, and add kinds of their own.
	var data string
	var texts []string
	for value := range part.Strings() {
		if data == "" && tokens.IsData(value) {
			data = value
		} else {
			texts = append(texts, value)
		}
	}
	medium := is("file", "document", "audio", "video")
	switch {
	case is("image", "screenshot"):
		return encoding.Image(data, cmp.Or(part.Get("detail").Text(), part.Get("image_url", "detail").Text()))
	case data != "":
		return encoding.Data(data, medium) + encoding.Count(strings.Join(texts, " "))
	case medium:
		return max(encoding.Count(strings.Join(texts, " ")), tokens.MediaAllowance) // it may be only a link
	}
	return CountValue(encoding, part)
}

// ThinkingTokens estimates one of Anthropic's thinking blocks. Its text may be a
// summary or empty, while its signature holds all of it, encrypted.
func ThinkingTokens(block rawjson.Value, encoding *tokens.Encoding) int {
	return max(CountValue(encoding, block.Get("thinking")), SealedTokens(len(block.Get("signature"))+len(block.Get("data"))))
}

// SealedTokens estimates encrypted thinking from the length of its base64.
func SealedTokens(length int) int {
	const wrapping, bytesPerToken = 200, 4
	return max((length*3/4-wrapping)/bytesPerToken, 0)
}
