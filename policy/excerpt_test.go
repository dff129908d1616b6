package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/wire"
	"winnow/internal/wire/rawjson"
)

const retryFile = `import time

from billing.gateway import ChargeDeclined, GatewayTimeout

MAX_ATTEMPTS = 3


def charge_with_retry(gateway, invoice):
    for attempt in range(MAX_ATTEMPTS):
        try:
            return gateway.charge(invoice.total_cents)
        except GatewayTimeout:
            time.sleep(2 ** attempt)
    raise ChargeDeclined(invoice.number)
`

// billingStory reads a file and a ticket, and then does much else.
func billingStory() story {
	prose := strings.Repeat("The team looked into it and will write back when there is more to say. ", 30)
	return newStory().
		step("read", "src/billing/retry.py", retryFile+"\n# "+prose).
		step("search", "double charge", `{"summary":"`+prose+`","ticket_id":"BILL-20417","status":"open","notes":"`+prose+`"}`).
		step("run", "pytest tests/billing/test_retry.py -x -q", filler(600)+"\nFAILED test_timeout_charges_once - assert 2 == 1").
		steps(slices.Repeat([]int{300}, 12)...)
}

func TestExcerptKeepsWhatWholeUnitsCannot(t *testing.T) {
	h := billingStory().history()
	excerpt := viewText(h, compactNow(newPolicy(t, "excerpt"), h, 3000))
	mask := viewText(h, compactNow(newPolicy(t, "mask"), h, 3000))
	for _, wanted := range []string{
		"return gateway.charge(invoice.total_cents)", `"ticket_id":"BILL-20417"`,
		"pytest tests/billing/test_retry.py -x -q",
	} {
		if strings.Count(excerpt, wanted) != 1 || strings.Contains(mask, wanted) {
			t.Errorf("%q is in excerpt's view %d times and in mask's %d; want 1 and 0",
				wanted, strings.Count(excerpt, wanted), strings.Count(mask, wanted))
		}
	}
}

func TestTheViewInTheManual(t *testing.T) {
	const path = "../docs/policies.md"
	s := story{message(history.User, "Customers are charged twice. Find out why.")}
	act := func(remark, tool, output string, arguments ...string) {
		object := rawjson.Object()
		for i := 0; i < len(arguments); i += 2 {
			object = object.WithText(arguments[i], arguments[i+1])
		}
		call := wire.NewCall(rawjson.String("call"), rawjson.String(tool), object)
		s = append(s, message(history.Model, remark, call), result(output))
	}
	act("", "bash", "src/billing/retry.py", "command", "grep -rl charge src")
	act("", "read", retryFile+filler(900), "path", "src/billing/retry.py")
	act("", "bash", filler(900)+"\nFAILED test_charges_once - assert 2 == 1\nCommand exited with code 1", "command", "pytest tests/billing")
	act("A timeout does not mean that the charge failed, so the retry pays again.", "edit", "Edit applied successfully.", "path", "src/billing/retry.py",
		"oldText", "return gateway.charge(invoice.total_cents)", "newText", "return gateway.charge(invoice.total_cents, key=invoice.number)")
	act("", "bash", filler(900)+"\n14 passed in 0.8s", "command", "pytest tests/billing")
	h := s.say("Retries had no idempotency key. Now they have one.", "Good. Now write the changelog.").steps(900, 900, 900, 900, 900, 900).history()

	made := newPolicy(t, "excerpt").Plan(h, plan.Terms{Budget: 4000, Offer: plan.ByTool}, plan.Cut{Units: len(h.Units)})
	var got string
	for i, m := range h.Messages[:len(s)+2] {
		if made.Fate(i).Action != plan.Drop {
			got += "===== " + m.Role.String() + "\n" + shown(h, made, i) + m.Recallable()[len(m.Text()):] + "\n"
		}
	}
	if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), got) {
		t.Errorf("%s (%v) does not show the view that is made now:\n%s", path, err, got)
	}
}

func TestExcerptsSpareWhatIsInView(t *testing.T) {
	h := billingStory().step("read", "src/billing/retry.py", retryFile).history()
	if digest := notes(compactNow(newPolicy(t, "excerpt"), h, 3000)); strings.Contains(digest, "gateway") {
		t.Errorf("the digest quotes a file that the newest unit shows:\n%s", digest)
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
