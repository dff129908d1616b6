package work

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// An Effect says how much a call changes, apart from showing something.
type Effect uint8

// The effects, from the smallest to the largest.
const (
	Looks   Effect = iota // it changes nothing
	Unclear               // it runs a program that winnow does not know
	Checks                // it tests, builds or lints
	Acts                  // it commits, sends, installs, deletes or the like
)

// An Action is what a call sets out to do. It holds little of the call's text.
type Action struct {
	Tool   string // empty for a text agent's command
	Kind   Kind
	Effect Effect
	Target string   // what the call is aimed at, such as a path or a command; may be clipped
	Files  []string // that it reads or changes
	// Undoes is the files that it deletes, or puts back as they were committed.
	Undoes []string

	// AlsoWrites means that the call is a command which writes Files and also does other
	// work.
	AlsoWrites bool
	// Defines lists the functions and types that a change adds. NewLine is the added
	// text, if the change adds only one short line.
	Defines []string
	NewLine string

	// InShell means that Target is a command. Program is then the first words of
	// its main part, such as "go test".
	InShell bool
	Program string
	// Setting is the part of a command that changes where or how later commands run,
	// such as "export A=1". SettingName says what is set, here "A", so that a later
	// setting can replace an earlier one.
	Setting, SettingName string
	// Moves means that it leaves the shell in another folder.
	Moves bool

	// Tasks is the plan, if the call sets all of it.
	Tasks []Task
	task  *Task // what it adds to a plan, or changes in it

	folder string // that the call says to run in

	handles    string // the ids of the running work that it asks about
	background bool   // it asks to be run in the background
	wholeFile  bool   // it shows or writes all of its file
	blind      bool   // it changes lines without saying what they held
	repeatKey  uint64 // equal for calls of which the later result replaces the earlier, or 0
}

// Changes reports whether the action changes its files.
func (a *Action) Changes() bool { return a.Kind == Edit || a.Kind == Write }

// A reading is an action with the lines that it changes, which are too large to keep.
type reading struct {
	Action
	removed, added []string
}

// A request may hold text of any size. These limit how many bytes of a call or a
// result are read, and how many of its files, lines or tasks.
const (
	mostBytes = 256 << 10
	mostItems = 500
	mostLines = 5000

	targetBytes = 400
)

// readMessage returns the actions of a model's message: one for each call, or
// else the one that its text would be in a text agent's run.
func (t *Tools) readMessage(m *history.Message) []Action {
	actions := make([]Action, max(len(m.Calls), 1))
	for c := range actions {
		r := t.read(m, c)
		r.summariseChange()
		r.Tool = strings.Clone(r.Tool)
		r.Target, r.Program = Clip(r.Target, targetBytes), Clip(r.Program, targetBytes)
		r.Setting, r.SettingName = Clip(r.Setting, targetBytes), Clip(r.SettingName, targetBytes)
		r.folder, r.handles = Clip(r.folder, targetBytes), Clip(r.handles, targetBytes)
		r.Files, r.Undoes = clipAll(r.Files, targetBytes), clipAll(r.Undoes, targetBytes)
		actions[c] = r.Action
	}
	return actions
}

func (t *Tools) read(m *history.Message, call int) reading {
	if len(m.Calls) == 0 {
		return t.readText(m.Action())
	}
	return t.readCall(m.Calls[call])
}

func (t *Tools) readCall(call history.Call) reading {
	arguments, values := objectOf(call), call.CutTo(mostBytes).Values()
	a := reading{Action: Action{Tool: call.Name, Kind: t.kindOf(call.Name, arguments), Target: call.Arguments}}
	name := nameWords(call.Name)
	// Each call of a tool like "next_page" or "send" gives something new, so its result
	// does not replace an earlier one.
	if !name.has("next poll wait stdin output scroll click receive send add create new random") {
		a.repeatKey = keyOf(call.Name + call.Arguments)
	}
	a.handles, a.background = string(first(arguments, handleKeys)), first(arguments, []string{"run_in_background", "background"}).IsTrue()
	a.readPlan(arguments, values)

	path := first(arguments, pathKeys).Text()
	switch {
	case strings.Contains(values, patchStart) && a.Kind != Write && first(arguments, oldKeys) == nil:
		a.readPatch(patchIn(values))
	case a.Kind == Run:
		a.Effect = Unclear
		if match := scriptedHandle.FindStringSubmatch(values); match != nil && !scriptedCommand.MatchString(values) {
			a.handles, a.repeatKey = match[1], 0
		} else if command := commandIn(values, arguments); command != "" {
			a.folder = first(arguments, folderKeys).Text()
			a.readCommand(command)
		}
	case path != "" && (a.Kind == Read || a.Changes()):
		a.Target, a.Files = path, []string{path}
		a.compare(pairsIn(arguments))
		if a.Kind == Write {
			a.compare("", first(arguments, contentKeys).Text())
		} else if a.Kind == Edit && first(arguments, oldKeys) == nil && arguments.Get("edits") == nil {
			a.compare(sidesOf(values))
			a.blind = a.removed == nil && !nameWords(call.Name+" "+arguments.Get("command").Text()).has("append insert diff")
		}
		ranged := first(arguments, []string{"offset", "limit", "view_range", "start_line", "end_line", "pages"}) != nil
		a.wholeFile = a.Kind == Write || a.Kind == Read && !ranged
	case a.Kind == Other:
		if !name.has("get fetch read view show query lookup describe check calculate think screenshot snapshot") {
			a.Effect = Acts
		}
		if a.Effect == Acts && name.has("worktree chdir cd cwd switch activate login") || name.has("set change") && name.has("directory env environment branch") {
			a.Setting, a.SettingName = call.Name+" "+call.Arguments, name[len(name)-1]
		}
	case first(arguments, topicKeys).IsString():
		a.Target = first(arguments, topicKeys).Text()
	}
	return a
}

