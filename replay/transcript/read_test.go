package transcript

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"winnow/internal/testkit/testenv"

	"github.com/klauspost/compress/zstd"
)

// piLog is a session in which the user and the model take turns.
func piLog(texts ...string) string {
	log := `{"type":"session","id":"s"}` + "\n"
	for i, text := range texts {
		log += fmt.Sprintf(`{"type":"message","message":{"role":%q,"content":%q,"usage":{"input":%d}}}`+"\n", []string{"user", "assistant"}[i%2], text, 100*i)
	}
	return log
}

func TestTheLastLineOfAnAgentsLogMayBeCutShort(t *testing.T) {
	log := piLog("a", "b", "c", "é")
	for cut := 2; cut < 60; cut++ {
		for _, ending := range []string{"", "\n"} {
			if set := openText(t, log[:len(log)-cut]+ending); summary(t, set) != "a b c" || len(set.Bad) > 0 {
				t.Errorf("less %d bytes: read %q, with the errors %v", cut, summary(t, set), set.Bad)
			}
		}
	}
	if set := openText(t, strings.Replace(log, "300}", "300,}", 1)); len(set.Bad) != 1 {
		t.Errorf("a last line that is whole but invalid gives the errors %v", set.Bad)
	}
	set := openText(t, strings.Replace(log, `"c"`, `c`, 1))
	if summary(t, set) != "a b é" || len(set.Bad) != 1 || set.Bad[0].Line != 4 {
		t.Errorf("read %q, with the errors %v", summary(t, set), set.Bad)
	}
}

func TestALogSavedAsAListIsTheSameLog(t *testing.T) {
	list := "[" + strings.ReplaceAll(strings.TrimSpace(piLog("a", "b")), "\n", ",") + "]"
	runs := runsOf(t, openText(t, pretty(strings.Replace(list, "100", `"100"`, 1))))
	if len(runs) != 1 || textsOf(runs[0]) != "a b" || runs[0].Calls[0].Usage.Input != 100 {
		t.Errorf("got %+v", runs)
	}
}

func TestAnAgentsFolderMayHoldOtherFiles(t *testing.T) {
	folder := t.TempDir()
	compressor, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, filepath.Join(folder, "old.jsonl.zst"), string(compressor.EncodeAll([]byte(piLog("a", "b")), nil)))
	testenv.WriteFile(t, filepath.Join(folder, "empty.jsonl"), piLog("never answered"))
	testenv.WriteFile(t, filepath.Join(folder, "sessions-index.json"), `{"entries":[]}`)
	set := open(t, Source{Paths: []string{folder}})
	if summary(t, set) != "a b" || len(set.Bad) > 0 || len(set.Warnings) != 1 {
		t.Errorf("read %q, with the errors %v and the warnings %v", summary(t, set), set.Bad, set.Warnings)
	}
	if set := open(t, Source{Paths: []string{folder, filepath.Join(folder, "sessions-index.json")}}); len(set.Bad) != 1 {
		t.Errorf("a file that is named gives the errors %v", set.Bad)
	}
}

func TestCallsThatAForkCopiedAreBilledOnce(t *testing.T) {
	set := openText(t, piLog("a", "b")+piLog("a", "b", "c", "fork")+piLog("a", "b", "c", "d", "e", "f")+piLog("a", "other"))
	var billed []string
	for _, run := range runsOf(t, set) {
		for step, call := range run.Calls {
			if !call.Copied {
				billed = append(billed, run.History.Messages[run.History.Units[step].Start].Text())
			}
		}
	}
	if got := strings.Join(billed, " "); got != "fork b d f other" || set.Repeats != 1 {
		t.Errorf("billed %q, with %d repeats", got, set.Repeats)
	}
}

func TestAForkedCodexLogThatExtendsItsParentBillsEveryCallOnce(t *testing.T) {
	line := func(second int, kind, payload string) string {
		return fmt.Sprintf(`{"timestamp":"2026-12-01T00:00:%02dZ","type":%q,"payload":{%s}}`+"\n", second, kind, payload)
	}
	step := func(second, n int) string {
		return line(second, "response_item", fmt.Sprintf(`"type":"message","role":"user","content":"ask %d"`, n)) +
			line(second, "response_item", fmt.Sprintf(`"type":"message","role":"assistant","content":"answer %d"`, n)) +
			line(second, "token_usage_record", fmt.Sprintf(`"usage":{"input_tokens":%d}`, n))
	}
	parent := line(0, "session_meta", `"id":"p"`) + step(2, 1) + step(4, 20) + step(6, 300)
	fork := line(10, "session_meta", `"id":"f","forked_from_id":"p"`) + step(10, 1) + step(10, 20) + step(10, 300) +
		line(20, "event_msg", `"type":"thread_settings_applied","thread_settings":{"service_tier":"priority"}`) + step(20, 4000)
	billed := map[string]int{}
	for _, run := range runsOf(t, openText(t, parent+fork)) {
		for _, call := range run.Calls {
			if !call.Copied {
				billed[string(call.Usage.Tier)] += call.Usage.Input
			}
		}
	}
	if billed[""] != 321 || billed["fast"] != 4000 {
		t.Errorf("the tokens billed in each tier are %v", billed)
	}
}

