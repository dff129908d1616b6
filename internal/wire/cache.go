package wire

import (
	"time"

	"winnow/internal/wire/rawjson"
)

// CacheLifetime reads OpenAI's prompt_cache_retention or prompt_cache_options.
// It returns 0 for a value that names no time, such as "in_memory".
func CacheLifetime(value rawjson.Value) time.Duration {
	lifetime, _ := time.ParseDuration(value.Text() + value.Get("ttl").Text())
	return max(lifetime, 0)
}
