package responses

import (
	"regexp"
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/wire"
)

const cacheOptions = "prompt_cache_options"

// From GPT-5.6 on, the cache matches a prompt only up to a breakpoint, and a ping can renew
// the cache.
var fromGPT56 = regexp.MustCompile(`^gpt-(5-([6-9]|[1-9]\d)|[6-9])(\D|$)`)

func hasBreakpoints(request *wire.Request) bool {
	return fromGPT56.MatchString(models.Key(request.Model))
}

// markStable puts a cache breakpoint near the end of the view's stable part, which the next
// compaction will not change. It uses the last suitable item in that part. An item is
// suitable if the model did not write it, winnow may edit it, and its content is a list that
// ends in text.
func markStable(prompt wire.Prompt) {
	if prompt.Stable == 0 || !hasBreakpoints(prompt.Request) || prompt.Envelope.Get(cacheOptions, "mode").Is("explicit") {
		return
	}
	for i, part := range slices.Backward(prompt.Parts) {
		if part.Of == nil || part.At >= prompt.Stable || part.Of.Role == history.Model || part.Of.Frozen {
			continue
		}
		key := contentKey(part.Raw)
		if parts := part.Raw.Get(key).Elements(); len(parts) > 0 && parts[len(parts)-1].Get("type").Is(content.TextType) {
			parts[len(parts)-1] = parts[len(parts)-1].With("prompt_cache_breakpoint", rawjson.Value(`{"mode":"explicit"}`))
			prompt.Parts[i].Raw = part.Raw.With(key, rawjson.Array(parts...))
			return
		}
	}
}

// clientTools are the types of the tools that the client runs.
var clientTools = []string{"function", "custom", "namespace", "local_shell", "apply_patch", "computer", "computer_use_preview"}

// CanPing implements wire.Warmer.
func (Format) CanPing(request *wire.Request) bool {
	tools := request.Envelope.Get("tools").Elements()
	for _, m := range request.History.Messages {
		if len(m.Rare().Defines) > 0 {
			tools = append(tools, rawjson.Value(m.Raw).Get("tools").Elements()...)
		}
	}
	return hasBreakpoints(request) && !slices.ContainsFunc(tools, func(tool rawjson.Value) bool {
		return !slices.Contains(clientTools, tool.Get("type").Text()) && !tool.Get("execution").Is("client")
	})
}

// IsPing implements wire.Warmer.
func (Format) IsPing(envelope rawjson.Indexed) bool {
	return envelope.Get(cacheOptions, "prewarm").IsTrue()
}

// Ping implements wire.Warmer.
func (Format) Ping(envelope rawjson.Indexed) rawjson.Indexed {
	envelope = rawjson.Index(envelope.Without("stream_options"))
	return envelope.With("store", rawjson.Value("false")).With(cacheOptions, envelope.Get(cacheOptions).With("prewarm", rawjson.Value("true")))
}
