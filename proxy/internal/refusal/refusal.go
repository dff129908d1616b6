// Package refusal tells from an upstream's error whether a smaller request would pass,
// and how much smaller. Providers have no common error code for a request that is too
// large, so this package goes by the wording of their errors.
package refusal

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/session"
)

const (
	// blindShare is the share of a refused request's size to try next, if the error gives
	// no figures.
	blindShare = 0.6
	// If the error names the model's window, the prompt may take windowShare of that
	// window. The rest is left for the reply.
	windowShare = 0.75
	// fewImages is the most images that Anthropic accepts at full size. In a request with
	// more images, each image must be smaller.
	fewImages = 20
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

var (
	tooManyTokens = anyOf(
		`exceed_context_size|context.?(?:length|window|size|limit).?(?:is |was |has been )?(?:exceed|overflow)`,
		`(?:exceed\w*|(?:longer|greater|larger|more) than|too (?:large|long) for) [^.\n]{0,40}context.?(?:length|window|size|limit)`,
		`max(?:imum)? (?:allowed )?(?:context|prompt|input|model) (?:length|size)|max_model_len|configured context size|context length (?:is|of) only`,
		`(?:prompt|input|conversation)(?: length)? (?:is )?too (?:long|large)|prompt exceeds max|range of input length`,
		`(?:prompt|input) token count[^\n]{0,40}exceeds|exceeds the maximum number of tokens|input tokens exceed`,
		`model token limit|token limit exceeded|too many (?:input )?tokens|reduce the length of the (?:messages|prompt)|\(TPM\): limit`,
	)
	tooManyMedia = anyOf(
		`too (?:many|much) (?:total )?(?:image|media|file|document)|many-image request`,
		`(?:at most|up to|maximum(?: of)?|limit of|more than) \d+ (?:image|file|document)`,
		`(?:number of|count of|total) (?:input )?images[^\n]{0,40}(?:exceed|limit|allowed|max)`,
		`exceed\w* [^.\n]{0,30}(?:number of images|image (?:count|limit))|\d+ images[^\n]{0,30}(?:exceed|limit|max)|image count`,
	)
	tooManyMessages = anyOf(
		`too many (?:messages|input items)|'(?:messages|input)': array too long|\bmessages: [^\n]{0,30}at most`,
		`(?:at most|up to|maximum(?: of)?|limit of|more than) \d+ (?:messages|input items)`,
		`(?:number of messages|messages? count)[^\n]{0,40}(?:exceed|limit|allowed|max)`,
		`exceed\w* [^.\n]{0,30}(?:number of messages|message (?:count|limit))|\d+ messages[^\n]{0,30}(?:exceed|limit|max)`,
	)
	tooManyBytes = anyOf(
		`\brequest_too_large\b|(?:request|entity|payload|body|content)(?: size| length)? (?:is )?too (?:large|big)`,
		`(?:request|payload|body)(?: size)? exceed\w* [^\n]{0,40}(?:size|bytes|[kmg]i?b\b)|total image size`,
	)
	// staleThinking matches a refusal of signed thinking. Gemini words this refusal in
	// several ways, so the pattern accepts any mention of a thought signature.
	staleThinking = anyOf(`bound to a different conversation`, `thought.?signature`)
	// throttled matches errors of rate limits. They often mention tokens or messages too,
	// but the cure is to wait, and not to shrink the request.
	throttled = anyOf(`rate.?limit|throttl|quota|too many requests|please wait|try again (?:in|later)|per (?:min|hour|day)`)

	// overAllowance matches what OpenAI and Groq say when a single request has more tokens
	// than are allowed in a whole minute or day. Waiting does not help such a request.
	overAllowance = anyOf(`request too large[^\n]{0,200}tokens per`)
	// Anthropic names some limits only by a code, and gives no figure for them.
	limitCode = regexp.MustCompile(`"error_code\\?": ?\\?"(\w+)`)

	windowFigure = anyOf(`(?:"n_ctx": ?|(?:context|model|maximum prompt|allowed input) (?:length|size) (?:is |of )?(?:only )?\(?|(?:tokens|\d) > |` +
		`tokens allowed \(|limit (?:of )?|token limit: |should be \[1, |model with )(\d{3,})`)
	promptFigure = anyOf(`(?:"n_prompt_tokens": ?|resulted in |requested:? (?:about )?|(?:request|prompt) (?:has|contains) |too long: |`+
		`token count (?:of |\()|the input \(|input length \(?|you passed |prompt \(length |keep the first )(\d{3,})`, `(\d+) \+ \d+ >`)
	// In the errors of vLLM and OpenAI, the "requested" tokens include those reserved for
	// the reply. replyFigure finds the reply's part, so that it can be subtracted.
	replyFigure = anyOf(`(\d+) in the (?:completion|output)`, `is too large: (\d+)`, `\+ (\d+) >`, `requested (\d+) output`)
	byteFigure  = anyOf(`(\d+(?:\.\d+)?) ?(bytes|[kmg]i?b)\b`)
	// An error names a limit on a count in one of two ways: "at most 20", or "20
	// images".
	countFigures = []*regexp.Regexp{
		anyOf(`(?:at most|up to|more than|max|limit|allowed|exceed|only|>)[a-z_ "':=(]{0,40}?[ :=(>](\d+)\b`, `>(\d+)\b`),
		anyOf(`\b(\d+) (?:image|file|document|message|input item)`),
	}
	// Gateways quote the HTTP status that they got. statusFigure matches that number, so
	// that it is not mistaken for a limit.
	statusFigure = anyOf(`\b(?:status|code|http|error|upstream|returned)[\w"]*\W{1,3}[45]\d\d\b`)
	thousands    = regexp.MustCompile(`\d{1,3}(?:,\d{3})+\b`)
)

// Read reports whether an error refuses a request for its size. If so, one field of the
// returned limit is set. If the request had too many tokens, for example, that field is a
// number of tokens that the upstream is likely to accept. The function "sent" must return the size of the refused request.
func Read(status int, failure []byte, sent func() session.Size) (limit session.Size, refused bool) {
	text := plain(failure)
	tooLarge, code := status == http.StatusRequestEntityTooLarge, ""
	if match := limitCode.FindStringSubmatch(text); match != nil {
		code = match[1]
	}
	switch {
	case overAllowance.MatchString(text):
		limit.Tokens = tokensBelow(sent().Tokens, text)
	case code == "request_json_values_limit_exceeded":
		limit.Messages = share(blindShare, sent().Messages)
	case code == "document_text_limit_exceeded" && sent().Media > 1:
		limit.Media = share(blindShare, sent().Media)
	case code == "document_text_limit_exceeded":
		limit.Tokens = share(blindShare, sent().Tokens)
	case code == "image_dimensions_too_large" && sent().Media > fewImages:
		limit.Media = fewImages
	case code == "request_body_too_large_after_decoding":
		limit.Bytes = bytesBelow(sent().Bytes, text)
	case status == http.StatusTooManyRequests, !tooLarge && throttled.MatchString(text):
		return limit, false
	case strings.Contains(text, "many-image"):
		limit.Media = min(fewImages, sent().Media)
	case tooManyMedia.MatchString(text):
		limit.Media = countBelow(sent().Media, text)
	case tooManyMessages.MatchString(text):
		limit.Messages = countBelow(sent().Messages, text)
	case tooManyTokens.MatchString(text):
		limit.Tokens = tokensBelow(sent().Tokens, text)
	case tooLarge, tooManyBytes.MatchString(text):
		limit.Bytes = bytesBelow(sent().Bytes, text)
	default:
		return limit, false
	}
	return limit, true
}

// OfThinking reports whether an error refuses signed thinking because the prompt before
// that thinking has changed.
func OfThinking(failure []byte) bool {
	return staleThinking.Match(failure)
}

// plain returns an error's strings without JSON escapes, followed by its raw JSON,
// since some figures appear only as JSON numbers. It removes the commas from numbers
// such as 200,000.
func plain(failure rawjson.Value) string {
	var text bytes.Buffer
	if rawjson.Check(failure) == nil {
		for value := range failure.Strings() {
			text.WriteString(value + "\n")
		}
	}
	text.Write(failure)
	return thousands.ReplaceAllStringFunc(text.String(), strings.NewReplacer(",", "").Replace)
}

// countBelow returns the limit that an error names, if that limit is less than the count
// that was sent. Otherwise it returns blindShare of that count.
func countBelow(sent int, text string) int {
	text = statusFigure.ReplaceAllString(text, ".")
	for _, pattern := range countFigures {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			// If the number overflows, Atoi returns the largest int, which the comparison
			// rejects.
			if number, _ := strconv.Atoi(strings.Join(match[1:], "")); number > 0 && number < sent {
				return number
			}
		}
	}
	return share(blindShare, sent)
}

