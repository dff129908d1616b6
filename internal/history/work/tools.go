// Package work reads a history as the work that it records: what each call was
// aimed at, how it ended, and whether a later step has made it out of date.
//
// The tools of the common agents are known by a table. Any other tool is judged
// by the shape of its name and arguments. The text of a message is read once, and
// the little that is learned from it stays with the message.
package work

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// A Kind is what a tool is for.
type Kind uint8

// The kinds.
const (
	Other  Kind = iota
	Read        // shows a file
	Search      // lists or finds, and changes nothing
	Edit        // changes part of a file
	Write       // replaces a file
	Run         // runs a command
	Plan        // sets or updates the model's list of tasks
	Ask         // its result is a person's answer
	Report      // its result is a subagent's
	Load        // its result instructs or equips the model

	Kinds
)

var kindNames = []string{"other", "read", "search", "edit", "write", "run", "plan", "ask", "report", "load"}

// knownTools holds the tools of Claude Code, Codex, Gemini CLI, opencode, pi and
// Cline, in lower case, where their shape alone would not tell.
var knownTools = map[Kind]string{
	Read:   "read view",
	Search: "grep glob ls list find list_files search_files tasklist taskget todoread list_agents read_many_files",
	Edit:   "edit multiedit notebookedit apply_patch patch replace_in_file",
	Write:  "write write_to_file",
	Run:    "bash shell powershell exec exec_command shell_command local_shell write_stdin bashoutput wait",
	Plan:   "todowrite update_plan taskcreate taskupdate",
	Ask:    "askuserquestion exitplanmode exit_plan_mode question request_user_input ask_followup_question attempt_completion",
	Report: "task agent taskoutput wait_agent close_agent new_task",
	Load:   "skill toolsearch tool_search",
	Other:  "spawn_agent enterplanmode taskstop",
}

// Tools knows what each tool is for. It is safe for concurrent use.
type Tools struct {
	kinds   map[string]Kind
	actions *history.Derived[[]Action] // of a model's message, one for each call
}

// CommonTools knows the tools of the common agents, with nothing added.
var CommonTools = newTools()

func newTools() *Tools {
	t := &Tools{kinds: map[string]Kind{}}
	t.actions = history.NewDerived(t.readMessage)
	for kind, names := range knownTools {
		for name := range strings.FieldsSeq(names) {
			t.kinds[name] = kind
		}
	}
	return t
}

// NewTools adds entries to the common tools. Each is written NAME=KIND.
func NewTools(entries []string) (*Tools, error) {
	if len(entries) == 0 {
		return CommonTools, nil
	}
	t := newTools()
	for _, entry := range entries {
		name, kindName, _ := strings.Cut(strings.ToLower(entry), "=")
		kind := slices.Index(kindNames, strings.TrimSpace(kindName))
		if kind < 0 {
			return nil, fmt.Errorf("tool kind %q is not NAME=KIND, with one of %s", entry, strings.Join(kindNames, ", "))
		}
		t.kinds[strings.TrimSpace(name)] = Kind(kind)
	}
	return t, nil
}

// The names that tools give their arguments, the most telling first.
var (
	pathKeys    = []string{"file_path", "filePath", "path", "notebook_path", "target_file", "filename", "file"}
	oldKeys     = []string{"old_string", "oldString", "oldText", "old_text", "old_str", "old", "search", "find"}
	newKeys     = []string{"new_string", "newString", "newText", "new_text", "new_str", "new", "replace", "replacement"}
	contentKeys = []string{"content", "contents", "file_text", "text"}
	commandKeys = []string{"command", "cmd", "commands"}
	folderKeys  = []string{"workdir", "cwd", "working_directory", "directory", "dir_path"}
	topicKeys   = []string{"pattern", "url", "skill", "description", "subject", "query", "question"}
	handleKeys  = []string{"session_id", "cell_id", "task_id", "bash_id", "shell_id", "agent_id", "job_id", "target", "targets", "ids"}
)

func first(object rawjson.Value, keys []string) rawjson.Value {
	for _, key := range keys {
		if value := object.Get(key); !value.IsNull() {
			return value
		}
	}
	return nil
}

func (t *Tools) kindOf(name string, arguments rawjson.Value) Kind {
	if kind, known := t.kinds[strings.ToLower(name)]; known {
		return kind
	}
	words := nameWords(name)
	hasPath := first(arguments, pathKeys) != nil
	switch {
	case hasPath && arguments.Get("command").Is("view"):
		return Read
	case hasPath && (first(arguments, oldKeys) != nil && first(arguments, newKeys) != nil || arguments.Get("edits") != nil):
		return Edit
	case hasPath && words.has("append insert edit replace patch diff modify") && !arguments.Get("command").Is("create"):
		return Edit
	case hasPath && first(arguments, contentKeys) != nil:
		return Write
	case hasPath && words.has("read view open cat show get"):
		return Read
	case first(arguments, commandKeys) != nil && !hasPath, words.has("run execute terminal") && !words.has("agent subagent"):
		return Run
	case words.has("todo todos plan tasks checklist") && len(listedTasks(arguments)) > 0, hasTaskInProgress(arguments):
		return Plan
	case words.has("ask clarify clarification human elicit approval followup prompt"),
		words.has("user operator") && words.has("input confirm confirmation question reply feedback message respond talk"),
		arguments.Get("question") != nil && !words.has("search query"):
		return Ask
	case words.has("skill skills instructions guidelines conventions playbook"),
		words.has("tool tools") && words.has("load search discover describe"):
		return Load
	case words.has("agent subagent subtask delegate handoff"), strings.HasPrefix(name, "transfer_to_"):
		return Report
	case words.has("search grep find list"):
		return Search
	}
	return Other
}

type words []string

// nameWords splits a name in snake case or camel case.
func nameWords(name string) words {
	var spaced strings.Builder
	afterSmall := false
	for _, r := range name {
		if !unicode.IsLetter(r) || afterSmall && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		afterSmall = unicode.IsLower(r)
	}
	return strings.Fields(spaced.String())
}

// has reports whether w holds any of the words in list, which are separated by spaces.
func (w words) has(list string) bool {
	for word := range strings.FieldsSeq(list) {
		if slices.Contains(w, word) {
			return true
		}
	}
	return false
}
