package responses

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire"
)

// interpret sets the fields that say how a view must treat an item. It runs after
// [history.Message.Seal], which computes winnow's own id for the message. So these fields
// cannot change that id, on which stored conversations depend.
func interpret(m *history.Message, encoding *tokens.Encoding) {
	item := rawjson.Value(m.Raw)
	switch kindOf(item) {
	case "message":
		return
	case "shell_call_output":
		if output := item.Get("output"); isCommands(output) {
			setText(m, shellText(output), encoding)
		}
	case "apply_patch_call_output", "local_shell_call_output":
		if output := item.Get("output"); output.IsString() {
			setText(m, output.Text(), encoding)
		}
	case "computer_call_output":
		m.Media = [][]byte{item.Get("output")}
	case "agent_message":
		readAgentMessage(m, encoding)
	case "configuration_update":
		m.Role, m.Pinned, m.Tokens, m.TextTokens = history.Operator, true, wire.MessageFraming, 0
	case "compaction_trigger":
		m.AsksSummary = true
	case "additional_tools":
		m.SetRare().Defines = toolNames(item.Get("tools"))
	case "program":
		// The provider runs the program, so the client sends no result for this call.
		call := wire.NewCall(item.Get("call_id"), rawjson.String("program"), item.Get("code"))
		m.Calls, m.Content, m.TextTokens, m.Tokens = []history.Call{call}, history.Plain(""), 0, wire.CallTokens(encoding, call)
		m.Follows, m.Async = false, true
	case "program_output":
		m.SetRare().Program = item.Get("call_id").Text()
	}
	if program := item.Get("caller", "caller_id").Text(); program != "" {
		// This item belongs to a tool call made by a program: code that the model wrote and that
		// the provider runs. That code parses the call's result, so winnow must not edit the
		// result.
		m.SetRare().Program, m.Frozen = program, true
	}
	if item.Get("async").IsTrue() {
		m.Async, m.Tokens = true, m.Tokens+history.AbsentResultTokens
	}
}

func setText(m *history.Message, text string, encoding *tokens.Encoding) {
	m.Content, m.TextTokens, m.Frozen = history.Plain(text), encoding.Count(text), false
	m.Tokens = wire.MessageFraming + m.TextTokens
}

func isCommands(output rawjson.Value) bool {
	commands := output.Elements()
	return len(commands) > 0 && !slices.ContainsFunc(commands, func(command rawjson.Value) bool { return !command.IsObject() })
}

// shellText returns what each command printed, and how it ended.
func shellText(output rawjson.Value) string {
	var lines []string
	for _, command := range output.Elements() {
		if stdout := command.Get("stdout").Text(); stdout != "" {
			lines = append(lines, stdout)
		}
		if stderr := command.Get("stderr").Text(); stderr != "" {
			lines = append(lines, "stderr: "+stderr)
		}
		if outcome := command.Get("outcome"); outcome.Get("type").Is("exit") {
			lines = append(lines, fmt.Sprint("exit code ", outcome.Get("exit_code").Int()))
		} else if outcome.IsObject() {
			lines = append(lines, outcome.Get("type").Text())
		}
	}
	return strings.Join(lines, "\n")
}

// readAgentMessage reads a task or a report from another agent. winnow treats it as a
// message from the user.
func readAgentMessage(m *history.Message, encoding *tokens.Encoding) {
	parts := rawjson.Value(m.Raw).Get("content")
	m.Role, m.Follows, m.Relayed = history.User, false, true
	setText(m, parts.Text()+strings.Join(texts(parts), "\n"), encoding)
	for _, part := range parts.Elements() {
		if sealed := part.Get("encrypted_content"); sealed != nil {
			m.Frozen, m.Tokens = true, m.Tokens+sealedTokens(sealed.Text())
		} else if !part.Get("text").IsString() {
			m.Frozen, m.Tokens = true, m.Tokens+wire.PartTokens(part, encoding)
		}
	}
}
