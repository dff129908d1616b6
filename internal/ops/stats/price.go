package stats

import (
	"math"

	"winnow/config"
	"winnow/internal/turn"
)

const moneyScale = 1e9

// A bill is the tokens of one upstream call. Its input includes what was read
// from the cache and written to it.
type bill struct{ input, read, write, output float64 }

// billOf takes reported usage, and makes it consistent if it is not.
func billOf(usage turn.Usage) bill {
	const most = 1e9 // no prompt is as large, and sums must not overflow
	sane := func(tokens int) float64 { return min(max(float64(tokens), 0), most) }
	b := bill{input: sane(usage.Input), read: sane(usage.CacheRead), write: sane(usage.CacheWrite), output: sane(usage.Output)}
	if b.read+b.write > b.input { // some gateways report cached tokens apart from the input
		b.input += b.read + b.write
	}
	return b
}

// resized returns the bill for another prompt on the same upstream, which would
// write the same share of what it could not read.
func (b bill) resized(input, read float64) bill {
	other := bill{input: input, read: min(max(read, 0), input), output: b.output}
	if missed := b.input - b.read; missed > 0 {
		other.write = (other.input - other.read) * b.write / missed
	}
	return other
}

func (b bill) cost(price config.ModelPrice) int64 {
	perMillion := (b.input-b.read-b.write)*price.Input + b.read*price.CacheRead + b.write*price.CacheWrite + b.output*price.Output
	return int64(math.Round(perMillion * moneyScale / 1e6))
}

func (b bill) addTo(f *Figures, price config.ModelPrice) {
	f[InputTokens] += int64(math.Round(b.input))
	f[CacheReadTokens] += int64(math.Round(b.read))
	f[CacheWriteTokens] += int64(math.Round(b.write))
	f[OutputTokens] += int64(math.Round(b.output))
	f[Cost] += b.cost(price)
}
