package wire

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/tokens"
)

// PartTokens estimates the tokens of a content part that is not plain text, such as an
// image.
func PartTokens(part rawjson.Value, encoding *tokens.Encoding) int {
	kind := part.Get("type").Text()
	is := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	if thinking := part.Get("thinking"); thinking != nil {
		return CountValue(encoding, thinking)
	}
	// Providers put a part's data in different members, and add their own kinds of part. So
	// look at every string.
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
		// The part may be only a link to a file, whose size is unknown.
		return max(encoding.Count(strings.Join(texts, " ")), tokens.MediaAllowance)
	}
	return CountValue(encoding, part)
}

// ThinkingTokens estimates the tokens of one of Anthropic's thinking blocks. The block's
// text may be a summary or empty, while its signature holds the whole thinking, encrypted.
func ThinkingTokens(block rawjson.Value, encoding *tokens.Encoding) int {
	return max(CountValue(encoding, block.Get("thinking")), SealedTokens(len(block.Get("signature"))+len(block.Get("data"))))
}

// SealedTokens estimates the tokens of encrypted thinking from its length in base64.
// "Sealed" means encrypted here, and is unrelated to [history.Message.Seal].
func SealedTokens(length int) int {
	const wrapping, bytesPerToken = 200, 4
	return max((length*3/4-wrapping)/bytesPerToken, 0)
}
