package work

import (
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/wire/rawjson"
)

func callOf(name, arguments string) history.Call {
	values := slices.Collect(rawjson.Value(arguments).Strings())
	return history.Call{ID: "c", Name: name, Arguments: arguments, Values: strings.Join(values, "\n")}
}

func TestWhatACallIsAimedAt(t *testing.T) {
	const patch = `*** Begin Patch\n*** Update File: a.go\n@@\n same\n-old line\n-moved\n+moved\n*** Add File: b.go\n+x\n*** End Patch`
	tests := []struct {
		name, arguments string
		kind            Kind
		target, removed string
	}{
		{"Edit", `{"file_path":"/p/a.go","old_string":"one\n  two","new_string":"two\nthree"}`, Edit, "/p/a.go", "one"},
		{"edit", `{"path":"a.go","edits":[{"oldText":"a","newText":"b"},{"oldText":"c","newText":""}]}`, Edit, "a.go", "a|c"},
		{"apply_patch", `{"input":"` + patch + `"}`, Edit, "a.go b.go", "old line"},
		{"exec", `{"input":` + string(rawjson.String(`await tools.apply_patch("`+patch+`");`)) + `}`, Edit, "a.go b.go", "old line"},
		{"exec", `{"input":"await tools.exec_command({cmd: \"go vet\"})"}`, Run, "go vet", ""},
		{"shell", `{"command":["bash","-lc","cd /p && make test"]}`, Run, "make test", ""},
		{"bash", `{"command":"sed -n '1,80p' src/a.go"}`, Read, "sed -n '1,80p' src/a.go", ""},
		{"bash", `{"command":"sed -i 's/port = 80/port = 81/' a.ini"}`, Edit, "sed -i 's/port = 80/port = 81/' a.ini", "port = 80"},
		{"bash", `{"command":"cat <<'E' > run.py\nprint(1)\nE"}`, Write, "cat <<'E' > run.py", ""},
		{"bash", `{"command":"echo hi 2>/dev/null"}`, Run, "echo hi 2>/dev/null", ""},
		{"str_replace_editor", `{"command":"view","path":"a.py"}`, Read, "a.py", ""},
		{"apply_diff", `{"path":"a.go","diff":"<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE"}`, Edit, "a.go", "x = 1"},
		{"send_message_to_user", `{"text":"May I?"}`, Ask, `{"text":"May I?"}`, ""},
		{"saveDocument", `{"filename":"a.md","contents":"x"}`, Write, "a.md", ""},
		{"mcp__crm__get_order", `{"id":7}`, Other, `{"id":7}`, ""},
	}
	for _, tt := range tests {
		got := CommonTools.readCall(callOf(tt.name, tt.arguments))
		if got.Kind != tt.kind || got.Target != tt.target || strings.Join(got.Removed, "|") != tt.removed {
			t.Errorf("%s %s: %+v", tt.name, tt.arguments, got)
		}
	}
}

func TestHowACallEnded(t *testing.T) {
	noise := strings.Repeat("downloading another of the many packages\n", 30)
	tests := []struct {
		kind    Kind
		result  string
		status  Status
		telling string
	}{
		{Run, "Chunk ID: 1\nProcess exited with code 0\nOutput:\nmain\n", Succeeded, "main"},
		{Run, "<returncode>1</returncode>\n<output>\nTraceback:\n" + noise + "KeyError: 'id'\n</output>", Failed, "KeyError: 'id'"},
		{Run, noise + "--- FAIL: TestA\na_test.go:9: got 2\n" + noise, Unknown, "--- FAIL: TestA|a_test.go:9: got 2"},
		{Run, noise + "3 passed in 1s\nsee you soon", Unknown, "3 passed in 1s"},
		{Edit, "The file errors.go has been updated successfully.", Succeeded, ""},
		{Edit, "<tool_use_error>String to replace not found</tool_use_error>", Failed, "<tool_use_error>String to replace not found</tool_use_error>"},
		{Edit, "Hm.", Unknown, "Hm."},
		{Read, "Error handling\n" + noise, Unknown, ""},
	}
	for _, tt := range tests {
		if got := readOutcome(tt.kind, tt.result, false); got.Status != tt.status || strings.Join(got.Telling, "|") != tt.telling {
			t.Errorf("%.60q: %+v", tt.result, got)
		}
	}
}

func TestAnUnknownKindIsRefused(t *testing.T) {
	if _, err := NewTools([]string{"oracle=guess"}); err == nil || !strings.Contains(err.Error(), `"oracle=guess"`) {
		t.Errorf("got %v", err)
	}
}

func FuzzAnyCallCanBeRead(f *testing.F) {
	f.Add("bash", `{"command":"cd a && cat > b <<E\nE"}`, "Exit code 1\nerror:\nx")
	f.Add("exec", `{"input":"\"*** Begin Patch\\n"}`, "")
	f.Add("TaskCreate", `{"subject":"a","todos":"[{"}`, "#1")
	f.Add("", "```\n```", "\r")
	f.Fuzz(func(t *testing.T, name, arguments, result string) {
		withCall := []*history.Message{{Role: history.Model, Calls: []history.Call{callOf(name, arguments)}}, {Role: history.Tool, Answers: "c", Text: result}}
		asText := []*history.Message{{Role: history.Model, Text: arguments}, {Role: history.User, Text: result}}
		for _, messages := range [][]*history.Message{withCall, asText} {
			h := history.New(slices.Concat(messages, messages), 0, nil)
			log := CommonTools.Read(h, h.Observation)
			log.Removals().Holds(result, 0)
			for _, step := range log.Steps {
				if step.Start > step.End || step.End > len(h.Messages[step.Message].Readable()) {
					t.Errorf("the call is at %d to %d", step.Start, step.End)
				}
				for _, line := range step.Telling {
					if !strings.Contains(result, line) {
						t.Errorf("%q is not in the result", line)
					}
				}
			}
		}
	})
}
