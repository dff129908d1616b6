package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	. "winnow/internal/testkit/proxytest"
)

const mockUp = "https://example.com/mock-up.png"

func hasImage(view *Request, url string) bool {
	return slices.ContainsFunc(view.Messages, func(m Message) bool { return m.Image == url })
}

func TestAPictureSentAfterAResultStaysWithItsRequest(t *testing.T) {
	st := newStage(t)
	s := newSession("Build the page.").work(3)
	s.Messages = append(s.Messages, Message{Role: "user", Text: "Make it look like this instead.", Image: mockUp})
	for s.work(35); s.steps < 70; s.work(8) {
		for _, policy := range config.EvictingPolicies {
			if view := st.view(t, s, "X-Winnow-Policy", policy); !hasImage(view, mockUp) {
				t.Fatalf("%s, step %d: the picture is gone from:\n%.3000s", policy, s.steps, view.Text())
			}
		}
	}
}

func TestTheOnlyTaskKeepsItsAttachmentInASmallBudget(t *testing.T) {
	st := newStage(t)
	s := newSession("Describe this.\n" + Output(0, 100))
	s.Messages[1].Image = mockUp
	s.work(40)
	for _, policy := range config.EvictingPolicies {
		if view := st.view(t, s, "X-Winnow-Policy", policy, "X-Winnow-Budget", "4000"); !hasImage(view, mockUp) || !strings.Contains(view.Text(), Output(0, 100)) {
			t.Errorf("%s: the task is not whole in:\n%.3000s", policy, view.Text())
		}
	}
}

func TestAPastedFileStaysForARetry(t *testing.T) {
	st := newStage(t)
	file := strings.Repeat("    total = add(total, next_row(rows))\n", 600)
	for _, before := range []string{"Hello.", "Like this:\n```go\nx := 1\n```"} {
		s := newSession("Hi, can you help with some code?").turn(before+Output(1, 500), "Please rename total in this file:\n"+file)
		s.Tools = nil
		s.turn("Here it is:\n```\n"+Output(2, 250)+"```", "No, that is not right. Try it again.")
		wantInOrder(t, st.view(t, s).Text(), file, "Try it again.")
	}
}

func TestRequestsFromOneTemplateAllStay(t *testing.T) {
	st := newStage(t)
	template := strings.Repeat("Follow the house style, and keep each change small. ", 8)
	for _, tag := range []string{"instructions", "context", "important", "model", "system_note"} {
		s, wanted := newSession("Begin."), []string{}
		for n := range 6 {
			request := fmt.Sprintf("<%s>%sNow do part %d.</%[1]s>", tag, template, n)
			s, wanted = s.work(10).turn("Done.", request), append(wanted, request)
		}
		wantInOrder(t, textOf(st.view(t, s.work(10)), "user"), wanted...)
	}
}

func TestGuidesStayHoweverTheyWereLoaded(t *testing.T) {
	padding := strings.Repeat("A release is made of several parts, which come in some order.\n", 20)
	skill, reference := padding+"Follow docs/checklist.md.\n"+padding, padding+"Tag last.\n"+padding
	s := newSession("Release it.").work(2).call("", "exec_command", args{"cmd": "pwd && sed -n '1,200p' ~/.agents/release/SKILL.md"}, skill).work(2)
	s.call("", "read", args{"path": "/p/docs/checklist.md"}, reference).call("", "read", args{"path": "/p/docs/other.md"}, padding+"Unrelated.")
	text := newStage(t).view(t, s.work(20).turn("It is out.", "Now the next one.").work(40)).Text()
	wantInOrder(t, text, skill, reference)
	wantAbsent(t, text, "Unrelated.")
}

func TestAGuideThatLosesItsRoomKeepsItsRules(t *testing.T) {
	s := newSession("Go through them.")
	for n := range 4 {
		prose := strings.Repeat(fmt.Sprintf("Some background on skill %d, which is nice to know.\n", n), 70)
		s.call("", "skill", args{"name": n}, fmt.Sprintf("%sNever skip step %d.\n%[1]s", prose, n)).work(10).turn("Done.", fmt.Sprint("On to ", n+1))
	}
	wantInOrder(t, newStage(t).view(t, s.work(10)).Text(), "Never skip step 0.", "Never skip step 1.", "Never skip step 2.", "Never skip step 3.")
}

func TestRowsTellTheTrueOutcome(t *testing.T) {
	coloured := Output(0, 25) + "\x1b[2m Tests \x1b[22m \x1b[1m\x1b[31m3 failed\x1b[39m\x1b[22m | \x1b[32m9 passed\x1b[39m\n\x1b[2m Duration \x1b[22m 1.52s"
	s := newSession("Fix it.").work(1).call("", "bash", args{"command": "npx vitest run"}, coloured)
	s.call("", "bash", args{"command": "go test ./..."}, Output(1, 25)+"--- FAIL: TestA\nExit code 1").work(2).turn("Not yet.", "Go on.")
	s.work(200).call("", "bash", args{"command": "go test ./... 2>&1 | tail"}, Output(2, 25)+"ok  pkg 0.1s").work(200)
	text := newStage(t).view(t, s).Text()
	wantInOrder(t, text, "npx vitest run", "It showed errors", "3 failed | 9 passed", "It had failed before, and now it did not → ok  pkg 0.1s")
	wantAbsent(t, text, "\x1b", "Duration")
}

