package demo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history/recall"
	"winnow/internal/testkit/provider"
)

type message = provider.Message

const shellTool = "shell"

// arguments are those of the shell and of both recall tools.
type arguments struct {
	Command string `json:"command,omitempty"`
	Query   string `json:"query,omitempty"`
	ID      string `json:"id,omitempty"`
}

func argumentsOf(call provider.Call) (decoded arguments) {
	_ = json.Unmarshal([]byte(call.Arguments), &decoded) // anything else has no arguments
	return decoded
}

// respond is the scripted model. It knows nothing but the prompt, so it can put
// the settings file back only if winnow lets it read that file again.
func respond(view *provider.Request) provider.Reply {
	prompt := view.Messages
	taken := stepsTaken(prompt)
	switch {
	case len(prompt) == 0 || prompt[0].Text != systemPrompt:
		return say("This upstream is scripted. It knows only the demo's story.")
	case taken < len(hunt):
		return call(hunt[taken].say, shellTool, stepID(taken+1), arguments{Command: hunt[taken].command})
	case taken == len(hunt):
		return restore(view)
	case taken == len(hunt)+1:
		return call("Make sure that it loads.", shellTool, stepID(taken+1), arguments{Command: verifySettings})
	}
	return say("A migration had dropped an index. I rebuilt it, finished the export and put the settings back.")
}

// restore writes the file back if the prompt holds all of it, and otherwise
// takes the next step towards recalling it.
func restore(view *provider.Request) provider.Reply {
	write := func(file string) provider.Reply {
		command := restoreSettings + file + endOfFile
		return call("The export is done. Now the original settings go back.", shellTool, stepID(len(hunt)+1), arguments{Command: command})
	}
	if file, whole := shownSettings(view.Messages); whole {
		return write(file)
	}
	switch view.Last().CallID {
	case stepID(len(hunt)):
		return call("", recall.MetaTool, "search", arguments{Query: "cat " + settingsPath + " tuned by hand"})
	case "search":
		for _, row := range view.Found() {
			if strings.Contains(row.Text, "result of") && strings.Contains(row.Text, readSettings) {
				return call("", recall.TextTool, "fetch", arguments{ID: row.ID})
			}
		}
	case "fetch":
		if chunk := view.Recalled(); chunk.Of == 1 {
			return write(chunk.Text)
		}
	}
	return say("I overwrote the settings and cannot find the original.")
}

// shownSettings returns the result of reading the file, unless that is gone or stubbed.
func shownSettings(prompt []message) (file string, whole bool) {
	id := stepID(1 + slices.IndexFunc(hunt, func(s step) bool { return s.command == readSettings }))
	for _, m := range prompt {
		if m.CallID == id && !strings.HasPrefix(m.Text, "[§") {
			file, _, _ = strings.Cut(m.Text, "\n\n[winnow") // it may carry the digest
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
		if _, err := fmt.Sscanf(m.CallID, stepIDFormat, &taken); err == nil {
			break
		}
	}
	return max(taken, 0)
}

func say(text string) provider.Reply { return provider.Reply{Text: text} }

func call(text, tool, id string, with arguments) provider.Reply {
	encoded, _ := json.Marshal(with) // strings always encode
	return provider.Reply{Text: text, Calls: []provider.Call{{ID: id, Name: tool, Arguments: string(encoded)}}}
}
