package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
)

const retryFile = `import time

def charge_with_retry(gateway, invoice):
    for attempt in range(MAX_ATTEMPTS):
        try:
            return gateway.charge(invoice.total_cents)
        except GatewayTimeout:
            time.sleep(2 ** attempt)
    raise ChargeDeclined(invoice.number)
`

// automatic is the terms of the default settings, for a model with a large window.
var automatic = plan.Terms{Budget: 300_000, Keep: config.Default().Keep, Offer: plan.ByTool}

func planAll(t *testing.T, h *history.History, terms plan.Terms) *plan.Plan {
	t.Helper()
	return newPolicy(t, "excerpt").Plan(h, terms, plan.Cut{Units: len(h.Units)})
}

// act adds a remark, a call with pairs of names and values, and its result.
func (s story) act(remark, tool, output string, arguments ...string) story {
	object := rawjson.Object()
	for i := 0; i < len(arguments); i += 2 {
		object = object.WithText(arguments[i], arguments[i+1])
	}
	return append(s, message(history.Model, remark, wire.NewCall(rawjson.String("call"), rawjson.String(tool), object)), result(output))
}

// transcript returns the first messages of a view as text.
func transcript(h *history.History, made *plan.Plan, messages int) (text string) {
	for i, m := range h.Messages[:messages] {
		if made.Fate(i).Action != plan.Drop {
			text += "===== " + m.Role.String() + "\n" + shown(h, made, i) + m.Recallable()[len(m.Text()):] + "\n"
		}
	}
	return text
}

func TestTheViewInTheManual(t *testing.T) {
	const path = "../docs/policies.md"
	s := story{message(history.User, "Customers are charged twice. Find out why.")}
	s = s.act("", "bash", "src/billing/retry.py", "command", "grep -rl charge src").
		act("", "read", retryFile+filler(900), "path", "src/billing/retry.py").
		act("", "bash", filler(900)+"\nFAILED test_charges_once - assert 2 == 1\nCommand exited with code 1", "command", "pytest tests/billing").
		act("A timeout does not mean that the charge failed, so the retry pays again.", "edit", "Edit applied successfully.", "path", "src/billing/retry.py",
			"oldText", "return gateway.charge(invoice.total_cents)", "newText", "return gateway.charge(invoice.total_cents, key=invoice.number)").
		act("", "bash", filler(900)+"\n14 passed in 0.8s", "command", "pytest tests/billing").
		act("", "bash", "https://github.com/acme/shop/pull/41", "command", "gh pr create --fill").
		say("Retries had no idempotency key. Now they have one.", "Good. Now write the changelog.")
	h := s.steps(slices.Repeat([]int{3000}, 8)...).history()
	got := transcript(h, planAll(t, h, automatic), len(s))
	if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), got) {
		t.Errorf("%s (%v) does not show the view that is made now:\n%s", path, err, got)
	}
}

func TestAViewTakesOnlyTheRoomThatItsStoryNeeds(t *testing.T) {
	h := codingRun(400_000)
	if made := planAll(t, h, automatic); made.Tokens > automatic.Keep/3 || strings.Contains(notes(made), "compute(") {
		t.Errorf("the view has %d tokens, and these notes:\n%s", made.Tokens, notes(made))
	}
	if made := planAll(t, h, plan.Terms{Budget: 40_000}); made.Tokens < 17_000 || !strings.HasSuffix(shape(h, made), strings.Repeat("K", 12)) {
		t.Errorf("under a fixed budget the view has %d tokens, and the shape %s", made.Tokens, shape(h, made))
	} else if lines := strings.Count(notes(made), "compute("); lines < 80 {
		t.Errorf("under a fixed budget the stretches have only %d lines", lines)
	}
}

func TestARepeatedResultIsShownOnce(t *testing.T) {
	s := newStory().steps(slices.Repeat([]int{3000}, 8)...)
	for range 3 {
		s = s.act("", "read", retryFile+filler(100), "path", "retry.py")
	}
	h := s.history()
	if got := strings.Count(viewText(h, planAll(t, h, automatic)), retryFile); got != 1 {
		t.Errorf("the file is in view %d times", got)
	}
}

func TestAFixedBudgetKeepsStretchesAndNamesThatAreInUse(t *testing.T) {
	s := newStory().act("", "read", retryFile+strings.Repeat("# nothing to see here\n", 100), "path", "src/billing/retry.py")
	for range 3 {
		s = s.act("", "bash", filler(400), "command", fmt.Sprint("python - <<E\n", filler(100), "\nprint(charge_with_retry, invoice.total_cents, ", len(s), ")\nE"))
	}
	h := s.steps(slices.Repeat([]int{600}, 12)...).history()
	view := viewText(h, planAll(t, h, plan.Terms{Budget: 6000}))
	for _, wanted := range []string{"Lines 1-", "of the output of read on src/billing/retry.py", retryFile[:200], "invoice.total_cents"} {
		if !strings.Contains(view, wanted) {
			t.Errorf("%q is not in the view:\n%s", wanted, view)
		}
	}
}

func TestToolTextNeedsAToolResultToCarryIt(t *testing.T) {
	s := newStory().step("read", "src/billing/retry.py", retryFile+filler(3000))
	s[len(s)-1].Frozen = true
	for n := range 12 {
		s = s.say("Yes."+filler(200), fmt.Sprint("Go on ", n))
	}
	h := s.history()
	if view := viewText(h, compactNow(newPolicy(t, "excerpt"), h, 2000)); strings.Contains(view, "gateway") {
		t.Errorf("a tool's text reached a user message:\n%s", view)
	}
}

func TestInAChatThePersonsWordsOutlastLongAnswers(t *testing.T) {
	const fact = "I can't eat nuts."
	answer := func(n int) string {
		return fmt.Sprint("Here is thought ", n, ". ", strings.Repeat("It all depends on the season and on your mood. ", 30))
	}
	s := story{message(history.User, "Help me plan some dinners.")}.say(answer(0), "Sounds good.")
	for n := range 20 {
		if n == 7 {
			s = s.say(answer(1), fact)
		}
		s = s.say(answer(n+2), fmt.Sprint("And what about day ", n, "?"))
	}
	h := s.history()
	if view := viewText(h, compactNow(newPolicy(t, "excerpt"), h, 4000)); !strings.Contains(view, fact) || strings.Count(view, "And what about day") != 20 {
		t.Errorf("the view lacks %q, or one of the questions:\n%s", fact, view)
	}
}
