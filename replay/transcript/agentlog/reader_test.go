package agentlog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"winnow/internal/base/rawjson"
	"winnow/internal/testkit/testenv"
	"winnow/internal/wire"
	"winnow/internal/wire/chat"
)

func readLog(log string) (sessions []Session) {
	var reader Reader
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); rawjson.Check([]byte(line)) == nil {
			ended, _ := reader.Read(rawjson.Value(line))
			sessions = append(sessions, ended...)
		}
	}
	return append(sessions, reader.End()...)
}

// outline has a line for each session: its messages, and in brackets each call's
// input, cache reads and output.
func outline(t *testing.T, sessions []Session) string {
	t.Helper()
	describe := func(c Call) string {
		text := fmt.Sprintf("[%d %d %d", c.Usage.Input, c.Usage.CacheRead, c.Usage.Output)
		if c.AfterCompaction {
			text += " compacted"
		}
		if c.Copied {
			text += " copied"
		}
		return text + "]"
	}
	var lines []string
	for _, s := range sessions {
		request, err := wire.Parser{}.Parse(chat.Format{}, s.Request)
		if err != nil || len(request.History.Units) != len(s.Calls) {
			t.Fatalf("%s, with %d calls: %v, %v", s.Request, len(s.Calls), s.Err, err)
		}
		h, words := request.History, []string{s.Agent, request.Model}
		if s.Subagent {
			words = append(words, "subagent")
		}
		for i, m := range h.Messages {
			words = append(words, m.Role.String()[:1]+":"+strings.ReplaceAll(m.Recallable(), "\n", "+"))
			if unit := h.UnitOf(i); unit >= 0 && h.Units[unit].Start == i {
				words = append(words, describe(s.Calls[unit]))
			}
		}
		for _, c := range s.Aside {
			words = append(words, "aside"+describe(c))
		}
		for _, c := range s.Summaries {
			words = append(words, "summary"+describe(c))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func claudeUser(id, parent, content string) string {
	return fmt.Sprintf(`{"type":"user","uuid":%q,"parentUuid":%s,"timestamp":"2026-03-01T10:00:00Z","message":{"role":"user","content":%s}}`+"\n", id, parent, content)
}

func claudeBlock(id, parent, reply, block string, read, output int) string {
	return fmt.Sprintf(`{"type":"assistant","uuid":%q,"parentUuid":%q,"message":{"id":%q,"model":"opus","content":[%s],`+
		`"usage":{"input_tokens":1,"cache_read_input_tokens":%d,"cache_creation_input_tokens":9,"output_tokens":%d}}}`+"\n", id, parent, reply, block, read, output)
}

func text(words string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, words) }

func sidechain(lines string) string {
	return strings.ReplaceAll(lines, `"uuid"`, `"isSidechain":true,"uuid"`)
}

var (
	claudeStart = `{"type":"summary","summary":"a title","leafUuid":"x"}` + "\n" + claudeUser("1", "null", `"go"`) + claudeBlock("2", "1", "m1", text("ok"), 0, 5)
	claudeTools = claudeUser("1", "null", `"go"`) +
		claudeBlock("2", "1", "m1", `{"type":"thinking","thinking":"hm"}`, 0, 1) +
		claudeBlock("3", "2", "m1", `{"type":"tool_use","id":"a","name":"Read","input":{"n": 1}}`, 0, 1) +
		claudeBlock("4", "3", "m1", `{"type":"tool_use","id":"b","name":"Read","input":{"n":2}}`, 0, 7) +
		claudeUser("5", `"4"`, `[{"type":"tool_result","tool_use_id":"b","content":[`+text("two")+`,{"type":"image"}]}]`) +
		claudeUser("6", `"3"`, `[{"type":"tool_result","tool_use_id":"a","content":"one"}]`) +
		`{"type":"attachment","uuid":"7","parentUuid":"6","attachment":{"type":"queued_command","prompt":"hurry"}}` + "\n" +
		claudeBlock("8", "7", "m2", text("done")+`,{"type":"tool_use","id":"c","name":"Read","input":{}}`, 10, 2)
)

func codexLine(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-03-01T10:00:%02dZ","type":%q,"payload":%s}`+"\n", second, kind, payload)
}

func codexSays(second int, role, words string) string {
	return codexLine(second, "response_item", fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%q}]}`, role, words))
}

func codexCount(second, input, total int) string {
	return codexLine(second, "event_msg", fmt.Sprintf(`{"type":"token_count","info":{"total_token_usage":{"total_tokens":%d},`+
		`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":4,"output_tokens":2}}}`, total, input))
}

var (
	codexStart = codexLine(0, "session_meta", `{"id":"s","base_instructions":{"text":"be"}}`) + codexLine(0, "turn_context", `{"model":"gpt"}`) + codexSays(0, "user", "go")
	codexCall  = codexLine(3, "response_item", `{"type":"custom_tool_call","call_id":"a","name":"patch","input":"x"}`)
	codexOut   = codexLine(4, "response_item", `{"type":"custom_tool_call_output","call_id":"a","output":"y"}`)
	codexTurn  = codexSays(5, "assistant", "ok") + codexCount(5, 10, 12)
)

func piLine(id, parent, rest string) string {
	return fmt.Sprintf(`{"id":%q,"parentId":%s,%s}`+"\n", id, parent, rest)
}

func piReply(content, stop string) string {
	return fmt.Sprintf(`"type":"message","message":{"role":"assistant","model":"m","content":[%s],"stopReason":%q,"usage":{"input":1,"cacheRead":2,"cacheWrite":3,"output":4}}`, content, stop)
}

const (
	piHeader = `{"type":"session","id":"s"}` + "\n"
	piAsks   = `"type":"message","message":{"role":"user","content":"go"}`
)

func geminiSays(id, rest string) string {
	return fmt.Sprintf(`{"id":%q,"type":"gemini","model":"m","tokens":{"input":10,"cached":4,"output":2,"thoughts":3,"tool":0},%s}`+"\n", id, rest)
}

func geminiAsks(id, content string) string {
	return fmt.Sprintf(`{"id":%q,"type":"user","content":%s}`+"\n", id, content)
}

const (
	geminiHeader  = `{"sessionId":"s","projectHash":"p","kind":"main"}` + "\n"
	geminiContext = `{"$set":{"messages":[{"id":"0","type":"user","content":[{"text":"<here>"}]}]}}` + "\n"
	geminiResults = `[{"functionResponse":{"id":"a","response":{"output":"one"}}},{"functionResponse":{"id":"b","response":{"error":"two"}}}]`
	geminiOutline = "gemini-cli m u:<here> u:go a:ls({})+ls({}) [10 4 5] t:one t:two"
)

var geminiStart = geminiHeader + geminiContext + geminiAsks("1", `[{"text":"go"}]`) + geminiSays("2", `"content":""`) +
	geminiSays("2", `"content":"","toolCalls":[{"id":"a","name":"ls","result":`+geminiResults+`},{"id":"b","name":"ls","result":`+geminiResults+`}]`) +
	geminiAsks("3", geminiResults)

var logs = []struct{ name, log, want string }{
	{"Gemini: resumed, and rewound", geminiStart + geminiHeader + geminiContext + geminiAsks("4", `"left"`) + geminiSays("5", `"content":"L"`) +
		`{"$rewindTo":"4"}` + "\n" + geminiAsks("6", `"/help"`) + geminiAsks("7", `"/a/b fails"`) + geminiSays("8", `"content":"R"`),
		geminiOutline + " u:/a/b fails a:R [10 4 5] aside[10 4 5]"},
	{"Gemini: masked", geminiStart + geminiAsks("c1", `[{"text":"go"}]`) + `{"id":"c2","type":"gemini","content":[{"functionCall":{"name":"ls"}}]}` + "\n" +
		`{"$set":{"messages":[{"id":"c1","type":"user","content":"go"}]}}` + "\n" + geminiSays("4", `"content":"on"`),
		geminiOutline + " a:on [10 4 5 compacted]"},
	{"Gemini: a subagent in the older form", `{"sessionId":"s","projectHash":"p","kind":"subagent","messages":[` +
		strings.ReplaceAll(geminiAsks("1", `"go"`)+","+geminiSays("2", `"content":"ok"`), "\n", "") + "]}",
		"gemini-cli m subagent u:go a:ok [10 4 5]"},
	{"Claude: a reply in blocks, with results off the main branch", claudeTools,
		`claude-code opus u:go a:Read({"n":1})+Read({"n":2}) [10 0 7] t:one t:two+[image] u:hurry a:done [20 10 2]`},
	{"Claude: a branch", claudeStart + claudeUser("3", `"2"`, `"left"`) + claudeBlock("4", "3", "m2", text("L"), 10, 1) +
		claudeUser("5", `"2"`, `"right"`) + claudeBlock("6", "5", "m3", text("R"), 10, 2),
		"claude-code opus u:go a:ok [10 0 5] u:right a:R [20 10 2] aside[20 10 1]"},
	{"Claude: a compaction", claudeStart + `{"type":"system","subtype":"compact_boundary","uuid":"3","parentUuid":null,"logicalParentUuid":"2"}` + "\n" +
		`{"type":"user","uuid":"4","parentUuid":"3","isCompactSummary":true,"message":{"content":"so far"}}` + "\n" + claudeBlock("5", "4", "m2", text("on"), 0, 1),
		"claude-code opus u:go a:ok [10 0 5] a:on [10 0 1 compacted]"},
	{"Claude: a subagent in the same file", claudeStart + sidechain(claudeUser("3", "null", `"look"`)+claudeBlock("4", "3", "m2", text("seen"), 0, 1)),
		"claude-code opus u:go a:ok [10 0 5]\nclaude-code opus subagent u:look a:seen [10 0 1]"},
	{"Claude: a lost line, lines written twice and a notice", claudeStart + claudeStart + claudeUser("4", `"3"`, `"more"`) +
		strings.Replace(claudeBlock("5", "4", "m2", text("API Error"), 0, 0), "opus", "<synthetic>", 1) + claudeBlock("6", "5", "m3", text("yes"), 10, 1),
		"claude-code opus u:go a:ok [10 0 5] u:more a:yes [20 10 1]"},

	{"Codex: usage after the results, and written again", codexStart + codexCall + codexOut + codexCount(4, 8, 10) + codexCount(4, 8, 10) + codexSays(5, "assistant", "ok") + codexCount(5, 9, 21),
		`codex gpt s:be u:go a:patch({"input":"x"}) [8 4 2] t:y a:ok [9 4 2]`},
	{"Codex: usage before the results", codexStart + codexCall + codexCount(4, 8, 10) + codexOut + codexSays(5, "assistant", "ok") + codexCount(5, 9, 21),
		`codex gpt s:be u:go a:patch({"input":"x"}) [8 4 2] t:y a:ok [9 4 2]`},
	{"Codex: usage before the items", codexStart + codexCount(2, 8, 10) + codexCall + codexOut + codexCount(5, 9, 21) + codexSays(5, "assistant", "ok"),
		`codex gpt s:be u:go a:patch({"input":"x"}) [8 4 2] t:y a:ok [9 4 2]`},
	{"Codex: usage in both forms", codexStart + codexSays(5, "assistant", "ok") +
		codexLine(5, "token_usage_record", `{"usage":{"input_tokens":10,"cached_input_tokens":4,"output_tokens":2}}`) + codexCount(5, 10, 12),
		"codex gpt s:be u:go a:ok [10 4 2]"},
	{"Codex: a compaction and a turn rolled back", codexStart + codexTurn + codexLine(6, "compacted", `{"message":"so far"}`) + codexSays(7, "user", "oops") +
		codexSays(8, "assistant", "no") + codexCount(8, 7, 21) + codexLine(9, "event_msg", `{"type":"thread_rolled_back","num_turns":1}`) +
		codexSays(10, "user", "again") + codexSays(12, "assistant", "yes") + codexCount(12, 8, 31),
		"codex gpt s:be u:go a:ok [10 4 2] u:again a:yes [8 4 2 compacted] aside[7 4 2]"},
	{"Codex: a subagent begins with a copy of its parent", codexLine(0, "session_meta", `{"id":"child","source":{"subagent":{}}}`) + codexStart +
		codexSays(0, "assistant", "ok") + codexCount(0, 10, 12) + codexSays(0, "user", "look") + codexSays(4, "assistant", "seen") + codexCount(4, 20, 34),
		"codex gpt subagent u:go a:ok [10 4 2 copied] u:look a:seen [20 4 2]"},
	{"Codex: the first format", `{"id":"s","timestamp":"2025-08-01T10:00:00Z","instructions":null}` + "\n" + `{"record_type":"state"}` + "\n" +
		`{"type":"message","role":"user","content":[` + text("go") + "]}\n" + `{"type":"message","role":"assistant","content":[` + text("ok") + "]}\n",
		"codex  u:go a:ok [0 0 0]"},

	{"pi: version 1, with a reply that was aborted", piHeader + "{" + piAsks + "}\n{" + piReply(text("h"), "aborted") + "}\n{" +
		piReply(`{"type":"toolCall","id":"a","name":"ls","arguments":{}}`, "toolUse") + "}\n" +
		`{"type":"message","message":{"role":"toolResult","toolCallId":"a","content":[` + text("x") + "]}}\n",
		"pi m u:go a:ls({}) [6 2 4] t:x aside[6 2 4]"},
	{"pi: a branch and a compaction", piHeader + piLine("1", "null", piAsks) + piLine("2", `"1"`, piReply(text("left"), "stop")) +
		piLine("3", `"1"`, piReply(text("right"), "stop")) + piLine("4", `"3"`, `"type":"compaction","summary":"so far","usage":{"input":50,"output":9}`) +
		piLine("5", `"4"`, `"type":"message","message":{"role":"bashExecution","command":"ls","output":"x"}`) + piLine("6", `"5"`, piReply(text("on"), "stop")),
		"pi m u:go a:right [6 2 4] u:$ ls+x a:on [6 2 4 compacted] aside[6 2 4] summary[50 0 9]"},

	{"logs joined in one stream", claudeStart + codexStart + codexTurn + strings.Replace(codexStart, `"s"`, `"t"`, 1) + codexTurn + piHeader + "{" + piAsks + "}\n",
		"claude-code opus u:go a:ok [10 0 5]\ncodex gpt s:be u:go a:ok [10 4 2]\ncodex gpt s:be u:go a:ok [10 4 2]"},
}

func TestALogGivesItsMainBranchAndEveryCallOnce(t *testing.T) {
	for _, tt := range logs {
		if got := outline(t, readLog(tt.log)); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.name, got, tt.want)
		}
	}
}

