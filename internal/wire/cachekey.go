package wire

// WithCacheKey returns a request whose views have the given key as OpenAI's
// prompt_cache_key. It returns r unchanged if the client has set that member, or if the
// format has no such member.
func (r *Request) WithCacheKey(key string) *Request {
	const member = "prompt_cache_key"
	if !r.TakesCacheKey || r.Envelope.Get(member) != nil {
		return r
	}
	keyed := *r
	keyed.Envelope = r.Envelope.WithText(member, key)
	return &keyed
}
