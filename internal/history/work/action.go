package work

import (
	"cmp"
	"regexp"
	"strings"

	"winnow/internal/history"
	"winnow/internal/wire/rawjson"
)

// An Action is what a call sets out to do.
type Action struct {
	Tool   string // empty for a text agent's command
	Kind   Kind
	Target string   // the call's own words for what it is aimed at; may be long
	Files  []string // that it reads or changes
	// Removed is the lines, or parts of lines, that it takes out of those files.
	Removed []string
	Added   []string // the lines that it puts in their place
	Partial bool     // it reads a range of its file
	// Undoes is the files that it deletes, or puts back as they were committed.
	Undoes []string
	// Folder is where a command runs, if that is known. Elsewhere means that the
	// same command also ran in another.
	Folder    string
	Elsewhere bool

	inShell   bool
	movesTo   string // the folder in which it leaves a shell
	deed      bool   // each run does something new, so only its failure can be outdated
	wholeFile bool   // it shows or writes all of its file
	blind     bool   // it changes lines without saying what they held
	repeatKey string // equal for calls of which the later result replaces the earlier
}

// Changes reports whether the action changes its files.
func (a *Action) Changes() bool { return a.Kind == Edit || a.Kind == Write }

// A step costs many times its text, and a request may hold any text. So only this
// much of a call or a result is read, and so many of its files, lines or tasks.
const (
	mostBytes = 256 << 10
	mostItems = 500
	mostLines = 5000
)

func (t Tools) readCall(call history.Call, arguments rawjson.Value) Action {
	call = call.CutTo(mostBytes)
	a := Action{Tool: call.Name, Kind: t.kindOf(call.Name, arguments), Target: call.Arguments}
	// Each call of such a tool gives the next piece, not a newer version.
	if !nameWords(call.Name).has("next poll wait stdin output scroll click receive send add create new random") {
		a.repeatKey = call.Name + call.Arguments
	}
	path := first(arguments, pathKeys).Text()
	switch {
	case strings.Contains(call.Values(), patchStart) && a.Kind != Write && first(arguments, oldKeys) == nil:
		a.readPatch(patchIn(call.Values()))
	case a.Kind == Run:
		if command := commandIn(call, arguments); command != "" {
			a.Folder = first(arguments, folderKeys).Text()
			a.readCommand(command)
		}
	case path != "" && (a.Kind == Read || a.Changes()):
		a.Target, a.Files = path, []string{path}
		a.compare(pairsIn(arguments))
		if a.Kind == Edit && first(arguments, oldKeys) == nil && arguments.Get("edits") == nil {
			a.compare(sidesOf(call.Values()))
			a.blind = a.Removed == nil && !nameWords(call.Name+" "+arguments.Get("command").Text()).has("append insert diff")
		}
		a.Partial = a.Kind == Read && first(arguments, []string{"offset", "limit", "view_range", "start_line", "end_line", "pages"}) != nil
		a.wholeFile = a.Kind == Write || a.Kind == Read && !a.Partial
	case a.Kind != Other && first(arguments, topicKeys).IsString():
		a.Target = first(arguments, topicKeys).Text()
	}
	return a
}

// objectOf returns a call's arguments, or nil if they are not a JSON object.
// Of long ones it leaves out the long members, so a file's name is still there.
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

func commandIn(call history.Call, arguments rawjson.Value) string {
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
	for _, match := range scriptedCommand.FindAllStringSubmatch(call.Values(), 8) {
		parts = append(parts, rawjson.Value(match[1]).Text())
	}
	return cmp.Or(strings.Join(parts, "\n"), call.Values())
}

// readText reads the action of a text agent's turn, from its start on.
func (t Tools) readText(action string) Action {
	if strings.HasPrefix(action, "<") {
		if match := history.TaggedCall.FindStringSubmatch(action); match != nil {
			arguments := rawjson.Object().WithText(match[2], match[3])
			call := history.Call{Name: match[1], Arguments: string(arguments)}
			return t.readCall(call, objectOf(call))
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
	a := Action{Kind: Run}
	a.readCommand(action)
	if opening, _, _ := strings.Cut(strings.TrimPrefix(a.Target, "Action: "), " "); len(opening) < 80 && nameWords(opening).has("ask") {
		a.Kind = Ask
	}
	return a
}
