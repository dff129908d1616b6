package responses

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// Read implements wire.Replies.
func (Format) Read(data rawjson.Value, seen *wire.Seen) wire.EventKind {
	named := func(name string) bool { return bytes.Contains(data, []byte(name)) }
	if !named(`"response"`) && !named(`"usage"`) && !named(`"error"`) && !named(`.output_item.added"`) {
		return wire.Ordinary
	}
	switch data.Get("type").Text() {
	case "error":
		seen.Fail(data)
		return wire.Fatal
	case "response.created", "response.queued", "response.in_progress":
		seen.Usage.ResponseID = data.Get("response", "id").Text()
		return wire.Opening
	// Record each id now, because a client may keep an item even if the reply then breaks off.
	case "response.output_item.added":
		seen.Usage.Items = append(seen.Usage.Items, data.Get("item", "id").Text())
	case "response.completed", "response.incomplete":
		readResponse(data.Get("response"), seen)
		return wire.Last
	case "response.failed":
		readResponse(data.Get("response"), seen)
		return wire.Fatal
	case "": // a whole response, or a gateway's error
		if readResponse(data, seen); seen.Failure != nil {
			return wire.Fatal
		}
	}
	return wire.Ordinary
}

func readResponse(response rawjson.Value, seen *wire.Seen) {
	if failure := response.Get("error"); !failure.IsEmpty() {
		seen.Fail(failure)
	} else if status := response.Get("status"); status.Is("failed") {
		seen.Fail(status)
	}
	seen.Usage.Update(readUsage(response))
	streamed := len(seen.Usage.Items) > 0
	for _, item := range response.Get("output").Elements() {
		if !streamed {
			seen.Usage.Items = append(seen.Usage.Items, item.Get("id").Text())
		}
		_, calls := readCall(item)
		seen.Calls = seen.Calls || calls
		if seen.WantText {
			seen.Say(rawjson.String(itemText(item)))
		}
	}
}

func itemText(item rawjson.Value) string {
	if kindOf(item) != "message" {
		return ""
	}
	return item.Get("content").Text() + strings.Join(texts(item.Get("content")), "")
}

// ErrorBody implements wire.Replies.
func (Format) ErrorBody(failure *apierror.Error) []byte { return failure.Body() }

func readUsage(response rawjson.Value) turn.Usage {
	usage := response.Get("usage")
	details := usage.Get("input_tokens_details")
	searches := 0
	for _, item := range response.Get("output").Elements() {
		// Only searches are billed. Opening a page or looking within a page is free.
		if action := item.Get("action", "type"); kindOf(item) == "web_search_call" && (action.IsNull() || action.Is("search")) {
			searches++
		}
	}
	return turn.Usage{
		Reported:       !usage.Get("input_tokens").IsNull(),
		Input:          usage.Get("input_tokens").Int(),
		Output:         wire.OutputTokens(usage, usage.Get("input_tokens").Int(), usage.Get("output_tokens").Int()),
		Hosted:         slices.ContainsFunc(response.Get("output").Elements(), isHosted),
		CacheRead:      details.Get("cached_tokens").Int(),
		CacheWrite:     details.Get("cache_write_tokens").Int(),
		CacheWriteHour: wire.LongWrites(details),
		Tier:           models.TierNamed(response.Get("service_tier").Text()),
		Searches:       searches,
		CacheReported:  !details.Get("cached_tokens").IsNull(),
		ResponseID:     response.Get("id").Text(),
		Model:          response.Get("model").Text(),
		Finish:         cmp.Or(response.Get("incomplete_details", "reason").Text(), response.Get("status").Text()),
	}
}

// isHosted reports whether an item is the work of a tool that the provider ran.
func isHosted(item rawjson.Value) bool {
	kind := kindOf(item)
	hasCallID := !item.Get("call_id").IsEmpty() && !item.Get("execution").Is("server")
	return strings.HasSuffix(kind, "_output") || strings.HasPrefix(kind, "mcp_") || strings.HasSuffix(kind, "_call") && !hasCallID
}
