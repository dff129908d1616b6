package wire

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// A Warmer is a format that supports pings. A ping is a request, documented by the provider,
// that renews the cached prompt and writes no output.
type Warmer interface {
	// CanPing reports whether a request can be repeated as a ping that affects only the cache.
	CanPing(request *Request) bool
	// IsPing reports whether a client's request is itself a ping.
	IsPing(envelope rawjson.Indexed) bool
	// Ping returns the envelope of a ping.
	Ping(envelope rawjson.Indexed) rawjson.Indexed
}

// Ping returns the ping that repeats a body, or nil if the body's history is not a list.
func Ping(format Format, warmer Warmer, body history.Body) history.Body {
	last := len(body) - 1
	envelope := rawjson.Index(slices.Concat(body[0].Bytes, body[last].Bytes))
	if !envelope.Get(format.Key()).IsArray() {
		return nil
	}
	if envelope.Get("stream") != nil {
		envelope = envelope.With("stream", rawjson.Value("false"))
	}
	envelope = warmer.Ping(envelope)
	start, end := envelope.Find(format.Key())
	ping := slices.Clone(body)
	ping[0], ping[last] = history.Segment{Bytes: envelope.Value[:start+1]}, history.Segment{Bytes: envelope.Value[end-1:]}
	return ping
}