func TestACallIsSentWhenItsLastInputArrives(t *testing.T) {
	calls := readLog(codexStart + codexCall + codexOut + codexTurn)[0].Calls
	if got := calls[1].Time.Sub(calls[0].Time).Seconds(); got != 4 || calls[0].Time.Year() != 2026 {
		t.Errorf("the calls are at %v and %v", calls[0].Time, calls[1].Time)
	}
}

func TestTimesMayBeSpeltInSeveralWays(t *testing.T) {
	for _, spelt := range []string{`"2026-03-01T10:00:00.000Z"`, `"2026-03-01 12:00:00+02:00"`, `"2026-03-01T12:00:00+0200"`, "1772359200000", "1772359200"} {
		if got := timeOf(rawjson.Value(spelt)).String(); got != "2026-03-01 10:00:00 +0000 UTC" {
			t.Errorf("%s is read as %s", spelt, got)
		}
	}
}

func TestAnEndlessLogIsRefused(t *testing.T) {
	var reader Reader
	reader.Read(rawjson.Value(piHeader))
	reader.current.(*pi).bytes = MaxBytes - 1000
	reader.Read(rawjson.Value(`{"type":"custom_message","content":"` + strings.Repeat("x", 1000) + `"}`))
	if got := reader.End(); !reader.Full() || len(got) != 1 || got[0].Err == nil || !strings.Contains(got[0].Err.Error(), "64 MiB") {
		t.Errorf("got %d sessions, and no error about the limit", len(got))
	}
}

