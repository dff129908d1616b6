package models

import (
	"cmp"
	"time"
)

// A Price is what a million tokens of each kind cost.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	// CacheWriteHour is for a write that lasts an hour or more: Anthropic sells one
	// hour, and OpenAI twelve. It is 0 if such a write costs no more than another.
	CacheWriteHour float64 `json:"cache_write_1h,omitempty"`
	// Search is the fee for a thousand web searches that the provider runs.
	Search float64 `json:"search,omitempty"`
}

// Typical returns the prices that commonly go with a price of input.
func Typical(input float64) Price {
	return Price{Input: input, Output: 4 * input, CacheRead: 0.1 * input, CacheWrite: 1.25 * input}
}

// times scales the prices of tokens. A search costs the same in every tier and region.
func (p Price) times(factor float64) Price {
	return Price{p.Input * factor, p.Output * factor, p.CacheRead * factor, p.CacheWrite * factor, p.CacheWriteHour * factor, p.Search}
}

// A Bill is the tokens of one call. Its Input includes what was read from the
// cache and written to it, and WriteHour is a part of Write.
type Bill struct{ Input, Read, Write, WriteHour, Output, Searches float64 }

// Reported returns the bill for an upstream's figures, made consistent.
func Reported(input, read, write, writeHour, output int) Bill {
	const most = 1e9 // no prompt is as large, and sums must not overflow
	sane := func(tokens int) float64 { return min(max(float64(tokens), 0), most) }
	b := Bill{Input: sane(input), Read: sane(read), Write: sane(write), Output: sane(output)}
	b.WriteHour = min(sane(writeHour), b.Write)
	if b.Read+b.Write > b.Input { // some gateways report cached tokens apart from the input
		b.Input += b.Read + b.Write
	}
	return b
}

// Cached returns the bill for a prompt that is read from the cache as far as
// that goes, and written to it from there.
func Cached(input, read float64) Bill {
	read = min(max(read, 0), input)
	return Bill{Input: input, Read: read, Write: input - read}
}

// Lasting returns the bill with its writes made to a cache that lasts so long.
func (b Bill) Lasting(ttl time.Duration) Bill {
	if ttl >= time.Hour {
		b.WriteHour = b.Write
	}
	return b
}

// Resized returns the bill for another prompt on the same upstream, which would
// write the same share of what it could not read.
func (b Bill) Resized(input, read float64) Bill {
	other := Bill{Input: input, Read: min(max(read, 0), input), Output: b.Output, Searches: b.Searches}
	if b.Input > b.Read {
		scale := (other.Input - other.Read) / (b.Input - b.Read)
		other.Write, other.WriteHour = scale*b.Write, scale*b.WriteHour
	}
	return other
}

// Cost returns what a call costs, in the prices' currency.
func (p Price) Cost(b Bill) float64 {
	writes := (b.Write-b.WriteHour)*p.CacheWrite + b.WriteHour*cmp.Or(p.CacheWriteHour, p.CacheWrite)
	return ((b.Input-b.Read-b.Write)*p.Input+b.Read*p.CacheRead+writes+b.Output*p.Output)/1e6 + b.Searches*p.Search/1e3
}
