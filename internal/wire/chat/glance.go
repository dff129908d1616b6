package chat

import (
	"bytes"

	"winnow/internal/turn"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
)

const done = "[DONE]"

func isDone(data []byte) bool { return string(bytes.TrimSpace(data)) == done }

// Glance implements wire.Watcher.
func (Format) Glance(data rawjson.Value, soFar turn.Usage, wantText bool) wire.Glance {
	glance := wire.Glance{Usage: soFar, Last: isDone(data)}
	if bytes.Contains(data, []byte(`"prompt_tokens"`)) || finishes(data) {
		glance.Usage.Update(readUsage(data))
	}
	if bytes.Contains(data, []byte(`"error"`)) || bytes.Contains(data, []byte(windowExceeded)) {
		glance.Failure = failureIn(data)
	}
	if wantText {
		choice := firstChoice(data)
		glance.Text = choice.Get("message", "content").Text() + choice.Get("delta", "content").Text()
		glance.Calls = !choice.Get("message", "tool_calls").IsEmpty() || !choice.Get("delta", "tool_calls").IsEmpty()
		glance.Opening = data.Get("choices").IsArray() && data.Get("usage").IsEmpty() && !finishes(data) && !says(choice.Get("delta"))
	}
	return glance
}

// windowExceeded is Z.ai's reason to stop, which may come before any text.
const windowExceeded = "model_context_window_exceeded"

func failureIn(data rawjson.Value) rawjson.Value {
	choice := firstChoice(data)
	silent := !says(choice.Get("delta")) && !says(choice.Get("message"))
	switch reason := choice.Get("finish_reason"); {
	case !data.Get("error").IsEmpty(), data.Get("object").Is("error"):
		return data
	case !choice.Get("error").IsEmpty():
		return choice.Get("error")
	case reason.Is("error"), reason.Is(windowExceeded) && silent:
		return reason
	}
	return nil
}

// says reports whether a message or a delta has more than its role.
func says(message rawjson.Value) bool {
	for name, value := range message.Members() {
		if name != "role" && !value.IsEmpty() {
			return true
		}
	}
	return false
}

// ErrorBody implements wire.Watcher.
func (Format) ErrorBody(failure *apierror.Error) []byte { return failure.Body() }

// Failure implements wire.Watcher.
func (Format) Failure(failure *apierror.Error) []byte { return sse.Append(nil, "", failure.Body()) }

func firstChoice(reply rawjson.Value) rawjson.Value {
	if choices := reply.Get("choices").Elements(); len(choices) > 0 {
		return choices[0]
	}
	return nil
}

// finishes is a quick test for a finish reason that is not null.
func finishes(data []byte) bool {
	_, after, found := bytes.Cut(data, []byte(`"finish_reason"`))
	return found && bytes.HasPrefix(bytes.TrimLeft(after, ": "), []byte(`"`))
}

func readUsage(reply rawjson.Value) turn.Usage {
	usage := firstGiven(reply.Get("usage"), firstChoice(reply).Get("usage"), reply.Get("x_groq", "usage")) // Kimi has the second
	details := usage.Get("prompt_tokens_details")
	cached := firstGiven(details.Get("cached_tokens"), usage.Get("prompt_cache_hit_tokens"), usage.Get("cached_tokens")) // DeepSeek, Kimi
	input := usage.Get("prompt_tokens").Int()
	return turn.Usage{
		Reported:      !usage.Get("prompt_tokens").IsNull(),
		Input:         input,
		Output:        wire.OutputTokens(usage, input, usage.Get("completion_tokens").Int()),
		CacheRead:     cached.Int(),
		CacheWrite:    firstGiven(details.Get("cache_write_tokens"), usage.Get("cache_creation_input_tokens")).Int(),
		CacheReported: !cached.IsNull(),
		ResponseID:    reply.Get("id").Text(),
		Model:         reply.Get("model").Text(),
		Finish:        firstChoice(reply).Get("finish_reason").Text(),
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