func tokensBelow(sent int, text string) int {
	window, prompt, reply := figure(windowFigure, text), figure(promptFigure, text), figure(replyFigure, text)
	if strings.Contains(text, "requested") && !strings.Contains(text, "you passed") {
		prompt -= reply
	}
	room := min(windowShare*window, 0.95*(window-reply))
	switch {
	case room <= 0:
		return share(blindShare, sent)
	case prompt <= 0 || prompt == window:
		return share(min(blindShare, room/float64(sent)), sent)
	}
	return share(min(room/prompt, 0.9), sent)
}

func bytesBelow(sent int, text string) int {
	for _, match := range byteFigure.FindAllStringSubmatch(strings.ToLower(text), -1) {
		// The error is ignored, because the pattern captures only a number.
		size, _ := strconv.ParseFloat(match[1], 64)
		size *= map[byte]float64{'b': 1, 'k': 1e3, 'm': 1e6, 'g': 1e9}[match[2][0]]
		// Errors often quote the request's own size, rounded. So a figure within 1% of that
		// size is not taken as the limit.
		if size >= 1 && size < 0.99*float64(sent) {
			return int(size)
		}
	}
	return share(blindShare, sent)
}

func share(fraction float64, of int) int { return max(int(fraction*float64(of)), 1) }

func figure(pattern *regexp.Regexp, text string) float64 {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	// The error is ignored, because the pattern captures only digits.
	number, _ := strconv.ParseFloat(strings.Join(match[1:], ""), 64)
	return number
}
