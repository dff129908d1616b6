package policy

import (
	"fmt"
	"strings"
	"testing"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

// codingRun is about size bytes of reads and edits. No two lines are alike,
// which is the most work that so much text can be.
func codingRun(size int) *history.History {
	s := newStory()
	for n, total := 0, 0; total < size; n++ {
		var file strings.Builder
		for line := range 60 {
			fmt.Fprintf(&file, "    total_%d = compute(rows[%d], options.limit_%d) # for case %d\n", n*20+line/3, line, n%50, n)
		}
		s = s.step("read", fmt.Sprintf("src/pkg%d/file_%d.py", n%9, n), file.String()).step("edit", file.String()[:300], "ok")
		total += file.Len() + 330
	}
	return s.history()
}

// oddRuns are shapes on which careless code takes quadratic time.
func oddRuns(scale int) map[string]*history.History {
	tiny, chat, parallel := newStory(), newStory(), newStory()
	var list strings.Builder
	var calls []history.Call
	for n := range 10 * scale {
		tiny = tiny.step("get", fmt.Sprint("key_", n), fmt.Sprint("value_", n))
		chat = chat.say(fmt.Sprint("That makes ", n), fmt.Sprint("And one more than ", n, "?"))
		fmt.Fprintf(&list, `{"id":"item_%d","next":"item_%d"},`, n, n+1)
	}
	for n := range 5 * scale {
		calls = append(calls, call("get", fmt.Sprint("key_", n)))
	}
	parallel = append(parallel, message(history.Model, "", calls...))
	for n := range calls {
		parallel = append(parallel, result(fmt.Sprint("value_", n, filler(40))))
	}
	return map[string]*history.History{
		"tiny messages":  tiny.history(),
		"long chat":      chat.history(),
		"parallel calls": parallel.steps(10, 10).history(),
		"no space":       newStory().step("get", "blob", strings.Repeat("aB3x", 250*scale)).steps(10).history(),
		"one long line":  newStory().step("get", "list", list.String()).steps(10).history(),
	}
}

func TestOddShapesKeepThePromises(t *testing.T) {
	terms := plan.Terms{Budget: 2000, Offer: plan.ByTool}
	for shapeName, h := range oddRuns(40) {
		for _, name := range evicting {
			p := newPolicy(t, name)
			cut := p.Cut(h, terms)
			if err := checkView(h, terms, cut, p.Plan(h, terms, cut)); err != nil {
				t.Errorf("%s, %s: %v", shapeName, name, err)
			}
		}
	}
}

func BenchmarkCompaction(b *testing.B) {
	runs := oddRuns(1000)
	runs["400KB"], runs["4MB"] = codingRun(400_000), codingRun(4_000_000)
	terms := plan.Terms{Budget: 32_000, Offer: plan.ByTool}
	for _, name := range []string{"mask", "lre", "excerpt"} {
		for _, run := range []string{"400KB", "4MB", "tiny messages", "long chat", "parallel calls", "no space", "one long line"} {
			p, h := newPolicy(b, name), runs[run]
			b.Run(name+"/"+run, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					p.Plan(h, terms, p.Cut(h, terms))
				}
			})
		}
	}
}