// Each is a message, and then its parts.
var opencodeMessages = [][]string{
	{`{"role":"user"}`, text("go"), `{"type":"text","text":"only shown","ignored":true}`},
	{`{"role":"assistant","modelID":"m","tokens":{"input":7}}`, `{"type":"step-start"}`,
		`{"type":"tool","tool":"ls","callID":"a","state":{"input":{},"error":"denied"}}`,
		`{"type":"step-finish","tokens":{"total":9,"input":3,"output":1,"reasoning":3,"cache":{"read":2}}}`,
		`{"type":"step-start"}`, text("ok"), `{"type":"step-finish","tokens":{"total":11,"input":7,"output":4,"reasoning":3}}`},
	{`{"role":"user"}`, `{"type":"compaction"}`},
	{`{"role":"assistant","modelID":"m","summary":true,"tokens":{"input":50,"output":9}}`, text("so far")},
	{`{"role":"assistant","modelID":"m","tokens":{"input":6,"output":1}}`, text("on")},
}

const opencodeOutline = "opencode m subagent u:go a:ls({}) [5 2 4] t:denied a:ok [7 0 4] a:on [6 0 1 compacted] summary[50 0 9]"

func readAll(stored []Stored) (sessions []Session) {
	for _, one := range stored {
		sessions = append(sessions, one.Read()...)
	}
	return sessions
}

