package chat

import (
	"bytes"

	"winnow/internal/base/rawjson"
	"winnow/internal/models"
	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

const done = "[DONE]"

// windowExceeded is the finish reason that Z.ai gives when the context window is full. It
// may come before any text.
const windowExceeded = "model_context_window_exceeded"

// Read implements wire.Replies.
func (Format) Read(data rawjson.Value, seen *wire.Seen) wire.EventKind {
	if string(bytes.TrimSpace(data)) == done {
		return wire.Last
	}
	if bytes.Contains(data, []byte(`"prompt_tokens"`)) || finishes(data) {
		seen.Usage.Update(readUsage(data))
	}
	if bytes.Contains(data, []byte(`"error"`)) || bytes.Contains(data, []byte(windowExceeded)) {
		if !data.Get("error").IsEmpty() || data.Get("object").Is("error") {
			seen.Fail(data)
			return wire.Fatal
		}
		if failure := failureOf(firstChoice(data)); failure != nil {
			seen.Fail(failure)
			return wire.Ordinary // the stream still ends in the usual way
		}
	}
	if seen.Begun && !seen.WantText {
		return wire.Ordinary
	}
	message := messageOf(firstChoice(data))
	seen.Say(message.Get("content"))
	seen.Calls = seen.Calls || !message.Get("tool_calls").IsEmpty()
	if data.Get("choices").IsArray() && data.Get("usage").IsEmpty() && !finishes(data) && !says(message) {
		return wire.Opening
	}
	return wire.Ordinary
}

// failureOf returns the error that a choice reports, or nil.
func failureOf(choice rawjson.Value) rawjson.Value {
	switch reason := choice.Get("finish_reason"); {
	case !choice.Get("error").IsEmpty():
		return choice.Get("error")
	case reason.Is("error"), reason.Is(windowExceeded) && !says(messageOf(choice)):
		return reason
	}
	return nil
}

func messageOf(choice rawjson.Value) rawjson.Value {
	return firstGiven(choice.Get("delta"), choice.Get("message"))
}

// The function "says" reports whether a message or a delta holds anything besides its role.
func says(message rawjson.Value) bool {
	for name, value := range message.Members() {
		if name != "role" && !value.IsEmpty() {
			return true
		}
	}
	return false
}

// ErrorBody implements wire.Replies.
func (Format) ErrorBody(failure *apierror.Error) []byte { return failure.Body() }

func firstChoice(reply rawjson.Value) rawjson.Value {
	if choices := reply.Get("choices").Elements(); len(choices) > 0 {
		return choices[0]
	}
	return nil
}

// The function "finishes" is a quick test for a finish reason that is not null.
func finishes(data []byte) bool {
	_, after, found := bytes.Cut(data, []byte(`"finish_reason"`))
	return found && bytes.HasPrefix(bytes.TrimLeft(after, ": "), []byte(`"`))
}

func readUsage(reply rawjson.Value) turn.Usage {
	usage := firstGiven(reply.Get("usage"), firstChoice(reply).Get("usage"), reply.Get("x_groq", "usage")) // Kimi puts the usage in the choice
	details := usage.Get("prompt_tokens_details")
	// DeepSeek uses the second of these three members, and Kimi uses the third.
	cached := firstGiven(details.Get("cached_tokens"), usage.Get("prompt_cache_hit_tokens"), usage.Get("cached_tokens"))
	input := usage.Get("prompt_tokens").Int()
	return turn.Usage{
		Reported:       !usage.Get("prompt_tokens").IsNull(),
		Input:          input,
		Output:         wire.OutputTokens(usage, input, usage.Get("completion_tokens").Int()),
		CacheRead:      cached.Int(),
		CacheWrite:     firstGiven(details.Get("cache_write_tokens"), usage.Get("cache_creation_input_tokens")).Int(),
		CacheWriteHour: wire.LongWrites(details),
		Tier:           models.TierNamed(reply.Get("service_tier").Text()),
		CacheReported:  !cached.IsNull(),
		ResponseID:     reply.Get("id").Text(),
		Model:          reply.Get("model").Text(),
		Finish:         firstChoice(reply).Get("finish_reason").Text(),
	}
}

func firstGiven(values ...rawjson.Value) rawjson.Value {
	for _, value := range values {
		if !value.IsNull() {
			return value
		}
	}
	return nil
}