func TestAResultThatIsOnlyAPictureSaysSo(t *testing.T) {
	st := newStage(t)
	s := newSession("Look.").work(1).call("", "render_chart", args{"of": "sales"}, "")
	s.Messages[len(s.Messages)-1].Image = mockUp
	st.Ask(Messages{}, s.work(60).Prompt)
	wantInOrder(t, st.upstream.Last().Text(), "render_chart", "It returned a picture")
}

func TestNoScrapsAreShown(t *testing.T) {
	var list []string
	for n := range 150 {
		list = append(list, fmt.Sprintf("  {\n    \"id\": \"ord_%06d\",\n    \"mergedAt\": null,\n    \"state\": \"open\"\n  }", 7919*n))
	}
	s := newSession("Triage.").work(1).call("", "bash", args{"command": "gh pr list --json id"}, "[\n"+strings.Join(list, ",\n")+"\n]")
	s.call("", "bash", args{"command": "cat link.txt"}, "https://a.example/?q=a%20concise%20comment%20about%20things\n"+Output(0, 30))
	text := newStage(t).view(t, s.work(60)).Text()
	if ids := strings.Count(text, `"id"`); ids != strings.Count(text, `"state"`) {
		t.Errorf("%d ids stand without the rest of their records in:\n%s", ids, text)
	}
	wantAbsent(t, text, " 20concise", "→ [", "→ {")
}

func TestWhatOutlastsItsStepStaysInView(t *testing.T) {
	st := newStage(t)
	s := newSession("Review it.").work(1)
	s.call("", "Agent", args{"description": "Check the parser"}, "Async agent launched successfully.\nagentId: a0906840b (internal ID)\n"+Output(0, 9))
	s.call("", "bash", args{"command": "cd /srv/other && export STAGE=test"}, "").work(30).turn("Waiting.", "Go on.").work(30)
	wantInOrder(t, st.view(t, s).Text(), "Still running", "Check the parser", "a0906840b", "export STAGE=test", "/srv/other")

	s.add("user", "<task-notification>\n<task-id>a0906840b</task-id>\n<result>All is well.</result>\n</task-notification>").work(30)
	text := st.view(t, s).Text()
	wantInOrder(t, text, "All is well.")
	wantAbsent(t, text, "Still running")
}

func TestAnAnswerThatPointsAtRemovedTextSaysHowToGetIt(t *testing.T) {
	st := newStage(t)
	const unchanged = "File unchanged since last read. The content from the earlier Read tool_result in this conversation is still current."
	file := "package main\n" + Output(0, 400)
	st.upstream.SetModel(func(r *Request) Reply {
		if _, note, found := strings.Cut(r.Text(), unchanged+"\n\n[winnow: that earlier result was removed to save space. Call _recall with "); !found {
			return Reply{Text: "no note"}
		} else if !strings.Contains(r.Last().Text, "package main") {
			id, _, _ := strings.Cut(note, " ")
			return Reply{Calls: []Call{{ID: "r", Name: "_recall", Arguments: fmt.Sprintf(`{"id":%q}`, id)}}}
		}
		return Reply{Text: "recalled"}
	})
	// The answer comes at a compaction in some of these, and between two in the others.
	for steps := 50; steps < 70; steps++ {
		s := newSession("Tidy up.").work(1).call("", "Read", args{"file_path": "/p/main.go"}, file).work(steps)
		s.call("", "Read", args{"file_path": "/p/main.go"}, unchanged)
		if got := st.Ask(Chat{}, s.Prompt, "X-Winnow-Policy", config.EvictingPolicies[steps%4]).Text; got != "recalled" {
			t.Errorf("after %d steps: %s", steps, got)
		}
	}
}

func TestWhatACallWithSideEffectsReturnedOutlastsItsRequest(t *testing.T) {
	record := `{"notes":"` + strings.Repeat("Nothing to add. ", 60) + `","booking_id":"BK-7731","total":412.5}`
	s := newSession("Book it.").work(1).call("", "book_flight", args{"to": "OSL"}, record)
	for n := range 25 {
		s.work(3).turn(strings.Repeat("That is settled now. ", 30), fmt.Sprint("Next thing ", n, "."))
	}
	wantInOrder(t, textOf(newStage(t).view(t, s.work(2)), "tool"), `book_flight {"to":"OSL"}`, `"booking_id": "BK-7731", "total": 412.5`)
}
