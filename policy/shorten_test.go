package policy

import (
	"strings"
	"testing"

	"winnow/internal/tokens"
)

func TestAShortenedGuideKeepsItsRules(t *testing.T) {
	background := strings.Repeat("This line tells some of the history of the project.\n", 60)
	for _, rule := range []string{
		"Commits must be signed.", "Never push to main.", "Always rebase.", "Use only bun.", "Avoid globals.", "A review is required.",
		"Do not edit vendor.", "Don't squash.", "Tests should not sleep.", "Use rg instead of grep.", "It cannot be undone.",
		"## Summary\nA.\nB.", "**Verdict**\nA.\nB.", "## Bottom line\nA.\nB.", "Conclusion:\nA.\nB.", "# Recommendation\nA.\nB.", "## Releasing\nTag it.", "Always run:\n```\nmake check\n```",
	} {
		short := condense(tokens.O200k(), background+"```\n"+strings.Repeat("never an example\n", 12)+"```\n"+rule+"\n"+background, 100)
		if !strings.Contains(short, rule) || strings.Contains(short, "example") || tokens.O200k().Count(short) > 110 {
			t.Errorf("with %q, the guide is shortened to:\n%s", rule, short)
		}
	}
}

func TestARemarkIsToldByItsConclusion(t *testing.T) {
	padding := strings.Repeat("I have gone through the results once more. ", 12)
	for _, conclusion := range []string{
		"Caching the token was a mistake.", "I had the wrong branch checked out.", "That leak is the root cause here.", "The problem lies in the parser.",
		"It hangs because the lock is held.", "I'll use a queue instead.", "It turns out that both are aliases.", "Those warnings are pre-existing.",
		"That timeout is unrelated to us.", "The change has been reverted now.", "This version doesn't support it.", "The hook is not installed here.",
		"Signing fails in the sandbox.", "So the flags that always fail are:\nthe profile, on every diff command",
	} {
		if got := readRemark(padding + conclusion + " " + padding); !got.concludes || !strings.Contains(got.text, indented(conclusion)) {
			t.Errorf("with %q: %+v", conclusion, got)
		}
	}
	for _, announcement := range []string{
		"Let me look at the configuration file.", "Now let's run the whole suite again.", "Next, I'll update the documentation.", "I will open the second file as well.",
		"I’m checking the remaining callers.", "I am reading the rest of the module.", "I need to see the tests for this.", "Now the handler for the new route:", "Now add the button to the page.",
	} {
		if got := readRemark("THOUGHT: " + announcement[:len(announcement)-1] + ", and that is not all" + announcement[len(announcement)-1:]); got.text != "" {
			t.Errorf("with %q: %+v", announcement, got)
		}
	}
}

func TestAGistKeepsTheOpeningTheLinkAndTheQuestion(t *testing.T) {
	details := strings.Repeat("Another part of it went as planned. ", 30)
	short := gist("The release is out.\n"+details+"See https://a.example/7.\n"+details+"Shall I tag it?", 200)
	for _, wanted := range []string{"The release is out.", "https://a.example/7", "Shall I tag it?"} {
		if !strings.Contains(short, wanted) || len(short) > 260 {
			t.Errorf("%q is not in %q, or that is too long", wanted, short)
		}
	}
}

func TestNoSentenceIsLeftUnderTheWrongHeading(t *testing.T) {
	details := strings.Repeat("Another part of it went as planned. ", 10)
	text := "Here is how the two of them compared in the trial, which ran for most of a day and a night.\n**Where it wins:**\nIt is ahead by 3 calls. " + details +
		"\n**Where it loses:** in searches. " + details + "It took 10 calls there."
	if short := gist(text, 260); !strings.Contains(short, "It took 10") || !strings.Contains(short, "Where it loses") {
		t.Errorf("the gist is %q", short)
	}
}

func FuzzShortenedTextIsVerbatim(f *testing.F) {
	f.Add("# A\n```\nb\n```\nNever. "+strings.Repeat("Some more. ", 60), 20)
	f.Add(" é?\r\n\u2028x", 1)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		limit = 1 + max(limit%500, 0)
		if short := condense(tokens.O200k(), text, limit); !strings.Contains(text, "[…]") && !isExcerpt(short, text) {
			t.Errorf("%q is not made of pieces of the text", short)
		}
		for _, short := range []string{gist(text, limit), readRemark(text).text} {
			if strings.Count(short, "\n") != strings.Count(short, "\n    ") {
				t.Errorf("a line of %q could pass for winnow's", short)
			}
		}
	})
}
