package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

func TestASecondTaskStaysInATextAgent(t *testing.T) {
	st := newStage(t)
	const task = "Now rename `total_cents` to `amount` in src/billing/*.py, and do not touch the migrations."
	wrappers := []string{"<returncode>0</returncode>\n<output>\n%s</output>", "Observation: %s", "[execute_command] Result:\n%s", "%s"}
	endings := []string{"It is fixed.", "THOUGHT: done.\n\n```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```", "```bash\nls -l\n```"}
	spoken := []string{task, "The user has provided feedback:\n<feedback>\n" + task + "\n</feedback>",
		"<pr_description>\n" + strings.Repeat(task+"\n", 60) + "</pr_description>", "现在请把计费模块里的金额字段改名，但是不要改动数据库迁移文件。"}
	for n := range len(wrappers) * len(endings) {
		wrapper, words := wrappers[n%len(wrappers)], spoken[(n+n/4)%len(spoken)]
		s := newSession("Fix the build.").textWork(8, wrapper).turn(endings[n%len(endings)], words).textWork(60, wrapper)
		policy := config.EvictingPolicies[n/3]
		if got := strings.Count(textOf(st.view(t, s, "X-Winnow-Policy", policy), "user"), words); got != 1 {
			t.Errorf("%s, outputs as %q, after %q: %q is in view %d times", policy, wrapper, endings[n%len(endings)], words, got)
		}
	}
}

func TestWordsAndInstructionsInResultsStay(t *testing.T) {
	st := newStage(t)
	padding := strings.Repeat("The module was looked at with some care, and seems to be in order. ", 12)
	tests := []struct {
		tool          string
		arguments     args
		before, wants string
	}{
		{"ask_user", args{"question": "May old records go?"}, "", "Never. Auditors need them for seven years."},
		{"RequestHumanInput", args{"about": "records"}, "", "Keep them all."},
		{"bash", args{"command": "git push"}, "The tool use was rejected. To tell you how to proceed, the user said:\n", "open a pull request instead"},
		{"read", args{"path": "a.go"}, Output(0, 300) + "<system-reminder>\n", "The user sent the following message:\nuse tabs\n</system-reminder>"},
		{"read", args{"path": "web/a.ts"}, Output(0, 300) + "<system-reminder>\n", "Instructions from: web/AGENTS.md\nUse pnpm, not npm."},
		{"read", args{"path": "AGENTS.md"}, "", padding + "\nSign each commit.\n" + padding},
		{"task", args{"description": "Survey", "prompt": "Who calls it?"}, "", padding + "\nloadAll must keep its name.\n" + padding},
		{"delegate_research", args{"topic": "callers"}, "", padding + "\nPlugins call it by name.\n" + padding},
		{"skill", args{"name": "release"}, "", "<skill_content>\n" + padding + "\nTag last.\n</skill_content>"},
	}
	for _, tt := range tests {
		view := st.view(t, newSession("Tidy up.").work(3).call("", tt.tool, tt.arguments, tt.before+tt.wants).work(60))
		wantInOrder(t, textOf(view, "tool"), tt.wants)
		wantAbsent(t, textOf(view, "user"), tt.wants)
	}
}

func TestSettingsCanNameAToolsKind(t *testing.T) {
	t.Parallel()
	upstream := NewUpstream(t, nil)
	st := stage{Start(t, upstream, func(c *config.Config) { c.Budget, c.ToolKinds = 16_000, []string{"Oracle=ask"} }), upstream}
	reply := strings.Repeat("Well, let me think about that for a moment.\n", 8) + "Leave them."
	wantInOrder(t, st.view(t, newSession("Tidy up.").work(3).call("", "oracle", args{}, reply).work(60)).Text(), reply)
}

func TestThePlanStaysWithItsStatuses(t *testing.T) {
	st := newStage(t)
	list := func(key string, statuses ...string) (items []args) {
		for n, status := range statuses {
			items = append(items, args{key: fmt.Sprint("Look after the thing of kind ", n), "status": status})
		}
		return items
	}
	for tool, key := range map[string]string{"todowrite": "content", "update_plan": "step", "set_checklist": "title"} {
		s := newSession("Do it all.").work(2).call("", tool, args{"items": list(key, "pending", "pending", "pending")}, "ok").work(5)
		view := st.view(t, s.call("", tool, args{"items": list(key, "completed", "in_progress", "pending")}, "ok").work(60))
		wantInOrder(t, view.Text(), "[completed] Look after the thing of kind 0", "[in_progress] Look after the thing of kind 1", "[pending] Look after the thing of kind 2")
		wantAbsent(t, view.Text(), "[pending] Look after the thing of kind 0")
	}

	s := newSession("Do it all.")
	for n, subject := range []string{"Write the parser", "Drop the old one", "Tell the team"} {
		s.call("", "TaskCreate", args{"subject": subject}, fmt.Sprintf("Task #%d created successfully", n+4))
	}
	s.work(4).call("", "TaskUpdate", args{"taskId": "4", "status": "completed"}, "Updated task #4 status")
	s.call("", "TaskUpdate", args{"taskId": "5", "status": "deleted"}, "Updated task #5 status").work(60)
	wantInOrder(t, st.view(t, s).Text(), "- [completed] #4 Write the parser\n  - [pending] #6 Tell the team")
}

