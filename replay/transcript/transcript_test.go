package transcript

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"winnow/internal/history/plan"
	"winnow/internal/testkit/testenv"
)

// chat returns a list of messages in which the user and the assistant take turns.
func chat(texts ...string) string {
	messages := make([]string, len(texts))
	for i, text := range texts {
		messages[i] = fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], text)
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func body(texts ...string) string { return `{"messages":` + chat(texts...) + "}" }

func open(t *testing.T, source Source) *Set {
	t.Helper()
	set, err := Open(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return set
}

func openText(t *testing.T, text string) *Set {
	t.Helper()
	return open(t, Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func runsOf(t *testing.T, set *Set) []*Run {
	t.Helper()
	var runs []*Run
	for run, err := range set.Runs(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	if len(runs) != set.Len() {
		t.Errorf("read %d runs, but Len = %d", len(runs), set.Len())
	}
	return runs
}

func textsOf(run *Run) string {
	var texts []string
	for _, m := range run.History.Messages {
		texts = append(texts, m.Text())
	}
	return strings.Join(texts, " ")
}

// summary lists each run's texts.
func summary(t *testing.T, set *Set) string {
	t.Helper()
	var all []string
	for _, run := range runsOf(t, set) {
		all = append(all, textsOf(run))
	}
	return strings.Join(all, " | ")
}

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func pretty(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String()
}

func TestEveryFormOfAFileGivesTheSameRuns(t *testing.T) {
	one, two := body("a", "é"), body("c", "d")
	lines := one + "\n" + two + "\n"
	forms := map[string]string{
		"lines":              lines,
		"no last line break": strings.TrimSpace(lines),
		"CRLF":               strings.ReplaceAll(lines, "\n", "\r\n"),
		"blank lines":        "\n \n" + one + "\n\n\t\n" + two + "\n\n",
		"marks":              byteOrderMark + one + "\n" + byteOrderMark + two,
		"UTF-16":             utf16(unicode.LittleEndian, unicode.UseBOM, lines),
		"big-endian":         utf16(unicode.BigEndian, unicode.UseBOM, lines),
		"gzip":               gzipped(lines),
		"joined gzip":        gzipped(one+"\n") + gzipped(two),
		"gzipped UTF-16":     gzipped(utf16(unicode.LittleEndian, unicode.UseBOM, lines)),
		"pretty":             pretty(one) + "\n" + pretty(two),
		"list of records":    "[" + one + "," + two + "]",
		"pretty list":        pretty("[" + one + "," + two + "]"),
		"bare lists":         chat("a", "é") + "\n" + pretty(chat("c", "d")),
		"list of bare lists": "[" + chat("a", "é") + "," + chat("c", "d") + "]",
		"wrapped":            `{"request":{"body":` + one + `}}` + fmt.Sprintf(`{"request_body":%q}`, two),
	}
	for name, text := range forms {
		set := openText(t, text)
		if got := summary(t, set); got != "a é | c d" || len(set.Bad) > 0 {
			t.Errorf("%s: got %q and the errors %v", name, got, set.Bad)
		}
	}
}

func TestABadRecordIsReportedAndCostsNoOther(t *testing.T) {
	good, next := body("a", "b"), body("c", "d")
	tests := []struct{ name, text, want string }{
		{"cut in a string", good + "\n" + `{"messages":[{"role":"us` + "\n" + next, ":2: invalid JSON at byte 25 of the line"},
		{"cut after a comma", good + "\n" + `{"messages":[{},` + "\n" + next, ":2: the record is cut short"},
		{"cut at the end", good + "\n" + next + "\n\n" + `{"messages":[`, ":4: the record is cut short"},
		{"prose", "starting up\n" + good + "\n" + next, ":1: invalid JSON at byte 1"},
		{"no messages", good + "\r\n\r\n" + `{"rows":[]}` + "\r\n" + next, `:3: a record must be a list of messages, or an object with "messages"`},
		{"a number", good + "\n7\n" + next, ":2: a record must be"},
		{"empty list", good + "\n[]\n" + next, ":2: the list is empty"},
		{"unknown role", good + "\n" + `{"messages":[{"role":"elf"}]}` + "\n" + next, `:2: messages[0]: the role "elf" is unknown`},
		{"no roles", good + "\n" + `[{"id":"1","from":"human","value":"hi"}]` + "\n" + next, `:2: messages[0]: the role "" is unknown`},
		{"one role lost", good + "\n" + `[{"role":"user","content":"q"},{"content":"a"}]` + "\n" + next, `:2: messages[1]: the role ""`},
		{"held upstream", good + "\n" + `{"input":"q","previous_response_id":"r"}` + "\n" + next, ":2: the request has previous_response_id, so the provider holds its history"},
		{"in a list", "[\n  " + good + ",\n  {\n    \"messages\": [\n    {oops}]\n  },\n  " + next + "\n]", ":3: invalid JSON, noticed on line 5"},
		{"first in a list", "[\n  {\"messages\": [oops]},\n  " + good + ",\n  " + next + "\n]", ":2: invalid JSON at byte 17"},
		{"list never closed", "[" + good + ",\n" + next, ":2: the list of records is never closed"},
		{"one bad byte", good + "\n" + strings.Replace(body("caf?"), "?", "\xe9", 1) + "\n" + next, ":2: line 2 is not UTF-8"},
		{"gzip with no end", strings.TrimSuffix(gzipped(good+"\n"+next+"\n"), "\x00\x00"), ":3: the gzip data is cut short"},
	}
	for _, tt := range tests {
		set := openText(t, tt.text)
		if len(set.Bad) != 1 || !strings.HasPrefix(set.Bad[0].Error(), "standard input"+tt.want) {
			t.Errorf("%s: the errors are %v, want one: %s", tt.name, set.Bad, tt.want)
		}
		if got := summary(t, set); got != "a b | c d" {
			t.Errorf("%s: read %q, want both good runs", tt.name, got)
		}
	}
}

func TestAnUnmarkedEncodingMustBeNamed(t *testing.T) {
	text := utf16(unicode.LittleEndian, unicode.IgnoreBOM, body("é")+"\n"+body("b"))
	if set := openText(t, text); len(set.Bad) != 1 || !strings.Contains(set.Bad[0].Error(), "--encoding utf-16le") {
		t.Errorf("the errors are %v", set.Bad)
	}
	if got := summary(t, open(t, Source{Paths: []string{"-"}, Stdin: strings.NewReader(text), Encoding: "utf-16le"})); got != "é | b" {
		t.Errorf("read %q", got)
	}
}

func TestRecordsMayBeLargerThanTheBuffer(t *testing.T) {
	long := strings.Repeat("é ", 200_000)
	if got := summary(t, openText(t, pretty("["+body(long)+","+body("b", long)+"]"))); got != long+" | b "+long {
		t.Errorf("read %d bytes", len(got))
	}
}

func TestALogOfRequestsCountsEachRunOnceAsItsLongest(t *testing.T) {
	moved := `{"messages":[{"role":"system","content":"Tuesday"},` +
		`{"role":"user","content":[{"type":"text","text":"a","cache_control":{}}]}]}`
	log := []string{
		moved, body("x"), body("a", "b", "c"), body("x", "y", "z"), body("a", "b", "c", "d", "e"),
		body("a", "b", "c"), body("x", "y", "z"), body("a", "b", "branch"),
	}
	set := openText(t, strings.Join(log, "\n"))
	if got, want := summary(t, set), "x y z | a b c d e | a b branch"; got != want || set.Repeats != 5 {
		t.Errorf("got %q with %d repeats, want %q with 5", got, set.Repeats, want)
	}
}

func TestARunHasItsLabelsToolsAndOffer(t *testing.T) {
	calls := `[{"role":"user","content":"q"},{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f"}}]}]`
	tools := `"tools":[{"type":"function","function":{"name":"f","description":"finds things"}}]`
	runs := runsOf(t, openText(t, `{"id":"one","group":7,`+tools+`,"messages":`+chat("a", "b")+"}\n"+body("c", "d")+"\n"+calls))
	var got []string
	for _, run := range runs {
		got = append(got, fmt.Sprint(run.Name, ",", run.Group, ",", run.Line, ",", run.Format.Name(), ",", run.Offer))
	}
	want := []string{
		fmt.Sprint("one,7,1,chat,", plan.ByTool),
		fmt.Sprint("standard input:2,,2,chat,", plan.ByLine),
		fmt.Sprint("standard input:3,,3,chat,", plan.ByTool),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if with, without := runs[0].History.Fixed, runs[1].History.Fixed; with < without+10 {
		t.Errorf("Fixed is %d with a tool and %d without", with, without)
	}
	if got := string(runs[1].Body(1)); got != body("c") {
		t.Errorf("Body(1) = %s", got)
	}
}

func TestResponsesItemsAreReadInEveryForm(t *testing.T) {
	items := `[{"type":"custom_tool_call","call_id":"0","name":"f","input":"first"},{"type":"custom_tool_call_output","call_id":"0","output":"x"},` +
		`{"role":"user","content":"q"},{"type":"reasoning","id":"r","summary":[]},` +
		`{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"y"}]`
	request := `{"model":"m","input":` + items + "}"
	for _, text := range []string{items, request, "[" + request + "]", `{"body":` + request + "}"} {
		runs := runsOf(t, openText(t, text))
		if len(runs) != 1 || runs[0].Format.Name() != "responses" || len(runs[0].History.Units) != 2 {
			t.Errorf("%s gives %+v", text, runs)
		}
	}
	log := `{"model":"m","input":"q"}` + "\n" + `{"input":` + chat("q", "a", "more") + "}"
	if got := summary(t, openText(t, log)); got != "q a more" {
		t.Errorf("a log that begins with a string gives %q", got)
	}
}

func TestAFolderIsReadInOrderOfName(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"b/deep.JSONL.gz": gzipped(body("2")), "a.json": body("1"), "c.ndjson": body("3"),
		"notes.txt": "no", ".git/x.json": "no", "._a.json": "no",
	} {
		testenv.WriteFile(t, filepath.Join(folder, name), content)
	}
	set := open(t, Source{Paths: []string{folder}})
	if got := summary(t, set); got != "1 | 2 | 3" || len(set.Bad) > 0 {
		t.Errorf("got %q and the errors %v", got, set.Bad)
	}
}

func TestLinksInAFolderAreFollowedOnceOrReported(t *testing.T) {
	folder, other := t.TempDir(), t.TempDir()
	testenv.WriteFile(t, filepath.Join(folder, "a.json"), body("1"))
	testenv.WriteFile(t, filepath.Join(other, "b.json"), body("2"))
	for link, target := range map[string]string{"linked": other, "loop": folder, "gone.jsonl": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(folder, link)); err != nil {
			t.Fatal(err)
		}
	}
	set := open(t, Source{Paths: []string{folder}})
	if got := summary(t, set); got != "1 | 2" || set.Repeats > 0 || len(set.Bad) != 1 || !strings.Contains(set.Bad[0].Error(), "gone.jsonl") {
		t.Errorf("got %q, %d repeats and the errors %v", got, set.Repeats, set.Bad)
	}
}

func TestAPathWithNothingToReadIsAnError(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]string{folder: "holds no .json", filepath.Join(folder, "gone"): "cannot read"} {
		if _, err := Open(t.Context(), Source{Paths: []string{path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%s) = %v, want %q", path, err, want)
		}
	}
}

func TestAFileThatChangesAfterOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "live.jsonl")
	testenv.WriteFile(t, path, body("a")+"\n"+body("b")+"\n")
	set := open(t, Source{Paths: []string{path}})
	testenv.WriteFile(t, path, body("a")+"\n"+body("b")+"\n"+body("c"))
	if got := summary(t, set); got != "a | b" {
		t.Errorf("after it grew, read %q", got)
	}
	testenv.WriteFile(t, path, body("a")+"\n")
	var last error
	for _, last = range set.Runs(t.Context()) {
	}
	if last == nil {
		t.Error("a run vanished without an error")
	}
}

func TestMapKeepsTheOrderAndStopsWhenAsked(t *testing.T) {
	var log, want []string
	for i := range 600 {
		want = append(want, fmt.Sprint(i))
		log = append(log, body(want[i]))
	}
	set := openText(t, strings.Join(log, "\n"))
	var got []string
	for text, err := range Map(t.Context(), set, textsOf) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range Map(ctx, set, textsOf) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("after cancelling, the last error is %v", last)
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		body("a", "b") + "\n" + body("a"), pretty("[" + body("a") + "]"), chat("a"), gzipped(body("a")),
		`{"request":{"body":"{\"messages\":[{\"role\":\"tool\"}]}"}}`, "[[\n{", utf16(unicode.LittleEndian, unicode.UseBOM, body("a")),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set := openText(t, text)
		for _, bad := range set.Bad {
			if bad.Line < 1 {
				t.Errorf("no line in %v", bad)
			}
		}
		for _, run := range runsOf(t, set) {
			again := runsOf(t, openText(t, string(run.Body(len(run.History.Messages)))))
			if len(again) != 1 || textsOf(again[0]) != textsOf(run) {
				t.Errorf("the run at line %d does not survive being written out", run.Line)
			}
		}
	})
}
