package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

func TestALongRequestIsCutOnlyToLeaveRoomForResults(t *testing.T) {
	const budget = 10_000
	for size, want := range map[int][2]int{9550: {9550, budget}, 9750: {6000, 7500}, 30_000: {6000, 7500}} {
		h := story{message(history.User, "Mend this:"+filler(size))}.steps(3000, 3000).history()
		if got := compactNow(newPolicy(t, "recent"), h, budget).Fate(0).Tokens; got < want[0] || got > want[1] {
			t.Errorf("a request of %d tokens keeps %d", size, got)
		}
	}
}

func TestThePersonsEarlierWordsComeOnTopOfTheFill(t *testing.T) {
	targetOf := func(opening, later int) target {
		h := story{message(history.User, filler(opening))}.steps(100).say("Done.", filler(later)).
			steps(slices.Repeat([]int{3000}, 6)...).say("Done.", "Go on.").steps(slices.Repeat([]int{100}, 6)...).history()
		l := newPolicy(t, "recent").newLedger(h, plan.Terms{Budget: 10_000})
		for range h.Units {
			l.advance()
		}
		return l.target(0)
	}
	if fits, tooLong := targetOf(3500, 10), targetOf(4500, 10); !fits.keepsHead || tooLong.keepsHead {
		t.Errorf("an opening of 35%% of the budget gives %+v, and one of 45%% gives %+v", fits, tooLong)
	}
	if both := targetOf(3500, 3000); both.spokenRoom < 4500 || both.spokenRoom > 5000 {
		t.Errorf("a long opening and a long later message get %d tokens, want about half the budget", both.spokenRoom)
	}
}

func TestAnAnsweredRequestKeepsFewerOfItsLastResults(t *testing.T) {
	s := newStory().steps(slices.Repeat([]int{400}, 80)...)
	for want, run := range map[int]story{4: slices.Clone(s).steps(10), 2: s.say("Done.", "Now the next part.")} {
		h := run.history()
		if shape := shape(h, planAll(t, h, automatic)); strings.Count(shape, "K")-1 != want {
			t.Errorf("the shape is %s, want %d whole steps before the newest", shape, want)
		}
	}
}

func TestHowManyOldRequestsAnswersAndRepliesAViewHolds(t *testing.T) {
	for _, tt := range []struct {
		requests    int
		text        string
		least, most int
	}{
		{150, "Mended ", 95, 120},
		{150, "Keep flag ", 90, 115},
		{700, "Next ", 380, 460},
	} {
		s := newStory()
		for n := range tt.requests {
			s = s.act("", "ask_user", fmt.Sprint("Keep flag ", n, "."), "question", "May it go?").
				say(fmt.Sprint("Mended ", n, ". So", filler(200)), fmt.Sprint("Next ", n))
		}
		h := s.steps(slices.Repeat([]int{100}, 6)...).history()
		if got := strings.Count(viewText(h, planAll(t, h, automatic)), tt.text); got < tt.least || got > tt.most {
			t.Errorf("after %d requests %q is in view %d times, want %d to %d", tt.requests, tt.text, got, tt.least, tt.most)
		}
	}
}

func TestHowThingsStandComesAfterThePartThatStaysTheSame(t *testing.T) {
	s := newStory().steps(3000).act("", "bash", "", "command", "git checkout -b mend").steps(slices.Repeat([]int{3000}, 8)...)
	for n := range 8 {
		s = s.say("Yes."+filler(200), fmt.Sprint("And question ", n, "?"))
	}
	made := planAll(t, s.history(), automatic)
	if at := slices.IndexFunc(made.Fates, func(f plan.Fate) bool { return strings.Contains(f.Note, stateHeading) }); at < made.Stable {
		t.Errorf("the note is on message %d, and %d messages should stay the same", at, made.Stable)
	}
}
