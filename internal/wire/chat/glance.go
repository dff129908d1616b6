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
	if wantText {
		choice := firstChoice(data)
		glance.Text = choice.Get("message", "content").Text() + choice.Get("delta", "content").Text()
		glance.Calls = !choice.Get("message", "tool_calls").IsEmpty() || !choice.Get("delta", "tool_calls").IsEmpty()
	}
	return glance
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
	usage := reply.Get("usage")
	details := usage.Get("prompt_tokens_details")
	cached := details.Get("cached_tokens")
	if cached.IsNull() {
		cached = usage.Get("prompt_cache_hit_tokens") // DeepSeek
	}
	return turn.Usage{
		Reported:      !usage.Get("prompt_tokens").IsNull(),
		Input:         usage.Get("prompt_tokens").Int(),
		Output:        usage.Get("completion_tokens").Int(),
		CacheRead:     cached.Int(),
		CacheWrite:    details.Get("cache_write_tokens").Int(),
		CacheReported: !cached.IsNull(),
		ResponseID:    reply.Get("id").Text(),
		Model:         reply.Get("model").Text(),
		Finish:        firstChoice(reply).Get("finish_reason").Text(),
	}
}
