package anthropic

import (
	"bytes"
	"cmp"
	"net/http"

	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// Read implements wire.Replies.
func (Format) Read(data rawjson.Value, seen *wire.Seen) wire.EventKind {
	if !seen.WantText && bytes.HasPrefix(data, []byte(`{"type":"content_block_`)) {
		return wire.Ordinary
	}
	switch kind := kindOf(data); {
	case kind == "error" || data.Get("error").IsObject():
		seen.Fail(data)
		return wire.Fatal
	case kind == "ping":
		return wire.Opening
	case kind == "message_start":
		seen.Usage = MergeUsage(seen.Usage, data.Get("message"))
		return wire.Opening
	case kind == "message_stop":
		return wire.Last
	case kind == "content_block_start":
		readBlock(data.Get("content_block"), seen)
	case kind == "content_block_delta":
		readBlock(data.Get("delta"), seen)
	default: // a message_delta, or a whole message
		seen.Usage = MergeUsage(seen.Usage, data)
		seen.Calls = seen.Calls || seen.Usage.Finish == "tool_use"
		for _, block := range data.Get("content").Elements() {
			readBlock(block, seen)
		}
	}
	return wire.Ordinary
}

func readBlock(block rawjson.Value, seen *wire.Seen) {
	seen.Say(block.Get("text"))
	seen.Calls = seen.Calls || kindOf(block) == "tool_use"
}

// MergeUsage returns u updated with the usage in a message or a message_delta. The API's
// counts are running totals. A count that a delta omits keeps its earlier value. A delta has
// three input counts: uncached, read from the cache and written to the cache. If all three
// are zero, MergeUsage keeps the earlier input counts. If the output count is zero,
// MergeUsage keeps the earlier output count.
func MergeUsage(u turn.Usage, message rawjson.Value) turn.Usage {
	usage := message.Get("usage")
	u = mergeCounts(u, usage)
	u.Regional = u.Regional || usage.Get("inference_geo").Is("us")
	u.Tier = cmp.Or(models.TierNamed(usage.Get("speed").Text()), u.Tier)
	if iterations := usage.Get("iterations").Elements(); len(iterations) > 0 {
		u.Hosted = u.Hosted || len(iterations) > 1
		u.Fallback, u.Extra = readIterations(iterations, u)
	}
	for _, requests := range usage.Get("server_tool_use").Members() {
		u.Hosted = u.Hosted || requests.Int() > 0
	}
	u.Searches = cmp.Or(usage.Get("server_tool_use", "web_search_requests").Int(), u.Searches)
	u.ResponseID, u.Model = cmp.Or(message.Get("id").Text(), u.ResponseID), cmp.Or(message.Get("model").Text(), u.Model)
	u.Finish = cmp.Or(message.Get("stop_reason").Text(), message.Get("delta", "stop_reason").Text(), u.Finish)
	return u
}

// These constants limit how much of a reply's usage.iterations winnow stores.
const (
	maxExtra     = 256
	maxModelName = 200
)

// readIterations reads usage.iterations, which lists the separate runs of a model behind one
// reply. If one model declined the request and another model answered, the return value
// "fallback" names the model that answered. The reply's main counts cover only the answering
// model's messages, so the return value "extra" lists the other iterations that are billed.
func readIterations(iterations []rawjson.Value, whole turn.Usage) (fallback string, extra []turn.ExtraUsage) {
	modelOf := func(iteration rawjson.Value) string {
		name := iteration.Get("model").Text()
		return name[:min(len(name), maxModelName)]
	}
	if last := iterations[len(iterations)-1]; kindOf(last) == "fallback_message" {
		fallback = modelOf(last)
	}
	for _, iteration := range iterations {
		one := turn.ExtraUsage{Model: modelOf(iteration), Usage: mergeCounts(turn.Usage{Regional: whole.Regional}, iteration)}
		if one.Model == "" {
			one.Usage.Tier = whole.Tier
		}
		isMessage := kindOf(iteration) == "message" || kindOf(iteration) == "fallback_message"
		// If a model declined before writing any output, the attempt is free for most kinds of
		// refusal.
		declined := fallback != "" && one.Model != fallback && one.Usage.Output > 0
		if (!isMessage || declined) && len(extra) < maxExtra {
			extra = append(extra, one)
		}
	}
	return fallback, extra
}

func mergeCounts(u turn.Usage, usage rawjson.Value) turn.Usage {
	fresh, read, written := usage.Get("input_tokens"), usage.Get("cache_read_input_tokens"), usage.Get("cache_creation_input_tokens")
	if fresh.Int()+read.Int()+written.Int() > 0 {
		update := func(count int, later rawjson.Value) int {
			if later.IsNull() {
				return count
			}
			return later.Int()
		}
		uncached := update(u.Input-u.CacheRead-u.CacheWrite, fresh)
		u.CacheRead, u.CacheWrite = update(u.CacheRead, read), update(u.CacheWrite, written)
		u.CacheWriteHour = min(update(u.CacheWriteHour, usage.Get("cache_creation", "ephemeral_1h_input_tokens")), u.CacheWrite)
		u.Input, u.Reported = uncached+u.CacheRead+u.CacheWrite, true
	}
	u.CacheReported = u.CacheReported || !read.IsNull()
	u.Output = cmp.Or(usage.Get("output_tokens").Int(), u.Output)
	return u
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusServiceUnavailable:    "overloaded_error",
	http.StatusGatewayTimeout:        "timeout_error",
}

// ErrorBody implements wire.Replies.
func (Format) ErrorBody(failure *apierror.Error) []byte {
	kind := "invalid_request_error"
	if failure.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	detail := rawjson.Object().WithText("type", cmp.Or(errorTypes[failure.Status], kind)).
		WithText("message", "winnow: "+failure.Message).WithText("code", failure.Code)
	return rawjson.Value(`{"type":"error"}`).With("error", detail).With("request_id", rawjson.Null)
}