// keyOf hashes a text, the same on every replica.
func keyOf(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

// Clip returns a copy of the start of a text, with a mark if more than limit
// bytes had to go. The copy does not keep the rest of the text in memory.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	text = text[:limit]
	if end := strings.LastIndexAny(text, " \n"); end > limit*3/4 {
		text = text[:end]
	}
	return strings.ToValidUTF8(text, "") + " …"
}

func clipAll(texts []string, limit int) (clipped []string) {
	for _, text := range texts {
		clipped = append(clipped, Clip(text, limit))
	}
	return clipped
}

// objectOf returns a call's arguments, or nil if they are not a JSON object. If the
// arguments are too long to read, it empties the long members and keeps the short
// ones, such as a file's name.
func objectOf(call history.Call) rawjson.Value {
	arguments := call.JSON()
	if !arguments.IsObject() {
		return nil
	}
	if len(arguments) <= mostBytes {
		return arguments
	}
	short, members := rawjson.Object(), 0
	for name, value := range arguments.Members() {
		if members++; members > 16 {
			break
		}
		if len(name)+len(value) > mostBytes/16 {
			value = rawjson.String("")
		}
		short = short.With(name[:min(len(name), 64)], value)
	}
	return short
}

// scriptedCommand finds a command in the JavaScript through which Codex calls its tools.
var scriptedCommand = regexp.MustCompile(`\bcmd"?:\s*("(?:[^"\\]|\\.)*")`)

func commandIn(values string, arguments rawjson.Value) string {
	command := first(arguments, commandKeys)
	var parts []string
	for _, part := range command.FirstElements(mostItems) {
		parts = append(parts, part.Text())
	}
	if len(parts) == 3 && strings.HasPrefix(parts[1], "-") && strings.HasSuffix(parts[1], "c") {
		return parts[2] // bash -lc COMMAND
	}
	if command != nil {
		return cmp.Or(command.Text(), strings.Join(parts, " "))
	}
	if arguments != nil && arguments.Get("input") == nil {
		return ""
	}
	for _, match := range scriptedCommand.FindAllStringSubmatch(values, 8) {
		parts = append(parts, rawjson.Value(match[1]).Text())
	}
	return cmp.Or(strings.Join(parts, "\n"), values)
}

// readText reads the action of a text agent's turn, from its start on.
func (t *Tools) readText(action string) reading {
	if strings.HasPrefix(action, "<") {
		if match := history.TaggedCall.FindStringSubmatch(action); match != nil {
			arguments := rawjson.Object().WithText(match[2], match[3])
			return t.readCall(history.Call{Name: match[1], Arguments: string(arguments)})
		}
	}
	action = strings.TrimSpace(action[:min(len(action), mostBytes)])
	if start, end := strings.Index(action, "```"), strings.LastIndex(action, "```"); start < end {
		action = action[start+3 : max(end, start+3)]
		if language, rest, found := strings.Cut(action, "\n"); found && !strings.ContainsAny(language, " (") {
			action = rest
		}
	} else if _, content, found := strings.Cut(action, "<content>"); found {
		action, _, _ = strings.Cut(content, "</content>")
	}
	a := reading{Action: Action{Kind: Run}}
	a.readCommand(action)
	if opening, _, _ := strings.Cut(strings.TrimPrefix(a.Target, "Action: "), " "); len(opening) < 80 && nameWords(opening).has("ask") {
		a.Kind = Ask
	}
	return a
}
