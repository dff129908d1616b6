package responses

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

func isTerminal(kind string) bool {
	return kind == "response.completed" || kind == "response.incomplete" || kind == "response.failed"
}

// Glance implements wire.Watcher.
func (Format) Glance(data rawjson.Value, soFar turn.Usage, wantText bool) wire.Glance {
	glance := wire.Glance{Usage: soFar}
	named := func(name string) bool { return bytes.Contains(data, []byte(name)) }
	if !named(`"response"`) && !named(`"usage"`) && !named(`"error"`) {
		return glance
	}
	response := data
	switch kind := data.Get("type").Text(); {
	case kind == "error":
		glance.Failure = data
		return glance
	case isTerminal(kind):
		glance.Last, response = true, data.Get("response")
	case kind != "":
		glance.Opening = kind == "response.created" || kind == "response.queued" || kind == "response.in_progress"
		if glance.Opening {
			glance.Usage.ResponseID = data.Get("response", "id").Text()
		}
		return glance
	}
	if failure := response.Get("error"); !failure.IsEmpty() {
		glance.Failure = failure
	} else if status := response.Get("status"); status.Is("failed") {
		glance.Failure = status
	}
	glance.Usage.Update(readUsage(response))
	if wantText {
		for _, item := range response.Get("output").Elements() {
			_, calls := readCall(item)
			glance.Text, glance.Calls = glance.Text+itemText(item), glance.Calls || calls
		}
	}
	return glance
}

func itemText(item rawjson.Value) string {
	if kindOf(item) != "message" {
		return ""
	}
	return item.Get("content").Text() + strings.Join(texts(item.Get("content")), "")
}

// ErrorBody implements wire.Watcher.
func (Format) ErrorBody(failure *apierror.Error) []byte { return failure.Body() }

// Failure implements wire.Watcher.
func (Format) Failure(failure *apierror.Error) []byte {
	return sse.Append(nil, "error", errorEvent(failure.Body()))
}

// errorEvent has the members that the API documents, and also the error object
// on which the SDKs raise.
func errorEvent(failure rawjson.Value) rawjson.Value {
	event := rawjson.Value(`{"type":"error"}`)
	for _, name := range []string{"code", "message", "param"} {
		if value := failure.Get("error", name); value != nil {
			event = event.With(name, value)
		}
	}
	return event.With("error", failure.Get("error"))
}

func readUsage(response rawjson.Value) turn.Usage {
	usage := response.Get("usage")
	details := usage.Get("input_tokens_details")
	return turn.Usage{
		Reported:      !usage.Get("input_tokens").IsNull(),
		Input:         usage.Get("input_tokens").Int(),
		Output:        wire.OutputTokens(usage, usage.Get("input_tokens").Int(), usage.Get("output_tokens").Int()),
		Hosted:        slices.ContainsFunc(response.Get("output").Elements(), isHosted),
		CacheRead:     details.Get("cached_tokens").Int(),
		CacheWrite:    details.Get("cache_write_tokens").Int(),
		CacheReported: !details.Get("cached_tokens").IsNull(),
		ResponseID:    response.Get("id").Text(),
		Model:         response.Get("model").Text(),
		Finish:        cmp.Or(response.Get("incomplete_details", "reason").Text(), response.Get("status").Text()),
	}
}

// isHosted reports whether an item is the work of a tool that the provider ran.
func isHosted(item rawjson.Value) bool {
	kind := kindOf(item)
	hasCallID := !item.Get("call_id").IsEmpty() && !item.Get("execution").Is("server")
	return strings.HasSuffix(kind, "_output") || strings.HasPrefix(kind, "mcp_") || strings.HasSuffix(kind, "_call") && !hasCallID
}
