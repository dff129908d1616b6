package wire

import (
	"slices"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
)

// maxTools is OpenAI's limit on the number of tools in a request.
const maxTools = 128

// Constraints is what a request demands of the model's reply.
type Constraints struct {
	Tools []string // the names of the client's tools, "" for a nameless one
	// Choice is the request's tool choice: "", "auto", "none" or "required". Any other value
	// means that the model must call a particular tool.
	Choice string
	// JSON means that an answer must be JSON, though the model may still call tools.
	JSON bool
	// Structured means that the request asks for output that follows a grammar, for speech, or
	// for several alternative replies.
	Structured bool
}

// Choose reads a tool_choice.
func (c *Constraints) Choose(choice rawjson.Value) {
	switch {
	case choice.Get("type").Is("allowed_tools"):
		// winnow adds the recall tools to the list of allowed tools, so only the choice's mode
		// matters.
		c.Choice = choice.Get("mode").Text() + choice.Get("allowed_tools", "mode").Text()
	case choice.IsObject():
		c.Choice = "forced"
	default:
		c.Choice = choice.Text()
	}
}

// Offer returns the best method of recall that the constraints allow the model to use.
func (c Constraints) Offer() plan.Offer {
	mayCall := c.Choice == "" || c.Choice == "auto" || c.Choice == "required"
	mayWrite := c.Choice == "" || c.Choice == "auto" || c.Choice == "none"
	hasRoom := len(c.Tools) > 0 && len(c.Tools)+len(recall.Definitions) <= maxTools
	switch {
	case c.Structured:
		return plan.NoRecall
	case mayCall && hasRoom && !slices.ContainsFunc(c.Tools, recall.IsTool):
		return plan.ByTool
	case mayWrite && !c.JSON:
		return plan.ByLine
	}
	return plan.NoRecall
}

// WithRecallTools returns the object with the recall tools added after its own tools. The
// function "declare" converts each tool's definition to the format's shape.
func WithRecallTools(envelope rawjson.Indexed, declare func(definition rawjson.Value) rawjson.Value) rawjson.Indexed {
	text, meta := rawjson.Value(recall.Definitions[0]), rawjson.Value(recall.Definitions[1])
	return envelope.With("tools", envelope.Get("tools").Extend(declare(text), declare(meta)))
}
