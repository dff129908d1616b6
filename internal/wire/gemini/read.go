package gemini

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// Read implements wire.Replies. Gemini's streams have no closing event. A stream is complete
// once a chunk has a finishReason or a blockReason.
func (Format) Read(chunk rawjson.Value, seen *wire.Seen) wire.EventKind {
	if bytes.Contains(chunk, []byte(`"error"`)) && !chunk.Get("error").IsEmpty() {
		seen.Fail(chunk)
		return wire.Fatal
	}
	// Every chunk repeats the usage so far, so the usage of the middle chunks can be skipped.
	if !seen.Begun || seen.Usage.Finish != "" || mayFinish(chunk) {
		seen.Usage.Update(readUsage(chunk))
	}
	if seen.WantText {
		for _, part := range partsIn(chunk) {
			seen.Calls = seen.Calls || part.Get("functionCall") != nil
			if !isThought(part) {
				seen.Say(part.Get("text"))
			}
		}
	}
	return wire.Ordinary
}

func firstCandidate(chunk rawjson.Value) rawjson.Value {
	if candidates := chunk.Get("candidates").FirstElements(1); len(candidates) > 0 {
		return candidates[0]
	}
	return nil
}

// mayFinish is a quick test for a finishReason or a blockReason.
func mayFinish(chunk []byte) bool { return bytes.Contains(chunk, []byte(`Reason"`)) }

// reasonToStop returns the reason that a chunk gives for ending the reply, or "". If the
// prompt was blocked, the reply has no candidates, and the reason is in promptFeedback.
func reasonToStop(chunk rawjson.Value) string {
	if !mayFinish(chunk) {
		return ""
	}
	return cmp.Or(firstCandidate(chunk).Get("finishReason").Text(), chunk.Get("promptFeedback", "blockReason").Text())
}

func readUsage(chunk rawjson.Value) turn.Usage {
	usage := chunk.Get("usageMetadata")
	hosted := usage.Get("toolUsePromptTokenCount").Int()
	tier := cmp.Or(usage.Get("serviceTier").Text(), strings.TrimPrefix(usage.Get("trafficType").Text(), "ON_DEMAND_")) // Vertex uses trafficType
	return turn.Usage{
		Reported:      !usage.Get("promptTokenCount").IsNull(),
		Input:         usage.Get("promptTokenCount").Int() + hosted,
		Output:        usage.Get("candidatesTokenCount").Int() + usage.Get("thoughtsTokenCount").Int(),
		CacheRead:     usage.Get("cachedContentTokenCount").Int(),
		CacheReported: true, // the API leaves out a count of zero
		Hosted:        hosted > 0,
		Tier:          models.TierNamed(strings.ToLower(tier)),
		Searches:      len(firstCandidate(chunk).Get("groundingMetadata", "webSearchQueries").Elements()),
		ResponseID:    chunk.Get("responseId").Text(),
		Model:         chunk.Get("modelVersion").Text(),
		Finish:        reasonToStop(chunk),
	}
}

// statusNames are Google's names for the statuses of winnow's own errors.
var statusNames = map[int]string{
	http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED", http.StatusNotFound: "NOT_FOUND",
	http.StatusConflict: "ABORTED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusInternalServerError: "INTERNAL",
	http.StatusBadGateway: "UNAVAILABLE", http.StatusServiceUnavailable: "UNAVAILABLE", http.StatusGatewayTimeout: "DEADLINE_EXCEEDED",
}

// ErrorBody implements wire.Replies. In Google's errors, "code" is the HTTP status, so
// winnow's error code goes in "details".
func (Format) ErrorBody(failure *apierror.Error) []byte {
	return fmt.Appendf(nil, `{"error":{"code":%d,"message":%s,"status":%q,"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":%s,"domain":"winnow"}]}}`,
		failure.Status, rawjson.String("winnow: "+failure.Message), cmp.Or(statusNames[failure.Status], "INVALID_ARGUMENT"), rawjson.String(failure.Code))
}
