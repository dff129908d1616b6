package recall

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// A Question is one recall that the model asked for.
type Question struct {
	Meta  bool
	ID    string // one id, or several
	Chunk int    // from 1; 0 when not given
	Query string
	Page  int // from 1; 0 when not given
}

// FromCall reads a call of one of the two tools. Models quote numbers and
// forget to quote ids, so both spellings are taken, and so is a list of ids.
func FromCall(call history.Call) Question {
	arguments := rawjson.Value(call.Arguments)
	text := func(name string) string {
		value := arguments.Get(name)
		if value.IsString() || value.IsNull() {
			return strings.TrimSpace(value.Text())
		}
		return string(value)
	}
	number := func(name string) int { return rawjson.Value(text(name)).Int() }
	return Question{Meta: call.Name == MetaTool, ID: cmp.Or(text("id"), text("ids")), Chunk: number("chunk"), Query: text("query"), Page: number("page")}
}

// maxLine is the length of the longest reply that can be the one-line form. It limits
// how much of a streamed reply is held back.
const maxLine = 400

const blanks = " \t\r\n"

var (
	textLine = regexp.MustCompile(`^_recall +\[?(§ ?\w+(?:,? +§\w+)*|[0-9a-fA-F]{8,})\]?(?:,? +(?:chunk +)?(\d{1,6})(?:/\d+)?)?$`)
	metaLine = regexp.MustCompile(`^_recall_meta(?: +([^\r\n]*))?$`)
	pageOnly = regexp.MustCompile(`^page +(\d{1,6})$`)
	idOnly   = regexp.MustCompile(`^§\w+$`)
)

// FromLine reads a reply that is the one-line form, and nothing else.
func FromLine(reply string) (Question, bool) {
	if len(reply) > maxLine {
		return Question{}, false
	}
	line := strings.Trim(reply, blanks)
	if len(line) > 2 && line[0] == '`' && line[len(line)-1] == '`' {
		line = line[1 : len(line)-1]
	}
	if match := textLine.FindStringSubmatch(line); match != nil {
		chunk, _ := strconv.Atoi(match[2]) // absent is 0
		return Question{ID: match[1], Chunk: chunk}, true
	}
	match := metaLine.FindStringSubmatch(line)
	if match == nil {
		return Question{}, false
	}
	words := strings.TrimSpace(match[1])
	if page := pageOnly.FindStringSubmatch(words); page != nil {
		number, _ := strconv.Atoi(page[1]) // digits
		return Question{Meta: true, Page: number}, true
	}
	if idOnly.MatchString(words) {
		return Question{Meta: true, ID: words}, true
	}
	return Question{Meta: true, Query: words}, true
}

// lineEndings holds, for every beginning of the one-line form, an ending that
// completes it. MayBeLine tries each with FromLine, so the two agree without a second
// grammar.
var lineEndings = func() []string {
	var endings []string
	for _, form := range []string{"_recall 00000000", " chunk 1", " §0"} {
		for i := range len(form) + 1 {
			endings = append(endings, form[i:], form[i:]+"`")
		}
	}
	return endings
}()

// MayBeLine reports whether a reply that begins with prefix could be the one-line
// form.
func MayBeLine(prefix string) bool {
	if len(prefix) > maxLine {
		return false
	}
	line := strings.TrimPrefix(strings.TrimLeft(prefix, blanks), "`")
	if MayBeTool(line) {
		return true
	}
	if !strings.HasPrefix(line, TextTool) {
		return false
	}
	for _, ending := range lineEndings {
		if _, ok := FromLine(prefix + ending); ok {
			return true
		}
	}
	return false
}
