package work

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

func callOf(name, arguments string) history.Call {
	return history.Call{ID: "c", Name: name, Arguments: arguments}
}

func actionOf(call history.Call) reading { return CommonTools.readCall(call) }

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
		{"bash", `{"command":"cat <<'E' > run.py\nprint(1)\nE"}`, Write, "cat <<'E' > run.py …", ""},
		{"bash", `{"command":"echo hi 2>/dev/null"}`, Run, "echo hi 2>/dev/null", ""},
		{"str_replace_editor", `{"command":"view","path":"a.py"}`, Read, "a.py", ""},
		{"apply_diff", `{"path":"a.go","diff":"<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE"}`, Edit, "a.go", "x = 1"},
		{"send_message_to_user", `{"text":"May I?"}`, Ask, `{"text":"May I?"}`, ""},
		{"saveDocument", `{"filename":"a.md","contents":"x"}`, Write, "a.md", ""},
		{"mcp__crm__get_order", `{"id":7}`, Other, `{"id":7}`, ""},
	}
	for _, tt := range tests {
		got := actionOf(callOf(tt.name, tt.arguments))
		if got.Kind != tt.kind || got.Target != tt.target || strings.Join(got.removed, "|") != tt.removed {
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
		{Run, "<untrusted_context>\nOutput: no such file\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>", Failed, "no such file"},
		{Run, "Chunk ID: 1\nProcess exited with code 0\nOutput:\nmain\n", Succeeded, "main"},
		{Run, "<returncode>1</returncode>\n<output>\nTraceback:\n" + noise + "KeyError: 'id'\n</output>", Failed, "KeyError: 'id'"},
		{Run, noise + "--- FAIL: TestA\na_test.go:9: got 2\n" + noise, Unknown, "--- FAIL: TestA|a_test.go:9: got 2"},
		{Run, noise + "3 passed in 1s\nsee you soon", Unknown, "3 passed in 1s"},
		{Edit, "The file errors.go has been updated successfully.", Succeeded, ""},
		{Edit, "<tool_use_error>String to replace not found</tool_use_error>", Failed, "<tool_use_error>String to replace not found</tool_use_error>"},
		{Edit, "Hm.", Unknown, "Hm."},
		{Edit, "The file /not/locked.go has been updated. (no need to read it)", Succeeded, ""},
		{Edit, `{"output":"Success. Updated:\nM a/b.go","error":null}`, Succeeded, ""},
		{Edit, "Edit applied.\nok: false", Succeeded, ""},
		{Edit, "Updated, though the file was modified since you read it.", Succeeded, ""},
		{Plan, `[{"content":"do not push"}]`, Unknown, ""},
		{Write, "No errors; saved.", Succeeded, ""},
		{Read, "Error handling\n" + noise, Unknown, ""},
	}
	for _, tt := range tests {
		if got := readOutcome(tt.kind, tt.result, false); got.Status != tt.status || strings.Join(got.Telling, "|") != tt.telling {
			t.Errorf("%.60q: %+v", tt.result, got)
		}
	}
}

func TestARefusedChangeIsNoSuccessWhateverItsWords(t *testing.T) {
	for _, result := range []string{
		"File /p/a.py has been modified since it was last read.", `{"ok": false, "error": "busy"}`, "{\n \"success\": false\n}", `{"error":"not written"}`,
		"No changes were written.", "Found 2 occurrences of edits[3] in a.go.", "Tool execution aborted", "EACCES: permission denied", "写入失败",
		"You must read file a.go before it is replaced", "The text wasn't updated",
	} {
		if got := readOutcome(Edit, result, false); got.Status != Failed || len(got.Telling) == 0 {
			t.Errorf("%q: %+v", result, got)
		}
	}
}

