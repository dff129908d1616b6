package demo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"winnow/internal/view/recall"
)

type message = openai.ChatCompletionMessage

const shellTool = "shell"

// arguments are those of the shell and of both recall tools.
type arguments struct {
	Command string `json:"command,omitempty"`
	Query   string `json:"query,omitempty"`
	ID      string `json:"id,omitempty"`
}

func argumentsOf(call openai.ToolCall) (decoded arguments) {
	_ = json.Unmarshal([]byte(call.Function.Arguments), &decoded) // anything else has no arguments
	return decoded
}

// respond is the scripted model. It knows nothing but the prompt, so it can put
// the settings file back only if winnow lets it read that file again.
func respond(prompt []message) message {
	taken := stepsTaken(prompt)
	switch {
	case len(prompt) == 0 || prompt[0].Content != systemPrompt:
		return say("This upstream is scripted. It knows only the demo's story.")
	case taken < len(hunt):
		return call(hunt[taken].say, shellTool, stepID(taken+1), arguments{Command: hunt[taken].command})
	case taken == len(hunt):
		return restore(prompt)
	case taken == len(hunt)+1:
		return call("Make sure that it loads.", shellTool, stepID(taken+1), arguments{Command: verifySettings})
	}
	return say("A migration had dropped an index. I rebuilt it, finished the export and put the settings back.")
}

var messageID = regexp.MustCompile(`§[0-9a-f]+`)

// restore writes the file back if the prompt holds all of it, and otherwise
// takes the next step towards recalling it.
func restore(prompt []message) message {
	write := func(file string) message {
		command := restoreSettings + file + endOfFile
		return call("The export is done. Now the original settings go back.", shellTool, stepID(len(hunt)+1), arguments{Command: command})
	}
	if file, whole := shownSettings(prompt); whole {
		return write(file)
	}
	switch last := prompt[len(prompt)-1]; last.ToolCallID {
	case stepID(len(hunt)):
		return call("", recall.MetaTool, "search", arguments{Query: "cat " + settingsPath + " tuned by hand"})
	case "search":
		for row := range strings.Lines(last.Content) {
			if id := messageID.FindString(row); id != "" && strings.Contains(row, "result of") && strings.Contains(row, readSettings) {
				return call("", recall.TextTool, "fetch", arguments{ID: id})
			}
		}
	case "fetch":
		if header, file, _ := strings.Cut(last.Content, "\n"); strings.HasSuffix(header, "chunk 1/1]") {
			return write(file)
		}
	}
	return say("I overwrote the settings and cannot find the original.")
}

// shownSettings returns the result of reading the file, unless that is gone or stubbed.
func shownSettings(prompt []message) (file string, whole bool) {
	id := stepID(1 + slices.IndexFunc(hunt, func(s step) bool { return s.command == readSettings }))
	for _, m := range prompt {
		if m.ToolCallID == id && !strings.HasPrefix(m.Content, "[§") {
			file, _, _ = strings.Cut(m.Content, "\n\n[winnow") // it may carry the digest
			return file, true
		}
	}
	return "", false
}

const stepIDFormat = "step_%d"

func stepID(number int) string { return fmt.Sprintf(stepIDFormat, number) }

// stepsTaken reads the newest step's number, since older steps may be gone.
func stepsTaken(prompt []message) (taken int) {
	for _, m := range slices.Backward(prompt) {
		if _, err := fmt.Sscanf(m.ToolCallID, stepIDFormat, &taken); err == nil {
			break
		}
	}
	return max(taken, 0)
}

func say(text string) message { return message{Role: openai.ChatMessageRoleAssistant, Content: text} }

func call(text, tool, id string, with arguments) message {
	encoded, _ := json.Marshal(with) // strings always encode
	reply := say(text)
	reply.ToolCalls = []openai.ToolCall{{
		ID: id, Type: openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: tool, Arguments: string(encoded)},
	}}
	return reply
}
