package transcript

import (
	"context"
	"net/http"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/store/steps"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
	"winnow/replay/transcript/agentlog"
)

// A stepIndex finds a conversation's answered requests by the fingerprints of
// their histories. It is empty for what an earlier release stored.
type stepIndex map[uint64]steps.Saved

func indexSteps(ctx context.Context, taken []steps.Saved) stepIndex {
	index := stepIndex{}
	for _, step := range taken {
		if len(step.Rounds) == 0 || step.Rounds[len(step.Rounds)-1].Status != http.StatusOK {
			continue
		}
		// A step of version 1 lacks a fingerprint if its note was lost. One that
		// cannot be read only leaves its call without usage.
		if step.Fingerprint == 0 {
			transcript, badStep := step.Transcript(ctx)
			h, err := formats.History(transcript)
			if badStep != nil || err != nil {
				continue
			}
			step.Fingerprint = h.Fingerprints()[len(h.Messages)]
		}
		index[step.Fingerprint] = step
	}
	return index
}

// recordOf returns a branch with the tools of its last request, and what each
// of its requests cost.
func (index stepIndex) recordOf(ctx context.Context, branch store.Transcript) record {
	format, err := formats.ByName(branch.Format)
	r := record{value: rawjson.Array(branch.Messages...), formats: []wire.Format{format}, err: err}
	if err != nil || len(index) == 0 {
		return r
	}
	h, err := formats.History(branch)
	if err != nil {
		return r // whose parsing will say so
	}
	prints, account := h.Fingerprints(), &agentlog.Account{}
	var last *steps.Saved
	note := func(messages int) {
		var call agentlog.Call
		if step, found := index[prints[messages]]; found {
			call = callOf(step)
			if step.HasPrompts() {
				last = &step
			}
			account.Trimmed = account.Trimmed || step.Rounds[0].Sent < step.TokensIn
		}
		account.Calls = append(account.Calls, call)
	}
	for _, unit := range h.Units {
		note(unit.Start)
	}
	messages := r.value
	// The last request was billed too, though no history holds its reply.
	if _, found := index[prints[len(h.Messages)]]; found && h.Messages[len(h.Messages)-1].Role != history.Model {
		note(len(h.Messages))
		messages = messages.Extend(format.Say(history.Model, rawjson.String("…")))
	}
	if last != nil {
		envelope, err := last.Envelope(ctx)
		r.value, r.account, r.err = rawjson.Value(envelope).With(format.Key(), messages), account, err
		if r.value.Get("model") == nil { // the request had it in its path
			r.value = r.value.WithText("model", last.Model)
		}
	}
	return r
}

// callOf returns what a request would have cost with no eviction and no recall.
func callOf(step steps.Saved) agentlog.Call {
	call := agentlog.Call{Time: step.Start, Model: step.Model}
	var extra []turn.ExtraUsage
	for _, round := range step.Rounds {
		if round.Status != http.StatusOK || !round.Usage.Reported {
			continue
		}
		extra = append(extra, round.Usage.Extra...)
		if round.Usage.Hosted { // its input is more than the prompt, so only its price is of use
			extra = append(extra, turn.ExtraUsage{Model: round.Usage.Fallback, Usage: round.Usage})
			continue
		}
		if !call.Usage.Reported {
			call.Usage = round.Usage
			if 0 < round.Sent && round.Sent < step.TokensIn {
				call.Usage.Input = int(float64(round.Usage.Input) * float64(step.TokensIn) / float64(round.Sent))
				call.Usage.CacheReported = false // that was the view's cache
			}
		}
		call.Usage.Output = round.Usage.Output
	}
	call.Usage.Extra = extra
	return call
}
