package chat_test

import (
	"reflect"
	"testing"

	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

func TestUsageAsProvidersSpellIt(t *testing.T) {
	want := turn.Usage{Reported: true, Input: 100, Output: 30, CacheRead: 60, CacheReported: true}
	for provider, reply := range map[string]string{
		"OpenAI":        `{"usage":{"prompt_tokens":100,"completion_tokens":30,"total_tokens":130,"prompt_tokens_details":{"cached_tokens":60},"completion_tokens_details":{"reasoning_tokens":20}}}`,
		"xAI":           `{"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":130,"prompt_tokens_details":{"cached_tokens":60},"completion_tokens_details":{"reasoning_tokens":20}}}`,
		"DeepSeek":      `{"usage":{"prompt_tokens":100,"completion_tokens":30,"prompt_cache_hit_tokens":60}}`,
		"Kimi":          `{"usage":{"prompt_tokens":100,"completion_tokens":30,"cached_tokens":60}}`,
		"Kimi's stream": `{"usage":null,"choices":[{"usage":{"prompt_tokens":100,"completion_tokens":30,"cached_tokens":60}}]}`,
	} {
		var seen wire.Seen
		if (chat.Format{}).Read([]byte(reply), &seen); !reflect.DeepEqual(seen.Usage, want) {
			t.Errorf("%s: %+v", provider, seen.Usage)
		}
	}
}
