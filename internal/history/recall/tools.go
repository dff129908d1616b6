// Package recall holds the words in which a model asks for evicted text: two
// tools, and a one-line form for agents without tools.
package recall

import (
	"strings"
	"sync"

	"winnow/internal/tokens"
)

// The names under which the model recalls, as tools and in the one-line form.
const (
	TextTool = "_recall"
	MetaTool = "_recall_meta"
)

// Definitions are the two tools as JSON function definitions. They are part of
// every compacted prompt, so each word costs.
var Definitions = [2]string{
	`{"name":"_recall","description":"Get the exact text of earlier messages that were removed or shortened. The quotes in view are exact already. To see a file as it is now, read it instead.",` +
		`"parameters":{"type":"object","properties":{"id":{"type":"string","description":"one §id, or several with spaces between"},"chunk":{"type":"integer","description":"from 1"}},"required":["id"]}}`,
	`{"name":"_recall_meta","description":"Search removed messages by query, for what is no longer in view. To find something in files, search the files instead: they are current. The best matches come with their text, so one search is usually enough. Or describe an id, or list a page (from 1).",` +
		`"parameters":{"type":"object","properties":{"query":{"type":"string"},"id":{"type":"string"},"page":{"type":"integer"}}}}`,
}

// toolFraming covers what any wire format puts around one definition.
const toolFraming = 12

var toolTokens sync.Map // *tokens.Encoding to int

// ToolTokens returns what the two tools add to a prompt.
func ToolTokens(encoding *tokens.Encoding) int {
	if known, ok := toolTokens.Load(encoding); ok {
		count, _ := known.(int)
		return count
	}
	count := encoding.Count(Definitions[0]) + encoding.Count(Definitions[1]) + 2*toolFraming
	toolTokens.Store(encoding, count)
	return count
}

// IsTool reports whether name is one of the two tools.
func IsTool(name string) bool { return name == TextTool || name == MetaTool }

// MayBeTool reports whether a name that begins with prefix could be one of the two
// tools.
func MayBeTool(prefix string) bool { return strings.HasPrefix(MetaTool, prefix) }
