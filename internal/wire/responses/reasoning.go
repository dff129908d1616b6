package responses

import (
	"regexp"
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/wire"
)

var fromGPT62 = regexp.MustCompile(`^gpt-(6-([2-9]|[1-9]\d)|[7-9])(\D|$)`)

// bindsReasoning reports whether a request is for GPT-6.2 or later. These models silently
// drop a reasoning item if the prompt before the item has changed. They also place the
// "instructions" after the input, so the instructions are never cached.
func bindsReasoning(envelope rawjson.Value) bool {
	return fromGPT62.MatchString(models.Key(envelope.Get("model").Text()))
}

// detachFromReasoning keeps each turn valid after the view has removed the turn's reasoning.
// If an item has an id, the provider also demands the reasoning that led to the item. So the
// turn's items lose their ids.
//
// Some items need their id, such as the call of a tool that the provider ran. A turn with
// such an item is sent with its reasoning, and the provider then ignores that reasoning.
func detachFromReasoning(prompt wire.Prompt) []wire.Part {
	parts := make([]wire.Part, 0, len(prompt.Parts))
	for rest := prompt.Parts; len(rest) > 0; {
		n := 1
		for n < len(rest) && inOneTurn(rest[n-1], rest[n]) {
			n++
		}
		parts, rest = append(parts, detachTurn(prompt, rest[:n])...), rest[n:]
	}
	return parts
}

func inOneTurn(a, b wire.Part) bool {
	return fromModel(a) && fromModel(b) && (a.Of == nil) == (b.Of == nil)
}

func fromModel(part wire.Part) bool {
	if part.Of != nil {
		return part.Of.Role == history.Model
	}
	_, isCall := readCall(part.Raw)
	return isCall || isReasoning(part) || part.Raw.Get("role").Is("assistant")
}

func detachTurn(prompt wire.Prompt, turn []wire.Part) []wire.Part {
	if !fromModel(turn[0]) || slices.ContainsFunc(turn, isReasoning) {
		return turn
	}
	if turn[0].Of == nil && prompt.KeepsThinking {
		return turn
	}
	// Only a turn that the client sent has an original in the history. A turn from a hidden
	// round is not in the history.
	if turn[0].Of != nil {
		whole := turnAround(prompt.History, turn[0].At)
		if !slices.ContainsFunc(whole, isReasoning) {
			return turn
		}
		if slices.ContainsFunc(turn, needsID) {
			return whole
		}
	}
	for i := range turn {
		turn[i].Raw = turn[i].Raw.Without("id")
	}
	return turn
}

func isReasoning(part wire.Part) bool { return kindOf(part.Raw) == "reasoning" }

func needsID(part wire.Part) bool {
	return kindOf(part.Raw) != "message" && part.Raw.Get("call_id").IsEmpty() && !part.Raw.Get("id").IsEmpty()
}

// turnAround returns the model's turn that holds message i, as the client sent it.
func turnAround(h *history.History, i int) (turn []wire.Part) {
	for i > 0 && h.Messages[i-1].Role == history.Model {
		i--
	}
	for ; i < len(h.Messages) && h.Messages[i].Role == history.Model; i++ {
		turn = append(turn, wire.Part{Raw: h.Messages[i].Raw, Of: h.Messages[i], At: i})
	}
	return turn
}
