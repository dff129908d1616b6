package wire

import (
	"time"

	"winnow/internal/base/rawjson"
)

// CacheLifetime reads OpenAI's prompt_cache_retention, prompt_cache_options or
// prompt_cache_breakpoint. It returns 0 for a value that names no time, such as "in_memory".
func CacheLifetime(value rawjson.Value) time.Duration {
	lifetime, _ := time.ParseDuration(value.Text() + value.Get("ttl").Text())
	return max(lifetime, 0)
}

// LongWrites returns how many tokens OpenAI wrote to its twelve-hour cache. The argument is
// the usage's object of input token details.
func LongWrites(details rawjson.Value) int {
	return details.Get("cache_write_tokens_details", "ttl_12h_tokens").Int()
}
