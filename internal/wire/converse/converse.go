// Package converse reads the usage in the replies of Amazon Bedrock's Converse
// API, whose requests winnow only forwards.
package converse

import (
	"cmp"

	"winnow/internal/base/rawjson"
	"winnow/internal/web/apierror"
	"winnow/internal/wire"
)

// Watcher implements wire.Watcher.
type Watcher struct{}

// Read implements wire.Watcher. A stream ends with the event that has its usage.
func (Watcher) Read(data rawjson.Value, seen *wire.Seen) wire.EventKind {
	u, usage := &seen.Usage, data.Get("usage")
	u.Finish = cmp.Or(data.Get("stopReason").Text(), u.Finish)
	// A prompt router says which model it chose.
	u.Model = cmp.Or(data.Get("trace", "promptRouter", "invokedModelId").Text(), u.Model)
	if usage.Get("inputTokens").IsNull() {
		return wire.Ordinary
	}
	read := usage.Get("cacheReadInputTokens")
	u.Reported, u.CacheReported = true, !read.IsNull()
	u.CacheRead, u.CacheWrite, u.Output = read.Int(), usage.Get("cacheWriteInputTokens").Int(), usage.Get("outputTokens").Int()
	u.Input = usage.Get("inputTokens").Int() + u.CacheRead + u.CacheWrite
	for _, write := range usage.Get("cacheDetails").Elements() {
		if write.Get("ttl").Is("1h") {
			u.CacheWriteHour = write.Get("inputTokens").Int()
		}
	}
	return wire.Last
}

// ErrorBody implements wire.Watcher. Package endpoint later converts the error to AWS's
// shape.
func (Watcher) ErrorBody(failure *apierror.Error) []byte { return failure.Body() }
