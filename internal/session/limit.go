package session

import (
	"cmp"

	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

// A Size gives a request's size in each of the measures that upstreams limit.
type Size struct{ Tokens, Media, Messages, Bytes int }

// Size renders the present view and measures it.
func (v *View) Size() Size {
	body := v.Body()
	media, _ := v.media()
	return Size{v.Tokens, media, wire.CountElements(body), body.Len()}
}

// media returns how many images and files the view has, including recalled ones, and
// their total size in bytes.
func (v *View) media() (count, size int) {
	var parts [][]byte
	for i := range v.h.Messages {
		if v.Plan.Fate(i).Action == plan.Keep {
			parts = append(parts, v.message(i).Media...)
		}
	}
	for _, round := range v.entry.Rounds {
		for _, answer := range round.Answers {
			if source := v.mediaOf(answer); source != nil {
				parts = append(parts, source.Media...)
			}
		}
	}
	for _, part := range parts {
		size += len(part)
	}
	return len(parts), size
}

// maxSteps limits how many compactions one call of Tighten tries. A policy plans in
// tokens, so Tighten can meet a limit on messages or bytes only by trial and error.
const maxSteps = 6

// Tighten compacts the view after the upstream has refused it as too large. The new limit
// also applies to later requests. Exactly one field of the argument "limit" must be set.
// Tighten reports whether the view has become smaller in that field's measure.
func (v *View) Tighten(limit Size) bool {
	before := *v
	v.entry.Rounds = cloneRounds(v.entry.Rounds)
	most := cmp.Or(limit.Tokens, limit.Media, limit.Messages, limit.Bytes)
	refused := v.Size().in(limit)
	size := refused
	for step := 0; step < maxSteps && size > most; step++ {
		share := float64(most) / float64(size)
		media, mediaBytes := v.media()
		switch {
		case limit.Tokens > 0:
			v.entry.Limit, step = most, maxSteps
		case limit.Media > 0 && step == 0:
			v.entry.MaxMedia = most
		case limit.Media > 0, limit.Bytes > 0 && mediaBytes > size/2 && media > 1:
			v.entry.MaxMedia = max(int(share*float64(min(media, cmp.Or(v.entry.MaxMedia, media)))), 1)
		default:
			v.entry.Limit = max(int(0.9*share*float64(v.Tokens)), 1)
		}
		v.compact(plan.Refused, 0)
		v.makeRoom(0)
		size = v.Size().in(limit)
	}
	if size >= refused {
		*v = before
	}
	return size < refused
}

// The method "in" returns the field of s that corresponds to the field that is set in the
// argument "limit". For example, if limit.Bytes is set, it returns s.Bytes.
func (s Size) in(limit Size) int {
	switch {
	case limit.Tokens > 0:
		return s.Tokens
	case limit.Media > 0:
		return s.Media
	case limit.Messages > 0:
		return s.Messages
	}
	return s.Bytes
}
