package policy

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

var update = flag.Bool("update", false, "rewrite the golden view")

// workingDay is a coding session of many requests, with something of everything
// that a record tells.
func workingDay(requests int) *history.History {
	lines := func(count int, format string, about int) (text string) {
		for n := range count {
			text += fmt.Sprintf(format, about, n) + "\n"
		}
		return text
	}
	s := newStory()
	for n := range requests {
		file, tests := fmt.Sprintf("/home/dev/shop/internal/part%d/part%[1]d.go", n), fmt.Sprintf("go test ./internal/part%d", n)
		s = s.act("", "bash", lines(40, "part%d/file%d.go", n), "command", "git status --short").
			act("Let me read it.", "read", filler(2500), "path", file)
		switch n % 12 {
		case 2:
			s = s.act("", "skill", fmt.Sprintf("# Skill %d\nNever force-push.\n", n)+lines(200, "Skill %d has some background, point %d.", n), "name", fmt.Sprint(n))
		case 5:
			s = s.act("", "task", lines(90, "Survey %d found caller %d.", n)+"Its name must not change.", "description", "Survey the callers")
		case 6:
			s = s.act("", "bash", "fatal: the stage "+fmt.Sprint(n)+" does not exist\nExit code 2", "command", fmt.Sprint("./deploy --stage ", n)).
				act("", "bash", fmt.Sprint("https://github.com/acme/shop/pull/", n), "command", "gh pr create --title 'Mend it' --body '"+strings.Repeat("It is better. ", 30)+"'")
		case 8:
			s = s.act("", "ask_user", fmt.Sprint("Keep the old flag of part ", n, "."), "question", "May the old flag go?")
		}
		s = s.act("", "bash", filler(600)+"\n--- FAIL: TestPart\nExit code 1", "command", tests).
			act("The cause is a stale cache. Now I will fix it.", "edit", "ok", "path", file, "oldText", "", "newText", fmt.Sprintf("func Refresh%d() {\n}", n)).
			act("", "bash", filler(600)+"\nok  shop 0.2s", "command", tests).
			act("", "bash", fmt.Sprintf("[main %07x] Mend part %d", n*99991, n), "command", fmt.Sprintf("git commit -am 'Mend part %d'", n))
		next := fmt.Sprint("Now mend part ", n+1, ".")
		if n%7 == 3 {
			next += "\n" + lines(160, "log of part %d, line %d", n+1)
		}
		s = s.say(fmt.Sprintf("Part %d is mended.\n%sShall I go on?", n, lines(18, "- Part %d has its detail %d in order.", n)), next)
	}
	return s.act("", "read", filler(100), "path", "/home/dev/shop/main.go").history()
}

// TestGoldenViews holds views of long sessions, in which every level and most
// limits play a part. If one changes, read the difference as the model would.
func TestGoldenViews(t *testing.T) {
	day, task := workingDay(40), longTask()
	compareGolden(t, "testdata/day.txt", day, automatic)
	compareGolden(t, "testdata/task.txt", task, automatic)
	compareGolden(t, "testdata/task-16000.txt", task, plan.Terms{Budget: 16_000, Offer: plan.ByTool})
}

// longTask is one request with many steps, some of which leave something behind.
func longTask() *history.History {
	s := newStory().act("", "write", "ok", "path", "notes.md", "content", filler(40)).act("", "bash", "a.py", "command", "ls").
		act("", "skill", strings.Repeat("Always keep the tests quick.\n", 500), "name", "testing").
		act("", "bash", "Command running in background with ID: b71.", "command", "npm run dev")
	for n := range 9 {
		s = s.act("", "bash", "", "command", fmt.Sprintf("export STAGE_%d=test", n)).
			act("", "task", strings.Repeat(fmt.Sprintf("Survey %d found another caller.\n", n), 150), "description", fmt.Sprint("Survey ", n))
	}
	for n := range 50 {
		var file, declared string
		for line := range 24 {
			file += fmt.Sprintf("    total_%d_%c = compute_%c(rows, options.limit_%c)\n", n%10, 'a'+line, 'a'+n%26, 'a'+line)
			declared += fmt.Sprintf("def check_%c%c():\n", 'a'+n%26, 'a'+line%4)
		}
		path := fmt.Sprintf("src/part_%d.py", n%17)
		s = s.act("", "read", file, "path", path).
			act("", "get_order", fmt.Sprintf(`[{"id":"ord_%05d","notes":%q}]`, n, filler(130)), "after", fmt.Sprintf("ord_%05d", n-3)).
			act(fmt.Sprintf("Part %d does not handle options.limit_%c.", n, 'a'+n%24), "edit", "ok", "path", fmt.Sprintf("tests/part_%d.py", n%5), "oldText", "", "newText", declared).
			act("", "bash", "Error: "+strings.Repeat(fmt.Sprint("the case ", n%4, " is off; "), 20), "command", fmt.Sprint("./probe ", n%4, strings.Repeat(" --verbose", 20)))
	}
	return s.act("", "read", retryFile+filler(50), "path", "tests/part_1.py").steps(900, 900, 900, 900, 900, 300).history()
}

func compareGolden(t *testing.T, path string, h *history.History, terms plan.Terms) {
	t.Helper()
	got := transcript(h, planAll(t, h, terms), len(h.Messages))
	got = strings.NewReplacer(filler(20), "~", strings.Repeat("Always keep the tests quick.\n", 10), "(ten rules)\n").Replace(got)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got {
		t.Errorf("the view is not that of %s (%v); go test ./policy -run Golden -update rewrites it", path, err)
	}
}