func TestOpencodesExportAndFolderGiveTheSameSession(t *testing.T) {
	const info = `{"id":"ses_1","parentID":"ses_0"}`
	folder := t.TempDir()
	testenv.WriteFile(t, filepath.Join(folder, "session/project/ses_1.json"), info)
	var exported []string
	for m, message := range opencodeMessages {
		exported = append(exported, fmt.Sprintf(`{"info":%s,"parts":[%s]}`, message[0], strings.Join(message[1:], ",")))
		testenv.WriteFile(t, filepath.Join(folder, fmt.Sprintf("message/ses_1/msg_%d.json", m)), message[0])
		for p, part := range message[1:] {
			testenv.WriteFile(t, filepath.Join(folder, fmt.Sprintf("part/msg_%d/prt_%d.json", m, p)), part)
		}
	}
	export := rawjson.Value(`{"info":` + info + `,"messages":[` + strings.Join(exported, ",") + "]}")
	if got := outline(t, ReadExport(export)); !IsExport(export) || got != opencodeOutline {
		t.Errorf("the export gives %s", got)
	}
	if got := outline(t, readAll(OpenStorage(folder))); !IsStorage(folder) || got != opencodeOutline {
		t.Errorf("the folder gives %s", got)
	}
}

func TestOpencodesDatabaseIsReadWhileItIsOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opencode.db")
	live, err := sqlite3.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	sql := `PRAGMA journal_mode = WAL;
		CREATE TABLE session (id, parent_id, time_created); CREATE TABLE message (id, session_id, time_created, data);
		CREATE TABLE part (id, message_id, data); CREATE TABLE session_message (session_id, type, seq, data);
		INSERT INTO session VALUES ('ses_1', 'ses_0', 1), ('ses_2', NULL, 2), ('ses_empty', NULL, 3);
		INSERT INTO session_message VALUES ('ses_2', 'user', 1, '{"text":"go"}'), ('ses_2', 'assistant', 2, '{"model":{"id":"m"},"tokens":{"input":5,"output":1,"reasoning":2},
			"content":[{"type":"tool","id":"a","name":"ls","state":{"status":"completed","input":{},"content":[{"type":"text","text":"x"}]}}]}');`
	for m, message := range slices.Backward(opencodeMessages) {
		sql += fmt.Sprintf(`INSERT INTO message VALUES ('msg_%d', 'ses_1', %d, '%s');`, m, m, message[0])
		for p, part := range slices.Backward(message[1:]) {
			sql += fmt.Sprintf(`INSERT INTO part VALUES ('prt_%d', 'msg_%d', '%s');`, p, m, part)
		}
	}
	if err := live.Exec(sql); err != nil {
		t.Fatal(err)
	}
	stored, database, err := OpenDatabase(path)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	if got := outline(t, readAll(stored)); got != opencodeOutline+"\nopencode m u:go a:ls({}) [5 0 3] t:x" {
		t.Errorf("got %s", got)
	}

	if err := live.Exec("DROP TABLE session"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := OpenDatabase(path); err == nil || !strings.Contains(err.Error(), "--store") {
		t.Errorf("another database gives the error %v", err)
	}
}

func TestPlacesFollowTheAgentsVariables(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{".claude/projects/x", ".codex/sessions/x", "c/archived_sessions/x", ".pi/agent/sessions/x", "d/opencode/opencode-dev.db", "d/opencode/auth.json", "d/opencode/export.json"} {
		testenv.WriteFile(t, filepath.Join(home, name), "")
	}
	variables := map[string]string{"CODEX_HOME": "~/c", "XDG_DATA_HOME": filepath.Join(home, "d")}
	_, found := Places(home, func(name string) string { return variables[name] })
	got := strings.ReplaceAll(filepath.ToSlash(strings.Join(found, " ")), filepath.ToSlash(home), "~")
	if got != "~/.claude/projects ~/.pi/agent/sessions ~/c/archived_sessions ~/d/opencode/opencode-dev.db ~/d/opencode/export.json" {
		t.Errorf("found %s", got)
	}
}

func FuzzAnyLogGivesValidRequests(f *testing.F) {
	for _, tt := range logs {
		f.Add(tt.log)
	}
	f.Fuzz(func(t *testing.T, log string) { outline(t, readLog(log)) })
}