func TestReplacedTextIsNotQuoted(t *testing.T) {
	st := newStage(t)
	line := func(n int) string { return fmt.Sprintf("settings.retry_limit = compute_limit(base_limit, %d)", 1000+n) }
	s := newSession("Tune it.").work(1).call("", "read", args{"path": "app/limits.py"}, "     1\t"+line(0)+"\n     2\tconnect_timeout = read_timeout(30)\n"+Output(0, 20))
	stale := []string{"read_timeout(30)", "assert 3 == 4"}
	for n := range 30 {
		s.call("", "edit", args{"path": "app/limits.py", "oldText": line(n), "newText": line(n + 1)}, "Edit applied successfully.")
		stale = append(stale, line(n))
	}
	s.call("", "edit", args{"path": "app/limits.py", "oldText": "timeout(30)", "newText": "timeout(45)"}, "Edit applied successfully.")
	s.call("", "bash", args{"command": "pytest tests/test_limits.py"}, Output(1, 20)+"E   assert 3 == 4\nFAILED test_limit - assert 3 == 4\n1 failed")
	s.call("", "bash", args{"command": "pytest tests/test_limits.py 2>&1 | tail -30"}, Output(2, 20)+"12 passed in 0.4s")
	text := st.view(t, s.work(60)).Text()
	wantAbsent(t, text, stale...)
	wantInOrder(t, text, "Edited app/limits.py", "timeout(45)", "No errors → 12 passed in 0.4s")
}

func TestOnlyTheNewestOfEditsByLineIsQuoted(t *testing.T) {
	line := func(n int) string { return fmt.Sprintf("settings.retry_limit = compute_limit(base_limit, %d)", 1000+n) }
	s := newSession("Tune it.").work(1)
	for n := range 10 {
		s.call("", "edit_lines", args{"path": "app/limits.py", "line": 4, "text": line(n)}, "ok")
	}
	text := newStage(t).view(t, s.work(60)).Text()
	wantAbsent(t, text, line(0), line(8))
	wantInOrder(t, text, line(9))
}

func TestAnErrorIsToldByItsPoint(t *testing.T) {
	const point = "error[E0308]: mismatched types: the function is declared to return a Result of Invoice, but this arm gives an Option"
	compiling := strings.Repeat("   Compiling some_crate v0.3.1\n", 60)
	s := newSession("Build it.").work(2).call("", "bash", args{"command": "cargo build"}, compiling+point+"\n"+compiling+"Command exited with code 101")
	wantInOrder(t, newStage(t).view(t, s.work(60)).Text(), "Ran `cargo build`", "It failed → "+point)
}

func TestEachTurnKeepsItsRequestItsWorkAndItsAnswer(t *testing.T) {
	st := newStage(t)
	for _, size := range []struct{ turns, answerLines int }{{12, 1}, {40, 40}} {
		s, story, requests := newSession("Request 0."), []string{"Request 0."}, []string{}
		for n := 1; n <= size.turns; n++ {
			file, answer, request := fmt.Sprintf("f%d.go", n), fmt.Sprintf("Done with part %d!", n), fmt.Sprintf("Request %d.", n)
			s.work(3).call("", "write", args{"path": file, "content": "package f"}, "Wrote it.")
			s.turn(answer+"\n"+strings.Repeat("It all went as well as one could have hoped.\n", size.answerLines), request)
			story, requests = append(story, "removed", file, answer, request), append(requests, request)
		}
		view := st.view(t, s.work(2))
		wantInOrder(t, view.Text(), story[:len(story)-4*5]...) // the last turns have no gap
		wantInOrder(t, textOf(view, "user"), requests...)
		wantAbsent(t, textOf(view, "user"), "holds the value")
		wantAbsent(t, textOf(view, "tool"), "Request ")
	}
}