// sharedStart returns how many leading messages two plans treat alike, and their tokens.
func sharedStart(before, after *plan.Plan) (messages, tokens int) {
	for ; messages < len(before.Fates); messages++ {
		a, b := before.Fates[messages], after.Fates[messages]
		if a.Action != b.Action || a.Text != b.Text || a.Note != b.Note {
			break
		}
		tokens += a.Tokens
	}
	return messages, tokens
}

func TestFinishedRequestsReadTheSameAtLaterCompactions(t *testing.T) {
	h, p := workingDay(60), newPolicy(t, "excerpt")
	ledger := p.newLedger(h, automatic)
	var before *plan.Plan
	compactions, kept, since := 0, 0, 0
	for units := 1; units <= len(h.Units); units++ {
		if ledger.advance(); units < 50 || units%5 != 0 {
			continue
		}
		made := p.Plan(h, automatic, plan.Cut{Units: units})
		tokens, unchanged := ledger.expected(since)
		tokens -= ledger.outline.passageRoom() // this run has hardly a sentence to quote
		if 3*tokens < 2*made.Tokens || 2*tokens > 3*made.Tokens {
			t.Errorf("at %d the ledger expects %d tokens, and the plan has %d", units, tokens, made.Tokens)
		}
		if before != nil {
			messages, shared := sharedStart(before, made)
			if compactions++; messages >= before.Stable && 2*shared > before.Tokens {
				kept++
			}
			if 2*unchanged > 3*shared+1000 {
				t.Errorf("at %d the ledger expects %d tokens to be unchanged, and %d are", units, unchanged, shared)
			}
		}
		before, since = made, units
	}
	if 2*kept < compactions {
		t.Errorf("only %d of %d compactions left most of the view as it was", kept, compactions)
	}
}

func TestAVeryLongSessionLosesItsOldestRequestsLast(t *testing.T) {
	h := workingDay(400)
	made := planAll(t, h, automatic)
	view := viewText(h, made)
	if made.Tokens > automatic.Keep+100 || strings.Count(view, "Now mend part") < 150 || !strings.Contains(view, "Fix the build.") {
		t.Errorf("%d tokens tell %d requests", made.Tokens, strings.Count(view, "Now mend part"))
	}
	if !slices.ContainsFunc(made.Fates, func(f plan.Fate) bool { return strings.Contains(f.Note, "Keep the old flag of part 392.") }) {
		t.Error("the person's latest answer through a tool is not in view")
	}
}

func TestWhatOldRequestsLeftBehindIsStillTold(t *testing.T) {
	s := newStory()
	for n := range 12 {
		s = s.act("", "ask_user", fmt.Sprint("Keep the flag ", n, " for the auditors."), "question", "May it go?").
			act("", "bash", fmt.Sprint("fatal: there is no stage ", n, "\nExit code 2"), "command", fmt.Sprint("./deploy ", n))
		for file := range 12 {
			s = s.act("", "write", "ok", "path", fmt.Sprintf("src/old_%d_%d.go", n, file), "content", filler(300))
		}
		s = s.say("Done.", fmt.Sprint("Next ", n))
	}
	for n := range 40 {
		s = s.steps(500).say(filler(500), fmt.Sprint("And then ", n))
	}
	h := s.history()
	view := viewText(h, planAll(t, h, automatic))
	for text, least := range map[string]int{"for the auditors": 12, "there is no stage": 12, "old_": 120} {
		if got := strings.Count(view, text); got < least {
			t.Errorf("%q is in view %d times, want %d", text, got, least)
		}
	}
}

func TestAPasteOutlastsTheWorkOnItOnlyIfItIsNotHuge(t *testing.T) {
	for size, whole := range map[int]bool{7000: true, 20_000: false} {
		paste := "Mend this:" + filler(size)
		h := newStory().steps(9000).say("Done.", paste).steps(9000, 9000, 100).say("Done.", "No, try again.").history()
		if got := strings.Contains(viewText(h, planAll(t, h, automatic)), paste); got != whole {
			t.Errorf("a paste of %d tokens is whole: %v", size, got)
		}
	}
}

func TestTheRecordFollowsTheFirstStepUnlessThatIsLarge(t *testing.T) {
	for size, want := range map[int]string{200: "s....", 2000: "........s"} {
		s := newStory()
		for range 8 {
			s = s.step("run", fmt.Sprint(len(s), filler(size)), filler(3000))
		}
		h := s.steps(slices.Repeat([]int{3000}, 9)...).history()
		if got := shape(h, planAll(t, h, automatic)); !strings.HasPrefix(got, want) {
			t.Errorf("with calls of %d tokens the shape is %s", size, got)
		}
	}
}

func TestTheStablePartUsuallyOutlastsTheNextCompaction(t *testing.T) {
	h, p := workingDay(40), newPolicy(t, "excerpt")
	broken, tried := 0, 0
	for units := 30; units+45 <= len(h.Units); units += 5 {
		before := p.Plan(h, automatic, plan.Cut{Units: units})
		if shared, _ := sharedStart(before, p.Plan(h, automatic, plan.Cut{Units: units + 45})); shared < before.Stable {
			broken++
		}
		tried++
	}
	if 2*broken > tried {
		t.Errorf("the stable part changed %d times of %d", broken, tried)
	}
}