func TestWhatOutdatesAStep(t *testing.T) {
	run := func(command, folder, result string) [3]string {
		return [3]string{"bash", fmt.Sprintf(`{"command":%q,"workdir":%q}`, command, folder), result}
	}
	const failed = "Exit code 1"
	write := [3]string{"write", `{"path":"/p/a.py","content":"x"}`, "ok"}
	for name, tt := range map[string]struct {
		steps    [][3]string // the second is in question
		outdated bool
	}{
		"a rerun":               {[][3]string{write, run("make", "/a", failed), run("make 2>&1", "/a", "")}, true},
		"a rerun after a cd":    {[][3]string{write, run("cd /a && make", "", failed), run("make", "", "")}, true},
		"another folder":        {[][3]string{write, run("make", "/a", failed), run("make", "/b", "")}, false},
		"a shell that moved":    {[][3]string{run("cd a", "", ""), run("make", "", failed), run("cd ../b", "", ""), run("make", "", "")}, false},
		"a file of that name":   {[][3]string{write, run("cat a.json", "/a", "1"), run("cat a.json", "/b", "2")}, false},
		"a second pull request": {[][3]string{write, run("gh pr create", "", "#1"), run("gh pr create", "", "#2")}, false},
		"a second try at one":   {[][3]string{write, run("gh pr create", "", failed), run("gh pr create", "", "#2")}, true},
		"a deletion":            {[][3]string{write, write, {"apply_patch", `{"input":"*** Begin Patch\n*** Delete File: a.py"}`, "Success."}}, true},
		"a revert":              {[][3]string{write, write, run("git restore a.py", "", "")}, true},
		"unstaging":             {[][3]string{write, write, run("git restore --staged a.py", "", "")}, false},
		"a failed removal":      {[][3]string{write, write, run("rm -f a.py", "", failed)}, false},
	} {
		if got := logOf(tt.steps...).Steps[1]; got.ReplacedBy != nil != tt.outdated {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestHowFarACommandReaches(t *testing.T) {
	for effect, commands := range map[Effect][]string{
		Looks: {
			"git status --short && git -C a diff", "rg 'a|b; rm c' src | head", "gh pr view 2", "gh api repos/a/b", "curl -s https://a.example | jq .",
			"git branch --show-current", "deploy --help", "sed -n '1,9p' a_test.go 2>&1",
		},
		Checks:  {"go test ./... 2>&1 | tail", "CI=1 bun run typecheck", "python -m pytest -x", "ls; cargo clippy"},
		Unclear: {"./probe --case 3", "python3 - <<'E'\nrm = 3\nE"},
		Acts: {
			"go test ./... && git commit -m x", "gh pr merge 4", "gh api -X PATCH repos/a/b", "curl -d x=1 https://a.example", "sudo rm -r build",
			"npm install left-pad", "git branch -D old", "kubectl apply -f a.yaml",
		},
	} {
		for _, command := range commands {
			if got := actionOf(callOf("bash", fmt.Sprintf(`{"command":%q}`, command))).Effect; got != effect {
				t.Errorf("%q has the effect %d, want %d", command, got, effect)
			}
		}
	}
}

func TestWhatAffectsLaterCommands(t *testing.T) {
	for command, lasts := range map[string]bool{
		"export A=1": true, "source .venv/bin/activate": true, "nvm use 20": true, "conda activate ml": true, "git checkout -b fix": true,
		"kubectl config use-context prod": true, "python -m http.server > log 2>&1 &": true, "docker compose up -d": true,
		"A=1 make": false, "git checkout -- a.go": false, "make 2>&1 && make test": false,
	} {
		if got := actionOf(callOf("bash", fmt.Sprintf(`{"command":%q}`, command))).Setting; got != "" != lasts {
			t.Errorf("%q has the setting %q", command, got)
		}
	}
}

func TestACommandMayChangeFilesAndThenTestThem(t *testing.T) {
	command := "python3 - <<'E'\np = 'src/a.py'\nopen(p, 'w').write('rm x')\nE\ncat >> tests/b.py <<E\ndef test_b():\nE\npytest -q"
	step := logOf([3]string{"bash", fmt.Sprintf(`{"command":%q}`, command), "1 failed\nExit code 1"}).Steps[0]
	if !step.HasChanged() || !slices.Equal(step.Files, []string{"src/a.py", "tests/b.py"}) || step.Program != "pytest -q" ||
		step.Target != "python3 - <<'E' …\ncat >> tests/b.py <<E …\npytest -q" {
		t.Errorf("%+v", step.Action)
	}
}

func TestWorkRunsUntilItReportsBack(t *testing.T) {
	for handle, steps := range map[string][3][3]string{
		"7": {
			{"exec_command", `{"cmd":"make"}`, "Chunk ID: a1\nProcess running with session ID 7"},
			{"write_stdin", `{"session_id":7}`, "Chunk ID: a2\nProcess running with session ID 7"},
			{"write_stdin", `{"session_id":7}`, "Chunk ID: a3\nProcess exited with code 0"},
		},
		"81": {
			{"exec", `{"input":"tools.exec_command({cmd: \"make\"})"}`, `{"chunk_id":"a1","session_id":81,"original_token_count":0,"output":""}`},
			{"exec", `{"input":"tools.write_stdin({session_id:8})"}`, `{"chunk_id":"a2","exit_code":0,"output":""}`},
			{"exec", `{"input":"tools.write_stdin({session_id:81})"}`, `{"chunk_id":"a3","exit_code":0,"output":""}`},
		},
		"30": {
			{"exec", `{"input":"tools.exec_command({cmd: \"make\"})"}`, "Script running with cell ID 30"},
			{"wait", `{"cell_id":"30"}`, "Script completed\n" + `{"chunk_id":"a1","session_id":81,"original_token_count":0,"output":""}`},
			{"exec", `{"input":"tools.write_stdin({session_id:81})"}`, `{"chunk_id":"a3","exit_code":0,"output":""}`},
		},
		"be6f": {
			{"Bash", `{"command":"npm run dev","run_in_background":true}`, "Command running in background with ID: be6f. Output is in a file."},
			{"TaskOutput", `{"task_id":"be6f"}`, "<retrieval_status>timeout</retrieval_status>"},
			{"TaskStop", `{"task_id":"be6f"}`, "Stopped."},
		},
		"sub_9": {
			{"delegate", `{"task":"audit"}`, "Subagent started.\nid: sub_9"},
			{"check_subagent", `{"agent_id":"sub_9"}`, "status: running"},
			{"check_subagent", `{"agent_id":"sub_9"}`, "No faults were found."},
		},
		"job-4": {
			{"start_export", `{"table":"orders"}`, `{"job_id":"job-4","status":"queued"}`},
			{"get_job", `{"job_id":"job-4"}`, `{"status":"running"}`},
			{"get_job", `{"job_id":"job-4"}`, `{"status":"done"}`},
		},
	} {
		if running := logOf(steps[:2]...).Running; len(running) != 1 || running[0].Handle != handle {
			t.Errorf("%s is not running after two steps: %+v", handle, running)
		}
		if log := logOf(steps[:]...); len(log.Running) > 0 || log.Steps[2].Awaits != log.Steps[0] {
			t.Errorf("%s has not ended after three steps", handle)
		}
	}
}

func TestAHugeStepCostsLittleMoreThanItsText(t *testing.T) {
	const size = 8 << 20
	list := "[" + strings.Repeat(`"a",`, size/4) + `"a"]`
	for _, step := range [][3]string{
		{"todowrite", `{"todos":` + list + `}`, "ok"}, {"edit", `{"path":"a","edits":` + list + `}`, "ok"}, {"shell", `{"command":` + list + `}`, "ok"},
		{"todowrite", `{"todos":"` + strings.Repeat(`[ ] a\n`, size/7) + `"}`, "ok"}, {"bash", `{"command":"ls"}`, strings.Repeat("a\n", size/2)},
		{"apply_patch", `{"input":"*** Begin Patch` + strings.Repeat(`\n*** A: a`, size/10) + `"}`, "ok"},
	} {
		messages := []*history.Message{{Role: history.Model, Calls: []history.Call{callOf(step[0], step[1])}}, {Role: history.Tool, Answers: "c", Content: history.Plain(step[2])}}
		h := history.New(messages, 0, nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		CommonTools.Read(h, h.Observation)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 5*size {
			t.Errorf("%s %.30s took %d MiB", step[0], step[1], spent>>20)
		}
	}
	if got := actionOf(callOf("save", `{"content":"`+strings.Repeat("a", size)+`","path":"a.txt"}`)); got.Kind != Write || got.Target != "a.txt" {
		t.Errorf("a long write is a %v of %.30s", got.Kind, got.Target)
	}
}

// logOf takes each step's tool, arguments and result.
func logOf(steps ...[3]string) *Log {
	var messages []*history.Message
	for _, step := range steps {
		messages = append(messages,
			&history.Message{Role: history.Model, Calls: []history.Call{callOf(step[0], step[1])}}, &history.Message{Role: history.Tool, Answers: "c", Content: history.Plain(step[2])})
	}
	h := history.New(messages, 0, nil)
	for _, m := range messages {
		m.Tokens = len(m.Readable())
	}
	return CommonTools.Read(h, h.Observation)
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
		withCall := []*history.Message{{Role: history.Model, Calls: []history.Call{callOf(name, arguments)}}, {Role: history.Tool, Answers: "c", Content: history.Plain(result)}}
		asText := []*history.Message{{Role: history.Model, Content: history.Plain(arguments)}, {Role: history.User, Content: history.Plain(result)}}
		asText[0].Seal()
		for _, messages := range [][]*history.Message{withCall, asText} {
			h := history.New(slices.Concat(messages, messages), 0, nil)
			log := CommonTools.Read(h, h.Observation)
			log.Removals().Holds(result, 0)
			for _, step := range log.Steps {
				if passages := step.Spoken.In(result) + step.Instructions.In(result); len(passages) > 2*len(result) || len(step.Target) > 2*targetBytes {
					t.Errorf("the step holds too much: %+v", step.Action)
				}
				CommonTools.PointedTo(h, step.Result)
			}
		}
	})
}