func TestConclusionsComeBeforeExcerpts(t *testing.T) {
	const conclusion = "Caching the token was a mistake, since it is rotated every minute."
	s := newSession("Speed it up.").work(5)
	s.call(strings.Repeat("I have gone through the results once more. ", 8)+conclusion+" Let me undo it.", "bash", args{"command": "git checkout ."}, "")
	wantInOrder(t, newStage(t).view(t, s.work(400)).Text(), conclusion)
}

func TestNoViewEvictsSilently(t *testing.T) {
	st := newStage(t)
	for lines := 1080; lines < 1150; lines += 9 { // around the size that just fits
		for _, policy := range []string{"recent", "excerpt"} {
			view := st.view(t, newSession("Read on.").work(4).call("", "read", args{"path": "big"}, Output(0, lines)), "X-Winnow-Policy", policy)
			if !slices.Contains(view.Tools, "_recall") || !strings.Contains(view.Text(), "[winnow: ") && !strings.Contains(view.Text(), "[§") {
				t.Fatalf("%s, %d lines: the view has the tools %v, and no notice or no offer", policy, lines, view.Tools)
			}
		}
	}
}

func TestRemindersDoNotPileUp(t *testing.T) {
	st := newStage(t)
	rules := strings.Repeat("Mind the sandbox, and ask before you leave it. ", 40)
	for _, role := range []string{"developer", "user"} {
		s := newSession("Begin.").work(1).add("developer", "Answer in French.")
		for n := range 80 {
			s.work(1).add("assistant", "Done.").add(role, fmt.Sprintf("<reminder turn=%d>%s</reminder>", n, rules)).add("user", fmt.Sprint("Go on with ", n, "."))
		}
		s.work(1)
		for _, policy := range config.EvictingPolicies {
			text := st.view(t, s, "X-Winnow-Policy", policy).Text()
			wantInOrder(t, text, "Answer in French.", "turn=79>"+rules, "Go on with 79.")
			wantAbsent(t, text, "turn=30>")
		}
	}
}

func TestLongMessagesGiveWayBeforeTheBudget(t *testing.T) {
	st := newStage(t)
	paste := "Why does this fail?\n" + Output(0, 1200) + "Be brief."
	for _, policy := range config.EvictingPolicies {
		s := newSession(paste)
		wantInOrder(t, st.view(t, s, "X-Winnow-Policy", policy).Text(), "[§", "Why does this fail?", "[…]", "Be brief.")

		s.turn("The disk is full.", "Which one?").turn("The second.", "How full?").turn("To the brim.", "Since when?").turn("Monday.", "Fix it.")
		wantInOrder(t, st.view(t, s, "X-Winnow-Policy", policy).Text(), "[§", "The disk is full.", "Which one?", "How full?", "Since when?", "Monday.", "Fix it.")

		s = newSession("Write it all out.").turn(Output(0, 1200), "Thanks. Now only the gist.")
		wantInOrder(t, textOf(st.view(t, s, "X-Winnow-Policy", policy), "user"), "Write it all out.", "removed here", "Now only the gist.")
	}
}

func TestSearchWorksInAnyScriptAndPrefersWhatHolds(t *testing.T) {
	st := newStage(t)
	filler := strings.Repeat("Some other words stand here. ", 30)
	lines := map[string]string{
		"测试环境的数据库端口是多少？":             "测试环境的数据库端口是8412。",
		"ステージングのパスワードはどこにありますか":      "ステージング用パスワードは金庫の中です。",
		"เซิร์ฟเวอร์สำรองอยู่ที่ไหน": "เซิร์ฟเวอร์สำรองตั้งอยู่ที่เชียงใหม่",
		"где лежат резервные копии":  "Резервная копия лежит в хранилище номер семь.",
		"who approves refunds?": "Refunds above a hundred euros, whatever their reason and however long the customer has been with us, are approved by the duty manager.",
		"max_workers":           "max_workers = 16",
	}
	s := newSession("Look around.").work(1).call("", "read", args{"path": "pool.ini"}, "max_workers max_workers = 8\n"+Output(0, 9))
	for question, line := range lines {
		if question != "max_workers" {
			s.call("", "fetch", args{"n": s.steps}, Output(s.steps, 9)+filler+line+"\n"+Output(s.steps, 9))
		}
	}
	s.call("", "read", args{"path": "pool.ini"}, "max_workers = 16\n"+Output(0, 9)).work(60)
	for question, line := range lines {
		st.upstream.SetModel(func(r *Request) Reply {
			if rows := r.Found(); len(rows) > 0 {
				return Reply{Text: rows[0].Text}
			}
			return Search(r, question)
		})
		if got := st.Ask(Chat{}, s.Prompt).Text; !strings.HasSuffix(got, ": "+line) {
			t.Errorf("%s: the best match is %q", question, got)
		}
	}
}