func TestAFileOfAnUnknownFormatGivesOneComplaint(t *testing.T) {
	set := openText(t, strings.Repeat(`{"speaker":"user","said":"hi"}`+"\n", 501))
	if len(set.Bad) != 1 || !strings.HasPrefix(set.Bad[0].Error(), "standard input:1: none of this file's 501 records") {
		t.Errorf("%d errors, from %v", len(set.Bad), set.Bad[0])
	}
}

func TestAnExportBesideOpencodesStorageIsRead(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"session", "message", "part", "project"} {
		testenv.WriteFile(t, filepath.Join(folder, name, "other.json"), "{}")
	}
	testenv.WriteFile(t, filepath.Join(folder, "export.json"), `{"info":{"id":"ses_1"},"messages":[
		{"info":{"role":"user"},"parts":[{"type":"text","text":"a"}]},{"info":{"role":"assistant"},"parts":[{"type":"text","text":"b"}]}]}`)
	if set := open(t, Source{Paths: []string{folder}}); summary(t, set) != "a b" || len(set.Bad)+len(set.Warnings) > 0 {
		t.Errorf("read %q, with the errors %v and the warnings %v", summary(t, set), set.Bad, set.Warnings)
	}
}

func TestARecordMayHaveTimesUsageAndCompactions(t *testing.T) {
	messages := `"messages":` + chat("a", "b", "c", "d", "e", "f")
	set := openText(t, `{"agent":"pi","times":[0,1,60,61,null,70],"compactions":[3],"usage":[{"input":1.0,"cache_read":"2","cache_write":3,"output":4},null,{"input":9}],`+messages+"}")
	calls := runsOf(t, set)[0].Calls
	got := fmt.Sprint(calls[0].Usage.Input, calls[1].Usage.Reported, calls[1].Time.Sub(calls[0].Time), calls[2].Time.Sub(calls[1].Time), calls[1].AfterCompaction, calls[2].AfterCompaction)
	if got != "6 false 1m0s 1s true false" || len(set.Warnings) > 0 {
		t.Errorf("got %s, with the warnings %v", got, set.Warnings)
	}
	set = openText(t, `{"usage":[{"input":1}],`+messages+"}")
	if len(set.Warnings) != 1 || !strings.Contains(set.Warnings[0].Error(), "1 entries for 3 turns") || runsOf(t, set)[0].Calls[0].Usage.Reported {
		t.Errorf("the warnings are %v", set.Warnings)
	}
}

func TestARecordTooLargeCostsNoOther(t *testing.T) {
	var got []string
	s := splitter{line: 1, limit: 1 << 20}
	s.split("f", strings.NewReader(`{"a":"`+strings.Repeat("x", 2<<20)+"\"}\n{}"+strings.Repeat(" ", 6<<20)+"{}"), func(r record) bool {
		got = append(got, fmt.Sprint(r.Line, " ", r.err))
		return true
	})
	if len(got) != 3 || got[0] != "1 the record is larger than 1 MiB" || got[1] != "2 <nil>" || !strings.Contains(got[2], "MiB hold no record") {
		t.Errorf("got %q", got)
	}
}

func TestWhatARecordMayCostIsBounded(t *testing.T) {
	next := "\n" + body("a", "b")
	for want, input := range map[string]io.Reader{
		"million JSON values": strings.NewReader(`{"messages":[` + strings.Repeat("0,", maxRecordValues+9) + "0]}" + next),
		"than 50000 messages": strings.NewReader(`{"messages":[` + strings.Repeat("{},", maxMessages) + "{}]}" + next),
		"rest of the file":    strings.NewReader(next + strings.Repeat("\n{}", maxBad+9)),
		"in a row are broken": strings.NewReader(next + strings.Repeat("\n{?", 2*maxBrokenInARow)),
	} {
		set := open(t, Source{Paths: []string{"-"}, Stdin: input})
		if len(set.Bad) == 0 || len(set.Bad) > maxBad || !strings.Contains(set.Bad[len(set.Bad)-1].Error(), want) || summary(t, set) != "a b" {
			t.Errorf("%d errors, of which the last should say %q; read %q", len(set.Bad), want, summary(t, set))
		}
	}
}
