package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
)

const topicOfTheRun = "Why does the export of an invoice lose its currency when the report is sent to the bank?"

// longCode is a file with no natural language in it.
var longCode = strings.Repeat("total = add(total, rows[n])\n", 400)

// viewAfter returns the view once the steps that build adds have left the recent window.
func viewAfter(t *testing.T, build func(story) story) string {
	t.Helper()
	s := story{message(history.User, topicOfTheRun)}.act("", "bash", "src", "command", "ls")
	h := build(s).steps(slices.Repeat([]int{3000}, 8)...).history()
	return viewText(h, planAll(t, h, automatic))
}

func TestWhichSentencesOfAResultAreQuoted(t *testing.T) {
	const rule = "Its currency is never sent to any bank when an export does lose the invoice."
	for _, tt := range []struct {
		name, path, text string
		quoted           bool
	}{
		{"a rule on the topic", "README.md", rule, true},
		{"a rule in a viewer's numbered lines", "README.md", "12→" + rule, true},
		{"a rule in a comment", "export.go", "// " + rule, true},
		{"a rule on another topic", "README.md", "Dragons must never guard golden castles without proper armour.", false},
		{"a short statement", "README.md", "The bank does export its report, when currency is sent.", false},
		{"a long statement", "README.md", strings.Repeat("The bank does export its report, when currency of the invoice is sent. ", 3), true},
		{"a long statement in a comment", "export.go", "// " + strings.Repeat("The bank does export its report, when currency of the invoice is sent. ", 3), false},
		{"a lead-in", "README.md", strings.TrimSuffix(rule, ".") + ", so:", false},
		{"the end of a sentence", "README.md", "and " + rule, false},
		{"too few words", "README.md", "The invoice must never lose currency.", false},
		{"a message in code", "export.go", `return errors.New("` + rule + `")`, false},
	} {
		view := viewAfter(t, func(s story) story { return s.act("", "read", longCode+tt.text+"\n"+longCode, "path", tt.path) })
		if got := strings.Contains(view, "You read in "+tt.path); got != tt.quoted || strings.Contains(view, "12→") {
			t.Errorf("%s is quoted: %v\n%s", tt.name, got, view[:min(len(view), 700)])
		}
	}
}

func TestAPassageIsQuotedOnceAndOnlyWhileItHolds(t *testing.T) {
	const rule = "Its currency is never sent to any bank when an export does lose the invoice."
	read := func(s story, path string) story { return s.act("", "read", longCode+rule+"\n", "path", path) }
	for name, tt := range map[string]struct {
		build func(story) story
		times int
	}{
		"in two documents": {func(s story) story { return read(read(s, "a.md"), "b.md") }, 1},
		"in every result":  {func(s story) story { return read(read(read(s, "a.md"), "b.md"), "c.md") }, 0},
		"since edited out": {func(s story) story {
			return read(s, "a.md").act("", "edit", "Edit applied successfully.", "path", "a.md", "oldText", rule, "newText", "")
		}, 0},
		"gone when read again": {func(s story) story { return read(s, "a.md").act("", "read", longCode, "path", "a.md") }, 0},
	} {
		if got := strings.Count(viewAfter(t, tt.build), rule); got != tt.times {
			t.Errorf("a rule %s is in view %d times", name, got)
		}
	}
}

// rules returns many different rules on the run's topic.
func rules(source string) (text string) {
	words := strings.Fields(strings.Trim(topicOfTheRun, "?"))
	random := rand.New(rand.NewPCG(1, uint64(len(source))))
	for n := range 200 {
		text += "\n- Never"
		for range 10 {
			text += " " + words[random.IntN(len(words))]
		}
		text += fmt.Sprint(" ", source, n, ".")
	}
	return text
}

func TestPassagesTakeLittleRoomAndLessInALongStory(t *testing.T) {
	tokensOfPassages := func(requests int) int {
		view := viewAfter(t, func(s story) story {
			s = s.act("", "read", rules("rule"), "path", "README.md")
			for n := range requests {
				s = s.say("Done.", fmt.Sprint("Now part ", n, filler(200)))
			}
			return s
		})
		_, passages, _ := strings.Cut(view, "You read in README.md")
		return len(passages[:strings.LastIndex(passages, "Never")]) / 4
	}
	if short, long := tokensOfPassages(0), tokensOfPassages(40); short < 2000 || short > 2500 || long < 400 || long > 700 {
		t.Errorf("passages take %d tokens beside a short story, and %d beside a long one", short, long)
	}
}

func TestTheModelsWordsComeBeforeDocumentsAndThoseBeforeOtherFiles(t *testing.T) {
	for _, tt := range []struct{ remark, want string }{{"", "doc"}, {rules("said"), "said"}} {
		view := viewAfter(t, func(s story) story {
			return s.act("", "read", rules("other"), "path", "notes.csv").act("", "read", rules("doc"), "path", "README.md").act(tt.remark, "bash", longCode, "command", "make")
		})
		_, passages, _ := strings.Cut(view, stateHeading)
		if all, wanted := strings.Count(passages, "Never"), strings.Count(passages, " "+tt.want); wanted < 50 || wanted < all*9/10 {
			t.Errorf("%d of %d passages are of the kind %q", wanted, all, tt.want)
		}
	}
}

func TestTheRecordTellsOnlyWhatStillHolds(t *testing.T) {
	view := viewAfter(t, func(s story) story {
		return s.act("", "bash", longCode+"Shell cwd was reset to /shop", "command", "cd /tmp/scratch && ./inspect").
			act("", "edit", "Error: the old text was not found.", "path", "a.go", "oldText", "a", "newText", "b").
			act("", "edit", "Edit applied successfully.", "path", "a.go", "oldText", "c", "newText", "d").
			act("", "bash", longCode+"any last line", "command", "go test ./...").
			act("", "bash", "Permission for this action was denied by the classifier.\n"+longCode, "command", "git push")
	})
	if !strings.Contains(view, "Ran `go test ./...`. No errors\n") || !strings.Contains(view, "It failed → Permission") ||
		strings.Contains(view, "not found") || strings.Contains(view, "The last folder") {
		t.Errorf("the view is:\n%s", view[:min(len(view), 700)])
	}
}
